"""The fingers are given their time by the clock, and then judged by the last joint state, which
may be from before they moved.
"""

from cdv_bench import Port
from cdv_bench.benches.cobot.reference import LAG, Handover

BENCH = "cobot"
BREAKS = "H22"


class Faulty(Handover):
    def grip(self, position: float) -> None:
        gripper = self.cell.gripper
        self.wait_for(lambda: not self.emergency)
        self.port.publish("gripper", [position])
        end = self.port.now() + gripper.travel / gripper.speed + 2 * LAG
        self.wait_for(lambda: self.port.now() > end)


def controller(port: Port) -> Handover:
    return Faulty(port)
