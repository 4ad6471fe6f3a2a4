"""The wrist's zero follows any small load during an offer, against drift. A hand that first rests
on the tool then has to pull that much harder.
"""

from math import dist

from cdv_bench import Port
from cdv_bench.benches.cobot.reference import Handover

BENCH = "cobot"
BREAKS = "H9"

DRIFT_GAIN = 0.05  # of each reading


class Faulty(Handover):
    def feels_pull(self) -> bool:
        if super().feels_pull():
            return True
        if dist(self.force, self.load_at_rest) < self.release_force:
            pairs = zip(self.load_at_rest, self.force, strict=True)
            self.load_at_rest = [zero + DRIFT_GAIN * (force - zero) for zero, force in pairs]
        return False


def controller(port: Port) -> Handover:
    return Faulty(port)
