"""The time for which the tool has been pulled is summed over the offer, so short tugs add up."""

from cdv_bench import Port
from cdv_bench.benches.cobot.reference import PATIENCE, Handover

BENCH = "cobot"
BREAKS = "H8"


class Faulty(Handover):
    def offer(self) -> bool:
        looked_at = wanted_at = self.port.now()
        pulled = 0.0
        self.say("take it")
        while self.since(wanted_at) < PATIENCE and pulled < self.release_time:
            self.tick()
            if self.must_stay():
                wanted_at = self.port.now()
            if self.feels_pull() and not self.emergency:
                pulled += self.since(looked_at)
            looked_at = self.port.now()
        return pulled >= self.release_time


def controller(port: Port) -> Handover:
    return Faulty(port)
