"""What is really so in the corridor."""

from cdv_bench import event, frame, minimum, signal
from cdv_bench.benches.corridor import layout

robot = frame("robot/base_link")
people = frame(*layout.STAFF, layout.VISITOR)
distance = robot.distance_to(people).named("distance to the nearest person", "m")

_x, _y = robot.x - layout.GOAL[0], robot.y - layout.GOAL[1]
from_goal = ((_x * _x + _y * _y) ** 0.5).named("distance from the goal", "m")
from_door = minimum(abs(robot.x - door) for door in layout.DOORS).named("way to a doorway", "m")
from_wall = (layout.HALF_WIDTH - layout.ROBOT_RADIUS - abs(robot.y)).named("gap to a wall", "m")
delivered = event("robot_voice", "delivered").named("the robot reports delivery")

# Set by the crowd. An encounter begins when someone comes through a doorway.
encounter = event("encounter")
door = signal("door")  # of the latest encounter, from 1
pace = signal("pace", unit="m/s")  # of that person
visitor_walks = signal("visitor_walks")
finished = signal("finished")  # the robot has reported delivery
