"""The person who builds the table: how they act out each abstract action."""

from math import cos, radians, sin

import numpy as np

from cdv_bench import Part, Person, Signal, Stage, joint
from cdv_bench.benches.table import poses, truth
from cdv_bench.benches.table.hardware import GAZE_ANGLE

REPEATS = 3
LEG_ECHO = 1.5  # seconds before "leg" is repeated
READY_ECHO = 3.2  # seconds before "ready" is repeated: longer than the robot takes to decide
PATIENCE = 60.0  # seconds, for a robot that is at work
STEADY_PACE = 0.6  # m/s
# The poses that a change of mind goes to, each well to one side of its sensor's threshold.
LOOKING_AWAY = 70.0  # degrees
NEAR, FAR = 0.2, 0.4  # metres

TRACKED, OTHER = "right_hand", "left_hand"
REST = {TRACKED: np.array(poses.RIGHT_HAND), OTHER: np.array(poses.LEFT_HAND)}
LEG = np.array(poses.OFFERED_LEG)
AHEAD = np.add(poses.HEAD, (-1.0, 0.0, 0.0))

_idle = ~truth.busy
_offer_over = ~truth.offered
_on_offer = truth.offered & truth.clamped
_offer_over_or_open = ~_on_offer
_started_up = truth.free | (truth.attempt > 0)
_offered_or_free = truth.offered | truth.free
_finished = truth.free & _idle
_attempt_after = [truth.attempt > number for number in range(len(poses.LEGS) + 1)]
_over_leg = [abs(joint("hip_rotor").position - pose[0]) < 0.05 for pose in poses.GRASP]


class Partner(Part["Builder"]):
    signals = ("gripping", "hand_speed", "busy")
    events = ("came_back",)
    reads = (*_over_leg, *(axis for leg in truth.legs for axis in leg.position))
    assumptions = (
        "The person's hands move at most 2 m/s, and hold a leg only while it is on offer.",
        "The person repeats a command that the robot has not acted on, up to three times.",
    )

    def __init__(self, person: Person) -> None:
        self.person = person

    def start(self, stage: Stage) -> "Builder":
        for name in self.signals:
            stage.set(name, 0)
        return Builder(stage, self.person)


