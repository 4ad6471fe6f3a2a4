// The fitter, who borrows the tool. This agent runs during the test, and answers what the robot does.
//
// It perceives `gripped` while the robot holds the tool, `has_tool` while they do, and `dropped`;
// `arrived` while the arm is at the offer, and `open` while its fingers are; `halted` during an
// emergency stop, and `faulty` while a sensor has failed; robot_voice(Words) and phase(Phase).
// Pace is in m/s, Pull in newtons, Low in metres and Haste in ms. Each loan sets these habits:
//
//   late(S)     the seconds before they answer an offer
//   lean(N)     the newtons with which a hesitant hand first rests on the tool
//   tug(S)      how long it then tugs
//   dither(S)   how long they wait after that

offered :- phase(offer) & robot_voice('take it').

// They give up on the robot once the tool is on the floor, or a sensor stays out of order.
+dropped <- +given_up.
+faulty <- .wait(not faulty, 5000, Waited); if (Waited >= 5000) { +given_up }.

+!remark(Word, Phase, Delay)
   <- .wait(phase(Phase) | given_up, 20000, _); .wait(Delay); speak(Word).

+!borrow(_, _, _) : has_tool | given_up.
+!borrow(eagerly, Pace, Pull)
   <- !ask(carry, 15);
      step_up(Pace);
      poise;
      .wait(arrived | given_up, 40000, _);
      !get(Pull);
      go_home(Pace).
+!borrow(Manner, Pace, Pull) <- !ask(offer, 15); !take(Manner, Pace, Pull).

// They ask again every 3 s if the robot has not heard, so many times.
+!ask(Phase, _) : phase(Phase) | offered | given_up.
+!ask(_, 0) <- +given_up.
+!ask(Phase, Times)
   <- if (not phase(fetch) & not phase(carry)) { speak('tool') };
      .wait(phase(Phase) | given_up, 3000, _);
      !ask(Phase, Times - 1).

+!take(_, _, _) : given_up.
+!take(never, _, _)
   <- .wait(offered, 1000, _); .wait(not robot_voice('take it') | given_up, 40000, _).
+!take(Manner, Pace, Pull) : late(Late)
   <- .wait(offered, 1000, _);
      .wait(1000 * Late);
      step_up(Pace);
      !ask(offer, 15);
      !hesitate(Manner, Pull);
      if (Manner == fickly & gripped) { !leave_it } else { !get(Pull) };
      go_home(Pace).

// A tug, and then they let go, unless it has got them the tool.
+!hesitate(Manner, Pull) : .member(Manner, [hesitantly, fickly]) & offered & not halted
   <- ?lean(Lean); ?tug(Tug); ?dither(Dither);
      reach_for_tool;
      if (Lean > 0) { pull_out(Lean); .wait(1000) };
      pull_out(Pull);
      .wait(not gripped, 1000 * Tug, _);
      if (gripped) { let_go; .wait(1000 * Dither) }.
+!hesitate(_, _).

+!get(_) : not has_tool & (given_up | not gripped) <- !leave_it.
+!get(Pull)
   <- if (not has_tool) { reach_for_tool };
      .wait(not halted);
      pull_out(Pull);
      .wait(not gripped | halted | faulty, 3000, _);
      if (faulty) { .wait(not gripped | not faulty | given_up); .wait(not gripped | halted, 3000, _) };
      pull_out(0);
      !drawn(Pull).

+!drawn(_) : has_tool & not gripped
   <- .wait(robot_voice('yours') | given_up, 6000, _); withdraw_tool.
+!drawn(Pull) : gripped & halted <- !get(Pull).
+!drawn(_) <- !leave_it.

+!leave_it <- let_go; lower_hand.

+!give_back(_, _, _, _) : not has_tool | given_up.
+!give_back(Manner, Pace, Low, Haste)
   <- step_up(Pace);
      !present(Low);
      !part_with(Manner, Low, Haste);
      if (robot_voice('got it') | not has_tool) { !leave_it; go_home(Pace); !see_it_stowed }.

+!present(Low) <- line_up_tool; .wait(open | given_up, 10000, _); present_tool(Low).

+!part_with(hastily, _, Haste)
   <- speak('back');
      .wait(robot_voice('got it'), Haste, _);
      if (not gripped) { +given_up };
      let_go.
// They take it out again before the fingers close, and give it back after all.
+!part_with(reluctantly, Low, Haste) : open
   <- speak('back');
      withdraw_tool;
      .wait(1000 + Haste);
      !present(Low);
      !hand_over(5).
+!part_with(_, _, _) <- !hand_over(5).

+!hand_over(_) : robot_voice('got it') | given_up.
+!hand_over(0) <- +given_up.
+!hand_over(Times)
   <- speak('back');
      .wait(robot_voice('got it') | given_up, 3000, _);
      .wait(not halted | robot_voice('got it'));
      !hand_over(Times - 1).

+!see_it_stowed <- .wait(robot_voice('stowed') | given_up, 45000, _).
