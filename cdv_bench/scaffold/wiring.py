"""From a node's connections to a bench's lines: a channel for each, and a part if one fits."""

import json
import re
from collections.abc import Iterable
from itertools import chain, count

from cdv_bench.core.trace import ACTION, CALL, STATE
from cdv_bench.scaffold.robot import GRIPPER_WORDS, Robot
from cdv_bench.scaffold.survey import Connection

STATES = Connection("input", "/joint_states", "sensor_msgs/JointState")
DISTANCE = Connection("input", "/person_distance", "std_msgs/Float64")
# Where ros2_control and Nav2 usually command each group of joints.
COMMANDS = {
    "arm": Connection(
        "output", "/arm_controller/joint_trajectory", "trajectory_msgs/JointTrajectory"
    ),
    "gripper": Connection("output", "/gripper_controller/commands", "std_msgs/Float64MultiArray"),
    "base": Connection("output", "/cmd_vel", "geometry_msgs/Twist"),
}

_DISTANCE_WORDS = re.compile("dist|range|prox|separation", re.IGNORECASE)
_FLOAT = re.compile(r"std_msgs/Float\d+")
_SCALAR = re.compile(r"std_msgs/(Bool|String|Float\d+|U?Int\d+)")
_CALLERS = {"served service": "CallService", "served action": "SendGoal"}
_SERVERS = {
    "control_msgs/FollowJointTrajectory": "TrajectoryAction",
    "control_msgs/GripperCommand": "GripperAction",
    "control_msgs/ParallelGripperCommand": "ParallelGripperAction",
}


def quoted(value: object) -> str:
    """A string, or a list of them, as Python source."""
    return json.dumps(value, ensure_ascii=False)


class Wiring:
    """Lines of Python. `servos` maps a variable to its value; `loose` says what is left to do.

    With no `connections`, it wires the starter controller.
    """

    def __init__(self, robot: Robot, connections: Iterable[Connection] | None) -> None:
        self.channels: list[str] = []
        self.parts: list[str] = []
        self.servos: dict[str, str] = {}
        self.loose: list[str] = []
        self._robot = robot
        self._names = {ACTION, CALL, STATE}  # the bench's own events
        self._main = "base" if robot.wheels else "arm"
        starter = (
            [DISTANCE, COMMANDS["base"]] if robot.wheels else [STATES, DISTANCE, COMMANDS["arm"]]
        )
        handlers = {"input": self._input, "output": self._output, "action": self._action}
        handlers |= {"service": self._service} | dict.fromkeys(_CALLERS, self._served)
        for connection in sorted(connections or starter, key=lambda found: found.role == "action"):
            handlers[connection.role](connection)
        if self._main not in self.servos:
            self._output(usual := COMMANDS[self._main])
            self.loose.append(
                f"The node has no command for the {self._main}, which listens on {usual.name}."
            )

    def _input(self, topic: Connection) -> None:
        if sensor := self._sensor(topic):
            kind, arguments = sensor
            if kind == "LaserScan":
                self.loose.append(
                    f"Give the LaserScan on {topic.name} your scanner's beams and angles."
                )
            self.parts.append(f"cdv.{kind}({self._channel(topic, sampled=True)}, {arguments})")
        elif topic.name.endswith("/robot_description"):
            self.parts.append(f"cdv.RobotDescription(topic={quoted(topic.name)})")
        elif topic.name == "/tf":
            self.parts.append("cdv.Transforms(JOINTS)")
        elif topic.name != "/tf_static":
            self._channel(topic)
            self.loose.append(
                f"Nothing is sent on {topic.name} yet: add a Sensor or a Publish action."
            )

    def _sensor(self, topic: Connection) -> tuple[str, str] | None:
        if _FLOAT.fullmatch(topic.type) and _DISTANCE_WORDS.search(topic.name):
            return "Sensor", "distance"
        link = quoted(f"robot/{self._robot.scanner}")
        return {
            STATES.type: ("JointStates", "JOINTS"),
            "sensor_msgs/Range": ("Sensor", "distance"),
            "sensor_msgs/LaserScan": ("LaserScan", f"{link}, beams=360, angles=(-3.1416, 3.1241)"),
            "nav_msgs/Odometry": ("Odometry", "base") if self._robot.wheels else None,
        }.get(topic.type)

    def _output(self, topic: Connection) -> None:
        group = self._group(topic)
        name = self._channel(topic, sampled=topic.type.startswith("geometry_msgs/Twist"))
        if group not in self.servos and (servo := self._servo(topic, group, name)):
            self.servos[group] = servo

    def _servo(self, topic: Connection, group: str, name: str) -> str | None:
        if wheels := self._robot.wheels:
            sizes = f"radius={wheels.radius:.4g}, separation={wheels.separation:.4g}"
            twist = topic.type in ("geometry_msgs/Twist", "geometry_msgs/TwistStamped")
            return f"cdv.DiffDrive({name}, LEFT, RIGHT, {sizes})" if twist else None
        if topic.type == COMMANDS["arm"].type:
            return f"cdv.TrajectoryServo({name}, {group.upper()})"
        if topic.type != COMMANDS["gripper"].type or not topic.name.endswith("commands"):
            return None
        position = "GripperServo" if group == "gripper" else "ForwardPositionServo"
        kind = "ForwardVelocityServo" if "velocity" in topic.name else position
        return f"cdv.{kind}({name}, {group.upper()})"

    def _action(self, action: Connection) -> None:
        group = self._group(action)
        if action.type not in _SERVERS or self._robot.wheels:
            self._service(action)
            return
        if group not in self.servos:
            kind = COMMANDS["gripper" if action.type.endswith("GripperCommand") else "arm"].type
            self._output(COMMANDS[group]._replace(type=kind))
        self.parts.append(f"cdv.{_SERVERS[action.type]}({group}, {quoted(action.name)})")

    def _service(self, service: Connection) -> None:
        self.loose.append(f"Nothing serves {service.name} ({service.type}) yet: see peer_of.")

    def _served(self, offer: Connection) -> None:
        action = _CALLERS[offer.role]
        self.loose.append(f"Nothing calls {offer.name} ({offer.type}) yet: add a {action} action.")

    def _group(self, connection: Connection) -> str:
        grips = GRIPPER_WORDS.search(connection.name + connection.type) and self._robot.gripper
        return "gripper" if grips and not self._robot.wheels else self._main

    def _channel(self, topic: Connection, sampled: bool = False) -> str:
        """Declare a channel, named after the end of its topic. Gives that name, quoted."""
        words = topic.name.strip("/").split("/")
        endings = ["_".join(words[-last:]) for last in range(1, len(words) + 1)]
        numbered = (f"{endings[-1]}_{number}" for number in count(2))
        name = next(option for option in chain(endings, numbered) if option not in self._names)
        self._names.add(name)
        options = {
            'field="data"': _SCALAR.fullmatch(topic.type),
            'field="range"': topic.type == "sensor_msgs/Range",
            "sampled=True": sampled,
            "qos=cdv.Qos(latched=True)": topic.latched,
            "qos=cdv.Qos(reliable=False)": not topic.reliable,
        }
        arguments = [*map(quoted, (name, topic.name, topic.type, topic.role))]
        arguments += [option for option, wanted in options.items() if wanted]
        self.channels.append(f"cdv.Channel({', '.join(arguments)})")
        return quoted(name)
