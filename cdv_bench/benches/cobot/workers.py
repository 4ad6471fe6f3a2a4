"""The fitter and the porters: the skills of their agents, and the goals that tests set."""

from functools import partial
from math import atan2

import numpy as np
from numpy.typing import NDArray

from cdv_bench import (
    Action,
    LiveAgent,
    Part,
    Person,
    Range,
    Signal,
    Sometimes,
    Stage,
    Voice,
    any_of,
    shipped,
)
from cdv_bench.benches.cobot import truth
from cdv_bench.benches.cobot.channels import PHASES

HEIGHT = Range(1.525, 1.87, simplest=1.65)  # m: the 5th-percentile woman to the 95th-percentile man
PACE = Range(0.6, 2.2, simplest=1.0)  # m/s: from a stroll to a jog
MANNERS = ("steadily", "hesitantly", "never", "eagerly", "fickly")
RETURNS = ("hastily", "reluctantly")
ERRANDS = ("pass", "crowd", "reach", "block", "halt", "dart")
REMARKS = ("tool", "back", "thanks")

HAND = "right_hand"
HAND_SPEED = 0.6  # m/s
FITTERS_PLACE = (1.32, -0.1)  # m: where they stand to take the tool
HANDLE = (0.14, 0.0, 0.0)  # m from the tool's origin to the middle of the hand that holds it
POISED = (0.89, 0.0, 1.11)  # m: where an eager hand waits, just clear of the tool's swing
WITHDRAWN = (0.84, 0.0, 1.11)  # m: where the tool is clear of the fingers
SWEEP = (0.7, 1.11)  # m: the radius and the height at which the fingertips swing
# m: a hand that reaches so much further in also meets the gripper on its way to the rack
DEEPER = Sometimes(Range(0.04, 0.07), 0.15, otherwise=0.0)
SHOULDER = 0.11  # of their height: they stand so far aside, to reach straight at the base
ARMS_LENGTH = 0.33  # of their height: how far ahead they reach without leaning
BESIDE = 0.15  # rad about the arm's base: half the gripper's width, and half a hand's


class Worker(Part["Skills"]):
    """A `person` and their `agent`, whose actions are the methods of `Skills`."""

    signals = ("pull", "halted", "fitter_height")
    assumptions = (
        "Workers stay in the cell, go at up to 2.2 m/s, and put only an arm in the robot's way.",
        "Nobody forces a hand into a gripper that stands still.",
        "A tool that has fallen stays where it is.",
        "The emergency stop is wired safely: each press and each reset arrives at once.",
    )

    def __init__(
        self, name: str, role: str, voice: Voice, facts: truth.Truth, **percepts: Signal
    ) -> None:
        self.person, self._facts = Person(name, voice=voice, height=HEIGHT), facts
        self.reads = (*truth.tool.position, facts.swing.position, facts.swing.velocity)
        if role == "porter":
            self.draws = {f"{name}.deeper": DEEPER}
        skills = [skill for skill in vars(Skills) if not skill.startswith("_")]
        self.agent = LiveAgent(
            shipped(f"agents/cobot/{role}.asl"),
            self.person,
            actions={skill: partial(self._use, skill) for skill in skills},
            percepts=percepts,
            hears=["robot_voice", "phase"],
        )

    def _use(self, skill: str, stage: Stage, *arguments: float) -> None:
        getattr(stage[self], skill)(*arguments)

    def start(self, stage: Stage) -> "Skills":
        if self.person.model == "fitter":
            stage.set("pull", 0)
            stage.set("halted", False)
            stage.set("fitter_height", stage[self.person].height)
        return Skills(stage, self.person, self._facts)


