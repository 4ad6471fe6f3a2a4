// Plans one test from its beliefs. Its environment actions are the workers' goals, in order.
//
//   loans(N)          how often the fitter asks for the tool
//   manner(M)         how they take it the first time: steadily, hesitantly, eagerly, fickly or never
//   return(M)         how they give it back: calmly, hastily or reluctantly
//   remark(W), remark_cue(P)
//                     a word that they say out of turn, and the robot's phase that prompts it
//   outward(E), outward_cue(P)
//                     the porter's errand as the tool goes out, and the robot's phase that starts it
//   homeward(E), homeward_cue(P)
//                     likewise as it comes back

!work.

+!work : loans(Loans) & manner(Manner)
   <- !chat;
      !loan(Manner);
      if (Loans > 1) { !loan(steadily) }.

+!loan(never) <- !send_out; borrow(never).
// Someone who has walked away from the tool comes back for it.
+!loan(fickly) <- !send_out; borrow(fickly); borrow(steadily); !send_home; !give.
+!loan(Manner) <- !send_out; borrow(Manner); !send_home; !give.

+!give : return(calmly) <- give_back.
+!give : return(Manner) <- give_back(Manner).

+!chat : remark(none).
+!chat : remark(Word) & remark_cue(Phase) <- say(Word, Phase).

+!send_out : outward(none).
+!send_out : outward(Errand) & outward_cue(Phase) <- porter(Errand, Phase).

+!send_home : homeward(none).
+!send_home : homeward(Errand) & homeward_cue(Phase) <- porter(Errand, Phase).
