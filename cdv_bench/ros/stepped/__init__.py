"""`--attach stepped`: any ROS 2 program, in processes of its own and in lockstep."""
