"""The functional coverage models: the paper's, and a wide one for directed generation."""

from math import inf

from cdv_bench import Cross, Interval, Point, any_of, count, event, signal, time_since
from cdv_bench.benches.table import truth
from cdv_bench.benches.table.channels import READINGS

_attempts = Point("attempts", truth.attempt, range(5))
_outcome = Point(
    "outcome",
    bins={
        "no_request": truth.attempt == 0,
        "timed_out": count(event("outcome", "timed_out")) > 0,
        "withheld": count(event("outcome", "withheld")) > 0,
        "all_released": truth.legs_released == truth.attempt,
    },
)

# These are sampled when the robot first hears "ready" during an offer.
_readings = [Point(name, signal(name), at=truth.asked) for name in READINGS]
_attempt = Point("attempt", truth.attempt, range(1, 5), at=truth.asked)
_hand_speed = Point(
    "hand_speed",
    truth.hand_speed,
    {"slow": Interval(0.3, 0.5), "medium": Interval(0.5, 0.85), "fast": Interval(0.85, inf)},
    at=truth.asked,
)
_timing = Point(
    "timing",
    time_since(~truth.offered),
    {"prompt": Interval(0, 5), "usual": Interval(5, 8), "late": Interval(8, inf)},
    at=truth.asked,
)
_faulty = {name: signal(f"{name}.faulty") for name in READINGS}
_error = Point(
    "sensor_error",
    bins={"recent": any_of(_faulty.values()).within_last(1.0), "none": True},
    at=truth.asked,
)
_burst = Point("burst", bins={**_faulty, "none": True}, at=truth.asked)

PAPER = [
    Cross(
        "human_robot",
        _attempts,
        _outcome,
        ignore={
            lambda attempts, outcome: (attempts == "0") != (outcome == "no_request"): (
                "There is no attempt exactly when there is no request"
            )
        },
    ),
    Point("legs_released", truth.legs_released, range(5)),
    Cross("gpl_by_attempt", *_readings, _attempt),
]

WIDE = [
    *PAPER,
    Cross("gpl_by_attempt_by_speed", *_readings, _attempt, _hand_speed),
    Cross("gpl_by_timing_by_error", *_readings, _timing, _error),
    Cross("attempt_by_speed_by_timing_by_error", _attempt, _hand_speed, _timing, _error),
    Cross(
        "pressure_by_burst",
        _readings[1],
        _burst,
        ignore={"0/pressure": "A wobble makes pressure read ready"},
    ),
]
