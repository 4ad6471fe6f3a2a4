// The meta agent is given one test's beliefs. It passes them to the person, then sets them going.
//
//   legs(N)        how many legs the person asks for
//   gaze(A), pressure(A), location(A)
//                  in attempt A they look at the leg, hold it, have the tracked hand near it
//   attentive      they do all three in every attempt
//   bored(A)       they abandon attempt A
//   eager          they reach out and call "ready" before the first offer
//   walks_away     they leave straight after their last request
//   orderly        none of the following happens
//   hurried        they move faster and pause less
//   chats(A)       they say other things in attempt A
//   intrudes(A)    they reach for the leg as it is picked up, perhaps again and again
//   distracted(A)  they step away from the offer, and come back
//   wavers(A, R)   after "ready" they change what the sensor R reads
//   fails(A, S)    the sensor S fails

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
passed_on(Belief) :- not orderly & mishap(Belief).

mishap(hurried) :- hurried.
mishap(chats(A)) :- chats(A).
mishap(intrudes(A)) :- intrudes(A).
mishap(distracted(A)) :- distracted(A).
mishap(wavers(A, Reading)) :- wavers(A, Reading).
mishap(fails(A, Sensor)) :- fails(A, Sensor).
