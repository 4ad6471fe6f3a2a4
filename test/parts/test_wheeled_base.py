from math import atan, cos, hypot, sin, tan

import carts
import numpy as np
import pytest
from carts import FLOOR, block, drive_of, yard
from rehearsal import messages, rehearse
from table_operator import ENGINES

from cdv_bench import (
    Bias,
    Channel,
    DiffDrive,
    Failure,
    ForwardPositionServo,
    ForwardVelocityServo,
    Odometry,
    OmniDrive,
    Person,
    clamping_force,
    frame,
    joint,
)
from cdv_bench.core.errors import InputError
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.scene import load_scene
from cdv_bench.scene.wheels import base_of

CHANNELS = [
    Channel("cmd_vel", "/cmd_vel", "geometry_msgs/msg/Twist", "output"),
    Channel("arm", "/arm", "std_msgs/msg/Float64MultiArray", "output"),
    Channel("odom", "/odom", "nav_msgs/msg/Odometry", "input"),
]
robot = frame("robot/base_link")
PIVOTS = {"caster": 0.15, "arm": 0.15, "car": -0.22}  # m ahead of the root link


def twist(ahead, left=0.0, turn_rate=0.0):
    return {"linear": {"x": ahead, "y": left}, "angular": {"z": turn_rate}}


def drive(world, parts, message, reads=(), seconds=2.0, arm=None, **options):
    def controller(port):
        while True:
            port.publish("cmd_vel", message)
            if arm:
                port.publish("arm", [arm(port.now())])
            port.sleep(0.05)

    reads = [robot.x, robot.speed, robot.yaw_rate, *reads]
    options |= {"scene": world, "channels": CHANNELS, "seconds": seconds}
    return rehearse(*parts, reads=reads, controller=controller, **options)


def path_of(trace, ahead=0.0):
    x, y, yaw = (signal.evaluate(trace) for signal in (robot.x, robot.y, robot.yaw))
    return x + ahead * np.cos(yaw), y + ahead * np.sin(yaw), np.unwrap(yaw)


def twists_of(trace, ahead):
    x, y, yaw = path_of(trace, ahead)
    moves = (np.diff(x) + 1j * np.diff(y)) * np.exp(-0.5j * (yaw[1:] + yaw[:-1]))
    return np.column_stack([moves.real, moves.imag, np.diff(yaw)]) / 0.01


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("kind", carts.GEAR)
def test_each_base_follows_its_command_and_its_wheels_tell_the_same(tmp_path, kind, engine):
    base = drive_of(kind)
    command = 0.8, 0.4 * isinstance(base, OmniDrive), 0.7
    parts = [base, Odometry("odom", base, drift=0)]
    parts += [ForwardPositionServo("arm", ["arm"])] * (kind == "arm")
    swing = (lambda now: -0.5 * sin(4 * now)) if kind == "arm" else None
    stage, trace = drive(yard(tmp_path, kind), parts, twist(*command), arm=swing, engine=engine)
    assert stage.error is None
    ahead = PIVOTS.get(kind, 0.0)
    assert np.abs(twists_of(trace, ahead)[50:] - command).max() < 0.005
    assert robot.z.evaluate(trace) == pytest.approx(0.1, abs=1e-5)
    time, odometry = messages(trace, "odom")[-1]
    place, turn = odometry["pose"]["pose"].values()
    x, y, yaw = (part[round(time * 100)] for part in path_of(trace, ahead))
    reckoned = place["x"] + ahead, place["y"], 2 * np.arcsin(turn["z"])
    assert reckoned == pytest.approx((x, y, yaw), abs=0.02)


@pytest.mark.parametrize(
    ("gear", "kind", "wheels", "steering"),
    [
        ("caster", "differential", 2, 0),
        ("skid", "differential", 4, 0),
        ("mecanum", "omnidirectional", 4, 0),
        ("kiwi", "omnidirectional", 3, 0),
        ("car", "steered", 4, 2),
    ],
)
def test_a_models_kind_of_base_is_told(tmp_path, gear, kind, wheels, steering):
    base = base_of(load_scene(yard(tmp_path, gear)).models["robot"])
    assert (base.kind, len(base.wheels), len(base.steering)) == (kind, wheels, steering)
    assert base.radius == pytest.approx(0.1, abs=1e-4)


def test_mecanum_wheels_turn_as_upstreams_controller_turns_them(tmp_path):
    reads = [joint(name).velocity for name in carts.CORNERS]
    _, trace = drive(yard(tmp_path, "mecanum"), [drive_of("mecanum")], twist(0.3, 0.2, 1), reads)
    rates = [read.evaluate(trace)[-1] for read in reads]
    assert rates == pytest.approx([3 - 2 - 4.7, 3 + 2 + 4.7, 3 + 2 - 4.7, 3 - 2 + 4.7], abs=1e-3)


