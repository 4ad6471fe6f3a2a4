"""An emergency stop holds back only the closing of the fingers, as opening can pinch nobody."""

from cdv_bench import Port
from cdv_bench.benches.cobot.reference import LAG, Handover

BENCH = "cobot"
BREAKS = "H14"


class Faulty(Handover):
    def grip(self, position: float) -> None:
        gripper = self.cell.gripper
        if position == gripper.closed:
            self.wait_for(lambda: not self.emergency)
        self.port.publish("gripper", [position])
        self.settle(gripper.travel / gripper.speed + LAG)


def controller(port: Port) -> Handover:
    return Faulty(port)
