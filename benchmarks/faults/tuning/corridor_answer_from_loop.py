"""Calls are answered from the control loop, and only with a scan in hand: a blind robot is mute
unless it was already waiting.
"""

from typing import Any
from unittest.mock import patch

from cdv_bench import Port
from cdv_bench.benches.corridor import reference
from cdv_bench.benches.corridor.courier import SCAN_AGE, SCAN_PATIENCE, Courier

BENCH = "corridor"
BREAKS = "C8"


class Faulty(Courier):
    unanswered = False

    def _hear(self, words: str) -> None:
        if words == "wait":
            self.called = True
            self.unanswered = True
        elif words == "go":
            self.called = False

    def next_scan(self) -> Any:
        scan = self.scans.take(SCAN_PATIENCE)
        if scan is not None and self.unanswered:
            self.unanswered = False
            self.say("waiting")
        return scan if self._locate() and self._is_fresh(scan, SCAN_AGE) else None


def controller(port: Port) -> None:
    with patch.multiple(reference, Courier=Faulty):
        reference.reference(port).execute()