def test_an_omnidirectional_base_has_limits_of_its_own_sideways(tmp_path):
    base = drive_of("mecanum", linear={"y": {"max_velocity": 0.2, "max_acceleration": 0.2}})
    _, trace = drive(yard(tmp_path, "mecanum"), [base], twist(0.5, 0.5))
    assert twists_of(trace, 0)[[49, 150], :2].ravel() == pytest.approx([0.5, 0.1, 0.5, 0.2], 0.01)


def test_a_car_turns_no_tighter_than_its_inner_wheel_steers(tmp_path):
    reads = [joint("fl_steer").position, joint("fr_steer").position, joint("fl").velocity]
    stage, trace = drive(yard(tmp_path, "car"), [drive_of("car")], twist(0.5, 0, 5), reads)
    radius = 0.44 / tan(0.6) + 0.25
    inner, outer, idle = (read.evaluate(trace) for read in reads)
    assert stage.error is None
    assert robot.yaw_rate.evaluate(trace)[-1] == pytest.approx(0.5 / radius, rel=1e-3)
    assert (inner[-1], outer[-1]) == pytest.approx((0.6, atan(0.44 / (radius + 0.25))), abs=1e-3)
    assert idle[-1] == pytest.approx(5 * hypot(0.44, radius - 0.25) / radius, rel=1e-3)
    assert robot.yaw_rate.evaluate(trace)[10] < 0.3 * 0.5 / radius * 2  # steering takes its time


def test_a_car_cannot_turn_on_the_spot_and_takes_a_steering_angle(tmp_path):
    world, base = yard(tmp_path, "car"), drive_of("car")
    _, trace = drive(world, [base], twist(0, 0, 1))
    assert np.abs(path_of(trace)).max() < 1e-4
    _, trace = drive(world, [base], {"drive": {"speed": -1.0, "steering_angle": 0.2}})
    assert robot.yaw_rate.evaluate(trace)[-1] == pytest.approx(-tan(0.2) / 0.44, rel=1e-3)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_base_rolls_over_a_sill_and_is_stopped_by_a_kerb(tmp_path, engine):
    things = block("sill", "0.6 0 0 0 0 0", "0.1 4 0.02") + block("kerb", "2 0 0 0 0 0", "2 4 0.4")
    world = yard(tmp_path, "skid", FLOOR + things)
    stage, trace = drive(world, [drive_of("skid")], twist(0.7), seconds=2.5, engine=engine)
    assert stage.error is None
    assert robot.x.evaluate(trace)[150:] == pytest.approx(1 - 0.32, abs=0.01)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("yaw", [0.0, 0.5])
def test_a_base_clamps_with_its_motors_force_on_any_engine_and_heading(tmp_path, engine, yaw):
    def along(way, height):
        return f"{way * cos(yaw)} {way * sin(yaw)} {height} 0 0 {yaw}"

    class Turned(DiffDrive):
        def arrange(self, draws, joints, poses):
            poses["robot"] = Pose.from_rpy((0, 0, 0.1), (0, 0, yaw))

    person = f"<include><uri>model://person</uri><pose>{along(0.6, 0)}</pose></include>"
    wall = block("wall", along(1.25, 1), "1 4 2")
    gear = carts.two_wheels('<limit effort="6" velocity="20"/>')
    base = Turned("cmd_vel", "fl", "fr", radius=0.1, separation=0.5)
    force = clamping_force("robot", "person")
    world = yard(tmp_path, gear, FLOOR + person + wall)
    stage, trace = drive(world, [base, Person("person")], twist(0.2), [force], 3.5, engine=engine)
    assert stage.error is None
    assert force.evaluate(trace)[-50:] == pytest.approx(6 / 0.1, rel=0.05)  # a motor to each leg


@pytest.mark.parametrize("engine", ENGINES)
def test_a_bend_beyond_the_grip_is_an_error(tmp_path, engine):
    stage, _ = drive(yard(tmp_path, "skid"), [drive_of("skid")], twist(4, 0, 5), engine=engine)
    assert "the base of robot misses its command, though nothing blocks it" in str(stage.error)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_joint_too_weak_for_its_command_is_an_error_unless_it_is_blocked(tmp_path, engine):
    parts = [drive_of("caster"), ForwardPositionServo("arm", ["arm"])]
    gear = carts.two_wheels() + carts.arm(effort=5)
    stage, _ = drive(yard(tmp_path, gear), parts, twist(0), engine=engine)
    assert "robot/arm misses its command" in str(stage.error)
    shelf = block("shelf", "0.35 0 0.6 0 0 0", "0.2 1 0.05")
    reads = [joint("arm").position]
    stage, trace = drive(yard(tmp_path, gear, FLOOR + shelf), parts, twist(0), reads, engine=engine)
    assert stage.error is None
    assert reads[0].evaluate(trace)[-1] > 0.1


