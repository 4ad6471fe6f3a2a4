"""The part that feeds each type of message that a node may subscribe to."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from cdv_bench.scaffold.python_source import Code, call
from cdv_bench.scaffold.robot import Robot, short
from cdv_bench.scaffold.servos import Servo
from cdv_bench.scaffold.survey import Connection
from cdv_bench.scene.declarations import Declaration

_DISTANCE_WORDS = re.compile("dist|range|prox|separation", re.IGNORECASE)
_LASERS = ("gpu_lidar", "lidar", "gpu_ray", "ray")


class Sensor(NamedTuple):
    """A part's class and its arguments after the channel. `to_do` is what had to be guessed."""

    kind: str
    arguments: Sequence[object] = ()
    options: dict[str, object] = {}  # noqa: RUF012 (it is never changed)
    to_do: str | None = None


class Request(NamedTuple):
    """A topic to feed, on a robot whose base, if it has one, is the variable `base`."""

    topic: Connection
    robot: Robot
    base: Servo | None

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


def _laser(request: Request) -> Sensor:
    if not (sensor := request.declared(_LASERS)):
        to_do = (
            f"The robot's description has no lidar <sensor>, so {request.topic.name} has 360 beams "
            "from straight behind. Give the LaserScan your scanner's link, beams and angles."
        )
        options: dict[str, object] = {"beams": 360, "angles": (-3.1416, 3.1241)}
        return Sensor("LaserScan", [request.link("laser|lidar|scan")], options, to_do)
    rays = sensor.node.optional("lidar" if sensor.node.all("lidar") else "ray")
    sweep, reach = rays.child("scan/horizontal"), rays.child("range")
    options = {
        "beams": int(sweep.optional("samples").number(default=640)),  # SDF's default
        "angles": (sweep.child("min_angle").number(), sweep.child("max_angle").number()),
        "range_min": reach.optional("min").number(default=0.0),
        "range_max": reach.child("max").number(),
    }
    if rate := sensor.node.optional("update_rate").number(default=0.0):
        options["rate"] = rate
    if any(pose := tuple(round(float(n), 5) + 0.0 for n in (*sensor.pose[:3], *sensor.pose.rpy))):
        options["pose"] = pose
    if sigma := rays.optional("noise/stddev").number(default=0.0):
        options["faults"] = [call("RangeNoise", sigma)]
    return Sensor("LaserScan", [sensor.link], options)


def _odometry(request: Request) -> Sensor | None:
    base = request.base
    return Sensor("Odometry", [Code("base")], base.odometry) if base else None


def _distance(request: Request) -> Sensor | None:
    is_meant = "Range" in request.topic.type or _DISTANCE_WORDS.search(request.topic.name)
    return Sensor("Sensor", [Code("distance")]) if is_meant else None


def _wrench(request: Request) -> Sensor | None:
    if sensor := request.declared(["force_torque"]):
        return Sensor("Wrench", [sensor.link])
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
    "sensor_msgs/Range": _distance,
    "std_msgs/Float32": _distance,
    "std_msgs/Float64": _distance,
    "nav_msgs/Odometry": _odometry,
    "geometry_msgs/WrenchStamped": _wrench,
}
