"""The handover controller that meets every requirement."""

import smach

from cdv_bench import Port
from cdv_bench.benches.table import poses
from cdv_bench.benches.table.robot import FINGER_TIME, Robot

REQUEST_PATIENCE = 15.0  # seconds
READY_PATIENCE = 20.0
GRASP_PATIENCE = 10.0
CLEARANCE = 0.2  # metres: 5 cm, and how far a hand comes before the fingers can stop
CONFIRMATION = 0.7  # seconds: longer than any burst of sensor errors
DECISION_TIME = 2.6  # seconds: enough to confirm around a burst on each sensor
PRESSURE = 1  # its place among the readings


class State(smach.State):
    """A smach state that works through the robot's skills."""

    outcomes: tuple[str, ...] = ("done",)

    def __init__(self, robot: Robot) -> None:
        super().__init__(outcomes=list(self.outcomes))
        self.robot = robot
        self.now = robot.port.now


class Start(State):
    """Levels the arm before it swings home, since it may have been left among the legs."""

    def execute(self, userdata: smach.UserData) -> str:
        hip = self.robot.pose()[0]
        self.robot.set_fingers(poses.FINGER_OPEN)
        self.robot.move((hip, *poses.HOME[1:]), poses.HOME)
        return "done"


class AwaitRequest(State):
    outcomes = ("requested", "no_request")

    def execute(self, userdata: smach.UserData) -> str:
        return "requested" if self.robot.hear("leg", REQUEST_PATIENCE) else "no_request"


class Approach(State):
    def execute(self, userdata: smach.UserData) -> str:
        self.robot.move(poses.APPROACH[self.robot.attempts], poses.GRASP[self.robot.attempts])
        return "done"


class Grasp(State):
    """Closes on the leg while no hand is near, and opens again if one comes."""

    outcomes = ("grasped", "blocked")

    def execute(self, userdata: smach.UserData) -> str:
        deadline = self.now() + GRASP_PATIENCE
        while self.now() < deadline:
            if self.hand_is_clear():
                self.robot.set_fingers(poses.FINGER_CLOSED)
                if self.hand_stays_clear():
                    return "grasped"
                self.robot.open_fingers()
        self.robot.say("timed_out")
        return "blocked"

    def hand_is_clear(self) -> bool:
        return self.robot.hand_gap() > CLEARANCE

    def hand_stays_clear(self) -> bool:
        closed_at = self.now() + FINGER_TIME
        while self.now() < closed_at:
            if not self.hand_is_clear():
                return False
        return True


class Offer(State):
    def execute(self, userdata: smach.UserData) -> str:
        self.robot.move(*poses.LIFT[self.robot.attempts], poses.OFFER)
        self.robot.voice.clear()  # what was said before the offer is stale
        self.robot.say("offer")
        return "done"


class AwaitReady(State):
    outcomes = ("ready", "timed_out")

    def execute(self, userdata: smach.UserData) -> str:
        if self.robot.hear("ready", READY_PATIENCE):
            return "ready"
        self.robot.say("timed_out")
        return "timed_out"


class Sense(State):
    """Trusts a sensor once it has read ready for longer than an error lasts."""

    outcomes = ("ready", "withheld", "timed_out")

    def execute(self, userdata: smach.UserData) -> str:
        outcome = self.decide()
        if outcome != "ready":
            self.robot.say(outcome)
        return outcome

    def decide(self) -> str:
        began = self.now()
        doubted = [began] * 3
        trusted: set[int] = set()
        while self.now() < began + DECISION_TIME:
            readings = self.read()
            trusted.discard(PRESSURE)  # they may have let go since, and a wobble may hide that
            for sensor, ready in enumerate(readings):
                if not ready:
                    doubted[sensor] = self.now()
                elif self.now() >= doubted[sensor] + CONFIRMATION:
                    trusted.add(sensor)
            if all(readings) and len(trusted) == len(readings):
                return "ready"
        return "timed_out" if None in readings else "withheld"

    def read(self) -> list[bool | None]:
        return self.robot.sense()


class Release(State):
    def execute(self, userdata: smach.UserData) -> str:
        self.robot.open_fingers()
        self.robot.say("released")
        self.robot.released += 1
        return "done"


class PutBack(State):
    def execute(self, userdata: smach.UserData) -> str:
        self.robot.move(
            *reversed(poses.LIFT[self.robot.attempts]), poses.GRASP[self.robot.attempts]
        )
        self.robot.open_fingers()
        return "done"


class Retreat(State):
    def execute(self, userdata: smach.UserData) -> str:
        self.robot.move(poses.APPROACH[self.robot.attempts])
        return "done"


class GoHome(State):
    outcomes = ("legs_left", "no_legs_left")

    def execute(self, userdata: smach.UserData) -> str:
        self.robot.move(poses.HOME)
        self.robot.voice.clear()  # whoever asked while it was at work may have left since
        self.robot.attempts += 1
        return "legs_left" if self.robot.attempts < len(poses.LEGS) else "no_legs_left"


class Report(State):
    def execute(self, userdata: smach.UserData) -> str:
        self.robot.say("table_done" if self.robot.released == len(poses.LEGS) else "goodbye")
        return "done"


TRANSITIONS: dict[type[State], dict[str, str]] = {
    Start: {"done": "AwaitRequest"},
    AwaitRequest: {"requested": "Approach", "no_request": "Report"},
    Approach: {"done": "Grasp"},
    Grasp: {"grasped": "Offer", "blocked": "Retreat"},
    Offer: {"done": "AwaitReady"},
    AwaitReady: {"ready": "Sense", "timed_out": "PutBack"},
    Sense: {"ready": "Release", "withheld": "PutBack", "timed_out": "PutBack"},
    Release: {"done": "GoHome"},
    PutBack: {"done": "Retreat"},
    Retreat: {"done": "GoHome"},
    GoHome: {"legs_left": "AwaitRequest", "no_legs_left": "Report"},
    Report: {"done": "finished"},
}


def reference(port: Port) -> smach.StateMachine:
    """The handover machine."""
    robot = Robot(port)
    machine = smach.StateMachine(outcomes=["finished"])
    with machine:
        for state, transitions in TRANSITIONS.items():
            smach.StateMachine.add(state.__name__, state(robot), transitions)
    return machine
