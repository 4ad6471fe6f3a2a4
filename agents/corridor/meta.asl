// The meta agent is given one test's beliefs. It tells people their business, then starts the robot.
//
//   nurse(B), porter(B), doctor(B)
//                  what the person behind each door wants as the robot comes by: to stay at their
//                  desk, the room opposite, a chat in the corridor, a look outside, or a parcel
//   visit(V)       none, early, late, or forgetful: the visitor passes the robot and turns back

!control.

+!control : nurse(First) & porter(Second) & doctor(Third) & visit(Visit)
   <- .send(staff, tell, [wants(1, First), wants(2, Second), wants(3, Third)]);
      .send(visitor, tell, visit(Visit));
      .send(robot_code, achieve, deliver(1)).
