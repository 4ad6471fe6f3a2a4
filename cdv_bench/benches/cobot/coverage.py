"""The cell's functional coverage model."""

from math import inf

from cdv_bench import Cross, Interval, Point, event, latest, signal, touched_region
from cdv_bench.benches.cobot.requirements import COLLABORATIVE
from cdv_bench.benches.cobot.truth import Truth, halted, pull, robot

_SPEEDS = {
    "still": Interval(0, 0.01),
    "slow": Interval(0.01, COLLABORATIVE),
    "fast": Interval(COLLABORATIVE, inf),
}


def _phase(*phases: str) -> Point:
    return Point("phase", bins={phase: latest("phase") == phase for phase in phases})


def coverage(truth: Truth) -> list[Point | Cross]:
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
    ]
