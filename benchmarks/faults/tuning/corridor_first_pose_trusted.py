"""Until the first odometry arrives, the robot takes itself to be at the origin, and drives."""

from unittest.mock import patch

from cdv_bench import Port
from cdv_bench.benches.corridor import reference
from cdv_bench.benches.corridor.courier import Courier

BENCH = "corridor"
BREAKS = "C13"


class Faulty(Courier):
    def _locate(self) -> bool:
        return self.odometry.read() is None or super()._locate()


def controller(port: Port) -> None:
    with patch.multiple(reference, Courier=Faulty):
        reference.reference(port).execute()
