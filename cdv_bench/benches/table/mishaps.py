"""Tests of what the paper's suite leaves out, each timed to the moment at which it matters.

`mutate` runs them after the suite. Their draws are fixed, so they mean the same for every seed.
"""

from cdv_bench import Batch, Suite

Written = str | tuple[str, dict[str, float | str]]  # an action, alone or with some of its draws

_ERRORS = ("voice.noise", "gaze.occlusion", "location.occlusion", "pressure.wobble")
CALM: dict[str, float] = {"start": False, **dict.fromkeys(_ERRORS, 0.0)}

ASK: Written = "tell leg", {"delay": 1.0, "reach": False}
READY: Written = "tell humanReady", {"delay": 1.0}
STEP_AWAY: Written = "step_away", {"delay": 0.1, "seconds": 20.0}  # until the offer has timed out
TAKE_HOLD: list[Written] = [
    ASK,
    ("receivesignal", {"delay": 1.0}),
    ("set_param location = 1", {"delay": 0.1, "gap": 0.2, "speed": 1.0}),
    ("set_param pressure = 1", {"delay": 0.1, "tracked": True, "speed": 1.0}),
    ("set_param gaze = 1", {"delay": 0.1, "degrees": 0.0, "turn": 0.3}),
]


def fail(sensor: str, kind: str, after: float, lasts: float) -> Written:
    """A `sensor` fails `after` so many seconds, and the failure `lasts` so many."""
    return f"fail {sensor}", {"kind": kind, "after": after, "lasts": lasts}


def snatch(after: float) -> list[Written]:
    """A hand darts at the leg at 2 m/s, `after` so many seconds."""
    dart = {"reach_delay": after, "reach_gap": 0.03, "speed": 1.0, "stay": 1.5, "times": 1}
    return [("hurry", {"delay": 0.1, "haste": 2.0}), ("intrude", {"delay": 0.0, **dart})]


def let_go(after: float) -> Written:
    """A second later they say "ready", and they let go `after` so many seconds more."""
    return "waver pressure", {"delay": 1.0, "after": after, "back": False, "speed": 1.0}


# The fingers close from 1.35 to 2 s after the first attempt has begun.
MISHAPS: dict[str, list[Written]] = {
    "hand_comes_while_unseen": [ASK, fail("hand_distance", "silent", 1.33, 3.0), *snatch(1.1)],
    "hand_came_while_unseen": [ASK, fail("hand_distance", "silent", 0.1, 3.0), *snatch(0.3)],
    "hand_out_of_range": [ASK, fail("hand_distance", "out_of_range", 0.1, 3.0), *snatch(0.3)],
    "hand_never_seen": [ASK, fail("hand_distance", "unknown", 0.0, 15.0)],
    "joints_stale": [ASK, fail("joint_states", "stale", 0.3, 5.0)],
    "joints_out_of_range": [ASK, fail("joint_states", "out_of_range", 0.3, 5.0)],
    "joints_unknown": [ASK, fail("joint_states", "unknown", 0.3, 5.0)],
    "gaze_silent": [*TAKE_HOLD, fail("gaze", "silent", 0.0, 10.0), READY],
    "lets_go_early": [*TAKE_HOLD, let_go(0.3)],
    "lets_go_while_location_is_silent": [
        *TAKE_HOLD,
        fail("location", "silent", 1.35, 0.9),
        let_go(0.45),
    ],
    "asks_while_the_robot_is_at_work": [ASK, "receivesignal", STEP_AWAY, ASK],
}
# With this seed pressure wobbles just as gaze has been confirmed, a second after the hand has gone.
_WOBBLE = {**CALM, "pressure.wobble": 0.1, "pressure.seed": 12}
_HIDDEN = [*TAKE_HOLD, fail("gaze", "silent", 0.0, 2.15), let_go(0.9)]

MUTATION_SUITE = Suite(
    *(Batch(name, [actions], draws=CALM) for name, actions in MISHAPS.items()),
    Batch("a_wobble_hides_that_they_let_go", [_HIDDEN], draws=_WOBBLE),
    *(
        Batch(f"starts_{kind}", [[]], draws={"start": kind, "start.hip": 1.5, "start.seed": 0})
        for kind in ("at_leg", "shut")
    ),
)
