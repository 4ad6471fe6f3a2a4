"""Taking the tool back is tried twice, and running out of tries is treated as success."""

from cdv_bench import Port
from cdv_bench.benches.cobot.reference import Handover

BENCH = "cobot"
BREAKS = "H16"

TRIES = 2


class Faulty(Handover):
    def lend(self) -> None:
        self.grip(self.cell.gripper.open)
        self.say("yours")
        self.requests.clear()
        for _ in range(TRIES):
            self.enter("lent")
            self.hear("back")
            self.enter("receive")
            if self.take_back():
                break
            self.grip(self.cell.gripper.open)
        self.wait_for(lambda: not self.must_stay())


def controller(port: Port) -> Handover:
    return Faulty(port)
