// Bids a fifth under the limit, but never under cost.
+cfp(Task, Limit) : cost(Cost) & Cost <= Limit
    <- .send(manager, tell, propose(Task, math.max(Cost, math.floor(Limit * 0.8)))).
+cfp(Task, _) <- .send(manager, tell, refuse(Task)).

+accept(Task, _) <- .send(manager, tell, done(Task)).
