"""The table counts as done if all four legs were tried and none was put back. That overlooks a
leg that was never picked up.
"""

from unittest.mock import patch

import smach

from cdv_bench import Port
from cdv_bench.benches.table import poses, reference
from cdv_bench.benches.table.robot import Robot

BENCH = "table"
BREAKS = "R10"


class CountingRobot(Robot):
    put_back = 0


class PutBack(reference.PutBack):
    def execute(self, userdata: smach.UserData) -> str:
        self.robot.put_back += 1
        return super().execute(userdata)


class Report(reference.Report):
    def execute(self, userdata: smach.UserData) -> str:
        handed_over = self.robot.attempts - self.robot.put_back
        self.robot.say("table_done" if handed_over == len(poses.LEGS) else "goodbye")
        return "done"


def controller(port: Port) -> smach.StateMachine:
    with patch.object(reference, "Robot", CountingRobot):
        machine = reference.reference(port)
    states = machine.get_children()
    robot = states["Report"].robot
    states.update(PutBack=PutBack(robot), Report=Report(robot))
    return machine
