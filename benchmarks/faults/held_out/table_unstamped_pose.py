"""Any joint state that arrives after the question counts as fresh: its stamp is not looked at."""

from math import pi
from unittest.mock import patch

import smach

from cdv_bench import Port
from cdv_bench.benches.table import poses, reference
from cdv_bench.benches.table.robot import Robot

BENCH = "table"
BREAKS = "R4"


class Faulty(Robot):
    def pose(self) -> list[float]:
        self.joint_states.clear()
        while True:
            state = self.joint_states.take()
            positions = dict(zip(state["name"], state["position"], strict=True))
            pose = [positions[name] for name in poses.JOINTS]
            if all(abs(at) < pi for at in pose):
                return pose


def controller(port: Port) -> smach.StateMachine:
    with patch.object(reference, "Robot", Faulty):
        return reference.reference(port)
