"""The grasp's deadline is cleared only by success, so one blocked attempt dooms the later ones."""

import smach

from cdv_bench import Port
from cdv_bench.benches.table import poses, reference

BENCH = "table"
BREAKS = "R13"


class Faulty(reference.Grasp):
    deadline: float | None = None

    def execute(self, userdata: smach.UserData) -> str:
        if self.deadline is None:
            self.deadline = self.now() + reference.GRASP_PATIENCE
        while self.now() < self.deadline:
            if self.hand_is_clear():
                self.robot.set_fingers(poses.FINGER_CLOSED)
                if self.hand_stays_clear():
                    self.deadline = None
                    return "grasped"
                self.robot.open_fingers()
        self.robot.say("timed_out")
        return "blocked"


def controller(port: Port) -> smach.StateMachine:
    machine = reference.reference(port)
    states = machine.get_children()
    states["Grasp"] = Faulty(states["Grasp"].robot)
    return machine
