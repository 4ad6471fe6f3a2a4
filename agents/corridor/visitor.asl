// Someone who walks the length of the corridor.

sets_off(1) :- visit(early) | visit(forgetful).
sets_off(2) :- visit(late).
sets_off(3) :- visit(forgetful).

+!notice(Door) : sets_off(Door) <- walk; .send(robot_code, tell, noticed(Door)).
+!notice(Door) <- .send(robot_code, tell, noticed(Door)).
