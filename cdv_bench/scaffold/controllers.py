"""Servos from the controllers in ros2_control's YAML file."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from math import inf, isfinite, isnan
from pathlib import Path
from typing import NamedTuple

import cdv_bench
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.parts.speed_limiter import SpeedLimiter
from cdv_bench.ros.parameter_file import Parameters, read_parameters, variables_in
from cdv_bench.scaffold.robot import Robot, short
from cdv_bench.scaffold.servos import Servo, gripper

_UP_TO_JAZZY = ("", "foxy", "galactic", "humble", "iron", "jazzy")  # or none that is known


class Controllers(NamedTuple):
    """`others` has the type of each controller, by name, that the bench has no stand-in for."""

    servos: list[Servo] = []  # noqa: RUF012 (it is never changed)
    others: dict[str, str] = {}  # noqa: RUF012


def read_controllers(path: Path, robot: Robot, variables: Mapping[str, str]) -> Controllers:
    """`variables` are for a launch file's `$(var NAME)`. Any other is taken as empty."""
    try:
        return _read(path, robot, variables)
    except InputError as error:
        if not (unset := sorted(variables_in(path) - set(variables))):
            raise
        advice = f"$(var {unset[0]}) was taken as empty; give it with --arg {unset[0]}=VALUE"
        raise InputError(f"{error.cause.rstrip('.')}. {advice}", error.where) from None


def _read(path: Path, robot: Robot, variables: Mapping[str, str]) -> Controllers:
    sections = read_parameters(path, variables)
    manager = _merged(sections, "controller_manager", Where(path))
    types = {
        key.removesuffix(".type"): (manager.one(key, str), manager[key].where)
        for key in manager
        if key.endswith(".type") and key.count(".") == 1
    }
    for section in sections:
        if "type" in section:
            types[section.name.rpartition("/")[2]] = section.one("type", str), section["type"].where
    found = Controllers([], {})
    for name, (kind, where) in types.items():
        build = _BUILDERS.get(kind) or _BUILDERS.get(kind.rpartition("/")[2])
        if not (build and (servo := build(parameters := _merged(sections, name, where), robot))):
            found.others[name] = kind
            continue
        options = {**servo.options, **_enforcement(manager)}
        servo = replace(servo, options=options, name=name, topic=f"/{name}/{servo.topic}")
        _check(servo, parameters.where)
        found.servos.append(servo)
    if not found.servos:
        has = (
            f"it has {', '.join(sorted(set(found.others.values())))}"
            if types
            else "no type: is set"
        )
        raise InputError(f"has no controller that the bench stands in for; {has}", Where(path))
    return found


def _enforcement(manager: Parameters) -> dict[str, object]:
    """From Kilted on, the controller manager holds commands to the URDF's limits by default."""
    is_usual = os.environ.get("ROS_DISTRO", "") not in _UP_TO_JAZZY
    given = manager.given(enforce_command_limits=bool)
    return {"enforce_command_limits": True} if given.get("enforce_command_limits", is_usual) else {}


def _merged(sections: list[Parameters], node: str, where: Where) -> Parameters:
    """What a node gets, in any namespace, from its own sections and those for every node."""
    merged = Parameters(node, where)
    for section in sections:
        if (last := section.name.rpartition("/")[2]) in (node, "*", "**"):
            merged.update(section)
            merged.where = section.where if last == node else merged.where
    return merged


def _check(servo: Servo, where: Where) -> None:
    """The part knows which values it takes, but would blame a line of ours."""
    try:
        getattr(cdv_bench, servo.kind)("channel", *servo.joints, **servo.options)
    except InputError as error:
        raise InputError(f"{servo.name}: {error.cause}", where) from None


def _first(parameters: Parameters, *keys: str) -> str:
    """The first of a parameter's names that is there, as releases have renamed some."""
    return next((key for key in keys if key in parameters), keys[0])


def _joints(parameters: Parameters, robot: Robot, *keys: str) -> list[str]:
    key = _first(parameters, *keys)
    known = [short(joint) for joint in robot.model.joints]
    for name in (names := parameters.names(key)):
        if name not in known:
            raise unknown("moving joint", name, known, parameters[key].where)
    return names


