"""What robot_state_publisher gives an arm stack: the robot's description, and its transforms."""

from collections.abc import Callable, Mapping, Sequence
from math import cos, isfinite, nan, sin

from cdv_bench.check.geometry import joint
from cdv_bench.core.channel import Plain, Qos
from cdv_bench.core.clock import nanos
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.parts.sensors import JointStates
from cdv_bench.parts.tf import has_tf, latest_stamp, tf_sender, transform
from cdv_bench.scene.model import Joint, Link, Model
from cdv_bench.scene.pose import Pose
from cdv_bench.sim.part import Part, joint_names
from cdv_bench.sim.stage import Stage, check_rate

_LATCHED = Qos(latched=True, depth=1)
_Publish = Callable[[Mapping[str, float], float], None]  # takes joints' positions, and their stamp


def _model(stage: Stage, name: str, where: Where) -> Model:
    if name not in (models := stage.world.scene.models):
        raise unknown("model", name, models, where)
    return models[name]


class RobotDescription(Part[None]):
    """Latches a model's URDF, with its xacro expanded, on `topic`. It needs ROS."""

    def __init__(self, model: str = "robot", topic: str = "/robot_description") -> None:
        self.model, self.topic = model, topic

    def start(self, stage: Stage) -> None:
        if (urdf := _model(stage, self.model, self.where).urdf) is None:
            raise InputError(f"the model {self.model!r} was not read from a URDF", self.where)
        if stage.open_peer:
            stage.open_peer().advertise(self.topic, "std_msgs/String", _LATCHED)({"data": urdf})


class Transforms(Part[None]):
    """Publishes a model's fixed joints on `/tf_static`, and `joints` and their mimics on `/tf`.

    A joint that a `JointStates` reports follows that sensor's messages, with their faults and
    stamps, at no more than `rate` Hz. Any other is exact, at that rate. It needs the controller
    attached over ROS, and `tf2_msgs` installed.
    """

    def __init__(self, joints: Sequence[str], model: str = "robot", rate: float = 20.0) -> None:
        check_rate(rate)
        self.joints, self.model, self.rate = joint_names(joints), model, rate
        self.reads = [joint(name).position for name in self.joints]
        self.assumptions = [
            f"The bench stands in for robot_state_publisher, at up to {rate:g} Hz: /tf has the "
            "faults of the joint states, and is exact for a joint that no JointStates reports."
            if has_tf()
            else "/tf is not published, as tf2_msgs is not installed."
        ]

    def start(self, stage: Stage) -> None:
        fixed = self.fixed(stage)
        if stage.open_peer and (send := tf_sender(stage)):
            stage.open_peer().advertise("/tf_static", "tf2_msgs/TFMessage", _LATCHED)(fixed)
            self.follow(stage, send)

    def fixed(self, stage: Stage) -> Plain:
        """The message for `/tf_static`."""
        links = (link for link in self._children(stage) if not link.joint)
        return {"transforms": [_stamped(link, link.pose, 0.0) for link in links]}

    def follow(self, stage: Stage, send: Callable[[Plain], object]) -> None:
        """From now on, call `send` with each message for `/tf`."""
        scene = stage.world.scene
        hinges = [(link, link.joint) for link in self._children(stage) if link.joint]

        def publish(positions: Mapping[str, float], stamp: float) -> None:
            transforms = [
                _stamped(link, link.pose @ _moved(hinge, positions[_leader(hinge)]), stamp)
                for link, hinge in hinges
                if _leader(hinge) in positions
            ]
            if transforms:
                send({"transforms": transforms})

        names = [scene.joint(name, self.where).name for name in self.joints]
        unreported = dict(zip(names, self.reads, strict=True))
        for sensor in _joint_sensors(stage):
            reported = [scene.joint(name, sensor.where).name for name in sensor.joints]
            if taken := [name for name in reported if name in unreported]:
                unreported = {name: read for name, read in unreported.items() if name not in taken}
                self._relay(stage, sensor.channel, taken, publish)
        if readers := {name: stage.reader(read) for name, read in unreported.items()}:
            exact = lambda: {name: read(stage.values) for name, read in readers.items()}  # noqa: E731
            stage.every(1 / self.rate, lambda: publish(exact(), stage.now))

    def _relay(self, stage: Stage, channel: str, joints: Sequence[str], publish: _Publish) -> None:
        """As upstream, pass on a message only if its stamp is an interval, in whole milliseconds,
        after that of the last one passed on. So a stale message gives no transforms at all."""
        full_names = {name.rpartition("/")[2]: name for name in joints}
        interval, due = nanos(int(1000 / self.rate) / 1000), 0

        def relay(state: Plain) -> None:
            nonlocal due
            names, positions = state.get("name", ()), state.get("position", ())
            stamp = latest_stamp(stage.bus[channel])
            if len(names) == len(positions) and nanos(stamp) >= due:
                due = nanos(stamp) + interval
                reported = zip(names, positions, strict=True)
                publish(
                    {full_names[name]: at for name, at in reported if name in full_names}, stamp
                )

        stage.subscribe(channel, relay)

    def _children(self, stage: Stage) -> list[Link]:
        return [link for link in _model(stage, self.model, self.where).links if link.parent]


def _joint_sensors(stage: Stage) -> list[JointStates]:
    """Those on the topic that robot_state_publisher reads come first."""
    sensors = [part for part in stage.parts if isinstance(part, JointStates)]
    topics = {sensor: stage.bus[sensor.channel].channel.topic for sensor in sensors}
    return sorted(sensors, key=lambda sensor: topics[sensor].rpartition("/")[2] != "joint_states")


def _leader(moving: Joint) -> str:
    return moving.mimic.joint if moving.mimic else moving.name


def _moved(moving: Joint, position: float) -> Pose:
    if moving.mimic:
        position = position * moving.mimic.multiplier + moving.mimic.offset
    if moving.kind == "prismatic":
        return Pose(*(position * component for component in moving.axis))
    half = position / 2 if isfinite(position) else nan  # Python refuses the cosine of infinity
    return Pose(0.0, 0.0, 0.0, cos(half), *(sin(half) * component for component in moving.axis))


def _stamped(link: Link, pose: Pose, stamp: float) -> Plain:
    return transform(str(link.parent).partition("/")[2], link.name.partition("/")[2], pose, stamp)