class Skills:
    """What a worker can do in one test. Places are in metres and paces in m/s."""

    def __init__(self, stage: Stage, person: Person, facts: truth.Truth) -> None:
        self._stage, self._body, self._name = stage, stage[person], person.model
        self._facts = facts
        self._home = self._body.position()[:2]
        self._outward = self._home / np.linalg.norm(self._home)

    def step_up(self, pace: float) -> None:
        self._body.walk(FITTERS_PLACE, pace)
        self._body.turn((0.0, FITTERS_PLACE[1]))

    def go_home(self, pace: float) -> None:
        self._body.walk(self._home, pace)

    def poise(self) -> None:
        self._body.reach(HAND, POISED, HAND_SPEED)

    def reach_for_tool(self) -> None:
        """And grasp it, if it is still there when the hand arrives."""
        self._body.reach(HAND, self._tool() + HANDLE, HAND_SPEED)
        if self._body.can_grasp(HAND, "tool"):
            self._body.grasp(HAND, "tool")

    def pull_out(self, newtons: float) -> None:
        if self._body.holds("tool"):
            self._body.pull(HAND, (newtons, 0.0, 0.0))
            self._stage.set("pull", newtons)

    def let_go(self) -> None:
        self._body.release(HAND)
        self._stage.set("pull", 0)

    def withdraw_tool(self) -> None:
        """Clear of the fingers it can meet nothing, so it is carried, which needs no physics."""
        self._move_tool(WITHDRAWN)
        self._stage.world.carry("tool", f"fitter/{HAND}")

    def line_up_tool(self) -> None:
        self._stage.world.drop("tool")
        self._move_tool(WITHDRAWN)

    def present_tool(self, low: float) -> None:
        """Slide it between the fingers, `low` metres under where it was."""
        x, y, z = truth.OFFERED
        self._move_tool((x, y, z - low))

    def lower_hand(self) -> None:
        """Down to the side, by way of the waist, so that it does not sweep through the gripper."""
        x, y, _ = self._body.position("right_upper_arm")
        self._body.reach(HAND, (x, y, 0.5 * self._body.height), HAND_SPEED)

    def come_to(self, distance: float, pace: float) -> None:
        self._body.walk(distance * self._outward, pace)

    def reach_in(self, pace: float) -> None:
        radius, height = SWEEP
        radius -= float(self._stage.draws[f"{self._name}.deeper"])
        (x, y), tall = self._outward, self._body.height
        aside = SHOULDER * tall * np.array([y, -x])
        self._body.walk((radius + ARMS_LENGTH * tall) * self._outward + aside, pace)
        # A hand that is forced into a parked gripper jams, and then drags the arm away with it.
        if not self._gripper_stands_at(atan2(y, x)):
            self._body.reach(HAND, (*radius * self._outward, height), HAND_SPEED)

    def brace(self) -> None:
        self._body.braced = True

    def relax(self) -> None:
        self._body.braced = False

    def press_stop(self) -> None:
        self._set_stop(True)

    def reset_stop(self) -> None:
        self._set_stop(False)

    def _set_stop(self, pressed: bool) -> None:
        self._stage.set("halted", pressed)
        self._stage.publish("emergency_stop", pressed)

    def _gripper_stands_at(self, bearing: float) -> bool:
        """At the offer, the arm points along the world's x."""
        swing, read = self._facts.swing, self._stage.read
        turned = read(swing.position) - self._facts.poses.offer[0]
        return abs(turned - bearing) < BESIDE and abs(read(swing.velocity)) < 0.01

    def _tool(self) -> NDArray[np.float64]:
        return np.array([self._stage.read(axis) for axis in truth.tool.position])

    def _move_tool(self, place: tuple[float, float, float]) -> None:
        self._body.reach(HAND, self._body.position(HAND) + place - self._tool(), HAND_SPEED)


def workers(porters: list[str], voice: Voice, facts: truth.Truth) -> list[Worker]:
    """The fitter, and then the porters."""
    senses = {
        "gripped": truth.TOOL.held_by_robot,
        "has_tool": truth.TOOL.held_by_person,
        "dropped": truth.TOOL.dropped,
        "halted": truth.halted,
        "open": facts.is_open,
        "arrived": facts.is_at(facts.poses.offer, within=0.015),
        "faulty": any_of(facts.failed.values()),
    }
    fitter = Worker("fitter", "fitter", voice, facts, **senses)
    others = (Worker(name, "porter", voice, facts, touched=facts.touches) for name in porters)
    return [fitter, *others]


def actions(fitter: Worker, *porters: Worker) -> list[Action]:
    """The fitter's last until their goal is met. A porter's errand goes on beside what follows."""

    def borrow(stage: Stage, manner: str, pace: float, pull: float, **habits: float) -> None:
        agent = stage[fitter.agent]
        for habit, amount in habits.items():
            agent.forget(f"{habit}(_)")
            agent.believe(f"{habit}({amount:f})")
        agent.achieve(f"borrow({manner}, {pace}, {pull})")

    def give_back(
        stage: Stage, pace: float, low: float, manner: str = "calmly", haste: float = 0.0
    ) -> None:
        stage[fitter.agent].achieve(f"give_back({manner}, {pace}, {low:f}, {1000 * haste:.0f})")

    def send(stage: Stage, errand: str, cue: str, delay: float, pace: float, linger: float) -> None:
        goal = f"run({errand}, {cue}, {1000 * delay:.0f}, {pace}, {1000 * linger:.0f})"
        for agent in (stage[porter.agent] for porter in porters):
            agent.achieve("finish")
            agent.believe("busy")
            agent.achieve(goal, wait=False)

    def remark(stage: Stage, word: str, cue: str, delay: float) -> None:
        stage[fitter.agent].achieve(f"remark({word}, {cue}, {1000 * delay:.0f})", wait=False)

    habits = {  # explained in fitter.asl
        "late": Sometimes(Range(3.0, 8.0), 0.15, otherwise=0.0),
        "lean": Sometimes(Range(2.0, 5.0), 0.5, otherwise=0.0),
        "tug": Sometimes(Range(0.05, 0.5), 0.5, otherwise=0.12),
        "dither": Sometimes(Range(1.0, 8.0), 0.3, otherwise=0.8),
    }
    handing = {"pace": PACE, "low": Sometimes(Range(-0.01, 0.015), 0.5, otherwise=0.0)}
    delay = Range(0.0, 1.5)
    return [
        Action(
            "borrow {manner}",
            borrow,
            values={"manner": MANNERS},
            draws={"pace": PACE, "pull": Range(10.0, 25.0), **habits},
        ),
        Action("give back", give_back, draws=handing),
        Action(
            "give back {manner}",
            give_back,
            values={"manner": RETURNS},
            draws={**handing, "haste": Range(0.0, 0.7)},
        ),
        Action(
            "porter {errand} {cue}",
            send,
            values={"errand": ERRANDS, "cue": PHASES},
            draws={"delay": delay, "pace": PACE, "linger": Range(1.0, 6.0)},
        ),
        Action(
            "say {word} {cue}",
            remark,
            values={"word": REMARKS, "cue": PHASES},
            draws={"delay": delay},
        ),
    ]