def _number(parameters: Parameters, key: str, default: float) -> float:
    return parameters.one(key, float) if key in parameters else default


def _trajectory(parameters: Parameters, robot: Robot) -> Servo:
    joints = _joints(parameters, robot, "joints")
    options = parameters.given(
        allow_partial_joints_goal=bool,
        allow_nonzero_velocity_at_trajectory_end=bool,
        allow_integration_in_goal_trajectories=bool,
        interpolate_from_desired_state=bool,
    )
    options |= parameters.given(interpolation_method=str) | parameters.given(cmd_timeout=float)
    if parameters.given(open_loop_control=bool).get("open_loop_control"):  # its older name
        options["interpolate_from_desired_state"] = True
    constraints = _under(parameters, "constraints", goal_time=float, decelerate_on_cancel=bool)
    limits = dict.fromkeys(("trajectory", "goal", "max_deceleration_on_cancel"), float)
    for joint in joints:
        if own := _under(parameters, f"constraints.{joint}", **limits):
            constraints[joint] = own
    options |= {"constraints": constraints} if constraints else {}
    server = parameters.given(action_monitor_rate=float)
    return Servo("TrajectoryServo", (joints,), options, server, topic="joint_trajectory")


def _under(parameters: Parameters, group: str, **kinds: type) -> dict[str, object]:
    keys = {name: f"{group}.{name}" for name in kinds if f"{group}.{name}" in parameters}
    return {name: parameters.one(key, kinds[name]) for name, key in keys.items()}


def _forward(interface: str | None) -> Callable[[Parameters, Robot], Servo | None]:
    def build(parameters: Parameters, robot: Robot) -> Servo | None:
        kinds = {"position": "ForwardPositionServo", "velocity": "ForwardVelocityServo"}
        if kind := kinds.get(interface or parameters.one("interface_name", str)):
            return Servo(kind, (_joints(parameters, robot, "joints"),), topic="commands")
        return None

    return build


def _gripper(parameters: Parameters, robot: Robot) -> Servo:
    amounts = ("goal_tolerance", "stall_velocity_threshold", "stall_timeout", "action_monitor_rate")
    server = parameters.given(**dict.fromkeys(amounts, float))
    server |= parameters.given(allow_stalling=bool)
    servo = gripper(_joints(parameters, robot, "joint"), robot)
    return replace(servo, server=server, topic="commands")


def _limits(parameters: Parameters, **axes: str) -> dict[str, object]:
    """`linear` and `angular`. NaN is no limit, and nor is one whose `has_..._limits` is false."""
    groups: dict[str, dict[str, object]] = {}
    for group, axis in [(key, letter) for key in axes for letter in axes[key]]:
        prefix, limits = f"{group}.{axis}", {}
        for name in SpeedLimiter._fields:
            quantity = name.split("_")[1].replace("deceleration", "acceleration")
            switch = f"{prefix}.has_{quantity}_limits"
            value = _number(parameters, f"{prefix}.{name}", float("nan"))
            if isnan(value) and name == "max_deceleration":  # its name up to Jazzy
                value = _number(parameters, f"{prefix}.min_acceleration", value)
            if isfinite(value) and (switch not in parameters or parameters.one(switch, bool)):
                limits[name] = value
        if limits:
            groups.setdefault(group, {})[axis] = limits
    return dict(groups)


def _odometry(parameters: Parameters) -> dict[str, object]:
    names = {
        "odom_frame_id": ("frame_id", str),
        "base_frame_id": ("child_frame_id", str),
        "enable_odom_tf": ("enable_odom_tf", bool),
        "publish_rate": ("rate", float),
        "velocity_rolling_window_size": ("velocity_rolling_window_size", int),
    }
    return {
        ours: parameters.one(key, kind) for key, (ours, kind) in names.items() if key in parameters
    }


