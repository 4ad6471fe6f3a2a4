"""What is really so in the corridor."""

from cdv_bench import event, frame, latch, latest, maximum, minimum, signal
from cdv_bench.benches.corridor import layout

robot = frame("robot/base_link")
people = frame(*layout.STAFF, layout.VISITOR)
distance = robot.distance_to(people).named("distance to the nearest person", "m")

_x, _y = robot.x - layout.GOAL[0], robot.y - layout.GOAL[1]
from_goal = ((_x * _x + _y * _y) ** 0.5).named("distance from the goal", "m")
_along = minimum(abs(robot.x - door) for door in layout.DOORS) - layout.DOOR_WIDTH / 2
_across = layout.HALF_WIDTH - abs(robot.y)
_to_door = (maximum(_along, 0.0) ** 2 + _across**2) ** 0.5
from_door = (_to_door - layout.ROBOT_RADIUS).named("gap to a doorway", "m")
from_wall = (_across - layout.ROBOT_RADIUS).named("gap to a wall", "m")
# Two people can speak within one sample, and then the later word counts.
_sent_on = event("voice", "go") & (latest("voice") != "wait")
called = latch(event("voice", "wait"), _sent_on).named('a call of "wait"')
delivered = event("robot_voice", "delivered").named("the robot reports delivery")

# Set by the crowd. An encounter begins when someone comes through a doorway.
encounter = event("encounter")
door = signal("door")  # of the latest encounter, from 1
pace = signal("pace", unit="m/s")  # of that person
visitor_walks = signal("visitor_walks")
finished = signal("finished")  # the robot has reported delivery
