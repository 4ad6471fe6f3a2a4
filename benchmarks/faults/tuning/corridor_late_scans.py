"""A scan counts as fresh if its stamp is newer than the last one's, however late it comes."""

from math import inf
from typing import Any
from unittest.mock import patch

from cdv_bench import Port
from cdv_bench.benches.corridor import reference
from cdv_bench.benches.corridor.courier import SCAN_PATIENCE, Courier

BENCH = "corridor"
BREAKS = "C7"


class Faulty(Courier):
    stamp = -inf

    def next_scan(self) -> Any:
        scan = self.scans.take(SCAN_PATIENCE)
        if not self._locate() or scan is None or scan["header"]["stamp"] <= self.stamp:
            return None
        self.stamp = scan["header"]["stamp"]
        return scan


def controller(port: Port) -> None:
    with patch.multiple(reference, Courier=Faulty):
        reference.reference(port).execute()
