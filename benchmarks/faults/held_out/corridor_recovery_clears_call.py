"""Recovery from a long loss of the sensors resets the robot's flags, a pending call among them."""

from typing import Any
from unittest.mock import patch

from cdv_bench import Port
from cdv_bench.benches.corridor import reference
from cdv_bench.benches.corridor.courier import Courier

BENCH = "corridor"
BREAKS = "C5"

OUTAGE = 1.0  # seconds without data, after which it starts afresh


class Faulty(Courier):
    seen_at = 0.0

    def next_scan(self) -> Any:
        scan = super().next_scan()
        if scan is not None:
            if self.port.now() - self.seen_at > OUTAGE:
                self._reset()
            self.seen_at = self.port.now()
        return scan

    def _reset(self) -> None:
        self.scans.clear()
        self.called = False


def controller(port: Port) -> None:
    with patch.multiple(reference, Courier=Faulty):
        reference.reference(port).execute()
