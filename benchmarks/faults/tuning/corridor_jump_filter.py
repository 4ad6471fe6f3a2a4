"""Odometry that jumps is rejected, by comparison with the last pose that was accepted. If the
robot rolls far enough in an outage, every later pose is a jump.
"""

from math import dist
from unittest.mock import patch

from cdv_bench import Port
from cdv_bench.benches.corridor import reference
from cdv_bench.benches.corridor.courier import Courier

BENCH = "corridor"
BREAKS = "C6"

JUMP = 0.35  # m: nearly four times what it covers between two messages


class Faulty(Courier):
    is_located = False

    def _locate(self) -> bool:
        before = self.x, self.y, self.yaw
        if not super()._locate():
            return False
        if self.is_located and dist(before[:2], (self.x, self.y)) > JUMP:
            self.x, self.y, self.yaw = before
            return False
        self.is_located = True
        return True


def controller(port: Port) -> None:
    with patch.multiple(reference, Courier=Faulty):
        reference.reference(port).execute()
