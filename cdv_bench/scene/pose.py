"""Rigid transforms: a position in metres and a unit quaternion, scalar first."""

from collections.abc import Sequence
from math import asin, atan2, cos, hypot, sin
from typing import NamedTuple

import numpy as np

from cdv_bench.core.trace import Floats


class Pose(NamedTuple):
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    qw: float = 1.0
    qx: float = 0.0
    qy: float = 0.0
    qz: float = 0.0

    @classmethod
    def from_rpy(cls, xyz: Sequence[float], rpy: Sequence[float]) -> "Pose":
        """Roll, pitch and yaw in radians about the fixed x, y and z axes, as in URDF and SDF."""
        roll, pitch, yaw = (angle / 2 for angle in rpy)
        turned = cls(*xyz, cos(yaw), 0.0, 0.0, sin(yaw))  # type: ignore[call-arg, misc]
        return turned @ cls(qw=cos(pitch), qy=sin(pitch)) @ cls(qw=cos(roll), qx=sin(roll))

    @property
    def rpy(self) -> tuple[float, float, float]:
        turn = self.rotation
        if hypot(turn[0, 0], turn[1, 0]) < 1e-7:  # pitched straight up or down: roll is free
            return 0.0, asin(-np.sign(turn[2, 0])), atan2(-turn[0, 1], turn[1, 1])
        pitch = atan2(-turn[2, 0], hypot(turn[0, 0], turn[1, 0]))
        return atan2(turn[2, 1], turn[2, 2]), pitch, atan2(turn[1, 0], turn[0, 0])

    @property
    def rotation(self) -> Floats:
        w, x, y, z = self[3:]
        cross = np.array([[0.0, -z, y], [z, 0.0, -x], [-y, x, 0.0]])
        return np.eye(3) + 2 * w * cross + 2 * cross @ cross

    def __matmul__(self, other: "Pose") -> "Pose":
        """`other`, which is given in this frame, in this frame's parent."""
        (a, b, c, d), (w, x, y, z) = self[3:], other[3:]
        return Pose._make(
            (
                *(self.rotation @ other[:3] + self[:3]).tolist(),
                a * w - b * x - c * y - d * z,
                a * x + b * w + c * z - d * y,
                a * y - b * z + c * w + d * x,
                a * z + b * y - c * x + d * w,
            )
        )

    def inverse(self) -> "Pose":
        turn = Pose(qw=self.qw, qx=-self.qx, qy=-self.qy, qz=-self.qz)
        return turn @ Pose(-self.x, -self.y, -self.z)


ORIGIN = Pose()
