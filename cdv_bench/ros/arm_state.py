"""What robot_state_publisher gives an arm stack: the robot's description, and its transforms."""

from collections.abc import Callable, Sequence
from math import cos, sin

from cdv_bench.check.geometry import joint
from cdv_bench.core.channel import Plain, Qos
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.parts.tf import has_tf, tf_sender, transform
from cdv_bench.scene.model import Joint, Link, Model
from cdv_bench.scene.pose import Pose
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage

_LATCHED = Qos(latched=True, depth=1)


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

    `rate` is in Hz. It needs the controller attached over ROS, and `tf2_msgs` installed.
    """

    def __init__(self, joints: Sequence[str], model: str = "robot", rate: float = 20.0) -> None:
        if not rate > 0:
            raise InputError("a rate must be above zero", self.where)
        self.joints, self.model, self.rate = joints, model, rate
        self.reads = [joint(name).position for name in joints]
        self.assumptions = [
            f"The bench stands in for robot_state_publisher: /tf is exact, at {rate:g} Hz."
            if has_tf()
            else "/tf is not published, as tf2_msgs is not installed."
        ]

    def start(self, stage: Stage) -> None:
        fixed, moving = self.measurers(stage)
        if stage.open_peer and (send := tf_sender(stage)):
            stage.open_peer().advertise("/tf_static", "tf2_msgs/TFMessage", _LATCHED)(fixed)
            stage.every(1 / self.rate, lambda: send(moving()))

    def measurers(self, stage: Stage) -> tuple[Plain, Callable[[], Plain]]:
        """The message of fixed transforms, and the function that gives one of moving transforms."""
        links = [link for link in _model(stage, self.model, self.where).links if link.parent]
        names = [stage.world.scene.joint(name, self.where).name for name in self.joints]
        readers = dict(zip(names, map(stage.reader, self.reads), strict=True))
        known = [
            (link, link.joint) for link in links if link.joint and _leader(link.joint) in readers
        ]

        def moving() -> Plain:
            poses = [
                (link, _moved(hinge, readers[_leader(hinge)](stage.values)))
                for link, hinge in known
            ]
            return {"transforms": [_stamped(link, link.pose @ by, stage.now) for link, by in poses]}

        fixed = [_stamped(link, link.pose, 0.0) for link in links if not link.joint]
        return {"transforms": fixed}, moving


def _leader(moving: Joint) -> str:
    return moving.mimic.joint if moving.mimic else moving.name


def _moved(moving: Joint, position: float) -> Pose:
    if moving.mimic:
        position = position * moving.mimic.multiplier + moving.mimic.offset
    if moving.kind == "prismatic":
        return Pose(*(position * component for component in moving.axis))
    return Pose(
        0.0,
        0.0,
        0.0,
        cos(position / 2),
        *(sin(position / 2) * component for component in moving.axis),
    )


def _stamped(link: Link, pose: Pose, now: float) -> Plain:
    return transform(str(link.parent).partition("/")[2], link.name.partition("/")[2], pose, now)
