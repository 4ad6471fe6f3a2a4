"""The wait for people to step back from a returned tool times out, and the arm then leaves."""

from math import inf

from cdv_bench import Port
from cdv_bench.benches.cobot.reference import PATIENCE, Handover

BENCH = "cobot"
BREAKS = "H17"


class Faulty(Handover):
    returned_at = inf

    def take_back(self) -> bool:
        is_back = super().take_back()
        self.returned_at = self.port.now()
        return is_back

    def must_stay(self) -> bool:
        if self.phase == "receive" and self.since(self.returned_at) > PATIENCE:
            return False
        return super().must_stay()


def controller(port: Port) -> Handover:
    return Faulty(port)
