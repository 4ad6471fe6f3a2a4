"""Where things are in worlds/corridor.sdf, in metres."""

HALF_WIDTH = 2.0
ENDS = (-4.0, 19.0)
DOORS = (4.0, 8.0, 12.0)  # the x of each pair of facing doorways
DOOR_WIDTH = 1.0
GOAL = (14.0, 0.25)
LENGTH = ENDS[1] - ENDS[0]

ROBOT_RADIUS = 0.3
WHEEL_RADIUS = 0.1
BRAKING = 1.5  # m/s²
TURN_BRAKING = 3.0  # rad/s²

STAFF = ("nurse", "porter", "doctor")  # one behind each pair of doorways
VISITOR = "visitor"
HURRYING = 2.0  # m/s: nobody is faster
