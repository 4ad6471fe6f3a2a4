"""Publishing on `/tf`, for the parts that stand in for a node which does."""

from collections.abc import Callable
from importlib.util import find_spec

from cdv_bench.core.channel import Plain, Qos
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


def transform(parent: str, child: str, pose: Pose, now: float) -> Plain:
    """A `geometry_msgs/TransformStamped`."""
    return {
        "header": {"stamp": now, "frame_id": parent},
        "child_frame_id": child,
        "transform": {
            "translation": dict(zip("xyz", pose[:3], strict=True)),
            "rotation": dict(zip("wxyz", pose[3:], strict=True)),
        },
    }
