// The people behind the doors. Their environment actions, and the visitor's, make up the test.

+!notice(Door) : wants(Door, desk) <- stay_in; !seen(Door, nobody).
+!notice(Door) : wants(Door, look) <- step_out; !seen(Door, bystander).
+!notice(Door) : wants(Door, opposite) <- cross; !seen(Door, obstacle).
+!notice(Door) : wants(Door, chat) <- stop; !seen(Door, obstacle).
+!notice(Door) : wants(Door, parcel)
   <- call;
      !seen(Door, caller);
      .wait(waiting(Door));
      .send(robot_code, tell, go(Door)).

+!seen(Door, As) <- .send(robot_code, tell, meets(Door, As)).
