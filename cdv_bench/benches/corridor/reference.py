"""The reference delivery controller: never faster than it can stop before anyone reaches it."""

from math import sqrt
from typing import Any

import numpy as np
import smach

from cdv_bench import Port
from cdv_bench.benches.corridor import layout
from cdv_bench.benches.corridor.courier import ARRIVED, Courier

REACTION = 0.4  # seconds allowed for: the 0.25 that is required, and a scan that never comes
UNCERTAINTY = 0.08  # m, for what falls between two beams and for noise
OVERHANG = 0.15  # m that toes and hands reach beyond the shins, which are all that the scanner sees
KICK = 0.15  # m more for someone in full stride, whose foot swings at twice their pace
CREEP = 0.05  # m/s: any slower, and it waits

SITUATIONS = ("clear", "blocked", "blind", "called", "arrived")


def safe_speed(range_: float) -> float:
    """The speed whose protective separation distance just fits within a range from the centre."""
    room = range_ - layout.ROBOT_RADIUS - UNCERTAINTY - OVERHANG - layout.HURRYING * REACTION
    reach = layout.HURRYING + layout.BRAKING * REACTION
    return sqrt(reach**2 + 2 * layout.BRAKING * max(room, 0.0)) - reach


def trustworthy(scan: Any) -> bool:
    """The corridor is closed and shorter than the scanner's range, so every beam must return."""
    if scan is None:
        return False
    ranges = np.asarray(scan["ranges"])
    return bool(ranges.min() >= scan["range_min"] and ranges.max() <= scan["range_max"])


def assess(robot: Courier) -> tuple[str, float]:
    """Waits for the next scan. Gives the situation, and the speed that it allows."""
    scan = robot.next_scan()
    if robot.remaining < ARRIVED:
        return "arrived", 0.0
    if robot.called:
        return "called", 0.0
    if not trustworthy(scan):
        return "blind", 0.0
    speed = safe_speed(min(robot.nearest_person(scan) - KICK, robot.nearest_doorway()))
    return ("clear", speed) if speed >= CREEP else ("blocked", 0.0)


class Carry(smach.State):
    """Drives as the situation allows for as long as it is this state's, having said `words`."""

    def __init__(self, robot: Courier, situation: str, words: str | None = None) -> None:
        super().__init__(outcomes=[other for other in SITUATIONS if other != situation])
        self.robot, self.situation, self.words = robot, situation, words

    def execute(self, userdata: smach.UserData) -> str:
        if self.words:
            self.robot.say(self.words)
        while True:
            situation, speed = assess(self.robot)
            self.robot.drive(speed)
            if situation != self.situation:
                return situation


class Deliver(smach.State):
    def __init__(self, robot: Courier) -> None:
        super().__init__(outcomes=["delivered"])
        self.robot = robot

    def execute(self, userdata: smach.UserData) -> str:
        self.robot.port.sleep(0.5)  # to come to rest
        self.robot.say("delivered")
        return "delivered"


def reference(port: Port) -> smach.StateMachine:
    robot = Courier(port)
    states: dict[str, tuple[str, smach.State]] = {
        "clear": ("Drive", Carry(robot, "clear")),
        "blocked": ("GiveWay", Carry(robot, "blocked", "after you")),
        "blind": ("Blind", Carry(robot, "blind")),
        "called": ("Attend", Carry(robot, "called")),
        "arrived": ("Deliver", Deliver(robot)),
    }
    machine = smach.StateMachine(outcomes=["delivered"])
    with machine:
        for name, state in states.values():
            exits = [outcome for outcome in state.get_registered_outcomes() if outcome in states]
            smach.StateMachine.add(name, state, {outcome: states[outcome][0] for outcome in exits})
    return machine
