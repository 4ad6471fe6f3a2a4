"""How a posed hand moves a simulated body: through a spring and a damper, in six directions."""

from collections.abc import Sequence
from math import atan2, cos, sin

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.grips import Loose

# Of the order of a relaxed arm's, and damped enough that a tool of 2 kg does not swing.
STIFFNESS, _DAMPING = 500.0, 40.0  # N/m and N s/m
_TWIST_STIFFNESS, _TWIST_DAMPING = 8.0, 0.6  # N m/rad and N m s/rad, of the order of a wrist's


class HandSpring:
    """Draws a body to where it was, relative to the `hand`, when it was grasped.

    People keep what they carry level, whatever their forearm does. So the body turns only with
    the heading of their `trunk`, a quaternion. Both are views of the present state.
    """

    def __init__(
        self, loose: Loose, hand: Floats, trunk: Floats, step: float, gravity: Sequence[float]
    ) -> None:
        self.loose, self._hand, self._trunk = loose, hand, trunk
        self._step, self._weight = step, -loose.mass * np.array(gravity)
        # Backward Euler: the force is that at the step's end. An explicit spring throws a light
        # body away.
        self._gain = loose.mass / (loose.mass + step * _DAMPING + step**2 * STIFFNESS)
        resistance = step * _TWIST_DAMPING + step**2 * _TWIST_STIFFNESS
        self._twist_gains = loose.moments / (loose.moments + resistance)
        self._grip = (loose.nearest(hand) - loose.centre) @ loose.axes
        self.anchor()

    def anchor(self) -> None:
        """Take the body's present place in the hand as its proper one."""
        self._yaw = self._first_yaw = self._heading()
        self._offset, self._attitude = self.loose.centre - self._hand, self.loose.quaternion.copy()
        self._target, self._velocity = self.loose.centre.copy(), np.zeros(3)
        self._acceleration, self._is_new = np.zeros(3), True
        self.stretch = 0.0

    def wrench(self, elapsed: float) -> tuple[Floats, Floats]:
        """The spring's force and torque at the centre of mass, `elapsed` s after the last."""
        loose, step, yaw = self.loose, self._step, self._heading()
        turned = yaw - self._first_yaw
        turn = np.array([cos(turned / 2), 0.0, 0.0, sin(turned / 2)])
        target, attitude, twist = np.empty(3), np.empty(4), np.empty(3)
        mujoco.mju_rotVecQuat(target, self._offset, turn)
        target += self._hand
        velocity = (target - self._target) / elapsed
        if not self._is_new:
            self._acceleration = (velocity - self._velocity) / elapsed
        yaw_rate = atan2(sin(yaw - self._yaw), cos(yaw - self._yaw)) / elapsed
        self._target, self._velocity, self._yaw, self._is_new = target, velocity, yaw, False

        moving, spin = loose.velocities()
        stretch = target - loose.centre
        self.stretch = float(stretch.dot(stretch)) ** 0.5
        force = STIFFNESS * stretch + (_DAMPING + step * STIFFNESS) * (velocity - moving)

        mujoco.mju_mulQuat(attitude, turn, self._attitude)
        mujoco.mju_subQuat(twist, attitude, loose.quaternion)  # in the body's own axes
        spin[2] -= yaw_rate
        torque = _TWIST_STIFFNESS * loose.axes.dot(twist)
        torque -= (_TWIST_DAMPING + step * _TWIST_STIFFNESS) * spin
        axes = loose.principal_axes
        return self._gain * force, axes.dot(self._twist_gains * torque.dot(axes))

    def support(self, moves_it: bool) -> Floats:
        """The force that bears the body's weight and, if the hand `moves_it`, its inertia."""
        return self._weight + self.loose.mass * self._acceleration if moves_it else self._weight

    def moment(self, force: Floats) -> Floats:
        """About the centre of mass, of a force that acts where the hand grips."""
        moment = np.empty(3)
        mujoco.mju_cross(moment, self.loose.axes.dot(self._grip), force)
        return moment

    def _heading(self) -> float:
        return 2 * atan2(self._trunk[3], self._trunk[0])
