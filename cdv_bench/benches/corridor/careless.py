"""A delivery controller as many start out: full speed unless something is straight ahead."""

from math import inf
from typing import Any

import numpy as np

from cdv_bench import Port
from cdv_bench.benches.corridor.courier import ARRIVED, CRUISE, Courier, bearings

AHEAD = 0.3  # radians to either side
TOO_NEAR = 0.9  # m from the scanner


def careless(port: Port) -> None:
    robot = Courier(port)
    while robot.remaining >= ARRIVED:
        if scan := robot.next_scan():
            robot.drive(0.0 if robot.called or _range_ahead(scan) < TOO_NEAR else CRUISE)
    robot.drive(0.0)
    port.sleep(0.5)
    robot.say("delivered")


def _range_ahead(scan: Any) -> float:
    ranges = np.asarray(scan["ranges"])
    return float(ranges.min(where=abs(bearings(scan)) < AHEAD, initial=inf))
