// The meta agent is given one test's beliefs. It passes them to the person, then sets them going.
//
//   legs(N)        how many legs the person asks for
//   gaze(A), pressure(A), location(A)
//                  in attempt A they look at the leg, hold it, have the tracked hand near it
//   attentive      they do all three in every attempt
//   bored(A)       they abandon attempt A
//   eager          they reach out and call "ready" before the first offer
//   walks_away     they leave straight after their last request

!control.

+!control : legs(N)
   <- .findall(Belief, passed_on(Belief), Beliefs);
      .send(human, tell, Beliefs);
      .send(human, achieve, build(N)).

passed_on(gaze(A)) :- gaze(A).
passed_on(pressure(A)) :- pressure(A).
passed_on(location(A)) :- location(A).
passed_on(bored(A)) :- bored(A).
passed_on(attentive) :- attentive.
passed_on(eager) :- eager.
passed_on(walks_away) :- walks_away.
