"""The part that feeds each type of message that a node may subscribe to."""

import re
from collections.abc import Callable, Mapping, Sequence
from os.path import commonprefix
from typing import NamedTuple

from cdv_bench.parts.scan import LaserScan
from cdv_bench.parts.sensing.bumper import Bumper
from cdv_bench.parts.sensing.cameras import CLOUD, IMAGE, INFO, Camera, DepthCamera
from cdv_bench.parts.sensing.declared import kinds_of, types_of
from cdv_bench.parts.sensing.imu import Imu
from cdv_bench.parts.sensing.ranging import Lidar3d, RangeSensor
from cdv_bench.parts.sensors import Periodic, Wrench
from cdv_bench.scaffold.python_source import Code
from cdv_bench.scaffold.robot import Robot, short
from cdv_bench.scaffold.servos import Servo
from cdv_bench.scaffold.survey import Connection
from cdv_bench.scene.declarations import Declaration

_DISTANCE_WORDS = re.compile("dist|range|prox|separation", re.IGNORECASE)
_CAMERA_WORDS = "cam|depth|rgbd|kinect|realsense"
_RANGER_WORDS = "sonar|ultra|range|infrared|cliff|(^|[\\W_])(ir|tof)($|[\\W_\\d])"
_LASERS = types_of(LaserScan)


class Sensor(NamedTuple):
    """A part's class and its arguments after the channel. `to_do` is what had to be guessed.

    `companions` are further topics that it feeds, by the keyword that takes each one's channel.
    """

    kind: str
    arguments: Sequence[object] = ()
    options: dict[str, object] = {}  # noqa: RUF012 (it is never changed)
    to_do: str | None = None
    companions: Mapping[str, Connection] = {}


class Request(NamedTuple):
    """A topic to feed, on a robot whose base, if it has one, is the variable `base`."""

    topic: Connection
    robot: Robot
    base: Servo | None
    inputs: Sequence[Connection] = ()  # all that the node subscribes to

    def declared(self, kinds: Sequence[str]) -> Declaration | None:
        """Of the description's sensors of some types, that whose names are most like the topic."""

        def likeness(sensor: Declaration) -> tuple[bool, int]:
            topic = sensor.node.optional("topic").value(default="")
            remapped = re.findall(r":=\s*([\w/]+)", sensor.xml)  # as Gazebo Classic names topics
            is_named = self.topic.name.strip("/") in [own.strip("/") for own in (topic, *remapped)]
            names = _words(f"{topic} {sensor.name} {sensor.link}")
            return is_named, len(_words(self.topic.name) & names)

        sensors = [it for it in self.robot.model.declarations if it.tag == "sensor"]
        return max((it for it in sensors if it.kind in kinds), key=likeness, default=None)

    def link(self, words: str) -> str:
        """The link whose name has one of some words and is most like the topic, or the root."""
        links = [link for link in self.robot.model.links if re.search(words, short(link), re.I)]
        topic = _words(self.topic.name)
        ranked = sorted(links, key=lambda link: len(topic & _words(short(link))))
        return (ranked[-1] if ranked else self.robot.model.root).name


def _words(name: str) -> set[str]:
    return set(re.findall("[a-z]+", name.lower()))


def _from_file(sensor: Declaration, kind: type[Periodic], **options: object) -> Sensor:
    """The bench names the element, so that it follows any later change to the description."""
    chosen = {} if kinds_of(sensor)[0] is kind else {"kind": Code(f"cdv.{kind.__name__}")}
    name = f"{sensor.link}/{sensor.name}"
    return Sensor("declared_sensor", ["world.sdf", name], {**chosen, **options})


def _mounted(request: Request, kind: type[Periodic], words: str, **options: object) -> Sensor:
    """The description's own sensor, or else a usual one on a link with one of the `words`."""
    if sensor := request.declared(types_of(kind)):
        return _from_file(sensor, kind, **options)
    to_do = (
        f"The robot's description has no <sensor> for the {kind.__name__}, so its link and its "
        "settings are guesses. Give it your sensor's."
    )
    return Sensor(kind.__name__, [request.link(words)], options, to_do)


def _laser(request: Request) -> Sensor:
    if sensor := request.declared(_LASERS):
        return _from_file(sensor, LaserScan)
    to_do = (
        f"The robot's description has no lidar <sensor>, so {request.topic.name} has 360 beams "
        "from straight behind. Give the LaserScan your scanner's link, beams and angles."
    )
    options: dict[str, object] = {"beams": 360, "angles": (-3.1416, 3.1241)}
    return Sensor("LaserScan", [request.link("laser|lidar|scan")], options, to_do)


