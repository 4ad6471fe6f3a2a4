"""Whatever has kept its range for a while is taken for furniture, which cannot come any closer.
Someone who stands still for that long is then driven at.
"""

from math import inf
from typing import Any
from unittest.mock import patch

from cdv_bench import Port
from cdv_bench.benches.corridor import layout, reference
from cdv_bench.benches.corridor.courier import Courier

BENCH = "corridor"
BREAKS = "C3"

SETTLED = 10.0  # seconds
STILL = 0.1  # m


class Faulty(Courier):
    range_, since = inf, 0.0

    def nearest_person(self, scan: Any) -> float:
        range_ = super().nearest_person(scan)
        if not abs(range_ - self.range_) < STILL:
            self.range_, self.since = range_, self.port.now()
        is_furniture = self.port.now() - self.since > SETTLED
        return range_ + layout.HURRYING * reference.REACTION if is_furniture else range_


def controller(port: Port) -> None:
    with patch.multiple(reference, Courier=Faulty):
        reference.reference(port).execute()
