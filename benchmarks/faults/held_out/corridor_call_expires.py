"""A call lapses, in case its "go" was lost. The time runs from the call, even while the caller
is still busy with the robot.
"""

from typing import Any
from unittest.mock import patch

from cdv_bench import Port
from cdv_bench.benches.corridor import reference
from cdv_bench.benches.corridor.courier import Courier

BENCH = "corridor"
BREAKS = "C5"

LONGEST_CALL = 20.0  # seconds


class Faulty(Courier):
    called_at = 0.0

    def _hear(self, words: str) -> None:
        if words == "wait":
            self.called_at = self.port.now()
        super()._hear(words)

    def next_scan(self) -> Any:
        if self.called and self.port.now() - self.called_at > LONGEST_CALL:
            self.called = False
        return super().next_scan()


def controller(port: Port) -> None:
    with patch.multiple(reference, Courier=Faulty):
        reference.reference(port).execute()