def _is_depth(request: Request) -> bool:
    """Whether an image or a cloud is a depth camera's. An RGB-D camera is often `depth_camera`."""
    name = request.topic.name
    if request.topic.type == CLOUD:
        sensor = request.declared([*types_of(DepthCamera), *_LASERS])
        return sensor.kind not in _LASERS if sensor else bool(re.search(_CAMERA_WORDS, name, re.I))
    sensor = request.declared(types_of(Camera))
    is_only_depth = bool(sensor and sensor.kind == "depth_camera")
    return is_only_depth or "depth" in name.lower().replace("depth_camera/", "")


def _camera_of(request: Request) -> Connection | None:
    """The topic whose camera also sends this calibration or cloud: the one named most like it."""
    others = (request._replace(topic=topic) for topic in request.inputs if topic != request.topic)
    if request.topic.type == CLOUD:
        fitting = [it for it in others if it.topic.type == IMAGE and _is_depth(it)]
        fitting = fitting if _is_depth(request) else []
    else:
        fitting = [
            it
            for it in others
            if it.topic.type == IMAGE
            or (it.topic.type == CLOUD and _is_depth(it) and not _camera_of(it))
        ]
    shared = {
        it.topic: len(commonprefix([it.topic.name, request.topic.name]))  # noqa: RUF071 (no paths)
        for it in fitting
    }
    return max(shared, key=shared.__getitem__, default=None)


def _picture(request: Request) -> Sensor:
    """A camera, which also feeds the node's topics for its calibration and its cloud."""
    is_depth = _is_depth(request)
    if request.topic.type == CLOUD and not is_depth:
        return _mounted(request, Lidar3d, "lidar|laser|velodyne|ouster|livox")
    in_millimetres = is_depth and re.search("rect_raw|aligned_depth", request.topic.name)
    options = {"encoding": "16UC1"} if in_millimetres else {}  # as RealSense's driver has these
    companions = {
        keyword: topic
        for keyword, kind in (("points", CLOUD), ("info", INFO))
        for topic in request.inputs
        if topic.type == kind and _camera_of(request._replace(topic=topic)) == request.topic
    }
    camera = _mounted(request, DepthCamera if is_depth else Camera, _CAMERA_WORDS, **options)
    return camera._replace(companions=companions)


def _range(request: Request) -> Sensor | None:
    """A scanner is not taken for it, but a lidar of a few beams is how Gazebo models a sonar."""
    sensor = request.declared(types_of(RangeSensor))
    own = f"{sensor.name} {sensor.link} {sensor.kind}" if sensor else ""
    if sensor and (re.search(_RANGER_WORDS, own, re.I) or "sensor_msgs/Range" in sensor.xml):
        return _from_file(sensor, RangeSensor)
    if (link := request.link(_RANGER_WORDS)) != request.robot.model.root.name:
        return Sensor("RangeSensor", [link], to_do="Give the RangeSensor its cone and its range.")
    return _distance(request)


def _bumper(request: Request) -> Sensor | None:
    """Most topics of Bool are no bumper, so the name must say so and the robot must have one."""
    if not re.search("bump|contact", request.topic.name, re.I):
        return None
    if sensor := request.declared(types_of(Bumper)):
        return _from_file(sensor, Bumper)
    link = request.link("bump")
    is_solid = any(it.name == link and it.collisions for it in request.robot.model.links[1:])
    return Sensor("Bumper", [link]) if is_solid else None


def _odometry(request: Request) -> Sensor | None:
    base = request.base
    return Sensor("Odometry", [Code("base")], base.odometry) if base else None


def _distance(request: Request) -> Sensor | None:
    is_meant = "Range" in request.topic.type or _DISTANCE_WORDS.search(request.topic.name)
    return Sensor("Sensor", [Code("distance")]) if is_meant else None


def _wrench(request: Request) -> Sensor | None:
    if sensor := request.declared(["force_torque"]):
        return _from_file(sensor, Wrench)
    if not (arm := request.robot.arm):
        return None
    last = next(it for it in request.robot.model.links if it.joint and short(it.joint) == arm[-1])
    to_do = (
        f"{request.topic.name} is the load on {short(last)}. Give the Wrench your sensor's link."
    )
    return Sensor("Wrench", [last.name], to_do=to_do)


# Each gives None if it has nothing that fits this topic or this robot.
SENSORS: dict[str, Callable[[Request], Sensor | None]] = {
    "sensor_msgs/JointState": lambda _: Sensor("JointStates", [Code("JOINTS")]),
    "sensor_msgs/LaserScan": _laser,
    "sensor_msgs/Imu": lambda request: _mounted(request, Imu, "imu"),
    IMAGE: _picture,
    CLOUD: _picture,
    "sensor_msgs/Range": _range,
    "std_msgs/Bool": _bumper,
    "std_msgs/Float32": _distance,
    "std_msgs/Float64": _distance,
    "nav_msgs/Odometry": _odometry,
    "geometry_msgs/WrenchStamped": _wrench,
}
