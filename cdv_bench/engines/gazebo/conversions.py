"""Gazebo's messages as plain ROS ones and back, field for field as ros_gz_bridge has them.

Like simulator.py, this needs no library but Gazebo, so large fields are `array`s and bytes.
"""

from array import array
from collections.abc import Callable
from math import isfinite, nan
from typing import Any, NamedTuple

from cdv_bench.core.errors import BenchError

Message = Any  # one of Gazebo's, whose classes are known only at run time
Fields = dict[str, Any]

_ENCODINGS = {1: "mono8", 2: "mono16", 3: "rgb8", 4: "rgba8", 5: "bgra8", 6: "rgb16", 8: "bgr8"}
_ENCODINGS |= {9: "bgr16", 13: "32FC1"}  # by gz.msgs.PixelFormatType
_DISTORTIONS = ("plumb_bob", "rational_polynomial", "equidistant")


class Pairing(NamedTuple):
    """`module` is that of Gazebo's type, and `part` is what gives the same on either engine.

    `to_gazebo` gives keywords for that type's constructor. An `event` is not sent at a rate."""

    module: str
    part: str
    to_ros: Callable[[Message], Fields] | None = None
    to_gazebo: Callable[[Fields], Fields] | None = None
    event: bool = False


def nanoseconds(time: Message) -> int:
    return int(time.sec * 10**9 + time.nsec)


def _label(message: Message, key: str) -> str:
    labels = (pair.value[0] for pair in message.header.data if pair.key == key and pair.value)
    return str(next(labels, "")).replace("::", "/")


def _header(message: Message, frame: str | None = None) -> Fields:
    """Its stamp is in Gazebo's nanoseconds, until `restamp`."""
    name = _label(message, "frame_id") if frame is None else frame.replace("::", "/")
    return {"stamp": nanoseconds(message.header.stamp), "frame_id": name}


def restamp(plain: Fields, start: int) -> Fields:
    """Makes the stamps seconds since `start`, which is when the test began on Gazebo's clock."""
    for stamped in plain.get("transforms", (plain,)):
        if header := stamped.get("header"):
            header["stamp"] = max(header["stamp"] - start, 0) / 1e9
    return plain


def _xyz(vector: Message) -> Fields:
    return {"x": vector.x, "y": vector.y, "z": vector.z}


def _xyzw(turn: Message) -> Fields:
    return {"x": turn.x, "y": turn.y, "z": turn.z, "w": turn.w}


def _pose(pose: Message) -> Fields:
    return {"position": _xyz(pose.position), "orientation": _xyzw(pose.orientation)}


def _twist(twist: Message) -> Fields:
    return {"linear": _xyz(twist.linear), "angular": _xyz(twist.angular)}


def _wrench(wrench: Message) -> Fields:
    return {"force": _xyz(wrench.force), "torque": _xyz(wrench.torque)}


def _stamped(field: str, convert: Callable[[Message], Fields]) -> Callable[[Message], Fields]:
    return lambda message: {"header": _header(message), field: convert(message)}


def _framed(message: Message, **fields: Fields) -> Fields:
    child = _label(message, "child_frame_id")
    return {"header": _header(message), "child_frame_id": child, **fields}


def _transform(pose: Message) -> Fields:
    placing = {"translation": _xyz(pose.position), "rotation": _xyzw(pose.orientation)}
    return _framed(pose, transform=placing)


def _odometry(odom: Message) -> Fields:
    return _framed(odom, pose={"pose": _pose(odom.pose)}, twist={"twist": _twist(odom.twist)})


def _uncertain_odometry(odom: Message) -> Fields:
    pose, twist = odom.pose_with_covariance, odom.twist_with_covariance
    return _framed(
        odom,
        pose={"pose": _pose(pose.pose), "covariance": [*pose.covariance.data] or [0.0] * 36},
        twist={"twist": _twist(twist.twist), "covariance": [*twist.covariance.data] or [0.0] * 36},
    )


def _joint_state(model: Message) -> Fields:
    axes = [joint.axis1 for joint in model.joint]
    return {
        "header": _header(model),
        "name": [joint.name for joint in model.joint],
        "position": [axis.position for axis in axes],
        "velocity": [axis.velocity for axis in axes],
        "effort": [axis.force for axis in axes],
    }


def _imu(imu: Message) -> Fields:
    return {
        "header": _header(imu),
        "orientation": _xyzw(imu.orientation),
        "angular_velocity": _xyz(imu.angular_velocity),
        "linear_acceleration": _xyz(imu.linear_acceleration),
    }


