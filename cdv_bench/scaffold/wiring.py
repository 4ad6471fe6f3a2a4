"""From a node's connections to a bench's lines: a channel for each, and a part if one fits."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, count

from cdv_bench.core.trace import ACTION, CALL, STATE
from cdv_bench.scaffold.controllers import Controllers
from cdv_bench.scaffold.orders import Vocabulary, order, typing
from cdv_bench.scaffold.python_source import Code, call
from cdv_bench.scaffold.robot import Robot
from cdv_bench.scaffold.sensors import SENSORS, Request, Sensor
from cdv_bench.scaffold.servos import (
    SERVERS,
    TAKES,
    TRAJECTORY,
    USUAL,
    Servo,
    group_of,
    suggested,
)
from cdv_bench.scaffold.survey import Connection, Survey

STATES = Connection("input", "/joint_states", "sensor_msgs/JointState")
DISTANCE = Connection("input", "/person_distance", "std_msgs/Float64")
ODOMETRY = Connection("input", "/odom", "nav_msgs/Odometry")
_SCALAR = re.compile(r"std_msgs/(Bool|String|Float\d+|U?Int\d+)")
_MOST_FAILURES = 0.5  # in a test, on average: with more, few tests would show the usual work
_CALLERS = {"served service": "CallService", "served action": "SendGoal"}


def starter(robot: Robot) -> Survey:
    """What the starter controller connects to."""
    command = USUAL[robot.main]
    topics = [DISTANCE, command] if robot.base else [STATES, DISTANCE, command]
    return Survey(topics, sent={command.name: {"joint_names": robot.arm}})


class Wiring:
    """Lines of Python. `servos` maps a variable to its value; `loose` says what is left to do.

    A node that has not moved the robot by itself `waits` for orders, and `actions` give it some.
    A draft keeps its idle servos off the topics that the node may yet turn out to use.
    `sensors` are the channels that can fail, and `failures` maps a variable to one way of failing.
    """

    def __init__(
        self, robot: Robot, found: Survey, controllers: Controllers, is_draft: bool = False
    ) -> None:
        self.channels: list[str] = []
        self.parts: list[str] = []
        self.servos: dict[str, str] = {}
        self.actions: list[str] = []
        self.sensors: list[str] = []
        self.failures: dict[str, str] = {}
        self.loose: list[str] = []
        self.typing: str | None = None
        self._robot, self._found, self._controllers = robot, found, controllers
        self._is_draft = is_draft
        self._names = {ACTION, CALL, STATE, "typed"}  # the bench's own events
        self._placed: dict[str, tuple[Servo, str]] = {}  # by variable, with its channel's topic
        for output in sorted(self._of("output"), key=lambda topic: "cmd_vel" not in topic.name):
            self._output(output)
        unserved = [action for action in self._of("action") if not self._serve(action)]
        self.commanded = list(self._placed)  # the variables of the servos that the node commands
        self.waits = not any(topic in found.sent for _, topic in self._placed.values())
        self._hold_the_rest("/idle" if is_draft else "")
        if not self.commanded:
            usual = USUAL[robot.main].name
            self.loose.append(f"The node has no command for the {robot.main}, which is on {usual}.")
        self._give_orders([*self._feed_inputs(), *self._of(*_CALLERS)])
        for client in (*self._of("service"), *unserved):
            self.loose.append(f"Nothing serves {client.name} ({client.type}) yet: see peer_of.")
        if "base" in self._placed and self._placed["base"][1] in found.on_system_time:
            self.parts.append(call("SystemClockStamps", Code("base")))
        if found.managed:
            self.parts.append(call("LifecycleManager", found.managed))
        if found.failure:
            place = f" at {found.failed_at}" if found.failed_at else ""
            self.loose.append(f"The node failed{place}: {' '.join(found.failure.split())}")

    def connects_as(self, other: "Wiring") -> bool:
        """Whether a node would meet the same topics and servers in both."""
        ours = self.channels, self.servos, self.parts
        return ours == (other.channels, other.servos, other.parts)

    def _of(self, *roles: str) -> list[Connection]:
        return [connection for connection in self._found.connections if connection.role in roles]

    def _output(self, topic: Connection) -> None:
        servo = self._servo_for(topic, topic.name)
        if servo and not self._holder(servo):
            self._place(servo, topic)
            return
        is_motion = bool(servo) or topic.type in (*TAKES["SteeredDrive"], TRAJECTORY)
        self._channel(topic, sampled="Twist" in topic.type, required=not is_motion)
        if kind := self._controllers.others.get(topic.name.split("/")[-2]):
            self.loose.append(f"{topic.name} moves nothing: the bench has no {kind}.")
        elif is_motion:
            why = "another topic has its joints" if servo else "the robot has no such joints"
            self.loose.append(f"{topic.name} moves nothing, as {why}.")

    def _serve(self, action: Connection) -> bool:
        """Goals become messages on a topic beside the action, as ros2_control has one there."""
        if action.type not in SERVERS:
            return False
        end = "joint_trajectory" if action.type in TAKES["TrajectoryServo"] else "commands"
        topic = f"{action.name.rpartition('/')[0]}/{end}"
        if not (servo := self._servo_for(action, topic)):
            return False
        variable = self._holder(servo) or self._place(
            servo, Connection("output", topic, TAKES[servo.kind][0])
        )
        if action.type not in TAKES[self._placed[variable][0].kind]:
            return False
        self.parts.append(call(SERVERS[action.type], Code(variable), action.name, **servo.server))
        return True

    def _servo_for(self, command: Connection, topic: str) -> Servo | None:
        """The controller that the name speaks of, or else one that a remapping would lead to."""
        robot, words = self._robot, command.name.split("/")
        able = [servo for servo in self._controllers.servos if command.type in TAKES[servo.kind]]
        if named := next((servo for servo in able if servo.name in words), None):
            return named
        if any(name in words for name in self._controllers.others):
            return None
        guess = suggested(command, robot, self._found.sent.get(topic))
        group = group_of(command, robot)
        alike = (servo for servo in able if servo.group(robot) == group)
        like = next(
            (it for it in alike if group == "base" or (guess and it.kind == guess.kind)), None
        )
        if like and group != "base" and command != USUAL[group]:
            self.loose.append(f"{command.name} is taken to be remapped to {like.name}.")
        return like or guess

    def _holder(self, servo: Servo) -> str | None:
        """The variable of the servo that has any of this one's joints already."""
        placed = self._placed.items()
        return next((variable for variable, (it, _) in placed if it.moved & servo.moved), None)

    def _place(self, servo: Servo, topic: Connection, required: bool = True) -> str:
        robot, group = self._robot, servo.group(self._robot)
        numbered = (f"{group}_{number}" for number in count(2))
        variable = next(name for name in chain([group], numbered) if name not in self._placed)
        self._placed[variable] = servo, topic.name
        channel = self._channel(topic, sampled=group == "base", required=required)
        named = {tuple(joints): Code(name) for name, joints in robot.groups.items()}
        joints = [named.get(tuple(names), names) for names in servo.joints]
        start = (
            [robot.initial.get(name, 0.0) for name in servo.joints[0]] if group != "base" else []
        )
        options = {**servo.options, **({"start": start} if any(start) else {})}
        self.servos[variable] = call(servo.kind, channel, *joints, **options)
        return variable

    def _hold_the_rest(self, namespace: str) -> None:
        """A joint with no servo would flop, where the real robot's controller holds it."""
        robot = self._robot
        for group, usual in USUAL.items():
            topic = usual._replace(name=namespace + usual.name)
            if not (
                servo := self._servo_for(usual, "") if group == "base" else suggested(usual, robot)
            ):
                continue
            held = {name for placed, _ in self._placed.values() for name in placed.moved}
            if group != "base":
                servo = replace(servo, joints=([it for it in servo.joints[0] if it not in held],))
            if servo.moved and not servo.moved & held:
                is_taken = any(it.name == topic.name for it in self._found.connections)
                is_taken |= any(name == topic.name for _, name in self._placed.values())
                self._place(servo, topic._replace(name="/idle" * is_taken + topic.name), False)

    def _feed_inputs(self) -> Iterable[Connection]:
        """Gives the inputs that no sensor fits."""
        base, model = self._placed.get("base", [None])[0], self._robot.model.name
        on_tf = {topic.role for topic in self._found.connections if topic.name == "/tf"}
        if base and on_tf == {"input"}:  # nothing of the controller's own localises the robot
            base = replace(base, odometry={**base.odometry, "map_frame_id": "map"})
        inputs = self._of("input")
        requests = (Request(it, self._robot, base, inputs) for it in inputs if it.type in SENSORS)
        sensors = {request.topic: SENSORS[request.topic.type](request) for request in requests}
        shared = [topic for it in sensors.values() if it for topic in it.companions.values()]
        behind_tf = self._sensors_behind_tf(base) if "input" in on_tf else {}
        fed = sum(bool(it) for topic, it in sensors.items() if topic not in shared) + len(behind_tf)
        for topic in (topic for topic in inputs if topic not in shared):
            if sensor := sensors.get(topic):
                self._add_sensor(sensor, topic, fed)
            elif topic.name.endswith("/robot_description") and self._robot.model.urdf:
                self.parts.append(call("RobotDescription", model, topic.name))
            elif topic.name == "/tf":
                self.parts.append(call("Transforms", Code("JOINTS"), model))
                for source, behind in behind_tf.items():
                    self._add_sensor(behind, source, fed, required=False)
            elif topic.name != "/tf_static":
                yield topic

    def _sensors_behind_tf(self, base: Servo | None) -> dict[Connection, Sensor]:
        """A node may know its base's or its arm's pose from /tf alone, which fails with these."""
        sources = [ODOMETRY, STATES] if "arm" in self.commanded else [ODOMETRY]
        read = {topic.type for topic in self._of("input")}
        return {
            topic: sensor
            for topic in sources
            if topic.type not in read
            and (sensor := SENSORS[topic.type](Request(topic, self._robot, base)))
        }

    def _add_sensor(
        self, sensor: Sensor, topic: Connection, among: int, required: bool = True
    ) -> None:
        is_whole = sensor.kind != "Sensor"
        channel = self._channel(topic, sampled=True, required=required, is_whole=is_whole)
        others = {key: self._channel(it, sampled=True) for key, it in sensor.companions.items()}
        options = {**others, **sensor.options}
        if not self._is_draft:
            self.sensors.append(channel)
            options["faults"] = self._failure(sensor, topic, among)
        self.parts.append(call(sensor.kind, channel, *sensor.arguments, **options))
        if sensor.to_do and sensor.to_do not in self.loose:
            self.loose.append(sensor.to_do)

    def _failure(self, sensor: Sensor, topic: Connection, among: int) -> Code:
        """Only failures that a node could notice: with no stamp, an old reading looks new, and
        while 1e6 might be a true distance, -1e6 is out of every range."""
        is_stamped = sensor.kind != "Sensor" and not _SCALAR.fullmatch(topic.type)
        kinds = [] if is_stamped else [["silent", "unknown", "out_of_range"]]
        chance = {"chance": round(_MOST_FAILURES / among, 2) or 0.01} if among > 2 else {}
        name = "FAILURES" if is_stamped else "UNSTAMPED_FAILURES"
        self.failures[name] = call("Failure", *kinds, **chance, out_of_range=Code("-1e6"))
        return Code(name)

    def _give_orders(self, wants: list[Connection]) -> None:
        """A node that moves by itself gets none, as one might rightly stop it."""
        vocabulary = Vocabulary(self._found.files)
        if self._found.reads_keyboard:
            self.typing = "answer" if vocabulary.prompts else "press"
            if action := typing(vocabulary):
                self.actions.append(action)
            else:
                self.loose.append("The node reads the keyboard: add an action that calls press.")
        for want in wants:
            channel = self._channel(want) if want.role == "input" else None
            if self.waits and (action := order(want, channel, vocabulary)):
                self.actions.append(action)
            elif channel:
                self.loose.append(f"Nothing is sent on {want.name} yet: add a Sensor or a Publish.")
            elif self.waits:
                add = f"add a {_CALLERS[want.role]} action"
                self.loose.append(f"Nothing calls {want.name} ({want.type}) yet: {add}.")

    def _channel(
        self,
        topic: Connection,
        sampled: bool = False,
        required: bool = True,
        is_whole: bool = False,
    ) -> str:
        """Declare a channel, named after the end of its topic. Gives that name.

        A `Range` carries only its number, unless its sensor fills it all, as `is_whole` says.
        """
        words = topic.name.strip("/").split("/")
        endings = ["_".join(words[-last:]) for last in range(1, len(words) + 1)]
        numbered = (f"{endings[-1]}_{number}" for number in count(2))
        name = next(option for option in chain(endings, numbered) if option not in self._names)
        self._names.add(name)
        wanted = [
            ("field", "data", _SCALAR.fullmatch(topic.type)),
            ("field", "range", topic.type == "sensor_msgs/Range" and not is_whole),
            ("sampled", True, sampled),
            ("required", False, not required),
            ("qos", call("Qos", latched=True), topic.latched),
            ("qos", call("Qos", reliable=False), not topic.reliable),
        ]
        options = {key: value for key, value, is_wanted in wanted if is_wanted}
        self.channels.append(call("Channel", name, topic.name, topic.type, topic.role, **options))
        return name