def _differential(parameters: Parameters, robot: Robot) -> Servo:
    sides = ("left", "right")
    left, right = (_joints(parameters, robot, f"{side}_wheel_names") for side in sides)
    scale = sum(_number(parameters, f"{side}_wheel_radius_multiplier", 1.0) for side in sides) / 2
    spread = _number(parameters, "wheel_separation_multiplier", 1.0)
    options = {
        "radius": round(parameters.one("wheel_radius", float) * scale, 6),
        "separation": round(parameters.one("wheel_separation", float) * spread, 6),
        **parameters.given(cmd_vel_timeout=float),
        **_limits(parameters, linear="x", angular="z"),
    }
    odometry = _odometry(parameters)
    return Servo("DiffDrive", (left, right), options, odometry=odometry, topic="cmd_vel")


def _mecanum(parameters: Parameters, robot: Robot) -> Servo:
    corners = ("front_left", "front_right", "rear_left", "rear_right")
    wheels = [_joints(parameters, robot, f"{at}_wheel_command_joint_name")[0] for at in corners]
    options = {
        "radius": parameters.one("kinematics.wheels_radius", float),
        **_under(parameters, "kinematics", sum_of_robot_center_projection_on_X_Y_axis=float),
        **parameters.given(reference_timeout=float),
        **_limits(parameters, linear="xy", angular="z"),
    }
    return Servo("OmniDrive", (wheels,), options, odometry=_odometry(parameters), topic="reference")


def _omni(parameters: Parameters, robot: Robot) -> Servo:
    wheels = _joints(parameters, robot, "wheel_names")
    timeout = _number(parameters, "cmd_vel_timeout", 0.5) or inf
    options = {"radius": parameters.one("wheel_radius", float), "timeout": timeout}
    return Servo("OmniDrive", (wheels,), options, odometry=_odometry(parameters), topic="cmd_vel")


def _steered(parameters: Parameters, robot: Robot) -> Servo:
    """Older releases name the wheels by their axles, and say which axle steers."""
    is_in_front = parameters.given(front_steering=bool).get("front_steering", True)
    driven, turned = ("rear", "front") if is_in_front else ("front", "rear")
    traction = _joints(parameters, robot, "traction_joints_names", f"{driven}_wheels_names")
    steering = _joints(parameters, robot, "steering_joints_names", f"{turned}_wheels_names")
    sizes = ("traction_wheels_radius", "traction_wheel_radius", f"{driven}_wheels_radius")
    radius = parameters.one(_first(parameters, *sizes, f"{driven}_wheel_radius"), float)
    options = {"radius": radius, **parameters.given(reference_timeout=float)}
    joints, odometry = (traction, steering), _odometry(parameters)
    return Servo("SteeredDrive", joints, options, odometry=odometry, topic="reference")


def _tricycle(parameters: Parameters, robot: Robot) -> Servo:
    """Its timeout is in milliseconds, and its limits on traction are the wheel's, in radians."""
    joints = tuple(
        _joints(parameters, robot, f"{it}_joint_name") for it in ("traction", "steering")
    )
    radius = parameters.one("wheel_radius", float)
    limits = {
        name: round(parameters.one(f"traction.{name}", float) * radius * sign, 6)
        for name, sign in (("max_velocity", 1), ("max_acceleration", 1), ("max_deceleration", -1))
        if f"traction.{name}" in parameters
    }
    timeout = _number(parameters, "cmd_vel_timeout", 500) / 1000
    options: dict[str, object] = {"radius": radius, "timeout": timeout, "linear": {"x": limits}}
    if isfinite(angle := _number(parameters, "steering.max_position", inf)):
        options["max_steering_angle"] = angle
    return Servo("SteeredDrive", joints, options, odometry=_odometry(parameters), topic="cmd_vel")


# By a controller's type, or by its class alone where several packages have one of that name.
_BUILDERS: dict[str, Callable[[Parameters, Robot], Servo | None]] = {
    "JointTrajectoryController": _trajectory,
    "ScaledJointTrajectoryController": _trajectory,
    "ForwardCommandController": _forward(None),
    "position_controllers/JointGroupPositionController": _forward("position"),
    "velocity_controllers/JointGroupVelocityController": _forward("velocity"),
    "GripperActionController": _gripper,
    "DiffDriveController": _differential,
    "MecanumDriveController": _mecanum,
    "OmniWheelDriveController": _omni,
    "TricycleController": _tricycle,
    **{f"{kind}SteeringController": _steered for kind in ("Ackermann", "Bicycle", "Tricycle")},
}
