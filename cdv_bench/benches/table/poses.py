"""Where things are in worlds/table.sdf: joint positions in radians, places in metres.

The legs stand on an arc about the hip axis. The gripper comes down over the top of one, lifts it
and moves it outwards, so that it swings past the others on its way to the person.
"""

JOINTS = (
    "hip_rotor",
    "hip_flexor",
    "shoulder_flexor",
    "shoulder_abduction",
    "humeral_rotation",
    "elbow_flexor",
    "wrist_pronation",
    "wrist_abduction",
    "wrist_flexor",
)
LEGS = ("leg1", "leg2", "leg3", "leg4")


def _arm(hip: float, shoulder: float, elbow: float) -> tuple[float, ...]:
    """Positions for JOINTS, with the wrist keeping the gripper level."""
    return hip, 0.0, shoulder, 0.0, 0.0, elbow, 0.0, 0.0, -(shoulder + elbow)


_HIPS = (0.0, 0.22, 0.44, 0.66)

# To pick leg i: APPROACH[i], GRASP[i], close, each of LIFT[i], OFFER. To put it back: LIFT[i] in
# reverse, GRASP[i], open, APPROACH[i]. With no leg in hand, HOME, OFFER and any APPROACH can be
# joined by a straight line.
HOME = _arm(0.0, 0.1131, 0.0025)
APPROACH = tuple(_arm(hip, 0.1131, 0.0025) for hip in _HIPS)
GRASP = tuple(_arm(hip, 0.112, -0.2182) for hip in _HIPS)
LIFT = tuple((_arm(hip, 0.1083, -0.1696), _arm(hip, 0.3909, -0.382)) for hip in _HIPS)
OFFER = _arm(-0.39, 0.4824, -0.1756)

# The joint is half of the opening. The pads meet a leg at 0.0175, and squeeze with their full
# 20 N when sent 2 mm further. Ramp the target: a jump closes at the motor's limit of 0.2 m/s.
FINGER = "finger"
FINGER_OPEN = 0.032
FINGER_CLOSED = 0.0155
FINGER_SPEED = 0.025  # m/s

GRIPPER_AT_GRASP = (
    (0.4, 0.2, 1.12),
    (0.347, 0.282, 1.12),
    (0.277, 0.351, 1.12),
    (0.193, 0.403, 1.12),
)
GRIPPER_AT_OFFER = (0.525, 0.0, 1.26)
OFFERED_LEG = (0.525, 0.0, 1.115)  # its origin, which is its centre; it hangs upright
TAKE = (0.575, 0.0, 1.075)  # a hand here overlaps the offered leg by about a centimetre

# The person at rest, facing the robot. Their right hand is on the side of the supply.
TORSO = (0.86, 0.0, 1.2)
HEAD = (0.86, 0.0, 1.55)
LEFT_HAND = (0.82, -0.24, 0.765)
RIGHT_HAND = (0.82, 0.24, 0.765)
HAND_RADIUS = 0.04

# A hand that took a leg at TAKE, and has not turned, holds it 1 cm above a corner of the table.
LAY_DOWN = ((0.74, -0.78, 0.895), (1.06, -0.78, 0.895), (0.74, -0.46, 0.895), (1.06, -0.46, 0.895))
