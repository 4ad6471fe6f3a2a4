// Plans one test from its beliefs. Its environment actions are the workers' goals, in order.
//
//   loans(N)          how often the fitter asks for the tool
//   manner(M)         how they take it the first time: steadily, hesitantly, or never
//   outward(E), outward_cue(P)
//                     the porter's errand as the tool goes out, and the robot's phase that starts it
//   homeward(E), homeward_cue(P)
//                     likewise as it comes back

!work.

+!work : loans(Loans) & manner(Manner)
   <- !loan(Manner);
      if (Loans > 1) { !loan(steadily) }.

+!loan(never) <- !send_out; borrow(never).
+!loan(Manner) <- !send_out; borrow(Manner); !send_home; give_back.

+!send_out : outward(none).
+!send_out : outward(Errand) & outward_cue(Phase) <- porter(Errand, Phase).

+!send_home : homeward(none).
+!send_home : homeward(Errand) & homeward_cue(Phase) <- porter(Errand, Phase).
