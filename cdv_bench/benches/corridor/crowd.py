"""The people in the corridor, and the abstract actions that set them going."""

from collections.abc import Callable, Sequence
from math import copysign, dist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cdv_bench import (
    Action,
    Actor,
    Choice,
    Domain,
    Part,
    Person,
    Range,
    Sometimes,
    Stage,
    Voice,
    frame,
)
from cdv_bench.benches.corridor import layout, truth

PATIENCE = 30.0  # seconds that someone waits for the robot to come by
INDOORS, THRESHOLD, LANE = 2.6, 2.0, 1.3  # m from the centre line
BERTH = 1.0  # m from the robot's centre at which people walk past it
ARMS_LENGTH = 0.65  # m from the robot's centre at which they serve themselves
REMINDER = 2.0  # s for which the robot is left waiting for nobody before the visitor says "go"
BREATH = 0.3  # s between the words of someone who changes their mind
REACHED = 0.2  # m from a place: a walk that ends further off was given up
NOTICE = 3.0  # m from the robot at which a visitor who swerves does so

# Two of these hold a word that the robot knows, and one is near to it.
REMARKS = ("excuse me", "good morning", "do not go", "the waiting room")
WALKING_WHIMS = ("swerve", "turn back", "come back")
CALLING_WHIMS = ("repeat", "chat", "dawdle", "withdraw", "retract")
WHIMS = (*WALKING_WHIMS, *CALLING_WHIMS)
Whim = str | bool  # False for none

_x, _y = truth.robot.x, truth.robot.y
_visitor_x = frame(f"{layout.VISITOR}/torso").x
_standing = truth.robot.speed < 0.01

PACE = Range(0.4, layout.HURRYING, simplest=1.0)  # m/s
DOORWAY = {
    "lead": Range(1.0, 4.0, simplest=3.0),  # m that the robot is short of the door as they set off
    "pace": PACE,
}
LINGER = {"linger": Choice({Range(0.5, 4.0): 7, Range(4.0, 12.0): 1})}  # seconds


class Crowd(Part["Passers"]):
    signals = ("door", "pace", "visitor_walks", "finished")
    events = ("encounter", "whim")
    reads = (_x, _y, _visitor_x, _standing)
    assumptions = (
        "People go at up to 2 m/s, upright, and enter the corridor only through its doorways.",
        "Nobody stands in the robot's way for more than 12 s at a time.",
        'A robot that is left waiting for nobody is told "go" every 2 s, until it hears that.',
    )

    def __init__(self, voice: Voice) -> None:
        names = (*layout.STAFF, layout.VISITOR)
        self.people = [Person(name, voice=voice) for name in names]

    def start(self, stage: Stage) -> "Passers":
        for name in self.signals:
            stage.set(name, 0)
        return Passers(stage, [stage[person] for person in self.people])

    def actions(self) -> list[Action]:
        """All but `walk` happen at the next pair of doorways that is still ahead of the robot."""

        def doorway(text: str, act: "Act", whims: Sequence[str], **draws: Domain) -> Action:
            def perform(stage: Stage, lead: float, **drawn: Any) -> None:
                stage[self].at_next_door(text, act, lead, drawn)

            return Action(text, perform, draws={**DOORWAY, **draws, "whim": Sometimes(whims, 0.5)})

        def walk(stage: Stage, delay: float, pace: float, whim: Whim) -> None:
            stage[self].send_visitor(delay, pace, whim)

        visit = {"delay": Range(0.0, 2.0), "pace": PACE, "whim": Sometimes(["swerve"], 0.3)}
        return [
            Action("walk", walk, draws=visit),
            doorway("cross", Errand.cross, WALKING_WHIMS),
            doorway("stop", Errand.cross, WALKING_WHIMS, **LINGER),
            doorway("step out", Errand.step_out, ("swerve", "come back"), **LINGER),
            doorway("call", Errand.call, CALLING_WHIMS, **LINGER),
            Action("stay in", lambda stage: stage[self].pass_door()),
        ]


