"""The abstract actions of the table task, and what tier 2 draws for each."""

from collections.abc import Callable
from functools import partial

from cdv_bench import Action, Choice, Domain, Range, Sometimes, Stage
from cdv_bench.benches.table.channels import OTHER_WORDS, READINGS
from cdv_bench.benches.table.hardware import FAILURES
from cdv_bench.benches.table.partner import Builder, Partner

DELAY = Range(0.1, 1.0)  # seconds before an action begins
HESITATION = Choice({DELAY: 3, Range(1.0, 4.0): 1})
SPEED = Range(0.3, 1.0, simplest=0.5)  # a hand's peak, in m/s
TURN = Range(0.3, 1.0)  # seconds to turn the head

REACH = {
    "reach": Choice({False: 4, True: 1}),
    "reach_delay": Range(0.0, 2.0),  # from when the gripper is over the leg
    "reach_gap": Range(0.03, 0.2),  # metres from the grasp point to the centre of the hand
    "speed": Range(0.5, 1.0),
}
INTRUSION = {
    **{name: REACH[name] for name in ("reach_delay", "reach_gap", "speed")},
    "stay": Range(0.2, 3.0),
    "times": Choice({1: 2, 2: 1, 3: 1}),
}
WAVERING = {
    "after": Range(0.0, 1.5),  # seconds from "ready": the reference lets go after 0.8
    "back": Sometimes(Range(0.1, 1.0), chance=0.33),
    "speed": SPEED,
}
LASTS = Choice([Range(0.1, 1.0), Range(1.0, 15.0)])  # seconds: a hiccup, or beyond the time-outs
# The most seconds until a failure begins: from a request, these span the grasp and the handover.
NOTICE = {**dict.fromkeys(FAILURES, 3.0), "hand_distance": 5.0, "joint_states": 20.0}

# The actions that the paper does not have.
MISBEHAVIOUR = ("tell other", "waver *", "hurry", "intrude", "step_away", "fail *")


def _failing(sensor: str, errors: bool) -> Action:
    failure = FAILURES[sensor]

    def perform(stage: Stage, kind: str, after: float, lasts: float) -> None:
        if errors:
            failure.begin(stage, kind, lasts, after)

    draws = {"kind": Choice(failure.kinds), "after": Range(0.0, NOTICE[sensor]), "lasts": LASTS}
    return Action(f"fail {sensor}", perform, draws=draws)


def actions(partner: Partner, sensor_errors: bool) -> list[Action]:
    def action(
        text: str, act: Callable[..., None], delay: Domain = DELAY, **draws: Domain
    ) -> Action:
        def perform(stage: Stage, delay: float, **drawn: float) -> None:
            stage[partner].pause(delay)
            act(stage[partner], **drawn)

        return Action(text, perform, draws={"delay": delay, **draws})

    far, near = partial(Builder.place_hand, near=False), partial(Builder.place_hand, near=True)
    return [
        action("tell leg", Builder.ask_for_leg, **REACH),
        action("tell humanReady", Builder.say_ready, HESITATION),
        action("receivesignal", Builder.await_offer),
        action("set_param gaze = 0", Builder.look, degrees=Range(43, 90), turn=TURN),
        action("set_param gaze = 1", Builder.look, degrees=Range(-37, 37), turn=TURN),
        action("set_param location = 0", far, gap=Range(0.32, 0.48), speed=SPEED),
        action("set_param location = 1", near, gap=Range(0.12, 0.28), speed=SPEED),
        action("set_param pressure = 0", Builder.let_go, speed=SPEED),
        action("set_param pressure = 1", Builder.grip, tracked=Choice([False, True]), speed=SPEED),
        action("bored", Builder.give_up),
        action("tell other", Builder.say, words=Choice(OTHER_WORDS)),
        *(
            action(f"waver {name}", partial(Builder.waver, reading=name), HESITATION, **WAVERING)
            for name in READINGS
        ),
        action("hurry", Builder.hurry, haste=Range(1.2, 2.0)),
        action("intrude", Builder.intrude, Range(0.0, 0.3), **INTRUSION),
        action("step_away", Builder.step_away, seconds=Range(1.0, 25.0)),
        *(_failing(sensor, sensor_errors) for sensor in FAILURES),
    ]
