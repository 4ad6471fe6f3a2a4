"""The cell's functional coverage model."""

from math import inf

from cdv_bench import Cross, Interval, Point, Signal, any_of, event, now, signal, touched_region
from cdv_bench.benches.cobot.requirements import (
    COLLABORATIVE,
    asked,
    enters,
    offering,
    says,
    told_back,
)
from cdv_bench.benches.cobot.truth import TOOL, Truth, halted, in_phase, pull, robot

FAILURES = ("silent", "stale", "late", "unknown", "out_of_range")
_SPEEDS = {
    "still": Interval(0, 0.01),
    "slow": Interval(0.01, COLLABORATIVE),
    "fast": Interval(COLLABORATIVE, inf),
}


def _phase(*phases: str) -> Point:
    return Point("phase", bins={phase: in_phase(phase) for phase in phases})


def coverage(truth: Truth, sensor_errors: bool) -> list[Point | Cross]:
    speed = Point("speed", truth.speed, _SPEEDS)
    nearest = {part: gap <= truth.distance for part, gap in truth.distances.items()}
    touched = touched_region(robot, truth.people)
    at_rest = [(f"{moving}/offer", "The arm is at rest") for moving in ("slow", "fast")]
    return [
        Cross(
            "nearest_by_speed_by_phase",
            Point("nearest", bins=nearest),
            speed,
            _phase("carry", "offer", "stow"),
            at=(truth.distance < 1.5).every(0.25),
            ignore={f"*/{name}": reason for name, reason in at_rest},
        ),
        Cross(
            "contact_by_speed_by_phase",
            Point("region", bins={region: touched[region] for region in ("hand", "forearm")}),
            speed,
            _phase("carry", "stow"),
            at=truth.touches,
            ignore={"*/fast/*": "H2 forbids it"},
        ),
        Cross(
            "emergency_stop_by_speed_by_phase",
            speed,
            _phase("fetch", "carry", "offer", "stow"),
            at=halted,
            ignore=dict(at_rest),
        ),
        Cross(
            "release_by_height_by_pull",
            Point(
                "height",
                signal("fitter_height"),
                {"short": Interval(0, 1.7), "tall": Interval(1.7, inf)},
            ),
            Point("pull", pull.highest(), {"light": Interval(0, 16), "hard": Interval(16, inf)}),
            at=event("robot_voice", "yours"),
        ),
        *_misbehaviour(truth),
        *([_failures(truth)] if sensor_errors else []),
    ]


def _misbehaviour(truth: Truth) -> list[Point | Cross]:
    held, let_go = TOOL.held_by_robot, TOOL.held_by_person.falls
    unthanked = in_phase("lent", "receive") & ~says("got it").within_last(0.2)
    words = {"tool": asked, "back": told_back, "other": ~asked & ~told_back}
    at_home = truth.is_at(truth.poses.home)
    return [
        Cross(
            "words_by_phase",
            Point("words", bins=words),
            _phase("fetch", "carry", "offer", "lent", "stow"),
            at=event("voice"),
        ),
        Point(
            "letting_go",
            bins={
                "of the offered tool": held & in_phase("offer"),
                "before the fingers close": ~held & unthanked,
                "before the robot's word": held & unthanked,
                "at the robot's word": says("got it").within_last(0.2),
            },
            at=let_go,
        ),
        _happenings(
            "second_thoughts",
            {
                "a pull before the offer": (pull > 0).rises & ~offering,
                "an offer that runs out": enters("stow") & in_phase("offer").previous,
                "fingers that close on nothing": enters("lent") & in_phase("receive").previous,
            },
        ),
        Cross(
            "start_by_fingers",
            Point("start", bins={"at home": at_home, "elsewhere": ~at_home}),
            Point("fingers", bins={"open": truth.is_open, "not open": ~truth.is_open}),
            at=now >= 0,
        ),
    ]


def _failures(truth: Truth) -> Point:
    return _happenings(
        "failure_by_sensor",
        {
            f"{sensor} {kind}": (signal(f"{sensor}.{kind}") > 0).rises
            for sensor in truth.failed
            for kind in FAILURES
        },
    )


def _happenings(name: str, bins: dict[str, Signal]) -> Point:
    return Point(name, bins=bins, at=any_of(bins.values()))