def _scan(scan: Message) -> Fields:
    """Of several rings, it is the middle one."""
    first = scan.vertical_count // 2 * scan.count
    ring = slice(first, first + scan.count)
    return {
        "header": _header(scan, scan.frame),
        **_copied(scan, "angle_min", "angle_max", "range_min", "range_max"),
        **{"angle_increment": scan.angle_step, "time_increment": 0.0, "scan_time": 0.0},
        "ranges": array("f", scan.ranges[ring]),
        "intensities": array("f", scan.intensities[ring]),
    }


def _image(image: Message) -> Fields:
    if image.pixel_format_type not in _ENCODINGS:
        raise BenchError(f"ROS has no encoding for Gazebo's pixel format {image.pixel_format_type}")
    data, encoding = image.data, _ENCODINGS[image.pixel_format_type]
    layout = {"encoding": encoding, "is_bigendian": 0, "step": len(data) // image.height}
    return {"header": _header(image), **_copied(image, "height", "width"), **layout, "data": data}


def _camera_info(info: Message) -> Fields:
    return {
        "header": _header(info),
        **_copied(info, "height", "width"),
        **{"distortion_model": _DISTORTIONS[info.distortion.model], "d": [*info.distortion.k]},
        **{"k": [*info.intrinsics.k], "r": [*info.rectification_matrix], "p": [*info.projection.p]},
    }


def _cloud(cloud: Message) -> Fields:
    """ROS numbers the same datatypes from one."""
    fields = [
        {**_copied(field, "name", "offset", "count"), "datatype": field.datatype + 1}
        for field in cloud.field
    ]
    layout = _copied(cloud, "height", "width", "is_bigendian", "point_step", "row_step", "is_dense")
    return {"header": _header(cloud), "fields": fields, **layout, "data": cloud.data}


def _contacts(contacts: Message) -> Fields:
    touches = [
        {
            "collision1": {"name": contact.collision1.name},
            "collision2": {"name": contact.collision2.name},
            "positions": [*map(_xyz, contact.position)],
            "normals": [*map(_xyz, contact.normal)],
            "depths": [*contact.depth],
        }
        for contact in contacts.contact
    ]
    return {"header": _header(contacts), "contacts": touches}


def _fix(fix: Message) -> Fields:
    place = {"latitude": fix.latitude_deg, "longitude": fix.longitude_deg, "altitude": fix.altitude}
    return {"header": _header(fix, fix.frame_id), "status": {"status": 0}, **place}


def _battery(battery: Message) -> Fields:
    state = _copied(battery, "voltage", "current", "charge", "capacity", "percentage")
    state |= _copied(battery, "power_supply_status")
    return {"header": _header(battery), **state, "design_capacity": nan, "present": True}


def _pressure(air: Message) -> Fields:
    return {"header": _header(air), "fluid_pressure": air.pressure, "variance": air.variance}


def _copied(message: Message, *names: str) -> Fields:
    return {name: getattr(message, name) for name in names}


def _only(given: Fields, *names: str) -> Fields:
    """A misspelt field would otherwise command nothing."""
    if strange := given.keys() - names:
        raise ValueError(f"it has no field {min(strange)!r}, only {', '.join(names)}")
    return given


def _finite(number: float) -> float:
    """DART aborts the whole process on a NaN."""
    if not isfinite(number):
        raise ValueError(f"it holds {number}")
    return float(number)


def _vectors(given: Fields, *names: str) -> Fields:
    return {
        name: {axis: _finite(number) for axis, number in _only(vector, "x", "y", "z").items()}
        for name, vector in _only(given, *names).items()
    }


def _twist_command(twist: Fields) -> Fields:
    return _vectors(twist, "linear", "angular")


def _stamped_twist_command(stamped: Fields) -> Fields:
    return _twist_command(_only(stamped, "header", "twist").get("twist", {}))


def _trajectory_command(trajectory: Fields) -> Fields:
    """Its stamp is left out, being on another clock, so it starts when it arrives."""
    lists = ("positions", "velocities", "accelerations", "effort")
    points = []
    for point in _only(trajectory, "header", "joint_names", "points").get("points", ()):
        seconds = _finite(_only(point, *lists, "time_from_start").get("time_from_start", 0))
        whole, rest = divmod(round(seconds * 1e9), 10**9)
        numbers = {name: [*map(_finite, point.get(name, ()))] for name in lists}
        points.append({**numbers, "time_from_start": {"sec": whole, "nsec": rest}})
    return {"joint_names": [*map(str, trajectory.get("joint_names", ()))], "points": points}


def _datum(module: str, kind: Callable[[Any], object], default: object, part: str) -> Pairing:
    return Pairing(
        module,
        part,
        lambda message: {"data": message.data},
        lambda given: {"data": kind(_only(given, "data").get("data", default))},
        event=True,
    )


_DRIVES = "DiffDrive, OmniDrive or SteeredDrive"
_SERVOS = "Sensor for a reading, or a servo for a command"
_OWN = "a Sensor or a Part of your own"
# By the ROS type, and Gazebo's without `gz.msgs.`.
PAIRINGS = {
    ("geometry_msgs/Twist", "Twist"): Pairing("twist", _DRIVES, _twist, _twist_command),
    ("geometry_msgs/TwistStamped", "Twist"): Pairing(
        "twist", _DRIVES, _stamped("twist", _twist), _stamped_twist_command
    ),
    ("geometry_msgs/Pose", "Pose"): Pairing("pose", _OWN, _pose),
    ("geometry_msgs/PoseStamped", "Pose"): Pairing("pose", _OWN, _stamped("pose", _pose)),
    ("geometry_msgs/TransformStamped", "Pose"): Pairing("pose", _OWN, _transform),
    ("geometry_msgs/PoseArray", "Pose_V"): Pairing(
        "pose_v", _OWN, lambda all_: {"header": _header(all_), "poses": [*map(_pose, all_.pose)]}
    ),
    ("geometry_msgs/Wrench", "Wrench"): Pairing("wrench", "Wrench", _wrench),
    ("geometry_msgs/WrenchStamped", "Wrench"): Pairing(
        "wrench", "Wrench", _stamped("wrench", _wrench)
    ),
    ("tf2_msgs/TFMessage", "Pose_V"): Pairing(
        "pose_v", _OWN, lambda all_: {"transforms": [*map(_transform, all_.pose)]}
    ),
    ("nav_msgs/Odometry", "Odometry"): Pairing("odometry", "Odometry", _odometry),
    ("nav_msgs/Odometry", "OdometryWithCovariance"): Pairing(
        "odometry_with_covariance", "Odometry", _uncertain_odometry
    ),
    ("sensor_msgs/JointState", "Model"): Pairing("model", "JointStates", _joint_state),
    ("sensor_msgs/Imu", "IMU"): Pairing("imu", "Imu", _imu),
    ("sensor_msgs/LaserScan", "LaserScan"): Pairing("laserscan", "LaserScan", _scan),
    ("sensor_msgs/Image", "Image"): Pairing("image", "Camera or DepthCamera", _image),
    ("sensor_msgs/CameraInfo", "CameraInfo"): Pairing(
        "camera_info", "the info= of a Camera or a DepthCamera", _camera_info
    ),
    ("sensor_msgs/PointCloud2", "PointCloudPacked"): Pairing(
        "pointcloud_packed", "Lidar3d, or the points= of a DepthCamera", _cloud
    ),
    ("sensor_msgs/NavSatFix", "NavSat"): Pairing("navsat", _OWN, _fix),
    ("sensor_msgs/BatteryState", "BatteryState"): Pairing("battery_state", _OWN, _battery),
    ("sensor_msgs/FluidPressure", "FluidPressure"): Pairing("fluid_pressure", _OWN, _pressure),
    ("sensor_msgs/MagneticField", "Magnetometer"): Pairing(
        "magnetometer", _OWN, _stamped("magnetic_field", lambda field: _xyz(field.field_tesla))
    ),
    ("ros_gz_interfaces/Contacts", "Contacts"): Pairing(
        "contacts", "Bumper", _contacts, event=True
    ),
    ("trajectory_msgs/JointTrajectory", "JointTrajectory"): Pairing(
        "joint_trajectory", "TrajectoryServo", None, _trajectory_command
    ),
    ("std_msgs/Bool", "Boolean"): _datum("boolean", bool, False, _OWN),
    ("std_msgs/Float32", "Float"): _datum("float", _finite, 0.0, _SERVOS),
    ("std_msgs/Float64", "Double"): _datum("double", _finite, 0.0, _SERVOS),
    ("std_msgs/Int32", "Int32"): _datum("int32", int, 0, _OWN),
    ("std_msgs/UInt32", "UInt32"): _datum("uint32", int, 0, _OWN),
    ("std_msgs/String", "StringMsg"): _datum("stringmsg", str, "", _OWN),
    ("std_msgs/Empty", "Empty"): Pairing("empty", _OWN, lambda _: {}, _only, event=True),
}
