"""From a node's connections to a bench's lines: a channel for each, and a part if one fits."""

import json
import re
from collections.abc import Iterable

from cdv_bench.scaffold.robot import GRIPPER_WORDS, Robot
from cdv_bench.scaffold.survey import Connection

ARM = Connection("output", "/arm_controller/joint_trajectory", "trajectory_msgs/JointTrajectory")
GRIPPER = Connection("output", "/gripper_controller/commands", "std_msgs/Float64MultiArray")
STATES = Connection("input", "/joint_states", "sensor_msgs/JointState")
DISTANCE = Connection("input", "/person_distance", "std_msgs/Float64")

_DISTANCE_WORDS = re.compile("dist|range|prox|separation|sonar", re.IGNORECASE)
_DISTANCE_FIELDS = {
    "std_msgs/Float64": "data",
    "std_msgs/Float32": "data",
    "sensor_msgs/Range": "range",
}
_SCALAR = re.compile(r"std_msgs/(Bool|String|Float\d+|U?Int\d+)")
_SERVOS = {ARM.type: "TrajectoryServo", GRIPPER.type: "GripperServo"}
_SERVERS = {
    "control_msgs/FollowJointTrajectory": "TrajectoryAction",
    "control_msgs/GripperCommand": "GripperAction",
}


def quoted(value: object) -> str:
    """A string, or a list of them, as Python source."""
    return json.dumps(value, ensure_ascii=False)


class Wiring:
    """Lines of Python. `servos` maps a variable to its value; `loose` says what is left to do."""

    def __init__(self, robot: Robot, connections: Iterable[Connection]) -> None:
        self.channels: list[str] = []
        self.parts: list[str] = []
        self.servos: dict[str, str] = {}
        self.loose: list[str] = []
        self._robot = robot
        self._names: set[str] = set()
        for each in sorted(connections, key=lambda each: each.role == "action"):
            getattr(self, f"_{each.role}")(each)
        if "arm" not in self.servos:
            self._output(ARM)
            self.loose.append(
                f"The node sent no JointTrajectory, so the arm listens on {ARM.name}."
            )

    def _input(self, topic: Connection) -> None:
        field = _DISTANCE_FIELDS.get(topic.type)
        if topic.type == STATES.type:
            self.parts.append(f"cdv.JointStates({self._channel(topic, sampled=True)}, JOINTS)")
        elif field and (_DISTANCE_WORDS.search(topic.name) or field == "range"):
            self.parts.append(f"cdv.Sensor({self._channel(topic, field, sampled=True)}, distance)")
        elif topic.name.endswith("/robot_description"):
            self.parts.append(f"cdv.RobotDescription(topic={quoted(topic.name)})")
        elif topic.name == "/tf":
            self.parts.append("cdv.Transforms(JOINTS)")
        elif topic.name != "/tf_static":
            self._channel(topic)
            self.loose.append(
                f"Nothing is sent on {topic.name} yet: add a Sensor or a Publish action."
            )

    def _output(self, topic: Connection) -> None:
        name, group = self._channel(topic), self._group(topic)
        if topic.type not in _SERVOS or group in self.servos:
            return
        if group == "arm" and topic.type != ARM.type:
            if topic.name.endswith("/commands"):
                self.loose.append(f"No servo obeys {topic.name} yet: add one to the parts.")
            return
        self.servos[group] = f"cdv.{_SERVOS[topic.type]}({name}, {group.upper()})"

    def _action(self, action: Connection) -> None:
        if action.type not in _SERVERS:
            self._service(action)
            return
        group = self._group(action)
        if group not in self.servos:
            usual = GRIPPER if action.type.endswith("GripperCommand") else ARM
            self._output(usual._replace(name=GRIPPER.name if group == "gripper" else ARM.name))
        if group in self.servos:
            self.parts.append(f"cdv.{_SERVERS[action.type]}({group}, {quoted(action.name)})")

    def _service(self, service: Connection) -> None:
        self.loose.append(f"Nothing serves {service.name} ({service.type}) yet: see peer_of.")

    def _group(self, connection: Connection) -> str:
        grips = GRIPPER_WORDS.search(connection.name + connection.type)
        return "gripper" if grips and self._robot.gripper else "arm"

    def _channel(self, topic: Connection, field: str | None = None, sampled: bool = False) -> str:
        """Declare a channel, named after the end of its topic. Gives that name, quoted."""
        words = topic.name.strip("/").split("/")
        endings = ["_".join(words[-count:]) for count in range(1, len(words) + 1)]
        name = next(
            (each for each in endings if each not in self._names), f"{endings[-1]}_{topic.role}"
        )
        self._names.add(name)
        options = {
            'field="data"' if not field else f'field="{field}"': field
            or _SCALAR.fullmatch(topic.type),
            "sampled=True": sampled,
            "qos=cdv.Qos(latched=True)": topic.latched,
            "qos=cdv.Qos(reliable=False)": not topic.reliable,
        }
        arguments = [*map(quoted, (name, topic.name, topic.type, topic.role))]
        arguments += [option for option, wanted in options.items() if wanted]
        self.channels.append(f"cdv.Channel({', '.join(arguments)})")
        return quoted(name)
