"""The people in the corridor, and the abstract actions that set them going."""

from collections.abc import Callable
from functools import partial
from math import copysign

import numpy as np

from cdv_bench import Action, Actor, Part, Person, Range, Stage, Voice
from cdv_bench.benches.corridor import layout, truth

PATIENCE = 30.0  # seconds that someone waits for the robot to come by
INDOORS, THRESHOLD, LANE = 2.6, 2.0, 1.3  # m from the centre line
BERTH = 1.0  # m from the robot's centre at which people walk past it
ARMS_LENGTH = 0.65  # m from the robot's centre at which they serve themselves

_x, _y = truth.robot.x, truth.robot.y
_standing = truth.robot.speed < 0.01

PACE = Range(0.4, 1.6, simplest=1.0)  # m/s
DOORWAY = {
    "lead": Range(1.0, 4.0, simplest=3.0),  # m that the robot is short of the door as they set off
    "pace": PACE,
}
LINGER = {"linger": Range(0.5, 4.0)}  # seconds


class Crowd(Part["Passers"]):
    signals = ("door", "pace", "visitor_walks", "finished")
    events = ("encounter",)
    reads = (_x, _y, _standing)
    assumptions = (
        "People walk at up to 1.6 m/s, and enter the corridor only through its doorways.",
        "Whoever crosses picks a path clear of where the robot then is, and does not swerve later.",
        "Nobody stands in the robot's way for more than 4 s at a time.",
        'Whoever calls "wait" says "go" when they have finished.',
    )

    def __init__(self, voice: Voice) -> None:
        names = (*layout.STAFF, layout.VISITOR)
        self.people = [Person(name, voice=voice) for name in names]

    def start(self, stage: Stage) -> "Passers":
        for name in self.signals:
            stage.set(name, 0)

        def hear(words: str) -> None:
            if words == "delivered":
                stage.set("finished", True)

        stage.subscribe("robot_voice", hear)
        return Passers(stage, [stage[person] for person in self.people])

    def actions(self) -> list[Action]:
        """All but `walk` happen at the next pair of doorways that is still ahead of the robot."""

        def doorway(text: str, errand: Callable[..., None], **draws: Range) -> Action:
            def perform(stage: Stage, lead: float, pace: float, **more: float) -> None:
                stage[self].at_next_door(text, partial(errand, **more), lead, pace)

            return Action(text, perform, draws=DOORWAY | draws)

        def walk(stage: Stage, delay: float, pace: float) -> None:
            stage[self].send_visitor(delay, pace)

        return [
            Action("walk", walk, draws={"delay": Range(0.0, 2.0), "pace": PACE}),
            doorway("cross", Errand.cross),
            doorway("stop", Errand.stop, **LINGER),
            doorway("step out", Errand.step_out, **LINGER),
            doorway("call", Errand.call, **LINGER),
            Action("stay in", lambda stage: stage[self].pass_door()),
        ]


class Passers:
    """The crowd during one test. An action ends once its person has set off."""

    def __init__(self, stage: Stage, bodies: list[Actor]) -> None:
        self.stage = stage
        *self.staff, self.visitor = bodies
        self.doors = list(range(len(layout.DOORS)))
        self.arrival = 0.0

    def send_visitor(self, delay: float, pace: float) -> None:
        """The visitor heads for the end beyond the robot, turning back if they had passed it."""
        self.stage.sleep(delay)
        x, y, _ = self.visitor.position()
        near, far = layout.ENDS[0] + 1, layout.ENDS[1] - 1
        seconds = self.visitor.walk((near if x > self.stage.read(_x) else far, y), pace, wait=False)
        self.stage.set("visitor_walks", True)
        self.arrival = arrival = self.stage.now + seconds
        self.stage.spawn(self._note_arrival, arrival)

    def _note_arrival(self, arrival: float) -> None:
        self.stage.sleep(arrival - self.stage.now)
        if arrival == self.arrival:
            self.stage.set("visitor_walks", False)

    def pass_door(self) -> int | None:
        self.doors = [door for door in self.doors if layout.DOORS[door] > self.stage.read(_x) + 0.5]
        return self.doors.pop(0) if self.doors else None

    def at_next_door(
        self, kind: str, act: Callable[["Errand"], None], lead: float, pace: float
    ) -> None:
        door = self.pass_door()
        if door is not None and self.stage.wait_until(_x >= layout.DOORS[door] - lead, PATIENCE):
            self.stage.spawn(Errand(self.stage, self.staff[door], door, pace).run, kind, act)


class Errand:
    """One person's trip out of a doorway. `side` is the sign of y where they start."""

    def __init__(self, stage: Stage, body: Actor, door: int, pace: float) -> None:
        self.stage, self.body, self.door, self.pace = stage, body, door, pace
        self.x, self.side = layout.DOORS[door], copysign(1, body.position()[1])

    def run(self, kind: str, act: Callable[["Errand"], None]) -> None:
        seconds = self.body.walk((self.x, self.side * LANE), self.pace, wait=False)
        inside = seconds * (INDOORS - THRESHOLD) / (INDOORS - LANE)
        self.stage.sleep(inside)
        self.stage.set("door", self.door + 1)
        self.stage.set("pace", self.pace)
        self.stage.record("encounter", kind, layout.STAFF[self.door])
        self.stage.sleep(seconds - inside)
        act(self)

    def cross(self) -> None:
        self.stop(linger=0.0)

    def stop(self, linger: float) -> None:
        """Cross, ahead of the robot unless it has passed, and stand on its path on the way."""
        x, y = self.stage.read(_x), self.stage.read(_y)
        clear = max(self.x, x + BERTH) if x < self.x else min(self.x, x - BERTH)
        if linger or clear != self.x:
            self.body.walk((clear, y), self.pace)
            self.stage.sleep(linger)
            self.body.walk((self.x, -self.side * LANE), self.pace)
        self._go_in(-self.side)

    def step_out(self, linger: float) -> None:
        self.stage.sleep(linger)
        self._go_in(self.side)

    def call(self, linger: float) -> None:
        """Stop the robot, go up to it if it obeys, come back, and send it on."""
        self.body.speak("wait")
        if self.stage.wait_until(_standing, 2.0):
            robot = np.array([self.stage.read(_x), self.stage.read(_y)])
            way = self.body.position()[:2] - robot
            self.body.walk(robot + ARMS_LENGTH * way / np.linalg.norm(way), self.pace)
            self.stage.sleep(linger)
        self.body.speak("go")
        self.body.walk((self.x, self.side * LANE), self.pace)
        self._go_in(self.side)

    def _go_in(self, side: float) -> None:
        self.body.walk((self.x, side * INDOORS), self.pace)
