"""The fingers are given their time by the clock, with no wait for a fresh reading. If the joint
states drop out as they close on nothing, their last width is taken for the tool's.
"""

from cdv_bench import Port
from cdv_bench.benches.cobot.reference import Handover

BENCH = "cobot"
BREAKS = "H22"

SPARE = 0.1  # seconds for the servo's lag and for the next reading


class Faulty(Handover):
    def grip(self, position: float) -> None:
        gripper = self.cell.gripper
        self.wait_for(lambda: not self.emergency)
        self.port.publish("gripper", [position])
        sent_at = self.port.now()
        self.wait_for(lambda: self.since(sent_at) > gripper.travel / gripper.speed + SPARE)


def controller(port: Port) -> Handover:
    return Faulty(port)
