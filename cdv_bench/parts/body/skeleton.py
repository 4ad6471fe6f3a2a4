"""The skeleton of `model://person`: from a posture to the pose of every link.

A posture is a column of the numbers named below, and a plan is one such column for each step. Any
column gives limbs of their own length, within their ranges, because each limb's end is first put
within its reach. Components come first in every array, so that NumPy's loops run along the steps.

Lengths are in metres for a person of `HEIGHT`, and are multiplied by a `scale` for any other. They
are Drillis and Contini's fractions of stature.
"""

from math import cos, radians, sqrt

import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.trace import Floats
from cdv_bench.scene.pose import Pose

HEIGHT = 1.65
SIDES = ("left", "right")
HANDS = ("left_hand", "right_hand")
LINKS = (
    *("torso", "head", "pelvis", "neck"),
    *(f"{side}_{part}" for part in ("upper_arm", "thigh") for side in SIDES),
    *(f"{side}_{part}" for part in ("forearm", "shin") for side in SIDES),
    *(f"{side}_{part}" for part in ("hand", "foot") for side in SIDES),
)

# The stance: the place on the floor and the heading; how far the hips are behind that place and
# above it; and the forward pitch of the pelvis, and of the torso on the pelvis.
X, Y, HEADING, BACK, UP, TILT, BEND = range(7)
STANCE = slice(0, 7)
HEAD = slice(7, 9)  # yaw and pitch on the torso
HAND = (slice(9, 12), slice(12, 15))  # from the shoulder, in the torso's axes
HAND_YAW = slice(15, 17)  # in the world: a hand stays level, and so does what it carries
FOOT = (slice(17, 21), slice(21, 25))  # the ankle's place in the world, and the foot's yaw
_SIZE = 25

UPPER_ARM, FOREARM = 0.186 * HEIGHT, 0.146 * HEIGHT
PALM = 0.06  # from the wrist to the middle of a closed hand
THIGH, SHIN, ANKLE = 0.245 * HEIGHT, 0.246 * HEIGHT, 0.039 * HEIGHT
HIP = 0.87  # a little under the legs' full length, since nobody stands with locked knees
HIP_WIDTH, SHOULDER_WIDTH = 0.085, 0.19  # from the middle
_WAIST = 0.13  # above the hips
_TORSO, _SHOULDER, _NECK, _HEAD = 0.2, 0.35, 0.41, 0.55  # above the waist
_TRUNK_RADIUS = 0.15
HANGING = np.array([[0.04, 0.05, -0.585], [0.04, -0.05, -0.585]])  # each hand, from its shoulder

# Ranges, in radians. The head's yaw includes what the upper spine adds to the neck's 80°.
HEAD_RANGE = np.radians([[-90, -60], [90, 70]])
MOST_BEND = radians(45)
_ANKLE_RANGE, _FOOT_TURN = radians(45), radians(45)
# By limb: left and right arm, left and right leg. An elbow or knee is never quite straight,
# because there it would move without bound for the least motion of the limb's end.
_FLEXION = np.radians([[15, 15, 5, 5], [145, 145, 150, 150]])
_CONE = np.radians([110, 110, 70, 70])[:, None]  # about the middle of the range of directions
_CONE_COS, _HALF_CONE_SIN = np.cos(_CONE), np.sin(_CONE / 2)
_UPPER = np.array([UPPER_ARM, UPPER_ARM, THIGH, THIGH])[:, None]
_LOWER = np.array([FOREARM + PALM, FOREARM + PALM, SHIN, SHIN])[:, None]
_LONGEST, _SHORTEST = np.sqrt(
    _UPPER**2 + _LOWER**2 + 2 * _UPPER * _LOWER * np.cos(_FLEXION)[..., None]
)
_FOLD = np.array([1.0, 1.0, -1.0, -1.0])[:, None]  # elbows point back, and knees forward
_LEFT = np.array([1.0, -1.0])[:, None]
# Each limb's -z points along the middle of its range: forward and outward for an arm, so that the
# one direction in which an elbow would flip lies behind the back, out of range.
_MIDDLES = [
    Pose.from_rpy((0, 0, 0), (0, radians(pitch), radians(yaw)))
    for pitch, yaw in ((-75, 40), (-75, -40), (-30, 0), (-30, 0))
]
_MIDDLE_TURNS = np.array([middle[3:] for middle in _MIDDLES]).T[..., None]
_MIDDLE_AXES = np.array([middle.rotation for middle in _MIDDLES]).transpose(1, 2, 0)[..., None]
# The elbow's turn outwards about the line from shoulder to hand, when the arm is level and more
# when it hangs. They keep the elbow beside the trunk, and pointing back when at rest.
_SWIVEL, _HANGING_SWIVEL = radians(20), radians(30)

