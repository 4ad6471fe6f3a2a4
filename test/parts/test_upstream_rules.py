"""Each servo against the rules in ros2_controllers' source (Jazzy), a row for each rule.

A row names the function or parameter upstream that it comes from. What is compared is the command
that the servo gives its drive, so that the engines' dynamics play no part.
"""

from math import inf, nan, pi
from unittest.mock import patch

import numpy as np
import pytest
from rehearsal import rehearse

from cdv_bench import (
    Channel,
    DiffDrive,
    ForwardPositionServo,
    ForwardVelocityServo,
    GripperServo,
    TrajectoryServo,
)
from cdv_bench.engines.world import World

CHANNELS = [Channel("command", "/command", "any/msg/Type", "output")]
ARM = ["hip_rotor", "elbow_flexor"]  # both are rated at 5 rad/s, and the hip turns 1.5708 each way
WALL_CLOCK = 1.8e9
ENFORCED = {"enforce_command_limits": True}
ROLLING = {"allow_nonzero_velocity_at_trajectory_end": True}
INTEGRATING = {"allow_integration_in_goal_trajectories": True}


def play(servo, messages):
    """Sends `messages` by time. Gives the error, and the first joint's command for each step."""

    def controller(port):
        for time, message in messages.items():
            port.sleep(time - port.now())
            port.publish("command", message)

    scene = "corridor" if "wheel" in servo.drives[0].columns[0] else "table"
    given, step = [], World.step

    def noting(world, commands, out):
        column = world.inputs.index(servo.drives[0].columns[0])
        given.extend(np.broadcast_to(commands[..., column], len(out)))
        step(world, commands, out)

    with patch.object(World, "step", noting), patch.object(World, "at_rest", lambda _: False):
        stage, _ = rehearse(
            servo, channels=CHANNELS, controller=controller, scene=scene, seconds=2.5
        )
    return stage.error, np.array([0.0, *given])


def arm(**parameters):
    return TrajectoryServo("command", ARM, **parameters)


def wheel(start, **parameters):
    return TrajectoryServo(
        "command", "left_wheel", start=[start], interpolate_from_desired_state=True, **parameters
    )


def point(time, position=None, velocity=None, acceleration=None, joints=2):
    fields = {"positions": position, "velocities": velocity, "accelerations": acceleration}
    rows = {key: [value, 0.0][:joints] for key, value in fields.items() if value is not None}
    return rows | {"time_from_start": time}


def trajectory(*points, names=ARM, stamp=0.0):
    return {"header": {"stamp": stamp}, "joint_names": names, "points": list(points)}


def turn(position):
    return trajectory(point(1, position, joints=1), names=["left_wheel"])


def base(**parameters):
    """A wheel turns at ten times the speed ahead, and is rated at 20 rad/s."""
    return DiffDrive(
        "command", "left_wheel", "right_wheel", radius=0.1, separation=0.4, **parameters
    )


def twist(speed, stamp=0.0, turn_rate=0.0):
    motion = {"linear": {"x": speed}, "angular": {"z": turn_rate}}
    return {"header": {"stamp": stamp}, "twist": motion}


def forward(kind, **parameters):
    return kind("command", ARM, **parameters)


def rows(table):
    return [pytest.param(*row, id=rule) for rule, row in table.items()]


GRIP = 9.8 / 3 * 0.01 / 0.1  # rad/s that a wheel gains or loses in a step, at the most
HIP_ONLY = trajectory(point(1, 0.4, joints=1), names=ARM[:1])

