"""A named stream of messages between the bench and the controller, and its ROS topic."""

from dataclasses import KW_ONLY, dataclass, field as dataclass_field
from typing import Any, Literal, TypeAlias

from cdv_bench.core.errors import Where, caller, unknown

# A plain message, or a part of one: dicts, lists, arrays, numbers and text. Its shape is that of
# its channel's ROS type, which is known only at run time.
Plain: TypeAlias = Any

_DIRECTIONS = ("input", "output")  # as the controller sees them
# Their `data` is too large to keep in a trace, or to turn into a list.
BULKY_TYPES = ("sensor_msgs/Image", "sensor_msgs/CompressedImage", "sensor_msgs/PointCloud2")


@dataclass(frozen=True)
class Qos:
    """The bench's side of a topic's quality of service.

    It is best effort unless `reliable`, and transient local if `latched`. It keeps `depth`
    messages.
    """

    reliable: bool = True
    latched: bool = False
    depth: int = 10


@dataclass(frozen=True)
class Channel:
    """A `topic` of a ROS `type`, which the bench knows by `name`.

    `direction` is as the controller sees it. On the bus, messages are plain values.
    A message is a dict of its fields, with lists or arrays for sequences and seconds for times
    and durations; fields left out keep their defaults. With `field` (a dotted path) the value is
    that one field. A `sampled` channel is a periodic reading: the trace keeps it as signals
    rather than as events. The controller must subscribe to every `required` input.
    """

    name: str
    topic: str
    type: str
    direction: Literal["input", "output"]
    _: KW_ONLY
    field: str | None = None
    sampled: bool = False
    required: bool = True
    qos: Qos = Qos()
    where: Where = dataclass_field(default_factory=caller, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.direction not in _DIRECTIONS:
            raise unknown("direction", self.direction, _DIRECTIONS, self.where)

    @property
    def short_type(self) -> str:
        """The type as `std_msgs/String`, however it was spelt."""
        return shortened(self.type)

    @property
    def is_bulky(self) -> bool:
        """Whether it carries the bytes of images or clouds, of which a trace keeps a checksum."""
        return self.short_type in BULKY_TYPES and self.field in (None, "data")


def shortened(type_name: str) -> str:
    return type_name.strip().replace(".", "/").replace("/msg/", "/")


def pick(message: Plain, path: str) -> Plain:
    """The part of a plain message at a dotted path such as `linear.x` or `ranges.0`."""
    for key in filter(None, path.split(".")):
        message = message[int(key)] if key.isdigit() else message[key]
    return message
