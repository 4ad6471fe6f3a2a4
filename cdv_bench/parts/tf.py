"""Publishing on `/tf`, for the parts that stand in for a node which does."""

from collections.abc import Callable
from importlib.util import find_spec

from cdv_bench.core.bus import Line
from cdv_bench.core.channel import Plain, Qos
from cdv_bench.core.clock import SECOND
from cdv_bench.scene.pose import Pose
from cdv_bench.sim.stage import Stage


def has_tf() -> bool:
    return find_spec("tf2_msgs") is not None


def tf_sender(stage: Stage) -> Callable[[Plain], None] | None:
    """What publishes on `/tf`, if the controller is attached over ROS and `tf2_msgs` is there."""
    if not (stage.open_peer and has_tf()):
        return None
    send: Callable[[Plain], None]
    send = stage.open_peer().advertise("/tf", "tf2_msgs/TFMessage", Qos(depth=100))
    return send


def latest_stamp(line: Line) -> float:
    """In seconds, the stamp that the controller finds on a channel's latest message."""
    taken = (line.bus.clock.now - line.age) / SECOND
    stamp = line.latest.get("header", {}).get("stamp")
    return stamp if isinstance(stamp, int | float) else taken


def transform(parent: str, child: str, pose: Pose, stamp: float) -> Plain:
    """A `geometry_msgs/TransformStamped`."""
    return {
        "header": {"stamp": stamp, "frame_id": parent},
        "child_frame_id": child,
        "transform": {
            "translation": dict(zip("xyz", pose[:3], strict=True)),
            "rotation": dict(zip("wxyz", pose[3:], strict=True)),
        },
    }
