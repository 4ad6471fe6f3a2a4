""" "After you" is said at most once in a while, so that the next person may go without it."""

from math import inf
from unittest.mock import patch

from cdv_bench import Port
from cdv_bench.benches.corridor import reference
from cdv_bench.benches.corridor.courier import Courier

BENCH = "corridor"
BREAKS = "C14"

COOLDOWN = 5.0  # seconds


class Faulty(Courier):
    offered_at = -inf

    def say(self, words: str) -> None:
        if words == "after you":
            if self.port.now() - self.offered_at < COOLDOWN:
                return
            self.offered_at = self.port.now()
        super().say(words)


def controller(port: Port) -> None:
    with patch.multiple(reference, Courier=Faulty):
        reference.reference(port).execute()
