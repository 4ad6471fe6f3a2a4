"""How people find their way: routes over the floor, and round the robot and each other."""
