from functools import partial
from math import inf, nan

import numpy as np
import pytest
from rehearsal import messages, rehearse
from table_operator import ENGINES

from cdv_bench import Channel, DiffDrive, Odometry, frame
from cdv_bench.core.errors import InputError

CHANNELS = [
    Channel("cmd_vel", "/cmd_vel", "geometry_msgs/msg/Twist", "output"),
    Channel("odom", "/odom", "nav_msgs/msg/Odometry", "input"),
]
robot = frame("robot/base_link")
in_corridor = partial(rehearse, scene="corridor", channels=CHANNELS)


def base(**options):
    sizes = {"radius": 0.1, "separation": 0.4, "max_acceleration": 1, "max_turn_acceleration": 3}
    return DiffDrive("cmd_vel", "left_wheel", "right_wheel", **sizes | options)


def twist(speed, turn_rate=0.0):
    return {"linear": {"x": speed}, "angular": {"z": turn_rate}}


def drive(servo, message, times=30, engine="mujoco"):
    """Sends a message, or what a function of the time gives, ten times a second."""

    def controller(port):
        for _ in range(times):
            port.publish("cmd_vel", message(port.now()) if callable(message) else message)
            port.sleep(0.1)

    parts = servo, Odometry("odom", servo)
    reads = [robot.x, robot.speed]
    return in_corridor(*parts, reads=reads, controller=controller, engine=engine)


@pytest.mark.parametrize("engine", ENGINES)
def test_the_base_drives_an_arc_and_odometry_agrees_with_the_ground(engine):
    _, trace = drive(base(), twist(0.5, 0.3), engine=engine)
    assert robot.speed.evaluate(trace)[100:] == pytest.approx(0.5, abs=0.005)
    assert robot.yaw_rate.evaluate(trace)[100:] == pytest.approx(0.3, abs=0.005)
    time, odometry = messages(trace, "odom")[-1]
    truth = [signal.evaluate(trace)[round(time * 100)] for signal in (robot.x, robot.y, robot.yaw)]
    place, turn = odometry["pose"]["pose"].values()
    assert [place["x"], place["y"], 2 * np.arcsin(turn["z"])] == pytest.approx(truth, abs=0.01)
    assert odometry["twist"]["twist"]["linear"]["x"] == pytest.approx(0.5, abs=0.005)
    assert odometry["header"]["stamp"] == time


def test_the_twist_of_odometry_lags_by_half_its_rolling_window():
    _, trace = drive(base(), twist(1.0), times=10)
    odometry = dict(messages(trace, "odom"))[0.5]
    speed = robot.speed.evaluate(trace)[50]
    assert odometry["twist"]["twist"]["linear"]["x"] == pytest.approx(speed - 0.05, abs=0.01)


def test_speed_and_acceleration_are_limited():
    _, trace = drive(base(max_speed=0.8, max_acceleration=0.5), twist(5.0))
    assert robot.speed.evaluate(trace)[[50, 100, 290]] == pytest.approx([0.25, 0.5, 0.8], abs=0.01)


def test_the_base_brakes_when_commands_stop_and_drives_when_they_return():
    def controller(port):
        for _ in range(2):
            port.publish("cmd_vel", twist(0.2))
            port.sleep(2.0)

    _, trace = in_corridor(base(timeout=0.5), reads=[robot.speed], controller=controller)
    speeds = robot.speed.evaluate(trace)[[50, 60, 100, 250, 299]]
    assert speeds == pytest.approx([0.2, 0.1, 0, 0.2, 0], abs=0.015)


def test_the_base_brakes_by_the_stamp_of_its_last_command():
    def stamped(now):
        return {"header": {"stamp": now - 0.4 if now > 1.05 else now}, "twist": twist(0.3)}

    _, trace = drive(base(), stamped, times=12)
    assert robot.speed.evaluate(trace)[[119, 155]] == pytest.approx([0.3, 0], abs=0.01)


def test_the_assumptions_name_each_limit():
    (text,) = base(max_speed=0.8, timeout=inf).assumptions
    assert "a speed limit of 0.8 m/s, no turn limit and no command timeout" in text


@pytest.mark.parametrize(
    "message",
    [
        twist(nan),
        {"linear": 1.0},
        0.5,
        twist("fast"),
        {"linear_x": 1},
        {"linear": {"X": 1}},
        {"header": {}, **twist(1)},
    ],
)
def test_a_malformed_command_is_the_controllers_error(message):
    stage, _ = drive(base(), message)
    assert "bad command on cmd_vel" in str(stage.error)


def test_a_base_without_size_is_refused():
    with pytest.raises(InputError, match="above zero"):
        base(radius=0)


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"x": {"max_velocty": 1}}, "Did you mean 'max_velocity'"),
        ({"x": {"max_deceleration": 1}}, "max_deceleration cannot be above zero"),
        ({"x": {"max_jerk": "high"}}, "must be numbers"),
        ({"z": {}}, "'z'"),
    ],
)
def test_a_limit_that_upstream_would_not_take_is_refused_at_its_line(limits, cause):
    with pytest.raises(InputError, match=rf"test_mobile_base.py:\d+: .*{cause}"):
        base(linear=limits)