_PARTNERS = np.array([[0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0]])
_SIGNS = np.array([[1, 1, 1, 1], [-1, 1, -1, 1], [-1, 1, 1, -1], [-1, -1, 1, 1.0]])[..., None, None]
# The signs in a quaternion's product with half a turn about an axis.
_ABOUT_Y, _ABOUT_Z = np.array([[-1, -1, 1, 1], [-1, 1, -1, 1.0]])[..., None, None]


def standing(x: float, y: float, heading: float, scale: float) -> Floats:
    """The posture at rest, upright with the arms hanging."""
    posture = np.zeros(_SIZE)
    posture[[X, Y, HEADING, UP]] = x, y, heading, HIP * scale
    posture[HAND_YAW] = heading
    for side in range(2):
        posture[HAND[side]] = HANGING[side] * scale
        posture[FOOT[side]] = footprint(posture, side, scale)
    return posture


def footprint(plan: Floats, side: int, scale: float) -> Floats:
    """Where a foot stands when it is under its hip."""
    heading, out = plan[HEADING], HIP_WIDTH * scale * (1 - 2 * side)
    x, y = plan[X] - out * np.sin(heading), plan[Y] + out * np.cos(heading)
    return np.array([x, y, 0 * x + ANKLE * scale, heading])


class Trunk:
    """The hips and the torso at each step of a `plan`, of which only the stance is read."""

    def __init__(self, plan: Floats, scale: float) -> None:
        self.scale = scale
        angles = np.array([plan[HEADING], plan[TILT], plan[TILT] + plan[BEND]])
        (c, cp, ct), (s, sp, st) = np.cos(angles), np.sin(angles)
        self.angles = angles
        self.left = np.array([-s, c, 0 * c])
        self.hip_axes = np.array([[c * cp, s * cp, -sp], self.left, [c * sp, s * sp, cp]])
        self.axes = np.array([[c * ct, s * ct, -st], self.left, [c * st, s * st, ct]])
        self.hips = np.array([plan[X] - plan[BACK] * c, plan[Y] - plan[BACK] * s, plan[UP]])
        self.waist = self.hips + _WAIST * scale * self.hip_axes[2]

    def head(self) -> Floats:
        return self.waist + _HEAD * self.scale * self.axes[2]

    def shoulder(self, side: int) -> Floats:
        out = SHOULDER_WIDTH * (1 - 2 * side)
        return self.waist + self.scale * (_SHOULDER * self.axes[2] + out * self.left)

    def from_shoulder(self, side: int, points: Floats) -> Floats:
        """Points of the world, as a posture holds a hand."""
        return (self.axes * (points - self.shoulder(side))).sum(axis=1)

    def in_world(self, side: int, hand: Floats) -> Floats:
        return self.shoulder(side) + (self.axes * hand[:, None]).sum(axis=0)


def in_reach(side: int, hand: Floats, scale: float, spare: float = 0.0) -> NDArray[np.bool_]:
    """Whether a hand can be there, outside the trunk, with a `spare` share of the arm's length."""
    x, y, z = hand = hand / scale
    length = np.sqrt((hand * hand).sum(axis=0))
    along = -(_MIDDLE_AXES[:, 2, side] * hand).sum(axis=0)
    y = y + SHOULDER_WIDTH * (1 - 2 * side)
    above = np.maximum(np.maximum(z, -_SHOULDER - _WAIST - z), 0.0)
    return (
        (length <= _LONGEST[side] * (1 - spare))
        & (length >= _SHORTEST[side])
        & (along >= length * cos(_CONE[side, 0]))
        & (x * x + y * y + above * above >= _TRUNK_RADIUS**2)
    )


def arc(side: int, start: Floats, end: Floats, progress: Floats) -> Floats:
    """A hand's way round its shoulder, which is within range wherever its ends are.

    Directions are blended in stereographic projection, where the range is a disc.
    """
    axes = _MIDDLE_AXES[:, :, side, 0]
    ends = np.array([start, end]) @ axes
    lengths = np.linalg.norm(ends, axis=1, keepdims=True)
    first, last = np.hstack([ends[:, :2] / (lengths - ends[:, 2:]), lengths])[..., None]
    x, y, length = first + progress * (last - first)
    square = x * x + y * y
    return (axes[..., None] * np.array([2 * x, 2 * y, square - 1])).sum(1) * length / (1 + square)


