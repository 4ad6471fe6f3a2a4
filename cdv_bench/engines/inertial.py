"""What something that is fixed to a link feels of the link's motion."""

from collections.abc import Sequence

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.probes import PoseProbe, VelocityProbe
from cdv_bench.scene.pose import Pose


def state_columns(link: str) -> tuple[str, ...]:
    """A link's quaternion, velocity and spin."""
    return PoseProbe(link).columns[3:] + VelocityProbe(link).columns


class Rider:
    """At a `pose` on a link, which starts in a `state`: the values of its `state_columns`.

    Its orientation is given in a frame that the turn `reference` takes the world's into. MuJoCo's
    small routines serve here because they are several times quicker than NumPy's.
    """

    def __init__(
        self, pose: Pose, gravity: Sequence[float], reference: Pose, state: Sequence[float]
    ) -> None:
        self._state = now = np.array(state)
        self._link_turn, self._link_velocity, self._spin = now[:4], now[4:7], now[7:]
        self._offset, self._mounting = np.array(pose[:3]), np.array(pose[3:])
        self._gravity, self._reference = np.array(gravity, float), np.array(reference[3:])
        self._turn, self._back, self._vector = np.empty(4), np.empty(4), np.empty(3)
        self._velocity, self._force = self._own_velocity(), -self._gravity

    def feel(self, state: Sequence[float], seconds: float) -> tuple[list[float], ...]:
        """Its quaternion, and in its own axes its spin and its mean specific force over the
        `seconds` since the last state. If none have passed, the force stays as it was."""
        self._state[:] = state
        if seconds:
            before, self._velocity = self._velocity, self._own_velocity()
            self._force = (self._velocity - before) / seconds - self._gravity
        mujoco.mju_mulQuat(self._turn, self._link_turn, self._mounting)
        mujoco.mju_negQuat(self._back, self._turn)
        mujoco.mju_mulQuat(self._turn, self._reference, self._turn)
        return self._turn.tolist(), self._in_own_axes(self._spin), self._in_own_axes(self._force)

    def _own_velocity(self) -> Floats:
        swing = np.empty(3)
        mujoco.mju_rotVecQuat(self._vector, self._offset, self._link_turn)
        mujoco.mju_cross(swing, self._spin, self._vector)
        return swing + self._link_velocity

    def _in_own_axes(self, vector: Floats) -> list[float]:
        mujoco.mju_rotVecQuat(self._vector, vector, self._back)
        return self._vector.tolist()
