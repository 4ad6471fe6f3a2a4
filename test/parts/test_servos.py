from math import nan

import numpy as np
import pytest
from rehearsal import rehearse

from cdv_bench import (
    Channel,
    ForwardPositionServo,
    ForwardVelocityServo,
    GripperServo,
    TrajectoryServo,
    joint,
)
from cdv_bench.core.errors import InputError

CHANNELS = [Channel("command", "/command", "any/msg/Type", "output")]
hip, elbow, finger = joint("hip_rotor"), joint("elbow_flexor"), joint("finger")


def command(servo, *timed):
    def controller(port):
        for delay, message in timed:
            port.sleep(delay)
            port.publish("command", message)

    reads = [hip.position, elbow.position, finger.position]
    return rehearse(servo, channels=CHANNELS, reads=reads, controller=controller)


def arm(**limits):
    options = {"start": [0, 0.1], "allow_partial_joints_goal": True, **limits}
    return TrajectoryServo("command", ["hip_rotor", "elbow_flexor"], **options)


def to(position, seconds, **fields):
    point = {"positions": [position], "time_from_start": seconds}
    return {"joint_names": ["hip_rotor"], "points": [point], **fields}


def test_positions_alone_are_joined_by_a_line_and_other_joints_hold_still():
    _, trace = command(arm(), (0, to(-0.4, 2.0)))
    assert hip.velocity.evaluate(trace)[30:190] == pytest.approx(-0.2, abs=0.002)
    assert hip.position.evaluate(trace)[-1] == pytest.approx(-0.4, abs=1e-3)
    assert elbow.position.evaluate(trace) == pytest.approx(0.1, abs=1e-3)


def test_a_stamp_in_the_future_delays_the_arrival():
    _, trace = command(arm(), (0, to(-0.4, 1.0, header={"stamp": 1.0})))
    assert hip.position.evaluate(trace)[[104, 250]] == pytest.approx([-0.2, -0.4], abs=0.005)


def test_a_timeout_stops_the_arm():
    _, trace = command(arm(timeout=1.0), (0, to(-0.4, 2.0)))
    assert hip.position.evaluate(trace)[-1] == pytest.approx(-0.2, abs=0.003)


@pytest.mark.parametrize(
    ("servo", "message", "end"),
    [
        (arm(max_speed=0.2, timeout=1.0), to(-1.0, 0.1), -0.2),
        (
            ForwardPositionServo(
                "command", "hip_rotor", max_speed=5, max_acceleration=0.4, timeout=1.0
            ),
            -1,
            -0.4,
        ),
    ],
)
def test_a_timeout_also_stops_a_joint_that_its_limits_have_held_back(servo, message, end):
    positions = hip.position.evaluate(command(servo, (0, message))[1])
    assert [positions.min(), positions[-1]] == pytest.approx([end, end], abs=0.005)


def test_a_target_beyond_a_joints_range_does_not_delay_the_next():
    servo = GripperServo("command", ["finger"], start=[0.03], enforce_command_limits=True)
    _, trace = command(servo, (0, [1.0]), (2.0, [0.02]))
    assert finger.position.evaluate(trace)[[199, 250]] == pytest.approx([0.035, 0.02], abs=5e-4)


def test_a_jump_is_followed_within_the_limits():
    _, trace = command(arm(max_speed=0.5, max_acceleration=1.0), (0, to(-0.6, 0.0)))
    velocity = hip.velocity.evaluate(trace)
    assert abs(velocity).max() == pytest.approx(0.5, abs=0.01)
    assert abs(np.diff(velocity)).max() / 0.01 < 1.1
    assert hip.position.evaluate(trace)[-1] == pytest.approx(-0.6, abs=1e-3)


def test_a_velocity_is_reached_within_the_limit_and_held_until_the_timeout():
    servo = ForwardVelocityServo("command", ["hip_rotor"], max_acceleration=1.0, timeout=1.5)
    velocity = hip.velocity.evaluate(command(servo, (0, [-0.4]))[1])
    assert velocity[[20, 100, 170, 250]] == pytest.approx([-0.2, -0.4, -0.2, 0], abs=0.03)


def test_the_gripper_moves_at_its_own_speed():
    _, trace = command(GripperServo("command", ["finger"], 0.01, start=[0.03]), (0, [0.018]))
    assert finger.position.evaluate(trace)[[104, -1]] == pytest.approx([0.02, 0.018], abs=5e-4)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (to(nan, 1.0), "NaN"),
        (to(0.1, 1.0, joint_names=["hip"]), "no joint 'hip'"),
        (to(0.1, 1.0, joint_names=["hip_rotor", "elbow_flexor"]), "positions for each"),
        ({**to(0, 0), "points": to(0.1, 1.0)["points"] * 2}, "must rise"),
        ("go", "bad command on command"),
        ({"positions": [0.1]}, "Did you mean 'points'"),
        ({**to(0, 0), "points": [{"positions": [0.1], "time": 9}]}, "Point 'time'"),
    ],
)
def test_a_malformed_command_ends_the_test_with_its_cause(message, cause):
    stage, trace = command(arm(), (0.5, message))
    assert cause in str(stage.error)
    assert len(trace.times) < 60


@pytest.mark.parametrize(
    ("joints", "options", "cause"),
    [
        ([], {}, "by their names"),
        ([hip], {}, "by their names"),
        (["finger"] * 2, {}, "named twice"),
        ("hip_rotor", {"start": [nan]}, "1 finite position"),
        ("hip_rotor", {"start": [90]}, "cannot start at 90, outside its range of -1.57"),
        ("hip_rotor", {"timeout": nan}, "above zero"),
        ("hip_rotor", {"interpolation_method": "spline"}, "Did you mean 'splines'"),
        ("hip_rotor", {"constraints": {"hip_roter": {}}}, "Did you mean 'hip_rotor'"),
        ("hip_rotor", {"constraints": {"hip_rotor": {"gaol": 1}}}, "Did you mean 'goal'"),
        ("hip_rotor", {"constraints": {"hip_rotor": 0.1}}, "a dict of parameters"),
        ("hip_rotor", {"cmd_timeout": -1}, "zero or more"),
    ],
)
def test_a_servo_that_cannot_be_as_declared_is_refused_at_its_line(joints, options, cause):
    with pytest.raises(InputError, match=rf"test_servos.py:\d+: .*{cause}"):
        command(TrajectoryServo("command", joints, **options))
