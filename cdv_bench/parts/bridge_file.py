"""ros_gz_bridge's YAML file of topics."""

import re
from pathlib import Path
from typing import NamedTuple

import yaml

from cdv_bench.core.channel import shortened
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.yaml_file import read_yaml

MAX_BYTES = 1_000_000  # thousands of topics
_DIRECTIONS = ("BIDIRECTIONAL", "GZ_TO_ROS", "ROS_TO_GZ")
_KEYS = (
    *("topic_name", "ros_topic_name", "gz_topic_name", "ros_type_name", "gz_type_name"),
    *("direction", "frame_id", "lazy", "publisher_queue", "subscriber_queue", "qos_profile"),
)
_SERVICE_KEYS = {"service_name", "gz_req_type_name", "gz_rep_type_name"}


class Bridged(NamedTuple):
    """Topics are absolute. `types` are as in ("sensor_msgs/Imu", "IMU")."""

    ros_topic: str
    gazebo_topic: str
    types: tuple[str, str]
    direction: str
    frame_id: str
    is_sensor_data: bool
    where: Where


def read_bridge(path: Path) -> list[Bridged]:
    """The real bridge logs a faulty entry and goes on without it. Here that is an error."""
    root = read_yaml(path, MAX_BYTES)
    if not (isinstance(root, yaml.SequenceNode) and root.value):
        raise InputError("a bridge's file is a list of topics, each after a dash", Where(path))
    return [_entry(node, Where(path, node.start_mark.line + 1)) for node in root.value]


def rooted(topic: str) -> str:
    return "/" + topic.strip("/")


def _entry(node: yaml.Node, where: Where) -> Bridged:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    if not pairs or not all(isinstance(part, yaml.ScalarNode) for pair in pairs for part in pair):
        raise InputError("an entry is lines of `key: value`, such as `topic_name: scan`", where)
    given = {key.value: value.value.strip() for key, value in pairs}
    if given.keys() & _SERVICE_KEYS:
        raise InputError("Gazebo's services are not bridged, only its topics", where)
    for key in (key for key in given if key not in _KEYS):
        raise unknown("key", key, _KEYS, where)
    both, ros, gazebo = (given.get(key) for key in _KEYS[:3])
    if bool(both) == bool(ros or gazebo):
        raise InputError("an entry needs topic_name, or ros_topic_name and gz_topic_name", where)
    if not (given.get("ros_type_name") and given.get("gz_type_name")):
        raise InputError("an entry needs ros_type_name and gz_type_name", where)
    if (direction := given.get("direction", _DIRECTIONS[0])) not in _DIRECTIONS:
        raise unknown("direction", direction, _DIRECTIONS, where)
    gazebo_type = re.sub(r"^(gz|ignition)\.msgs\.", "", given["gz_type_name"])
    return Bridged(
        rooted(str(both or ros or gazebo)),
        rooted(str(both or gazebo or ros)),
        (shortened(given["ros_type_name"]), gazebo_type),
        direction,
        given.get("frame_id", ""),
        given.get("qos_profile") == "SENSOR_DATA",
        where,
    )
