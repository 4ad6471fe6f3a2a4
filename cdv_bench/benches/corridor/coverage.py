"""The corridor's functional coverage model."""

from math import inf

from cdv_bench import Cross, Interval, Point, count, event, now, signal
from cdv_bench.benches.corridor import truth

KINDS = ("cross", "stop", "step out", "call")
FAULTS = ("dropout", "inf", "nan", "zero")

# These are sampled as someone comes through a doorway.
_kind = Point("encounter", bins={kind: event("encounter", kind) for kind in KINDS})
_door = Point("door", truth.door, (1, 2, 3))
_pace = Point(
    "pace",
    truth.pace,
    {"stroll": Interval(0, 0.7), "walk": Interval(0.7, 1.3), "hurry": Interval(1.3, inf)},
)
_speed = Point(
    "robot_speed", truth.robot.speed, {"slow": Interval(0, 0.5), "fast": Interval(0.5, inf)}
)
_company = Point("company", bins={"visitor": truth.visitor_walks > 0, "alone": True})

_distance = Point(
    "distance",
    truth.distance,
    {"close": Interval(-inf, 0.7), "near": Interval(0.7, 2.0), "far": Interval(2.0, inf)},
)

COVERAGE: list[Point | Cross] = [
    Cross(
        "encounter_by_door_by_pace_by_company", _kind, _door, _pace, _company, at=truth.encounter
    ),
    Cross("encounter_by_robot_speed", _kind, _speed, at=truth.encounter),
    Point("encounters", count(truth.encounter), range(4)),
    Point(
        "delivery_time",
        now,
        {"prompt": Interval(0, 30), "delayed": Interval(30, 45), "late": Interval(45, inf)},
        at=truth.delivered,
    ),
]

# These are sampled as a burst of errors begins.
_fault = Point("fault", bins={name: signal(f"scan.{name}") for name in FAULTS})
FAULT_COVERAGE = Cross("fault_by_distance", _fault, _distance, at=signal("scan.faulty"))
