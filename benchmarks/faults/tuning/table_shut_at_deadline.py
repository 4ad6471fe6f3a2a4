"""The deadline also cuts short a grasp that is under way, and leaves the fingers closing."""

import smach

from cdv_bench import Port
from cdv_bench.benches.table import poses, reference
from cdv_bench.benches.table.robot import FINGER_TIME

BENCH = "table"
BREAKS = "R15"


class Faulty(reference.Grasp):
    def execute(self, userdata: smach.UserData) -> str:
        deadline = self.now() + reference.GRASP_PATIENCE
        closed_at = None
        while self.now() < deadline:
            if not self.hand_is_clear():
                if closed_at is not None:
                    self.robot.open_fingers()
                closed_at = None
            elif closed_at is None:
                self.robot.set_fingers(poses.FINGER_CLOSED)
                closed_at = self.now() + FINGER_TIME
            elif self.now() >= closed_at:
                return "grasped"
        self.robot.say("timed_out")
        return "blocked"


def controller(port: Port) -> smach.StateMachine:
    machine = reference.reference(port)
    states = machine.get_children()
    states["Grasp"] = Faulty(states["Grasp"].robot)
    return machine