def link_poses(plan: Floats, scale: float) -> Floats:
    """Steps × `LINKS` × position and quaternion. A limb's origin is its upper joint."""
    trunk, steps = Trunk(plan, scale), plan.shape[1]
    poses = np.empty((7, len(LINKS), steps))
    places, turns = poses[:3], poses[3:]
    heading, tilt, lean = trunk.angles
    turns[:, :4] = _yaw_pitch(heading[None], np.array([lean, tilt]))[:, [0, 0, 1, 0]]
    turns[:, 1:2] = _head_turns(turns[:, :1], plan)
    heights = scale * np.array([_TORSO, _HEAD, 0.0, _NECK, _SHOULDER, _SHOULDER])[:, None]
    places[:, :6] = trunk.waist[:, None] + heights * trunk.axes[2][:, None]
    places[:, 2] = trunk.hips
    outwards = scale * _LEFT * trunk.left[:, None]
    places[:, 4:6] += SHOULDER_WIDTH * outwards
    places[:, 6:8] = trunk.hips[:, None] + HIP_WIDTH * outwards

    hands = plan[HAND[0].start : HAND[1].stop].reshape(2, 3, steps).swapaxes(0, 1)
    feet = plan[FOOT[0].start :].reshape(2, 4, steps).swapaxes(0, 1)
    ankles = (trunk.hip_axes[:, :, None] * (feet[:3] - places[:, 6:8])).sum(axis=1)
    bases = turns[:, [0, 0, 2, 2]]
    turns[:, 4:8], turns[:, 8:12] = _limbs(bases, np.concatenate([hands, ankles], axis=1) / scale)
    w, x, y, z = turns[:, 4:12]
    ups = 2 * np.array([x * z + w * y, y * z - w * x, 0.5 - x * x - y * y])
    places[:, 8:12] = places[:, 4:8] - scale * _UPPER * ups[:, :4]
    places[:, 12:] = places[:, 8:12] - scale * _LOWER * ups[:, 4:]

    # A foot lies flat and keeps its yaw, until the ankle or the hip runs out of range.
    yaws = heading + (feet[3] - heading).clip(-_FOOT_TURN, _FOOT_TURN)
    shins = np.arctan2(ups[0, 6:] * np.cos(yaws) + ups[1, 6:] * np.sin(yaws), ups[2, 6:])
    pitches = shins - shins.clip(-_ANKLE_RANGE, _ANKLE_RANGE)
    turns[:, 12:14] = _yaw_pitch(plan[HAND_YAW], np.zeros((1, 1)))
    turns[:, 14:] = _yaw_pitch(yaws, pitches)
    return poses.transpose(2, 1, 0)


def head_turns(plan: Floats) -> Floats:
    """Steps × the head's quaternion: all that changes when someone only looks."""
    torso = _yaw_pitch(plan[None, HEADING], plan[None, TILT] + plan[BEND])
    return _head_turns(torso, plan)[:, 0].T


def _head_turns(torso: Floats, plan: Floats) -> Floats:
    return _product(torso, _yaw_pitch(*plan[HEAD, None]))


def _limbs(bases: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """Two-bone inverse kinematics: the turns of the upper and lower bones that put each limb's end
    as near to `ends` as its ranges allow. `ends` are in the axes of `bases`."""
    length = np.sqrt((ends * ends).sum(axis=0)) + 1e-12
    x, y, z = (_MIDDLE_AXES * ends[:, None]).sum(axis=0)
    # Turns are built from cosines by the half-angle rules: the angles would cost ten times more.
    cosine = -z / length
    halved = np.sqrt(0.5 + 0.5 * np.maximum(cosine, _CONE_COS))
    at_most = _HALF_CONE_SIN / np.sqrt(x * x + y * y + 1e-24)
    share = np.where(cosine < _CONE_COS, at_most, 0.5 / (halved * length))
    swing = np.array([halved, y * share, -x * share, 0 * share])
    line = _product(_product(bases, _MIDDLE_TURNS), swing)
    swivel = -_LEFT / 2 * (_SWIVEL - _HANGING_SWIVEL * ends[2, :2] / length[:2])
    line[:, :2] = line[:, :2] * np.cos(swivel) + line[::-1, :2] * _ABOUT_Z * np.sin(swivel)
    length = length.clip(_SHORTEST, _LONGEST)
    folded = line[_PARTNERS[2]] * (_ABOUT_Y * _FOLD)  # half a turn on about the elbow's axis
    upper = (length**2 + (_UPPER**2 - _LOWER**2)) / (4 * _UPPER * length)
    lower = (length**2 + (_LOWER**2 - _UPPER**2)) / (4 * _LOWER * length)
    return (
        line * np.sqrt(0.5 + upper) + folded * np.sqrt(0.5 - upper),
        line * np.sqrt(0.5 + lower) - folded * np.sqrt(0.5 - lower),
    )


def _yaw_pitch(yaw: Floats, pitch: Floats) -> Floats:
    yaw, pitch = yaw / 2, pitch / 2
    c, s, cp, sp = np.cos(yaw), np.sin(yaw), np.cos(pitch), np.sin(pitch)
    return np.array([c * cp, -s * sp, c * sp, s * cp])


def _product(first: Floats, second: Floats) -> Floats:
    """Of quaternions, each 4 × limbs × steps."""
    return np.einsum("i...,ij...,ij...->j...", first, second[_PARTNERS], _SIGNS)


def dip(step: float, scale: float) -> float:
    """How far the hips must sink for the legs to span a step of this length."""
    leg = (HIP - ANKLE) * scale
    return leg - sqrt(leg**2 - (step / 2) ** 2)


REST = link_poses(standing(0.0, 0.0, 0.0, 1.0)[:, None], 1.0)[0]  # as the model's file has them
