"""Where the robot was left before the test."""

from collections.abc import Mapping
from random import Random
from typing import Any

from cdv_bench import Part, Range, Seed, Sometimes, Stage
from cdv_bench.benches.table import poses

# For each joint after the hip rotor, how far from home it may be, in radians. All of these poses
# keep the gripper above the legs and clear of the person.
_RAISED = {
    "hip_flexor": (-0.15, 0.0),
    "shoulder_flexor": (0.0, 0.5),
    "shoulder_abduction": (0.0, 0.4),
    "humeral_rotation": (-0.4, 0.4),
    "elbow_flexor": (0.0, 0.4),
    "wrist_pronation": (-0.5, 0.5),
    "wrist_abduction": (-0.5, 0.15),
    "wrist_flexor": (-0.1, 0.4),
}


class Start(Part[None]):
    """The arm starts `raised`, raised and `shut`, or with its fingers round a leg: `at_leg`."""

    draws = {  # noqa: RUF012
        "start": Sometimes(["raised", "shut", "at_leg"], chance=0.125),
        "start.hip": Range(-1.5, 1.5),  # rad; for `at_leg`, it picks the leg
        "start.seed": Seed(),
    }
    assumptions = (
        "The robot starts at rest with an empty gripper: at home, round a leg, or above the legs.",
    )

    def arrange(self, draws: Mapping[str, Any], joints: dict[str, float], _: object) -> None:
        kind, hip = draws["start"], draws["start.hip"]
        if kind == "at_leg":
            leg = round(self.draws["start.hip"].position(hip) * (len(poses.LEGS) - 1))
            joints.update(zip(poses.JOINTS, poses.GRASP[leg], strict=True))
        elif kind:
            random = Random(draws["start.seed"])
            joints["hip_rotor"] = hip
            for name, offsets in _RAISED.items():
                joints[name] += random.uniform(*offsets)
            if kind == "shut":
                joints[poses.FINGER] = poses.FINGER_CLOSED

    def start(self, stage: Stage) -> None:
        pass
