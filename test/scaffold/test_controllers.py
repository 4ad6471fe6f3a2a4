import carts
import pytest
from hypothesis import given, settings, strategies as st

import cdv_bench
from cdv_bench import shipped
from cdv_bench.core.errors import InputError
from cdv_bench.ros.parameter_file import read_parameters
from cdv_bench.scaffold.controllers import read_controllers
from cdv_bench.scaffold.robot import Robot
from cdv_bench.scaffold.survey import Connection, Survey
from cdv_bench.scaffold.wiring import Wiring
from cdv_bench.scene.sdf import read_model

ARM, COURIER = (
    Robot(read_model(shipped(f"models/{name}/{name}.urdf"), "robot", {}))
    for name in ("bert2", "courier")
)
FIRST, SECOND = ARM.arm[:2]
BASE = """\
/**:
  controller_manager:
    ros__parameters:
      states: {type: joint_state_broadcaster/JointStateBroadcaster}
      wheels:
        type: diff_drive_controller/DiffDriveController
/rover/wheels:
  ros__parameters:
    left_wheel_names: [left_wheel]
    right_wheel_names: ["right_wheel"]
    wheel_radius: 1e-1
    wheel_separation: 0.2
    wheel_separation_multiplier: 2
    cmd_vel_timeout: 0.25
    odom_frame_id: wheel_odom
    linear.x.max_velocity: 0.3
    linear.x.has_jerk_limits: false
    linear.x.max_jerk: 0.0
    linear:
      x: {max_acceleration: 1, min_acceleration: -2.0, min_velocity: .NAN}
"""
ARMS = f"""\
controller_manager:
  ros__parameters:
    enforce_command_limits: true
    path: {{type: joint_trajectory_controller/JointTrajectoryController}}
    push: {{type: effort_controllers/JointGroupEffortController}}
path:
  ros__parameters:
    joints:
      - $(var prefix){SECOND}
      - {FIRST}
    open_loop_control: True
    constraints: {{stopped_velocity_tolerance: 0.2, {FIRST}: {{goal: 0.1}}}}
jog:
  ros__parameters:
    type: forward_command_controller/ForwardCommandController
    joints: [{FIRST}]
    interface_name: velocity
"""


@pytest.fixture(autouse=True)
def jazzy(monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "jazzy")


def read(folder, text, robot):
    (folder / "controllers.yaml").write_text(text)
    return read_controllers(folder / "controllers.yaml", robot, {})


def test_a_base_gets_its_controllers_sizes_limits_and_frames(tmp_path):
    (base,) = read(tmp_path, BASE, COURIER).servos
    assert (base.kind, base.joints) == ("DiffDrive", (["left_wheel"], ["right_wheel"]))
    assert base.options == {
        "radius": 0.1,
        "separation": 0.4,
        "cmd_vel_timeout": 0.25,
        "linear": {"x": {"max_velocity": 0.3, "max_acceleration": 1, "max_deceleration": -2}},
    }
    assert base.odometry == {"frame_id": "wheel_odom"}


@pytest.mark.parametrize(
    ("parameters", "kind", "options"),
    [
        (
            "type: tricycle_controller/TricycleController, traction_joint_name: left_wheel, "
            "steering_joint_name: right_wheel, wheel_radius: 0.1, cmd_vel_timeout: 200, "
            "traction: {max_deceleration: 8.0}",
            "SteeredDrive",
            {"radius": 0.1, "timeout": 0.2, "linear": {"x": {"max_deceleration": -0.8}}},
        ),
        (
            "type: bicycle_steering_controller/BicycleSteeringController, rear_wheel_radius: 0.2, "
            "rear_wheels_names: [left_wheel], front_wheels_names: [right_wheel]",
            "SteeredDrive",
            {"radius": 0.2},
        ),
        (
            "type: omni_wheel_drive_controller/OmniWheelDriveController, wheel_radius: 0.3, "
            "wheel_names: [left_wheel, right_wheel]",
            "OmniDrive",
            {"radius": 0.3, "timeout": 0.5},
        ),
    ],
    ids=["tricycle", "bicycle", "omni"],
)
def test_each_kind_of_base_controller_gets_its_drive(tmp_path, parameters, kind, options):
    (base,) = read(tmp_path, f"base: {{ros__parameters: {{{parameters}}}}}", COURIER).servos
    assert (base.kind, base.options) == (kind, options)


def test_limits_are_enforced_by_default_from_kilted_on(tmp_path, monkeypatch):
    monkeypatch.setenv("ROS_DISTRO", "kilted")
    assert read(tmp_path, BASE, COURIER).servos[0].options["enforce_command_limits"]
    unenforced = read(tmp_path, ARMS.replace("limits: true", "limits: false"), ARM)
    assert "enforce_command_limits" not in unenforced.servos[0].options


