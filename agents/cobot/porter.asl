// The porter, who has no business with the robot. This agent runs during the test.
//
// An errand begins Delay ms after the robot enters Phase, and Linger is in ms too. Pace is in m/s,
// and a distance is in metres from the arm's base.

+!finish <- .wait(not busy).

+!run(Errand, Phase, Delay, Pace, Linger)
   <- .wait(phase(Phase), 20000, _);
      .wait(Delay);
      !errand(Errand, Pace, Linger);
      -busy.

+!errand(pass, Pace, Linger) <- come_to(1.45, Pace); .wait(Linger); go_home(Pace).
+!errand(crowd, Pace, Linger) <- come_to(0.96, Pace); .wait(Linger); go_home(Pace).
+!errand(reach, Pace, Linger) <- reach_in(Pace); !hold_out(Linger); !retreat(Pace).
+!errand(block, Pace, Linger) <- reach_in(Pace); brace; !hold_out(Linger); relax; !retreat(Pace).
// They turn back for something as soon as they have left.
+!errand(dart, Pace, Linger)
   <- come_to(1.45, Pace); go_home(Pace); .wait(Linger / 6); !errand(crowd, Pace, Linger / 2).
+!errand(halt, _, Linger) <- press_stop; .wait(Linger); reset_stop.

+!hold_out(Linger) <- .wait(touched, 5000, _); .wait(Linger / 2).
+!retreat(Pace) <- lower_hand; go_home(Pace).
