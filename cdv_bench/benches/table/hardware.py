"""The robot's sensors and servos."""

from collections.abc import Callable, Sequence
from math import radians
from typing import Any

from cdv_bench import (
    Failure,
    Fault,
    GripperServo,
    JointStates,
    Part,
    Periodic,
    Person,
    Sensor,
    Signal,
    Stage,
    Stuck,
    TrajectoryServo,
    frame,
)
from cdv_bench.benches.table import poses, truth
from cdv_bench.benches.table.channels import READINGS

GAZE_ANGLE = radians(40)
GAZE_RANGE = 0.6  # metres
LOCATION_RANGE = 0.3

_OF_ANY = ("silent", "stale", "late")
_OF_NUMBERS = (*_OF_ANY, "unknown", "out_of_range")
# Only an action begins one, so that the paper's tests have none.
FAILURES = {
    "voice": Failure(("silent", "late"), chance=0),
    **{name: Failure(_OF_ANY, chance=0) for name in READINGS},
    **{name: Failure(_OF_NUMBERS, chance=0) for name in ("hand_distance", "joint_states")},
}

_head, _tracked_hand = frame("head"), frame("right_hand")
_looking = [
    (_head.angle_to(leg) <= GAZE_ANGLE) & (_head.range_to(leg) <= GAZE_RANGE) for leg in truth.legs
]
_near = [_tracked_hand.range_to(leg) <= LOCATION_RANGE for leg in truth.legs]


class LegSensor(Periodic):
    """Reads a condition on whichever leg is in the gripper; with none there, it reads not ready."""

    def __init__(self, channel: str, for_each_leg: Sequence[Signal], faults: Sequence[Fault]):
        super().__init__(channel, rate=10, faults=faults)
        self.reads = for_each_leg

    def measurer(self, stage: Stage) -> Callable[[], bool]:
        which, values = stage.reader(truth.leg_in_gripper), stage.values
        readers = [stage.reader(condition) for condition in self.reads]
        return lambda: (leg := int(which(values))) > 0 and readers[leg - 1](values) > 0


class PressureSensor(Periodic):
    """Reads whether the person has hold of the leg that is in the gripper."""

    def __init__(self, channel: str, person: Person, faults: Sequence[Fault]):
        super().__init__(channel, rate=10, faults=faults)
        self.person = person

    def measurer(self, stage: Stage) -> Callable[[], bool]:
        which, values = stage.reader(truth.leg_in_gripper), stage.values
        holds = stage[self.person].holds
        return lambda: (leg := int(which(values))) > 0 and holds(poses.LEGS[leg - 1])


def sensors(person: Person, errors: bool) -> list[Part[Any]]:
    occlusion = [Stuck(at=False, name="occlusion")] if errors else []
    wobble = [Stuck(at=True, name="wobble")] if errors else []
    return [
        LegSensor("gaze", _looking, [*occlusion, FAILURES["gaze"]]),
        PressureSensor("pressure", person, [*wobble, FAILURES["pressure"]]),
        LegSensor("location", _near, [*occlusion, FAILURES["location"]]),
        Sensor("hand_distance", truth.hand_distance, rate=20, faults=[FAILURES["hand_distance"]]),
        JointStates(
            "joint_states",
            [*poses.JOINTS, poses.FINGER],
            efforts=False,
            rate=10,
            faults=[FAILURES["joint_states"]],
        ),
    ]


ARM = TrajectoryServo("arm", poses.JOINTS, start=poses.HOME, max_speed=5.0)
GRIPPER = GripperServo("gripper", [poses.FINGER], poses.FINGER_SPEED, start=[poses.FINGER_OPEN])
