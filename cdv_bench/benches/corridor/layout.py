"""Where things are in worlds/corridor.sdf, in metres. The robot starts at x = 0."""

HALF_WIDTH = 2.0
ENDS = (-4.0, 19.0)
DOORS = (4.0, 8.0, 12.0)  # the x of each pair of facing doorways
DOOR_WIDTH = 1.0
GOAL = (14.0, 0.25)

ROBOT_RADIUS = 0.3
WHEEL_RADIUS = 0.1
BRAKING = 1.5  # m/s²

STAFF = ("nurse", "porter", "doctor")  # one behind each pair of doorways
VISITOR = "visitor"
