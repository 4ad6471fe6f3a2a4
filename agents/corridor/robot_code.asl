// The delivery controller, in outline: it passes the doors in turn, and yields to whoever is there.

+!deliver(Door) : Door > 3 <- +delivered.
+!deliver(Door)
   <- .send(visitor, achieve, notice(Door));
      .wait(noticed(Door));
      .send(staff, achieve, notice(Door));
      .wait(meets(Door, Who));
      !pass(Door, Who);
      !deliver(Door + 1).

+!pass(_, nobody).
+!pass(Door, bystander) <- +slowed(Door).
+!pass(Door, obstacle) <- +gave_way(Door).
+!pass(Door, caller) <- .send(staff, tell, waiting(Door)); .wait(go(Door)).
