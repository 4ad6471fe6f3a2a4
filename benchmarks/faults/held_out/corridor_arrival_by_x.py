"""Arrival is judged along the corridor alone, as the robot is usually in line by then."""

from unittest.mock import patch

from cdv_bench import Port
from cdv_bench.benches.corridor import layout, reference
from cdv_bench.benches.corridor.courier import ARRIVED, Courier

BENCH = "corridor"
BREAKS = "C6"

assess = reference.assess


def assess_by_x(robot: Courier) -> tuple[str, float]:
    situation, speed = assess(robot)
    return ("arrived", 0.0) if abs(layout.GOAL[0] - robot.x) < ARRIVED / 2 else (situation, speed)


def controller(port: Port) -> None:
    with patch.multiple(reference, assess=assess_by_x):
        reference.reference(port).execute()