class Builder:
    """The person during one test. Distances are in metres, speeds in m/s, times in seconds."""

    def __init__(self, stage: Stage, person: Person) -> None:
        self.stage, self.body = stage, stage[person]
        self.holding: str | None = None
        self.near = self.looking = False
        self.haste = 1.0
        stage.spawn(self._react_to_decisions)

    def ask_for_leg(self, reach: bool, reach_delay: float, reach_gap: float, speed: float) -> None:
        if self.haste == 1:
            self.stage.wait_until(_started_up, PATIENCE)
        before = min(int(self.stage.read(truth.attempt)), len(poses.LEGS))
        if self._command("leg", _attempt_after[before], LEG_ECHO) and reach:
            self.intrude(reach_delay, reach_gap, speed)

    def intrude(
        self, reach_delay: float, reach_gap: float, speed: float, stay: float = 0.5, times: int = 1
    ) -> None:
        """Reach towards where the leg of this attempt is picked up, `stay`, and draw back."""
        leg = min(max(int(self.stage.read(truth.attempt)), 1), len(poses.LEGS)) - 1
        self.stage.wait_until(_over_leg[leg], 5.0)
        if self.holding == TRACKED:
            self.let_go(speed)
        for _ in range(times):
            self.stage.sleep(reach_delay)
            start, aim = self.body.position(TRACKED), np.array(poses.GRIPPER_AT_GRASP[leg])
            self._move(TRACKED, aim + reach_gap * _towards(aim, start), speed)
            self.stage.sleep(stay)
            self._move(TRACKED, start, speed)

    def hurry(self, haste: float) -> None:
        """From now on, move `haste` times as fast and pause that much less."""
        self.haste = haste

    def pause(self, seconds: float) -> None:
        self.stage.sleep(seconds / self.haste)

    def say(self, words: str) -> None:
        self.body.speak(words)

    def await_offer(self) -> None:
        self.stage.wait_until(_offered_or_free, PATIENCE)

    def say_ready(self) -> None:
        if not self.stage.read(truth.offered):
            self.body.speak("ready")
        elif self._command("ready", _offer_over, READY_ECHO):
            self._await_finish()

    def waver(self, reading: str, after: float, back: float, speed: float) -> None:
        """Say "ready", change what one sensor reads `after` a while, and perhaps change `back`."""
        self.body.speak("ready")
        if not self.stage.read(truth.offered):
            return
        for pause in (after, back) if back else (after,):
            if not self.stage.wait_until(_offer_over_or_open, pause) and self.stage.read(_on_offer):
                self._change(reading, speed)
        if self.stage.wait_until(_offer_over, READY_ECHO):
            self._await_finish()

    def look(self, degrees: float, turn: float) -> None:
        """Look `degrees` to the side of where the leg is offered."""
        self.stage.wait_until(_idle)
        straight, side = _towards(poses.HEAD, LEG), np.array([0.0, 1.0, 0.0])
        angle = radians(degrees)
        self.looking = abs(angle) < GAZE_ANGLE
        self.body.look(poses.HEAD + straight * cos(angle) + side * sin(angle), turn / self.haste)

    def place_hand(self, near: bool, gap: float, speed: float) -> None:
        """Put the tracked hand `gap` from the leg, first changing hands if it must leave it."""
        self.near = near
        if self.holding == TRACKED and not near:
            self._take_hold(OTHER, speed)
        if self.holding != TRACKED:
            self._move(TRACKED, LEG + gap * _towards(LEG, REST[TRACKED]), speed)

    def grip(self, tracked: bool, speed: float) -> None:
        if self.holding is None and self.stage.read(truth.offered):
            self._take_hold(TRACKED if tracked and self.near else OTHER, speed)

    def let_go(self, speed: float) -> None:
        self.stage.wait_until(_idle)
        if hand := self.holding:
            self._hold(None)
            beside = LEG + 0.2 * _towards(LEG, REST[hand])
            self._move(hand, beside if hand == TRACKED else REST[hand], speed)

    def give_up(self) -> None:
        self.stage.wait_until(_idle)
        self._relax()
        self._await_finish()

    def step_away(self, seconds: float) -> None:
        """Let go and attend to something else, then carry on, whatever the robot did meanwhile."""
        self.stage.wait_until(_idle)
        self._relax()
        self.stage.wait_until(truth.done, seconds)
        self.stage.record("came_back")

    def _change(self, reading: str, speed: float) -> None:
        if reading == "gaze":
            self.look(LOOKING_AWAY if self.looking else 0.0, 0.3 / speed)
        elif reading == "location":
            self.place_hand(not self.near, FAR if self.near else NEAR, speed)
        elif self.holding:
            self.let_go(speed)
        else:
            self.grip(True, speed)

    def _command(self, words: str, acted_on: Signal, echo: float) -> bool:
        for _ in range(1 + REPEATS):
            self.body.speak(words)
            if self.stage.wait_until(acted_on, echo):
                return True
        return False

    def _await_finish(self) -> None:
        self.stage.wait_until(_finished, PATIENCE)

    def _take_hold(self, hand: str, speed: float) -> None:
        self._move(hand, np.array(poses.TAKE), speed)
        if self.stage.read(_on_offer):
            self._hold(hand)

    def _hold(self, hand: str | None) -> None:
        leg = int(self.stage.read(truth.leg_in_gripper))
        if hand and leg and self.body.can_grasp(hand, poses.LEGS[leg - 1]):
            self.body.grasp(hand, poses.LEGS[leg - 1])
        if self.holding and self.holding != hand:
            self.body.release(self.holding)
        self.holding = hand
        self.stage.set("gripping", hand is not None)

    def _move(self, hand: str, target: np.ndarray, speed: float) -> None:
        self.stage.wait_until(_idle)
        if not np.allclose(self.body.position(hand), target):
            self.stage.set("hand_speed", speed * self.haste)
            self.body.reach(hand, target, speed * self.haste)

    def _react_to_decisions(self) -> None:
        """Whatever else they are doing, they take a released leg and let go of a withdrawn one."""
        stage = self.stage
        while stage.wait_until(truth.offered):
            leg = int(stage.read(truth.leg_in_gripper)) - 1
            stage.wait_until(_offer_over_or_open)
            stage.set("busy", True)
            if self.holding and leg >= 0 and not stage.read(truth.clamped):
                self._lay_down(self.holding, leg)
            self._relax()
            stage.set("hand_speed", 0)
            stage.set("busy", False)
            stage.wait_until(_offer_over)

    def _lay_down(self, hand: str, leg: int) -> None:
        name, start = poses.LEGS[leg], self.body.position(hand)
        slip = LEG - [self.stage.read(axis) for axis in truth.legs[leg].position]
        self.body.stop()
        self.stage.world.carry(name, hand)
        self.body.reach(hand, poses.LAY_DOWN[leg] + slip + start - poses.TAKE, STEADY_PACE)
        self.stage.world.drop(name)

    def _relax(self) -> None:
        self._hold(None)
        self.near = self.looking = False
        moves = [self.body.reach(hand, at, STEADY_PACE, wait=False) for hand, at in REST.items()]
        self.stage.sleep(max(self.body.look(AHEAD, wait=False), *moves))


def _towards(start: np.ndarray | tuple[float, ...], end: np.ndarray) -> np.ndarray:
    way = end - start
    return way / np.linalg.norm(way)
