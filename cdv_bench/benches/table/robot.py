"""The robot's skills, which the handover controller's states are written in."""

from collections.abc import Sequence
from math import pi
from typing import Any

from cdv_bench import Port
from cdv_bench.benches.table import poses

SPEED = 0.22  # rad/s, under the limit of 0.25
RAMP = 0.3  # seconds to reach that speed, and to stop
ARRIVED = 0.005  # rad
SETTLE = 0.1  # seconds that the servos trail their targets by
FINGER_TIME = 0.8  # seconds to open or close
READINGS_DUE = 0.15  # seconds: they come at 10 Hz, so after this long one has been missed
DISTANCE_DUE = 0.09  # seconds: likewise at 20 Hz; a hand at 2 m/s leaves no time to miss two
DISTANCE_RANGE = 2.0  # metres, beyond which the sensor's reading is no measurement


class Robot:
    """What the states share: the port, and the count of attempts and of legs handed over."""

    speed = SPEED

    def __init__(self, port: Port) -> None:
        self.port = port
        self.voice = port.subscribe("voice")
        self.readings = [port.subscribe(name, depth=1) for name in ("gaze", "pressure", "location")]
        self.hand_distance = port.subscribe("hand_distance", depth=1)
        self.joint_states = port.subscribe("joint_states", depth=1)
        self.attempts = 0
        self.released = 0

    def say(self, words: str) -> None:
        self.port.publish("robot_voice", words)

    def hear(self, word: str, patience: float) -> bool:
        """Whether a word is said within `patience` seconds."""
        deadline = self.port.now() + patience
        while (heard := self.voice.take(deadline - self.port.now())) is not None:
            if heard == word:
                return True
        return False

    def sense(self) -> list[bool | None]:
        """The next gaze, pressure and location readings; None for one that does not come."""
        deadline = self.port.now() + READINGS_DUE
        return [inbox.take(deadline - self.port.now()) for inbox in self.readings]

    def hand_gap(self) -> float:
        """The next distance to the nearer hand. With no sound reading, a hand may be touching."""
        self.hand_distance.clear()
        distance = self.hand_distance.take(DISTANCE_DUE)
        return distance if distance is not None and distance < DISTANCE_RANGE else 0.0

    def pose(self) -> list[float]:
        """The arm's joint positions, from a fresh and sound message, however long that takes.

        A move that is planned from a wrong pose begins with a leap.
        """
        asked = self.port.now()
        while True:
            state = self.joint_states.take()
            positions = dict(zip(state["name"], state["position"], strict=True))
            pose = [positions[name] for name in poses.JOINTS]
            if state["header"]["stamp"] >= asked and all(abs(at) < pi for at in pose):
                return pose

    def move(self, *goals: Sequence[float]) -> None:
        """Visit each pose in turn, sending a move again if the arm has not arrived."""
        pose = self.pose()
        for goal in goals:
            while _gap(pose, goal) > ARRIVED:
                points = _points(pose, goal, self.speed)
                self.port.publish("arm", {"joint_names": poses.JOINTS, "points": points})
                self.port.sleep(points[-1]["time_from_start"] + SETTLE)
                pose = self.pose()

    def set_fingers(self, position: float) -> None:
        self.port.publish("gripper", [position])

    def open_fingers(self) -> None:
        self.set_fingers(poses.FINGER_OPEN)
        self.port.sleep(FINGER_TIME)


def _gap(start: Sequence[float], goal: Sequence[float]) -> float:
    return max(abs(to - at) for at, to in zip(start, goal, strict=True))


def _points(start: Sequence[float], goal: Sequence[float], speed: float) -> list[dict[str, Any]]:
    """A straight move with a trapezoid of speed, whose fastest joint cruises at `speed`."""
    travel = max(_gap(start, goal) / speed, 2 * RAMP)
    rates = [(to - at) / travel for at, to in zip(start, goal, strict=True)]
    corners = (RAMP, RAMP / 2, 1), (travel, travel - RAMP / 2, 1), (travel + RAMP, travel, 0)
    return [
        {
            "positions": [at + rate * run for at, rate in zip(start, rates, strict=True)],
            "velocities": [rate * moving for rate in rates],
            "time_from_start": time,
        }
        for time, run, moving in corners
    ]
