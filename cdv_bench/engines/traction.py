"""The law by which a base's three joints follow a twist. Both engines apply it before each step.

It needs no library, because Gazebo's helper process runs it too.
"""

from math import cos, hypot, sin
from typing import NamedTuple

_SLIP = 0.005  # m/s: a base that misses its speed by less still has its grip


class Traction(NamedTuple):
    """A twist is a speed ahead, one to the left and a turn rate, in the base's own axes.

    The joints slide along two fixed axes and then turn. `rates` are theirs, in that order.
    """

    step: float  # s
    mass: float  # kg
    push: float  # N: the most that the motors and the grip give
    grip: float  # N: the most that the floor gives
    lever: float  # m, at which those forces turn the base
    offset: float  # m from the axis of turning to the centre of mass

    def slides(self, twist: list[float], yaw: float) -> tuple[float, float]:
        """The sliding joints' speeds over a step that begins at this yaw: along the arc's chord."""
        ahead, left, turn_rate = twist
        heading = yaw + turn_rate * self.step / 2
        c, s = cos(heading), sin(heading)
        return ahead * c - left * s, ahead * s + left * c

    def efforts(self, last: list[float], yaw: float, rates: list[float]) -> tuple[float, ...]:
        """The most that each joint may exert in the next step, given the `last` step's twist.

        A base that is held back pushes against its slip, as a tyre does. Were each joint to give
        its all, the force would depend on the heading, and the base would crab along an obstacle.
        """
        x, y, turn_rate = rates
        force = self.push
        if force < self.grip:  # it is the tyres that hold a base in a bend, and not the motors
            bend = abs(turn_rate) * (hypot(x, y) + abs(turn_rate) * self.offset)
            force = min(force + self.mass * bend, self.grip)
        wanted_x, wanted_y = self.slides(last, yaw - turn_rate * self.step)
        x, y = abs(wanted_x - x), abs(wanted_y - y)
        if (slip := hypot(x, y)) <= _SLIP:
            return force, force, force * self.lever
        return force * max(x, _SLIP) / slip, force * max(y, _SLIP) / slip, force * self.lever

    @property
    def at_rest(self) -> tuple[float, ...]:
        """The `efforts` of a base that stands still, as it is told to."""
        return self.push, self.push, self.push * self.lever
