"""The bench's written tests, each timed to the moment at which it matters.

Their draws are fixed, so they mean the same for every seed.
"""

from collections.abc import Container

from cdv_bench import Batch
from cdv_bench.benches.cobot.truth import SENSORS

Draws = dict[str, bool | float | str]
Step = tuple[str, Draws]
Mishap = tuple[list[Step], Draws]

# Seconds into a calm test. The fitter's pull begins a little before PULLING.
LIFTING, CARRYING, OFFERING, PULLING = 2.55, 4.0, 5.7, 9.43

CALM: Draws = {
    **{f"{sensor}.failure": False for sensor in (*SENSORS, "voice")},
    **{f"{part}.starts_anywhere": False for part in ("swing", "arm", "gripper")},
    **dict.fromkeys(("fitter.remark1", "fitter.remark2", "voice.mishear"), False),
    **dict.fromkeys(("fitter.height", "porter.height"), 1.65),
    **dict.fromkeys(("bodies.dropout", "bodies.lag", "bodies.lost", "bodies.jitter"), 0.0),
    "porter.deeper": 0.0,
    "wrench.noise_wrench_force": 0.0,
    "wrench.bias_wrench_force": 5.0,
}


def borrow(manner: str = "steadily", pull: float = 12.0, **habits: float) -> Step:
    usual = {"late": 0.0, "lean": 0.0, "tug": 0.12, "dither": 0.8}
    return f"borrow {manner}", {"pace": 1.6, "pull": pull, **usual, **habits}


def give_back(manner: str = "", low: float = 0.0, **haste: float) -> Step:
    return f"give back {manner}".strip(), {"pace": 1.6, "low": low, **haste}


def porter(errand: str, delay: float = 0.0, pace: float = 1.6, linger: float = 3.0) -> Step:
    return f"porter {errand}", {"delay": delay, "pace": pace, "linger": linger}


def say(words: str, delay: float = 0.0) -> Step:
    return f"say {words}", {"delay": delay}


def failure(sensor: str, kind: str, at: float, lasts: float = 1.0) -> Draws:
    key = f"{sensor}.failure"
    return {key: kind, f"{key}.at": at, f"{key}.lasts": lasts}


def _swung(start: float) -> Draws:
    return {"swing.starts_anywhere": True, "joint_1.start": start}


_TALL_PORTER: Draws = {"porter.height": 1.87}
_ANYWHERE: Draws = {f"{part}.starts_anywhere": True for part in ("swing", "arm", "gripper")}
_SHUT_AND_STRETCHED: Draws = {
    "finger.start": -1.0,
    "joint_1.start": -0.1,
    "joint_2.start": 1.0,
    "joint_3.start": -1.0,
}

MISHAPS: dict[str, Mishap] = {
    "tool_comes_back_low": ([say("tool lent", 0.5), borrow(pull=10.0), give_back(low=0.015)], {}),
    "nobody_comes": (
        [say("tool carry"), borrow("never"), say("thanks idle", 1.0)],
        _ANYWHERE | _SHUT_AND_STRETCHED,
    ),
    "hand_in_the_way": ([porter("block fetch", linger=6.0), borrow()], {}),
    "second_thoughts": (
        [
            say("back offer"),
            borrow("hesitantly", lean=5.0, tug=0.17, dither=7.0),
            give_back("reluctantly", haste=0.0),
        ],
        {},
    ),
    "eager_hand": ([borrow("eagerly", pull=10.0), give_back("hastily", haste=0.4)], {}),
    "hand_soon_gone": ([porter("block fetch", delay=0.6, linger=1.0), borrow()], {}),
    "porter_crowds": ([porter("crowd carry", delay=0.45), borrow()], {}),
    "porter_passes": ([porter("pass fetch", linger=6.0), borrow()], {}),
    "porter_runs_unseen": (
        [porter("dart fetch", delay=1.5, pace=2.2, linger=1.0), borrow()],
        {"bodies.lost": 0.05, "bodies.lag": 0.06, "bodies.seed": 1},
    ),
    "stops_while_carrying": ([porter("halt carry", 1.0), borrow()], {}),
    "stops_while_handing_over": (
        [
            porter("halt offer", 1.5, linger=3.0),
            borrow(),
            porter("halt lent", 1.5, linger=2.0),
            give_back(),
        ],
        {},
    ),
    "sensors_fail_in_turn": (
        [borrow()],
        failure("wrench", "stale", CARRYING, 0.7)
        | failure("joint_states", "unknown", CARRYING + 1.2, 0.7)
        | failure("bodies", "out_of_range", CARRYING + 2.4, 0.7),
    ),
    "sensors_start_late": (
        [borrow()],
        failure("wrench", "silent", 0.0, 2.0)
        | failure("joint_states", "silent", 0.0, 0.8)
        | failure("voice", "silent", 2.0),
    ),
    "wrist_freezes_in_a_tug": ([borrow("hesitantly")], failure("wrench", "stale", PULLING)),
    "blind_while_lifting_and_offering": (
        [borrow("never")],
        failure("wrench", "out_of_range", LIFTING, 0.6)
        | failure("bodies", "late", OFFERING + 5.5, 3.0),
    ),
    "wrist_goes_silent": ([borrow()], failure("wrench", "silent", CARRYING + 0.2)),
    "porter_runs_at_the_arm": ([porter("crowd carry", 0.1, pace=2.2, linger=1.0), borrow()], {}),
    "porter_meets_a_long_swing": (
        [porter("crowd fetch", 1.5, pace=2.2, linger=4.0), borrow()],
        _swung(-0.7),
    ),
    "porter_waits_in_the_way": ([porter("crowd fetch", linger=6.0), borrow()], {}),
    "stops_as_the_offer_ends": ([porter("halt offer", 1.5, linger=6.0), borrow("never")], {}),
}

