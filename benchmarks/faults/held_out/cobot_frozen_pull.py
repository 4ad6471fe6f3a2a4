"""A pull is timed by the clock, on the last force read. If the wrist fails during a tug, the tug
seems to go on.
"""

from cdv_bench import Port
from cdv_bench.benches.cobot.reference import PATIENCE, Handover

BENCH = "cobot"
BREAKS = "H8"


class Faulty(Handover):
    def offer(self) -> bool:
        slack_at = wanted_at = self.port.now()
        self.say("take it")
        while self.since(wanted_at) < PATIENCE:
            self.tick()
            if self.must_stay():
                wanted_at = self.port.now()
            if self.emergency or self.force[2] - self.load_at_rest[2] <= self.release_force:
                slack_at = self.port.now()
            elif self.since(slack_at) >= self.release_time:
                return True
        return False


def controller(port: Port) -> Handover:
    return Faulty(port)
