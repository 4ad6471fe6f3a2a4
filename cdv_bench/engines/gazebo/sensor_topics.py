"""The names, topics and periods that Gazebo gives to a `<sensor>`."""

import posixpath

from cdv_bench.engines.plugins import RENDERED
from cdv_bench.scene.declarations import Declaration
from cdv_bench.scene.scene import Scene

_MILLISECOND = 10**6  # ns
# What follows the sensor's own scoped name, in the topic of one that has no <topic>.
_ENDINGS = {
    **{"gpu_lidar": "/scan", "gpu_ray": "/scan", "rgbd_camera": "", "rgbd": ""},
    **{"depth_camera": "/depth_image", "depth": "/depth_image", "force_torque": "/forcetorque"},
}


def absolute(topic: str) -> str:
    return "/" + topic.strip().strip("/").replace(" ", "_")


def scope(scene: Scene, sensor: Declaration) -> tuple[str, str]:
    """Its model's name, and its link's. Gazebo merges a URDF's fixed links into their parents."""
    link = scene.links[str(sensor.link)]
    model = scene.model_of(link)
    while model.urdf is not None and link.parent and not link.joint:
        link = scene.links[link.parent]
    return model.name, link.name.partition("/")[2]


def base_topic(scene: Scene, sensor: Declaration) -> str:
    if given := sensor.node.optional("topic").value(None, ""):
        return absolute(given)
    model, link = scope(scene, sensor)
    holder = f"joint/{sensor.joint.partition('/')[2]}" if sensor.joint else f"link/{link}"
    ending = _ENDINGS.get(sensor.kind, "/image" if sensor.kind in RENDERED else f"/{sensor.kind}")
    owner = f"world/{scene.world_name}/model/{model.replace('::', '/model/')}"
    return absolute(f"{owner}/{holder}/sensor/{sensor.name}{ending}")


def topics_of(scene: Scene, sensor: Declaration) -> list[str]:
    base = base_topic(scene, sensor)
    if sensor.kind not in RENDERED:
        return [base]
    if sensor.kind.startswith("gpu_"):
        return [base, f"{base}/points"]
    info = sensor.node.optional("camera/camera_info_topic").value(None, "")
    if sensor.kind.startswith("rgbd"):
        pictures = [f"{base}/{name}" for name in ("image", "depth_image", "points")]
        return [*pictures, absolute(info or f"{base}/camera_info")]
    beside, pictures = posixpath.join(posixpath.dirname(base), "camera_info"), [base]
    if sensor.kind.startswith("depth"):  # Jetty's passes over its <camera_info_topic>
        pictures += [f"{base}/points", beside]
    if sensor.kind.startswith("segmentation"):
        pictures = [f"{base}/colored_map", f"{base}/labels_map"]
        info = info or f"{base}/camera_info"
    return [*pictures, absolute(info or beside)]


def period_of(sensor: Declaration, step: int) -> int:
    """In ns. Gazebo cuts it to whole milliseconds, and reads no sensor twice in a step."""
    rate = sensor.node.optional("update_rate").number(None, 0.0)
    whole = int(1000 / rate + 1e-9) if rate > 0 else 0
    return max(whole, -(-step // _MILLISECOND)) * _MILLISECOND
