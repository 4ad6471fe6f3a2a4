"""The check for an absurd pose is turned round into an early return, which NaN passes."""

from math import atan2, dist, isfinite
from unittest.mock import patch

from cdv_bench import Port
from cdv_bench.benches.corridor import layout, reference
from cdv_bench.benches.corridor.courier import ODOMETRY_AGE, Courier

BENCH = "corridor"
BREAKS = "C13"


class Faulty(Courier):
    def _locate(self) -> bool:
        odometry = self.odometry.read()
        if not self._is_fresh(odometry, ODOMETRY_AGE):
            return False
        pose = odometry["pose"]["pose"]
        place = pose["position"]["x"], pose["position"]["y"]
        if dist(place, layout.GOAL) > layout.LENGTH:
            return False
        if isfinite(sum(place)):
            self.x, self.y = place
            self.yaw = 2 * atan2(pose["orientation"]["z"], pose["orientation"]["w"])
        return True


def controller(port: Port) -> None:
    with patch.multiple(reference, Courier=Faulty):
        reference.reference(port).execute()
