// The handover controller's state machine, a plan for each way out of a state. How often each
// plan is chosen predicts a test's outcome before it is simulated. Times are in milliseconds.

!idle(0, 0).

// idle(attempts so far, legs released)
+!idle(4, Released) <- !finish(Released).
+!idle(Attempts, Released) <- .wait(request, 60000, _); !requested(Attempts, Released).

+!requested(Attempts, Released) : request
   <- .abolish(request);
      .abolish(ready(_, _, _));
      !offer(Attempts + 1, Released).
+!requested(0, _) <- +no_request.
+!requested(_, Released) <- !finish(Released).

+!offer(A, Released)
   <- .send(human, tell, offered(A));
      .wait(ready(_, _, _), 20000, _);
      !decide(Released, Total);
      .send(human, tell, over(A));
      !idle(A, Total).

@release +!decide(Released, Total) : ready(1, 1, 1) <- Total = Released + 1.
@no_gaze +!decide(Released, Released) : ready(0, _, _) <- !withhold.
@no_pressure +!decide(Released, Released) : ready(_, 0, _) <- !withhold.
@no_location +!decide(Released, Released) : ready(_, _, 0) <- !withhold.
@time_out +!decide(Released, Released) <- !put_back.

+!withhold <- !put_back.
+!put_back.

+!finish(4) <- +table_finished.
+!finish(_) <- +table_unfinished.