# The servo, a message sent at 1 s, and words of the error.
REFUSED = {
    "validate_trajectory_msg: no points": (arm(), trajectory(), "no points.*To stop, send one"),
    "validate_trajectory_msg: some joints": (
        arm(),
        HIP_ONLY,
        "elbow_flexor.*allow_partial_joints_goal",
    ),
    "validate_trajectory_msg: no names": (
        arm(allow_partial_joints_goal=True),
        trajectory(point(1, 0), names=[]),
        "no joint_names",
    ),
    "validate_trajectory_msg: strange joint": (
        arm(),
        trajectory(point(1, 0), names=["hip_rotor", "knee"]),
        "no joint 'knee'",
    ),
    "validate_trajectory_msg: ends moving": (
        arm(),
        trajectory(point(1, 0.4, 1e-6)),
        "allow_nonzero_velocity",
    ),
    "validate_trajectory_msg: ends in the past": (
        arm(),
        trajectory(point(0.5, 0.4), stamp=0.4),
        "0.100 s in the past",
    ),
    "validate_trajectory_msg: equal times": (
        arm(),
        trajectory(point(1, 0.1), point(1, 0.2)),
        "must rise",
    ),
    "validate_trajectory_msg: no positions": (
        arm(),
        trajectory(point(1, None, 0.0)),
        "allow_integration",
    ),
    "validate_trajectory_msg: empty point": (
        arm(**INTEGRATING),
        trajectory(point(1)),
        "no positions",
    ),
    "validate_trajectory_msg: few positions": (
        arm(),
        trajectory(point(1, 0.1, joints=1)),
        "1 positions for 2",
    ),
    "validate_trajectory_msg: few velocities": (
        arm(),
        trajectory(point(1, 0.1) | {"velocities": [0]}, point(2, 0)),
        "1 velocities for 2",
    ),
    "validate_trajectory_msg: few accelerations": (
        arm(),
        trajectory(point(1, 0.1, 0) | {"accelerations": [0]}),
        "1 accelerations for 2",
    ),
    "validate_trajectory_msg: effort": (
        arm(),
        trajectory(point(1, 0.1) | {"effort": [0, 0]}),
        "Leave effort empty",
    ),
    "interpolate_between_points: accelerations alone": (
        arm(),
        trajectory(point(1, 0.1, None, 0)),
        "no velocities",
    ),
    "trajectory: a joint twice": (arm(), trajectory(point(1, 0), names=ARM[:1] * 2), "twice"),
    "trajectory: wall clock": (arm(), trajectory(point(1, 0.1), stamp=WALL_CLOCK), "another clock"),
    "trajectory: point out of range": (arm(), trajectory(point(100, 1.6)), "1.6 rad, outside"),
    "trajectory: spline out of range": (
        arm(),
        trajectory(point(1, 1.5, 2), point(2, 1.5, 0)),
        "outside its range",
    ),
    "trajectory: too fast": (arm(), trajectory(point(0.25, 1.5)), "asks 6 rad/s of .*hip_rotor"),
    "trajectory: too fast mid-cubic": (arm(), trajectory(point(0.4, 1.5, 0)), "asks 5.6"),
    "trajectory: too fast for a moment": (
        arm(),
        trajectory(point(0.5, 0.1), point(0.52, 0.3)),
        "asks 10 rad/s",
    ),
    "trajectory: too fast under a looser max_speed": (
        arm(max_speed=9),
        trajectory(point(0.25, 1.5)),
        "asks 6",
    ),
    "trajectory: too fast after the test": (
        arm(),
        trajectory(point(50, 0.1), point(50.1, 1.1)),
        "asks 10 rad/s",
    ),
    "trajectory: jump": (arm(), trajectory(point(0, 1.0)), "jump by 1 rad.*enforce_command_limits"),
    "forward: too few": (forward(ForwardPositionServo), [0.1], "2 finite"),
    "forward: none": (forward(ForwardVelocityServo), {"data": []}, "2 finite"),
    "forward: NaN": (forward(ForwardVelocityServo), [nan, 0], "2 finite"),
    "forward: infinity": (forward(ForwardPositionServo, **ENFORCED), [inf, 0], "2 finite"),
    "forward: out of range": (forward(ForwardPositionServo), [0, 0.6], "outside its range"),
    "forward: jump": (forward(ForwardPositionServo), [1.0, 0], "jump by 1 rad"),
    "forward: too fast": (forward(ForwardVelocityServo), [0, -6], "asks 6 rad/s of .*elbow"),
    "gripper: out of range": (GripperServo("command", "finger"), 0.1, "0.1 m, outside"),
    "diff drive: stale": (base(), twist(0.3, stamp=0.5), "0.500 s old.*cmd_vel_timeout"),
    "diff drive: wall clock": (base(), twist(0.3, stamp=WALL_CLOCK), "another clock"),
    "diff drive: NaN": (base(), twist(nan), "NaN"),
    "diff drive: too fast": (base(), twist(2.5), "asks 25 rad/s"),
    "diff drive: outer wheel too fast": (
        base(),
        twist(1.9, turn_rate=1),
        "21 rad/s of .*right_wheel",
    ),
}


