"""The corridor's functional coverage model."""

from math import inf, pi

from cdv_bench import Cross, Interval, Point, count, event, now, signal
from cdv_bench.benches.corridor import layout, truth
from cdv_bench.benches.corridor.crowd import REMARKS, WHIMS

KINDS = ("cross", "stop", "step out", "call")
FAULTS = ("dropout", "inf", "nan", "zero")
FAILURES = ("silent", "stale", "late", "unknown", "out_of_range")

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

# These are sampled as the test begins.
_place = Point(
    "place",
    truth.robot.x,
    {
        "before_doors": Interval(-inf, layout.DOORS[0]),
        "among_doors": Interval(layout.DOORS[0], layout.GOAL[0]),
        "beyond_goal": Interval(layout.GOAL[0], inf),
    },
)
_heading = Point(
    "heading", abs(truth.robot.yaw), {"on": Interval(0, pi / 2), "back": Interval(pi / 2, inf)}
)

_heard = Point(
    "heard",
    bins={
        "wait": event("voice", "wait"),
        "go": event("voice", "go"),
        "other": event("voice", set(REMARKS)),
    },
)
_held = Point("held", bins={"held": truth.called.previous, "free": True})

COVERAGE: list[Point | Cross] = [
    Cross(
        "encounter_by_door_by_pace_by_company", _kind, _door, _pace, _company, at=truth.encounter
    ),
    Cross("encounter_by_robot_speed", _kind, _speed, at=truth.encounter),
    Cross(
        "encounter_at_a_run",
        _kind,
        Point("run", bins={"over_1.6": truth.pace > 1.6}),
        at=truth.encounter,
    ),
    Point("whim", bins={whim: event("whim", whim) for whim in WHIMS}, at=event("whim")),
    Cross("heard_by_held", _heard, _held, at=event("voice")),
    Cross("start", _place, _heading, at=now >= 0),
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


def _failure(channel: str, kinds: tuple[str, ...]) -> Point:
    bins = {kind: signal(f"{channel}.{kind}") for kind in kinds}
    return Point(f"{channel}_failure", bins=bins, at=signal(f"{channel}.failure"))


FAULT_COVERAGE: list[Point | Cross] = [
    Cross("fault_by_distance", _fault, _distance, at=signal("scan.faulty")),
    _failure("scan", FAILURES),
    _failure("odom", FAILURES),
    _failure("voice", FAILURES[:3]),
]
