// Calls for bids, asks once more for a better price than the best, and awards the task.
bidders([ann, bob, cat]).

!allocate(paint).

+!allocate(Task) : bidders(Everyone)
    <- !round(Task, Everyone, 100, [offer(Best, _) | _]);
       .findall(Bidder, propose(Task, _)[source(Bidder)], Interested);
       !round(Task, Interested, Best - 1, [offer(Price, Winner) | Others]);
       .send(Winner, tell, accept(Task, Price));
       for (.member(offer(_, Loser), Others)) { .send(Loser, tell, reject(Task)) }.

+!round(Task, Bidders, Limit, Offers)
    <- .abolish(propose(Task, _));
       .abolish(refuse(Task));
       .send(Bidders, tell, cfp(Task, Limit));
       .wait(.count(propose(Task, _)[source(_)]) + .count(refuse(Task)[source(_)]) == .length(Bidders));
       .setof(offer(Price, Bidder), propose(Task, Price)[source(Bidder)], Offers).

+done(Task)[source(Bidder)] <- .print(Bidder, " has done the task ", Task).