@pytest.mark.parametrize(("servo", "message", "words"), rows(REFUSED))
def test_a_refused_command_is_not_obeyed_and_ends_the_test_with_the_reason(servo, message, words):
    error, commands = play(servo, {1.0: message})
    with pytest.raises(Exception, match=f"bad command on command: .*{words}"):
        raise error
    assert len(commands) < 105
    assert commands == pytest.approx(commands[0])


GOING = trajectory(point(2, 0.8))

# The servo, messages by time, and the first joint's command by time.
OBEYED = {
    "positions: a line": (arm(), {0: trajectory(point(1, 0.4))}, {0.25: 0.1, 2: 0.4}),
    "velocities: a cubic": (arm(), {0: trajectory(point(1, 0.4, 0))}, {0.25: 0.0625}),
    "accelerations: a quintic": (arm(), {0: trajectory(point(1, 0.4, 0, 0))}, {0.25: 0.0414}),
    "each segment has its own order": (
        arm(),
        {0: trajectory(point(1, 0.4, 0), point(2, 0.8))},
        {0.25: 0.0625, 1.25: 0.5},
    ),
    "sort_to_local_joint_order": (
        arm(),
        {0: trajectory({"positions": [0.1, 0.4], "time_from_start": 1}, names=ARM[::-1])},
        {1: 0.4},
    ),
    "fill_partial_goal": (
        arm(allow_partial_joints_goal=True),
        {0: GOING, 1: trajectory(point(1, 0.1, joints=1), names=ARM[1:])},
        {2.4: 0.4},
    ),
    "a new trajectory replaces the old": (arm(), {0: GOING, 1: trajectory(point(0.5, 0))}, {2: 0}),
    "a later stamp stretches the approach": (
        arm(),
        {0: trajectory(point(1, 0.4), stamp=1)},
        {1: 0.2},
    ),
    "an earlier stamp joins part way": (
        arm(),
        {1: trajectory(point(0, 0), point(1, 0.4), stamp=0.5)},
        {1.01: 0.204},
    ),
    "allow_nonzero_velocity_at_trajectory_end": (
        arm(**ROLLING),
        {0: trajectory(point(1, 0.4, 0.4))},
        {2: 0.4},
    ),
    "deduce_from_derivatives: velocities": (
        arm(**INTEGRATING),
        {0: trajectory(point(1, None, 0.4), point(2, None, 0))},
        {1: 0.2, 2: 0.4},
    ),
    "deduce_from_derivatives: accelerations": (
        arm(**INTEGRATING),
        {0: trajectory(point(1, None, None, 0.8))},
        {1: 0.2},
    ),
    "interpolation_method none": (
        arm(interpolation_method="none"),
        {0: trajectory(point(1, 0.1), point(2, 0.2))},
        {0.9: 0, 1.1: 0.2},
    ),
    "interpolate_from_desired_state": (
        arm(interpolate_from_desired_state=True),
        {0: GOING, 1: trajectory(point(1, 0.4))},
        {1.01: 0.4},
    ),
    "wraparound_joint: the short way": (wheel(3.1), {0: turn(-3.1)}, {1: 2 * pi - 3.1}),
    "wraparound_joint: half a turn keeps its sign": (wheel(0), {0: turn(-pi)}, {1: -pi}),
    "wraparound_joint: whole turns are left out": (wheel(0), {0: turn(4 * pi + 1)}, {1: 1}),
    "no timeout by default": (arm(), {0: GOING}, {2.4: 0.8}),
    "at the rated speed": (arm(), {0: trajectory(point(0.3, 1.5))}, {0.3: 1.5}),
    "trajectory: enforced range": (arm(**ENFORCED), {0: trajectory(point(0.1, 3))}, {1: 1.5708}),
    "trajectory: the bench's own speed limit": (
        arm(max_speed=1),
        {0: trajectory(point(0.1, 1.5))},
        {1: 1},
    ),
    "forward: a position at once": (forward(ForwardPositionServo), {0: [0.3, 0]}, {0.01: 0.3}),
    "forward: a velocity never times out": (
        forward(ForwardVelocityServo),
        {0: [0.1, 0]},
        {0.01: 0.1, 2.4: 0.1},
    ),
    "forward: enforced": (forward(ForwardPositionServo, **ENFORCED), {0: [3, 0]}, {1: 1.5708}),
    "diff drive: no limits by default": (base(), {0: twist(0.5)}, {0.01: GRIP, 0.16: 5}),
    "cmd_vel_timeout: 0.5 s by default": (base(), {0: twist(0.2)}, {0.5: 2, 0.51: 2 - GRIP}),
    "cmd_vel_timeout: from the stamp": (
        base(),
        {1: twist(0.2, stamp=0.7)},
        {1.2: 2, 1.21: 2 - GRIP},
    ),
    "cmd_vel_timeout: from a later stamp too": (
        base(),
        {0: twist(0.2, stamp=1.5)},
        {2: 2, 2.01: 2 - GRIP},
    ),
    "cmd_vel_timeout: zero is none": (
        base(cmd_vel_timeout=0),
        {1: twist(0.2, stamp=0.1)},
        {2.4: 2},
    ),
    "max_velocity bounds both ways": (
        base(linear={"x": {"max_velocity": 0.1}}),
        {0: twist(9), 1: twist(-9)},
        {0.1: 1, 1.1: -1},
    ),
    "min_velocity": (
        base(linear={"x": {"max_velocity": 1, "min_velocity": 0}}),
        {0: twist(-1)},
        {0.1: 0},
    ),
    "max_acceleration bounds braking too": (
        base(linear={"x": {"max_acceleration": 1}}),
        {0: twist(0.3)},
        {0.1: 1, 0.6: 2},
    ),
    "max_deceleration": (
        base(linear={"x": {"max_acceleration": 1, "max_deceleration": -0.2}}),
        {0: twist(0.3)},
        {1: 2},
    ),
    "max_acceleration_reverse": (
        base(linear={"x": {"max_acceleration": 1, "max_acceleration_reverse": -0.4}}),
        {0: twist(-1)},
        {0.5: -2, 0.6: -1},
    ),
    "max_jerk": (base(linear={"x": {"max_jerk": 1}}), {0: twist(1)}, {0.2: 0.21}),
    "angular.z": (base(angular={"z": {"max_velocity": 1}}), {0: twist(0, turn_rate=5)}, {0.1: -2}),
    "diff drive: enforced": (base(cmd_vel_timeout=0, **ENFORCED), {0: twist(2.5)}, {1: 20}),
}


