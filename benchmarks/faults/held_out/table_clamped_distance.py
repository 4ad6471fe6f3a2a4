"""A hand distance beyond the sensor's range is clamped to it, and so reads as nobody near."""

from unittest.mock import patch

import smach

from cdv_bench import Port
from cdv_bench.benches.table import reference
from cdv_bench.benches.table.robot import DISTANCE_DUE, DISTANCE_RANGE, Robot

BENCH = "table"
BREAKS = "R3"


class Faulty(Robot):
    def hand_gap(self) -> float:
        self.hand_distance.clear()
        distance = self.hand_distance.take(DISTANCE_DUE)
        return 0.0 if distance is None else min(distance, DISTANCE_RANGE)


def controller(port: Port) -> smach.StateMachine:
    with patch.object(reference, "Robot", Faulty):
        return reference.reference(port)