class Passers:
    """The crowd during one test. An action ends once its person has set off."""

    def __init__(self, stage: Stage, bodies: list[Actor]) -> None:
        self.stage = stage
        *self.staff, self.visitor = bodies
        self.doors = list(range(len(layout.DOORS)))
        self.lane = self.visitor.position()[1]
        self.visits = 0
        self.callers = 0  # who have called "wait", and still mean it
        self.calls_heard, self.is_held = 0, False
        stage.subscribe("voice", self._note_heard)
        stage.subscribe("robot_voice", self._note_answer)

    @property
    def robot(self) -> NDArray[np.float64]:
        return np.array([self.stage.read(_x), self.stage.read(_y)])

    def beside_robot(self, body: Actor) -> NDArray[np.float64]:
        """The place at arm's length from the robot that is nearest to someone."""
        way = body.position()[:2] - self.robot
        return self.robot + ARMS_LENGTH * way / np.linalg.norm(way)

    def _note_answer(self, words: str) -> None:
        if words == "delivered":
            self.stage.set("finished", True)

    def _note_heard(self, words: str) -> None:
        if words == "wait":
            self.calls_heard, self.is_held = self.calls_heard + 1, True
            self.stage.spawn(self._send_on, self.calls_heard)
        elif words == "go":
            self.is_held = False

    def _send_on(self, call: int) -> None:
        """Its "go" may have been lost, or the "wait" misheard or said in passing."""
        while self.is_held and call == self.calls_heard:
            was_wanted = self.callers
            self.stage.sleep(REMINDER)
            if self.is_held and not (was_wanted or self.callers):
                self.visitor.speak("go")

    def send_visitor(self, delay: float, pace: float, whim: Whim) -> None:
        """The visitor heads for the end beyond the robot, turning back if they had passed it."""
        self.stage.sleep(delay)
        self.visits += 1
        self.stage.set("visitor_walks", True)
        self.stage.spawn(self._visit, self.visits, pace, whim)

    def _visit(self, visit: int, pace: float, whim: Whim) -> None:
        """A later visit takes the body over, and this one then does no more."""
        body, near, far = self.visitor, layout.ENDS[0] + 1, layout.ENDS[1] - 1
        end = (near if body.position()[0] > self.robot[0] else far, self.lane)
        if whim:
            body.walk(end, pace, wait=False)
            meets = self.stage.wait_until(abs(_visitor_x - _x) < NOTICE, PATIENCE)
            if meets and visit == self.visits:
                self.stage.record("whim", whim, layout.VISITOR)
                body.walk(self.beside_robot(body), pace)
                if visit == self.visits:
                    body.walk((body.position()[0], self.lane), pace)
        while visit == self.visits and not _has_reached(body, end):
            body.walk(end, pace)
        if visit == self.visits:
            self.stage.set("visitor_walks", False)

    def pass_door(self) -> int | None:
        self.doors = [door for door in self.doors if layout.DOORS[door] > self.stage.read(_x) + 0.5]
        return self.doors.pop(0) if self.doors else None

    def at_next_door(self, kind: str, act: "Act", lead: float, drawn: dict[str, Any]) -> None:
        door = self.pass_door()
        if door is not None and self.stage.wait_until(_x >= layout.DOORS[door] - lead, PATIENCE):
            self.stage.spawn(Errand(self, door, **drawn).run, kind, act)


class Errand:
    """One person's trip out of a doorway. `side` is the sign of y where they start."""

    def __init__(
        self, crowd: Passers, door: int, pace: float, whim: Whim, linger: float = 0.0
    ) -> None:
        self.crowd, self.stage, self.body, self.door = crowd, crowd.stage, crowd.staff[door], door
        self.pace, self.whim, self.linger = pace, whim, linger
        self.x, self.side = layout.DOORS[door], copysign(1, self.body.position()[1])

    def run(self, kind: str, act: "Act") -> None:
        seconds = self.body.walk((self.x, self.side * LANE), self.pace, wait=False)
        inside = seconds * (INDOORS - THRESHOLD) / (INDOORS - LANE)
        self.stage.sleep(inside)
        self.stage.set("door", self.door + 1)
        self.stage.set("pace", self.pace)
        self.stage.record("encounter", kind, layout.STAFF[self.door])
        if self._takes("swerve"):  # straight from the doorway, with no pause to look
            self._go_up_to_robot()
            self._go_to(LANE)
        else:
            self.stage.sleep(seconds - inside)
        act(self)
        self._go_to(INDOORS)
        if not self.stage.read(truth.finished) and self._takes("come back"):
            self._come_back()

    def cross(self) -> None:
        """Cross, ahead of the robot unless it has passed, and stand on its path on the way."""
        x, y = self.crowd.robot
        clear = max(self.x, x + BERTH) if x < self.x else min(self.x, x - BERTH)
        stops = self.linger or clear != self.x or self.whim == "turn back"
        if stops:
            self.body.walk((clear, y), self.pace)
            self.stage.sleep(self.linger)
        if not self._takes("turn back"):
            self.side = -self.side
        if stops:
            self._go_to(LANE)

    def step_out(self) -> None:
        self.stage.sleep(self.linger)

    def call(self) -> None:
        """Stop the robot, go up to it if it obeys, send it on, and come back."""
        self.crowd.callers += 1
        self._say("wait")
        if self._takes("withdraw"):
            self._say("go", after=BREATH)
        else:
            self._serve()
        self.crowd.callers -= 1
        if self.whim != "dawdle":
            self._go_to(LANE)

    def _serve(self) -> None:
        if self._takes("repeat"):
            self._say("wait", after=BREATH)
        if self._takes("retract"):
            self._say("go", after=BREATH)
            self._say("wait", after=BREATH)
        if self._takes("chat"):  # from afar, where only the call holds the robot
            for words in REMARKS:
                self._say(words, after=BREATH)
        if self.stage.wait_until(_standing, 2.0):
            self._go_up_to_robot()
            self.stage.sleep(self.linger)
        if self._takes("dawdle"):
            self._go_to(LANE)
            self._go_to(INDOORS)
            self.stage.sleep(self.linger)
        self._say("go")

    def _come_back(self) -> None:
        """They come out again, and go after the robot if it is not far off."""
        self._go_to(LANE)
        if abs(self.crowd.robot[0] - self.x) < NOTICE:
            self._go_up_to_robot()
            self._go_to(LANE)
        self._go_to(INDOORS)

    def _takes(self, whim: str) -> bool:
        if self.whim == whim:
            self.stage.record("whim", whim, layout.STAFF[self.door])
        return self.whim == whim

    def _say(self, words: str, after: float = 0.0) -> None:
        if after:
            self.stage.sleep(after)
        self.body.speak(words)

    def _go_up_to_robot(self) -> None:
        self.body.walk(self.crowd.beside_robot(self.body), self.pace)

    def _go_to(self, depth: float) -> None:
        """To that far from the centre line, at their own door. They try until they get there."""
        place = (self.x, self.side * depth)
        while not _has_reached(self.body, place):
            self.body.walk(place, self.pace)


Act = Callable[[Errand], None]


def _has_reached(body: Actor, place: Sequence[float]) -> bool:
    return dist(body.position()[:2], place) < REACHED
