"""What is really so in the world, and how far the handover has come."""

from cdv_bench import all_of, any_of, count, event, frame, joint, maximum, minimum, signal
from cdv_bench.benches.table import poses
from cdv_bench.benches.table.channels import READINGS

gripper = frame("gripper")
hands = frame("left_hand", "right_hand")
legs = [frame(name) for name in poses.LEGS]
finger = joint(poses.FINGER)
arm = [joint(name) for name in poses.JOINTS]

_pincer = frame("gripper", "left_finger", "right_finger")
hand_distance = _pincer.distance_to(hands).named("hand distance", "m")
person_distance = _pincer.distance_to(frame("person")).named("person distance", "m")
joint_speed = maximum(axis.speed for axis in arm).named("joint speed", "rad/s")
joint_acceleration = maximum(abs(axis.velocity.rate) for axis in arm).named(
    "joint acceleration", "rad/s²"
)
lowest_leg = minimum(leg.z for leg in legs).named("height of the lowest leg", "m")
above_supply = (gripper.z - poses.GRIPPER_AT_GRASP[0][2]).named("height above the supply", "m")

closing = (finger.velocity < -0.002).named("the gripper closes")
clamped = finger.position < 0.0178
# The referee looks at this 20 times a second, so it has no more terms than it needs.
_from_home = (
    axis.position - at if at else axis.position for axis, at in zip(arm, poses.HOME, strict=True)
)
at_home = (maximum(map(abs, _from_home)) < 0.01).named("the arm is at home")
_x, _y, _z = (at - to for at, to in zip(gripper.position, poses.GRIPPER_AT_OFFER, strict=True))
held_out = (_x * _x + _y * _y + _z * _z < 0.01**2).named("the gripper is at the handover place")

# Set by the referee.
free = signal("free")  # the arm rests at home
leg_in_gripper = signal("leg_in_gripper")  # its number, or 0
offered = signal("offered")  # from the robot's offer until it decides
asked = signal("asked")  # from a heard "ready" during an offer until the robot decides
done = signal("done")  # the robot has said its last word
attempt = signal("attempt")  # the number of attempts begun

# Set by the person.
gripping = signal("gripping")
hand_speed = signal("hand_speed", unit="m/s")  # the peak of their last move during this attempt
busy = signal("busy")  # dealing with the robot's decision

# Set by the sensors.
reading_silent = any_of(signal(f"{name}.silent") for name in READINGS).named("a sensor is silent")
reading_failed = any_of(signal(f"{name}.failure") for name in READINGS).named("a sensor has failed")

released = event("outcome", "released").named("the leg is released")
decided = event("outcome").named("the robot decides")
legs_released = count(released)

holds = [(gripping > 0) & (hands.distance_to(leg) <= 0.005) for leg in legs]
sensed_ready = all_of(signal("gaze"), signal("pressure"), signal("location")).named("sensed ready")

# A reading of not ready that no error explains. One from a burst outlasts it by 0.1 s.
withdraws = {
    name: asked & ~signal(name) & ~(signal(f"{name}.faulty") != 0).within_last(0.15)
    for name in READINGS
}