# Only `mutate` runs these. Each shows a fault that the suite lets through.
NARROW_MISHAPS: dict[str, Mishap] = {
    "starts_beside_the_rack": (
        [say("tool idle"), say("thanks stow")],  # which keeps the test open until the offer ends
        _swung(-0.12)
        | {"arm.starts_anywhere": True, "joint_2.start": 1.0, "joint_5.start": 1.0}
        | dict.fromkeys(("joint_3.start", "joint_4.start", "joint_6.start"), 0.0),
    ),
    "porter_passes_behind_the_arm": (
        [porter("pass idle", pace=2.2), borrow()],
        _swung(-1.0) | _TALL_PORTER,
    ),
    "porter_watches_the_offer": ([porter("pass offer", linger=6.0), borrow("never")], _TALL_PORTER),
    "porter_leaves_in_the_carry": ([porter("pass fetch", 1.5, 2.2, linger=1.5), borrow()], {}),
    "porter_comes_as_the_carry_ends": ([porter("pass carry", 1.5, pace=1.2), borrow()], {}),
    "hand_rests_on_the_gripper": (
        [porter("reach fetch", linger=6.0), borrow()],
        {"porter.height": 1.75},
    ),
    "hand_is_braced_as_the_tool_passes": (
        [porter("block fetch", 1.5, pace=0.68), borrow()],
        {"porter.height": 1.525},
    ),
    "hand_is_grazed_and_stays": (
        [porter("block fetch", 1.5, pace=0.6, linger=6.0), borrow()],
        {"porter.height": 1.525},
    ),
    # The fingers come under 0.5 mm into the hand, so the force builds up over several readings.
    "empty_gripper_grazes_a_hand": (
        [porter("block idle", pace=2.2, linger=6.0), borrow()],
        _swung(-0.5) | {"porter.deeper": 0.0636, "porter.height": 1.7},
    ),
    "fitter_comes_as_the_offer_ends": ([borrow(late=4.75, pace=0.6)], {"fitter.height": 1.525}),
    "tracker_fails_in_a_contact": (
        [porter("block fetch", linger=6.0), borrow()],
        failure("bodies", "silent", 9.3, 2.5),
    ),
    "tracker_fails_short_of_the_offer": ([borrow()], failure("bodies", "silent", 5.27, 0.5)),
    # The stop is called for 2.5 ms before the swing would have ended.
    "tracker_fails_as_a_swing_ends": (
        [borrow()],
        _swung(-0.39435) | failure("bodies", "silent", 2.47, 0.5),
    ),
    "tracker_raves_after_a_return": (
        [borrow(), give_back()],
        failure("bodies", "out_of_range", 15.2, 0.5),
    ),
    "wrist_glitches_before_a_contact": (
        [porter("block fetch"), borrow()],
        failure("wrench", "unknown", 5.0, 0.1),
    ),
    "wrist_freezes_between_two_pulls": (
        [borrow("hesitantly")],
        failure("wrench", "stale", PULLING, 0.9),
    ),
    "joints_fail_at_a_reset": (
        [porter("halt carry", 1.0, linger=1.0), borrow()],
        failure("joint_states", "unknown", 5.29, 0.5),
    ),
}


def batches(mishaps: dict[str, Mishap], declared: Container[str]) -> list[Batch]:
    """A batch for each mishap, with those of its draws that are `declared` by the bench."""
    return [
        Batch(
            name,
            [steps],
            origin="mishaps",
            draws={key: value for key, value in (CALM | draws).items() if key in declared},
        )
        for name, (steps, draws) in mishaps.items()
    ]
