// The robot's microphone and its gaze, pressure and location sensors, free of errors.

pose(0, 0, 0).

+!observe(Gaze, Pressure, Location) <- -+pose(Gaze, Pressure, Location).

+!hear(leg) <- .send(robot_code, tell, request).
+!hear(humanReady) : pose(Gaze, Pressure, Location)
   <- .send(robot_code, tell, ready(Gaze, Pressure, Location)).