def test_weak_motors_speed_up_slowly_and_miss_nothing(tmp_path):
    world = yard(tmp_path, carts.two_wheels('<limit effort="0.8" velocity="20"/>'))
    stage, trace = drive(world, [drive_of("caster")], twist(1, 0, 1), seconds=3)
    assert stage.error is None
    assert twists_of(trace, 0.15)[[99, -1], 0] == pytest.approx([0.7 * 16 / 22.2, 1], abs=0.02)


def test_a_base_that_its_file_buries_is_stood_on_the_floor(tmp_path):
    world = yard(tmp_path, carts.GEAR["skid"].replace('0.25 0"', '0.25 -0.2"'), pose="0 0 0 0 0 0")
    _, trace = drive(world, [drive_of("skid")], twist(1))
    assert robot.z.evaluate(trace) == pytest.approx(0.3, abs=1e-5)
    assert robot.speed.evaluate(trace)[-1] == pytest.approx(1)


def test_driving_off_the_floor_is_an_error(tmp_path):
    world = yard(tmp_path, "skid", block("landing", "0 0 -0.5 0 0 0", "1 1 1"))
    stage, _ = drive(world, [drive_of("skid")], twist(1))
    assert "robot has left its floor" in str(stage.error)


def test_a_robot_with_no_base_drive_rolls_on_its_own_wheels(tmp_path):
    wheels = ForwardVelocityServo("cmd_vel", [*carts.CORNERS])
    _, trace = drive(yard(tmp_path, "skid"), [wheels], [5.0] * 4)
    assert robot.z.evaluate(trace)[[0, -1]] == pytest.approx([0.13, 0.1], abs=1e-3)
    assert robot.speed.evaluate(trace)[-1] == pytest.approx(0.5, abs=0.02)


@pytest.fixture
def on_tf(monkeypatch):
    """The transforms of each message that an `Odometry` would publish. CI has no tf2_msgs."""
    sent = []
    send = lambda message: sent.append(message["transforms"])  # noqa: E731
    monkeypatch.setattr("cdv_bench.parts.odometry.tf_sender", lambda stage: send)
    return sent


@pytest.mark.parametrize("kind", ["silent", "stale", "late", "unknown", "out_of_range"])
def test_the_odometrys_transform_has_the_faults_of_its_messages(tmp_path, on_tf, kind):
    base = drive_of("skid")
    faults = [Bias(0.5, fields="pose.pose.position.x"), Failure(at=0.5, lasts=0.5, late=0.2)]
    odometry = Odometry("odom", base, faults=faults, map_frame_id="map")
    draws = {"odom.seed": 0, "odom.failure": kind}
    _, trace = drive(yard(tmp_path, "skid"), [base, odometry], twist(1), draws=draws)
    heard = [
        (reading["header"]["stamp"], reading["pose"]["pose"]["position"]["x"])
        for _, reading in messages(trace, "odom")
    ]
    sent = [(it["header"]["stamp"], it["transform"]["translation"]["x"]) for it, _ in on_tf]
    np.testing.assert_equal(sent, heard)
    corrections = [it["transform"]["translation"]["x"] for _, it in on_tf]
    assert np.ptp(corrections) < 0.05


def test_odometry_drifts_by_what_is_drawn_and_the_map_frame_makes_up_for_it(tmp_path, on_tf):
    base = drive_of("skid")
    odometry = Odometry("odom", base, drift=0.1, map_frame_id="map")
    draws = dict(zip(odometry.draws, (0.1, 0.0, -0.05), strict=True))
    world = yard(tmp_path, "skid", pose="1 2 0.1 0 0 1")
    _, trace = drive(world, [base, odometry], twist(1), draws=draws)
    time, reading = messages(trace, "odom")[-1]
    x, y, yaw = (part[round(time * 100)] for part in path_of(trace))
    assert reading["twist"]["twist"]["linear"]["x"] == pytest.approx(1.1, abs=1e-3)
    assert reading["twist"]["twist"]["angular"]["z"] == pytest.approx(-0.05, abs=1e-3)
    frames = [(it["header"]["frame_id"], it["child_frame_id"]) for it in on_tf[-1]]
    assert frames == [("odom", "base_link"), ("map", "odom")]
    reckoned, correction = (
        Pose(*it["transform"]["translation"].values(), *it["transform"]["rotation"].values())
        for it in on_tf[-1]
    )
    assert reckoned.x == reading["pose"]["pose"]["position"]["x"]
    truth = correction @ reckoned
    assert (truth.x, truth.y, truth.rpy[2]) == pytest.approx((x, y, yaw), abs=1e-6)


@pytest.mark.parametrize(
    ("base", "cause"),
    [
        (DiffDrive("cmd_vel", "fr", "fl", radius=0.1, separation=0.5), "fr is on the right"),
        (OmniDrive("cmd_vel", ["fl", "fr"], radius=0.1), "cannot move a base every way"),
    ],
)
def test_wheels_that_make_no_such_base_are_refused(tmp_path, base, cause):
    with pytest.raises(InputError, match=rf"test_wheeled_base.py:\d+: .*{cause}"):
        drive(yard(tmp_path, "skid"), [base], twist(0))