def wired(folder, *connections):
    found = Survey([Connection(*fields) for fields in connections])
    return Wiring(ARM, found, read(folder, ARMS, ARM))


def test_only_the_controller_that_the_node_commands_gets_the_joints(tmp_path):
    wiring = wired(tmp_path, ("output", "/jog/commands", "std_msgs/Float64MultiArray"))
    assert wiring.servos["arm"] == (
        f'cdv.ForwardVelocityServo("commands", ["{FIRST}"], enforce_command_limits=True)'
    )
    assert FIRST not in wiring.servos["arm_2"]  # which holds the others still
    assert wiring.loose == []


def test_a_controllers_topic_and_action_share_a_servo_with_its_rules(tmp_path):
    wiring = wired(
        tmp_path,
        ("action", "/path/follow_joint_trajectory", "control_msgs/FollowJointTrajectory"),
        ("output", "/path/joint_trajectory", "trajectory_msgs/JointTrajectory"),
    )
    assert wiring.servos["arm"] == (
        f'cdv.TrajectoryServo("joint_trajectory", ["{SECOND}", "{FIRST}"], '
        f'interpolate_from_desired_state=True, constraints={{"{FIRST}": {{"goal": 0.1}}}}, '
        "enforce_command_limits=True)"
    )
    assert wiring.parts == ['cdv.TrajectoryAction(arm, "/path/follow_joint_trajectory")']


def test_efforts_are_not_taken_for_positions(tmp_path):
    wiring = wired(tmp_path, ("output", "/push/commands", "std_msgs/Float64MultiArray"))
    assert not any("Forward" in servo for servo in wiring.servos.values())
    assert "the bench has no effort_controllers/JointGroupEffortController" in wiring.loose[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[left_wheel]", "[left_weel]", r":9: .*'left_weel'. Did you mean 'left_wheel'"),
        ("[left_wheel]", "[$(var side)_wheel]", "give it with --arg side=VALUE"),
        ("1e-1", "0,1", ":11: wheel_radius must be a number, not '0,1'"),
        ("    wheel_separation: 0.2\n", "", ":8: wheels needs the parameter wheel_separation"),
        ("-2.0", "2.0", ":8: wheels: x.max_deceleration cannot be above zero"),
        ("DiffDriveController", "Hover", "no controller that the bench stands in for; it has"),
        ("ros__parameters", "ros_parameters", "has a value outside any ros__parameters"),
        ("    linear:\n", "    linear: &loop\n      y: *loop\n", "by an alias"),
    ],
)
def test_a_mistake_is_refused_at_its_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, BASE.replace(old, new), COURIER)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from("abc"), min_size=1, max_size=4), st.floats(allow_nan=False))
def test_nested_and_dotted_names_read_alike(tmp_path_factory, keys, number):
    file = tmp_path_factory.mktemp("parameters") / "node.yaml"
    nested = "".join(f"{{{key}: " for key in keys) + repr(number) + "}" * len(keys)
    for body in (nested, f"{{{'.'.join(keys)}: {number!r}}}"):
        file.write_text(f"node:\n  ros__parameters: {body}\n")
        assert read_parameters(file, {})[0].one(".".join(keys), float) == number


OTHER_BASES = {
    "mecanum": """type: mecanum_drive_controller/MecanumDriveController
    front_left_wheel_command_joint_name: fl
    front_right_wheel_command_joint_name: fr
    rear_right_wheel_command_joint_name: br
    rear_left_wheel_command_joint_name: bl
    reference_timeout: 0.9
    linear.y.max_velocity: 0.4
    kinematics: {wheels_radius: 0.1, sum_of_robot_center_projection_on_X_Y_axis: 0.47}""",
    "kiwi": """type: omni_wheel_drive_controller/OmniWheelDriveController
    wheel_names: [fl, back, fr]
    wheel_radius: 0.1""",
    "car": """type: ackermann_steering_controller/AckermannSteeringController
    traction_joints_names: [bl, br]
    steering_joints_names: [fl_steer, fr_steer]
    traction_wheels_radius: 0.1""",
}


@pytest.mark.parametrize("kind", OTHER_BASES)
def test_other_bases_get_the_drive_that_one_would_write(tmp_path, kind):
    carts.yard(tmp_path, kind)
    robot = Robot(read_model(tmp_path / "cart.urdf", "robot", {}))
    (base,) = read(
        tmp_path, f"wheels:\n  ros__parameters:\n    {OTHER_BASES[kind]}\n", robot
    ).servos
    made = getattr(cdv_bench, base.kind)("cmd_vel", *base.joints, **base.options)
    written = carts.drive_of(kind)
    assert (type(made), made.drives, made.radius) == (type(written), written.drives, 0.1)
