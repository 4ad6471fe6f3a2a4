// The person who builds the table. Their environment actions make up the abstract test.

// With no leg to ask for, they still call out, which the robot should ignore.
+!build(0) <- !say(humanReady).
+!build(Legs) <- if (hurried) { hurry }; !fetch(1, Legs).

+!fetch(A, Legs) : A > Legs.
+!fetch(Legs, Legs) : walks_away <- !say(leg).
+!fetch(A, Legs)
   <- if (chats(A)) { tell(other) };
      !ask(A);
      if (fails(A, Sensor) & of_the_arm(Sensor)) { fail(Sensor) };
      if (intrudes(A)) { intrude };
      receivesignal;
      .wait(offered(A));
      if (distracted(A)) { step_away };
      !respond(A);
      .wait(over(A));
      !fetch(A + 1, Legs).

// Their hand may block the grasp, and "ready" comes too early for the robot to take notice.
+!ask(1) : eager <- set_param(location, 1); !say(leg); tell(humanReady).
+!ask(_) <- !say(leg).

+!respond(A) : bored(A) <- bored.
+!respond(A)
   <- ?wants(location(A), Location); set_param(location, Location);
      ?wants(pressure(A), Pressure); set_param(pressure, Pressure);
      ?wants(gaze(A), Gaze); set_param(gaze, Gaze);
      .send(sensors, achieve, observe(Gaze, Pressure, Location));
      if (chats(A)) { tell(other) };
      if (fails(A, Sensor) & not of_the_arm(Sensor)) { fail(Sensor) };
      if (wavers(A, Reading)) { waver(Reading); .send(sensors, achieve, hear(humanReady)) }
      else { !say(humanReady) }.

+!say(Word) <- tell(Word); .send(sensors, achieve, hear(Word)).

// A sensor fails when the robot is about to need it: these from the request on.
of_the_arm(hand_distance).
of_the_arm(joint_states).

wants(Belief, 1) :- attentive | Belief.
wants(Belief, 0) :- not attentive & not Belief.
