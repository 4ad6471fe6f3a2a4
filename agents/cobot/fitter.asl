// The fitter, who borrows the tool. This agent runs during the test, and answers what the robot does.
//
// It perceives `gripped` while the robot holds the tool, `has_tool` while they do, `halted` during an
// emergency stop, and robot_voice(Words). Pace is in m/s and Pull in newtons.

+!borrow(_, _, _) : has_tool.
+!borrow(Manner, Pace, Pull)
   <- speak('tool');
      .wait(robot_voice('take it'));
      !take(Manner, Pace, Pull).

+!take(never, _, _) <- .wait(not robot_voice('take it')).
+!take(Manner, Pace, Pull)
   <- step_up(Pace);
      !hesitate(Manner, Pull);
      !get(Pull);
      go_home(Pace).

// A tug, too short to mean anything, and then they let go to change their grip.
+!hesitate(hesitantly, Pull) : gripped & not halted
   <- reach_for_tool; pull_out(Pull); .wait(120); let_go; .wait(800).
+!hesitate(_, _).

+!get(Pull)
   <- if (gripped & not has_tool) { reach_for_tool };
      .wait(not halted);
      pull_out(Pull);
      .wait(not gripped | halted, 3000, _);
      pull_out(0);
      !drawn(Pull).

+!drawn(_) : has_tool & not gripped <- .wait(robot_voice('yours'), 2000, _); withdraw_tool.
+!drawn(Pull) : gripped & halted <- !get(Pull).
+!drawn(_) <- let_go; lower_hand.

+!give_back(_) : not has_tool.
+!give_back(Pace)
   <- step_up(Pace);
      present_tool;
      speak('back');
      .wait(robot_voice('got it'));
      let_go;
      lower_hand;
      go_home(Pace);
      .wait(robot_voice('stowed')).
