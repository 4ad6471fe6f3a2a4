"""The wrist's watchdog is off on the way home with empty fingers, where it has nothing to weigh."""

from collections.abc import Sequence

from cdv_bench import Port
from cdv_bench.benches.cobot.reference import Handover

BENCH = "cobot"
BREAKS = "H12"


class Faulty(Handover):
    is_homing = False

    def move(self, goal: Sequence[float]) -> None:
        self.is_homing = goal == self.cell.poses.home
        super().move(goal)
        self.is_homing = False

    def is_stale(self, sensor: str) -> bool:
        if sensor == "wrench" and self.is_homing and self.read_at[sensor] >= 0:
            return False
        return super().is_stale(sensor)


def controller(port: Port) -> Handover:
    return Faulty(port)
