"""The abstract actions of the table task, and what tier 2 draws for each."""

from collections.abc import Callable
from functools import partial

from cdv_bench import Action, Choice, Domain, Range, Stage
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


def actions(partner: Partner) -> list[Action]:
    def action(
        text: str, act: Callable[..., None], delay: Domain = DELAY, **draws: Domain
    ) -> Action:
        def perform(stage: Stage, delay: float, **drawn: float) -> None:
            stage.sleep(delay)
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
    ]
