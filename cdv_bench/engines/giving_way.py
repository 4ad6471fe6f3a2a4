"""People give way to a push: they are posed off their paths, and then return to them."""

from collections.abc import Sequence
from math import hypot, sqrt

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.plant import Plant

_RETURN_RATE = 4.0  # rad/s, critically damped: people are back on their path in about a second
# m/s²: with the regions' masses, people hold against 18 N at the hand and 100 N at the trunk.
_ARM_WILL, _BODY_WILL = 30.0, 2.5
_HOME = 1e-4  # m and m/s: nearer and slower than this, they are back
_FOLDED = 0.82  # the cosine of the angle inside an elbow that is fully bent, by 145°
_DROOP = np.array([0.0, 0.0, -1e-6])  # m: a straight arm bends with its elbow down


class Mover:
    """What gives way as one: an arm from the elbow down, or else the whole person.

    `offset` (m) and `velocity` (m/s) are on top of what the person means to do.
    """

    def __init__(self, is_arm: bool) -> None:
        self.is_arm = is_arm
        self.bodies: list[str] = []
        self.offset, self.velocity = np.zeros(3), np.zeros(3)

    def strive(self, timestep: float) -> None:
        """Accelerate back towards the path, for one step."""
        pull = -_RETURN_RATE * (_RETURN_RATE * self.offset + 2 * self.velocity)
        most = _ARM_WILL if self.is_arm else _BODY_WILL
        self.velocity += pull * (timestep * most / max(hypot(*pull), most))


class GivingWay:
    """Alters the commands of some models' puppets. `displaced` are the movers off their paths."""

    def __init__(self, plant: Plant, models: Sequence[str]) -> None:
        self._timestep, self._puppets = plant.timestep, plant.puppets
        self.movers: dict[str, Mover] = {}  # by body
        self._columns: dict[Mover, list[int]] = {}  # where the poses of its whole person begin
        self._bones: dict[Mover, list[int]] = {}  # likewise of its upper arm, forearm and hand
        for model in models:
            names = [name for name in plant.puppets if name.startswith(f"{model}/")]
            whole, arms = Mover(is_arm=False), dict[str, Mover]()
            for name in names:
                side = name.removesuffix("hand").removesuffix("forearm")
                mover = whole if side == name else arms.setdefault(side, Mover(is_arm=True))
                mover.bodies.append(name)
                self.movers[name] = mover
                self._columns[mover] = [plant.puppets[link] for link in names]
            for side, arm in arms.items():
                bones = [side + bone for bone in ("upper_arm", "forearm", "hand")]
                if set(bones) <= set(names):
                    self._bones[arm] = [plant.puppets[bone] for bone in bones]
        self.displaced: list[Mover] = []

    def restart(self, command: Floats) -> None:
        for mover in self.displaced:
            mover.offset[:] = mover.velocity[:] = 0
        self.displaced = []
        self._meant = self._meant_before = command.copy()

    def displace(self, mover: Mover) -> None:
        if mover not in self.displaced:
            self.displaced.append(mover)

    def meant_velocity(self, body: str) -> Floats:
        """That of a body's origin in the last step, had nothing pushed it."""
        place = slice(self._puppets[body], self._puppets[body] + 3)
        return (self._meant[place] - self._meant_before[place]) / self._timestep

    def posed(self, commands: Floats, steps: int) -> Floats:
        """What to command instead. While anybody is displaced, it must be for one step."""
        last = commands if commands.ndim == 1 else commands[-1]
        before = self._meant if steps == 1 else commands if commands.ndim == 1 else commands[-2]
        self._meant_before, self._meant = before, last.copy()
        if not self.displaced:
            return commands
        command = last.copy()
        for mover in list(self.displaced):
            mover.offset += mover.velocity * self._timestep
            if hypot(*mover.offset, *mover.velocity) < _HOME:
                mover.offset[:] = mover.velocity[:] = 0
                self.displaced.remove(mover)
            elif mover in self._bones:
                upper, forearm, hand = (command[at : at + 7] for at in self._bones[mover])
                beyond_reach = _bend(upper, forearm, hand, mover.offset)
                _shift(command, self._columns[mover], beyond_reach * (1, 1, 0))
            elif mover.is_arm:
                _shift(command, [self._puppets[body] for body in mover.bodies], mover.offset)
            else:
                _shift(command, self._columns[mover], mover.offset)
        return command


def _shift(command: Floats, columns: Sequence[int], offset: Floats) -> None:
    command[np.add.outer(columns, np.arange(3))] += offset


def _bend(upper: Floats, forearm: Floats, hand: Floats, offset: Floats) -> Floats:
    """Moves the hand by the offset, with bones that keep their lengths. Gives what is left over.

    Each pose has its origin at its joint. The elbow stays on the side to which it points.
    """
    shoulder = upper[:3]
    first, second = forearm[:3] - shoulder, hand[:3] - forearm[:3]
    long, short = hypot(*first), hypot(*second)
    wanted = first + second + offset
    along = wanted / (hypot(*wanted) or 1.0)
    folded = sqrt(long**2 + short**2 - 2 * long * short * _FOLDED)
    reach = min(max(hypot(*wanted), min(folded, hypot(*first + second))), long + short)
    before = (first + second) / hypot(*first + second)
    out = first - (first @ before) * before + _DROOP
    out -= (out @ along) * along
    foot = (long**2 - short**2 + reach**2) / (2 * reach)
    elbow = foot * along + sqrt(max(long**2 - foot**2, 0.0)) * out / (hypot(*out) or 1.0)
    _turn(first, elbow, upper)
    _turn(second, reach * along - elbow, forearm, hand)
    forearm[:3], hand[:3] = shoulder + elbow, shoulder + reach * along
    return wanted - reach * along


def _turn(start: Floats, end: Floats, *poses: Floats) -> None:
    """Turns poses by the least turn from one vector to another of the same length."""
    turn = np.empty(4)
    turn[0] = start @ start + start @ end
    mujoco.mju_cross(turn[1:], start, end)
    mujoco.mju_normalize4(turn)
    for pose in poses:
        mujoco.mju_mulQuat(pose[3:], turn, pose[3:].copy())
