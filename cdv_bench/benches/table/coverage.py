"""The functional coverage models: the paper's, and a wide one for directed generation."""

from collections.abc import Mapping
from math import inf

from cdv_bench import Cross, Interval, Point, Signal, any_of, count, event, now, signal, time_since
from cdv_bench.benches.table import truth
from cdv_bench.benches.table.channels import OTHER_WORDS, READINGS
from cdv_bench.benches.table.hardware import FAILURES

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
_faulty = {name: signal(f"{name}.faulty") & ~signal(f"{name}.failure") for name in READINGS}
_error = Point(
    "sensor_error",
    bins={"recent": any_of(_faulty.values()).within_last(1.0), "none": True},
    at=truth.asked,
)
_burst = Point("burst", bins={**_faulty, "none": True}, at=truth.asked)


def _occasions(name: str, conditions: Mapping[str, Signal]) -> Point:
    """A bin for each condition, which is hit when that becomes true."""
    bins = {label: condition.rises for label, condition in conditions.items()}
    return Point(name, bins=bins, at=any_of(bins.values()))


def _fails_as(kind: str) -> Signal:
    sensors = (sensor for sensor, failure in FAILURES.items() if kind in failure.kinds)
    return any_of(signal(f"{sensor}.{kind}") for sensor in sensors)


_in_attempt = ~truth.free & (truth.attempt > 0)
_intrudes = (truth.hand_distance < 0.1) & ~truth.clamped & _in_attempt
_MISBEHAVIOUR = [
    Point(
        "start",
        bins={
            "home": truth.at_home,
            "shut": truth.clamped,
            "at_leg": truth.above_supply < 0.01,
            "raised": True,
        },
        at=now <= 0,
    ),
    Point(
        "other_words",
        bins={"during_offer": truth.offered, "otherwise": True},
        at=event("voice", set(OTHER_WORDS)),
    ),
    _occasions(
        "change_of_mind", {name: on & signal(name).previous for name, on in truth.withdraws.items()}
    ),
    Point("intrusion", bins={"hurried": truth.hand_speed > 1, "unhurried": True}, at=_intrudes),
    Point("return", bins={"in_time": truth.offered, "too_late": True}, at=event("came_back")),
    _occasions("failed_sensor", {name: signal(f"{name}.failure") != 0 for name in FAILURES}),
    _occasions("failure_kind", {kind: _fails_as(kind) for kind in FAILURES["joint_states"].kinds}),
]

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
    *_MISBEHAVIOUR,
]