@pytest.mark.parametrize(("servo", "messages", "expected"), rows(OBEYED))
def test_an_accepted_command_is_followed_as_upstream_follows_it(servo, messages, expected):
    error, commands = play(servo, messages)
    assert error is None
    got = {time: commands[round(time * 100)] for time in expected}
    assert got == pytest.approx(expected, abs=1e-3)


# The hip cannot pass 5 rad/s, so it is at about 0.5 rad when it should be at 1.5.
OUTRUN = trajectory(point(0.1, 1.5))
HELD_SHORT = {
    "by default a trajectory starts from the measured state": ({}, {0.1: trajectory(point(99, 0))}),
    "constraints.<joint>.trajectory": ({"constraints": {"hip_rotor": {"trajectory": 0.5}}}, {}),
    "constraints.goal_time": ({"constraints": {"goal_time": 0.03, "hip_rotor": {"goal": 0.1}}}, {}),
    "cmd_timeout": ({"cmd_timeout": 0.03}, {}),
}


@pytest.mark.parametrize(("parameters", "later"), rows(HELD_SHORT))
def test_an_arm_that_falls_behind_is_held_where_it_is(parameters, later):
    error, commands = play(arm(**ENFORCED, **parameters), {0: OUTRUN} | later)
    assert error is None
    assert commands[30] < 0.8


def test_a_cmd_timeout_within_the_goal_time_is_dropped():
    servo = arm(**ENFORCED, cmd_timeout=0.03, constraints={"goal_time": 0.04})
    assert play(servo, {0: OUTRUN})[1][-1] == pytest.approx(1.5)


def test_a_stream_of_close_points_is_not_taken_for_a_jump():
    stream = {step / 100: trajectory(point(0.01, step * 0.02)) for step in range(60)}
    error, commands = play(arm(), stream)
    assert (error, commands[-1]) == (None, pytest.approx(1.18))


def test_a_stream_of_positions_beyond_the_rated_speed_is_refused():
    stream = {step / 100: [step * 0.15 - 1.5, 0] for step in range(20)}
    error, _ = play(forward(ForwardPositionServo, start=[-1.5, 0]), stream)
    assert "jump" in str(error)
