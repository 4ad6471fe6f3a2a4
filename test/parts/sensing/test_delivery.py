"""Images and clouds on their way to a controller, back from it, and into traces and bags."""

import os
import pickle
from contextlib import closing
from unittest.mock import patch

import numpy as np
import pytest
from sensor_yard import CHANNELS, Turning, listen, yard

from cdv_bench import Channel, DepthCamera, DepthNoise, pixels, points
from cdv_bench.core.bulk import without_bulk
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.ros.bags.definitions import Types
from cdv_bench.ros.bags.recording import Recorder
from cdv_bench.run.loading import sources
from cdv_bench.run.runner import Runner

BENCH = """
import cdv_bench as cdv

bench = cdv.Bench(
    "yard",
    world="yard.sdf",
    controllers={"echo": cdv.Controller(plain="echo.py:run", rclpy="node.py:main")},
    channels=[
        cdv.Channel("depth", "/depth", "sensor_msgs/Image", "input", sampled=True),
        cdv.Channel("cloud", "/cloud", "sensor_msgs/PointCloud2", "input", sampled=True),
        cdv.Channel("back", "/back", "sensor_msgs/PointCloud2", "output"),
    ],
    parts=[cdv.DepthCamera("depth", "head", points="cloud", width=320, height=240, rate=5)],
    requirements=[cdv.Requirement("R1", "It stays", cdv.always(cdv.frame("head").z > 0))],
    duration=0.5,
)
"""
ECHO = """
def run(port):
    port.listen("depth", lambda image: None)
    port.listen("cloud", lambda cloud: port.publish("back", cloud))
    port.sleep(10)
"""
NODE = """
import rclpy
from sensor_msgs.msg import Image, PointCloud2

def main():
    rclpy.init()
    node = rclpy.create_node("echo")
    back = node.create_publisher(PointCloud2, "back", 5)
    node.create_subscription(Image, "depth", lambda image: None, 5)
    node.create_subscription(PointCloud2, "cloud", back.publish, 5)
    rclpy.spin(node)
"""
OVER_ROS = [pytest.param(name, marks=pytest.mark.ros) for name in ("rclpy", "stepped", "process")]


@pytest.mark.parametrize("attach", ["plain", *OVER_ROS])
def test_a_cloud_goes_to_the_controller_and_back_into_a_bag_whole(tmp_path, attach):
    from rosbags.rosbag2 import Reader

    yard(tmp_path)
    for name, text in {"bench.py": BENCH, "echo.py": ECHO, "node.py": NODE}.items():
        (tmp_path / name).write_text(text)
    setup = Setup(bench=str(tmp_path / "bench.py"), attach=attach)
    with patch.dict(os.environ), closing(Runner(setup)) as runner:
        recorder = Recorder(runner.bench)
        scenario = runner.bench.space.concretise(AbstractTest("idle", ()), 0, runner.setup)
        run = runner.simulate(scenario, [recorder])
    assert run.error is None
    assert len(pickle.dumps(run.trace)) < 20_000
    recorder.write(run.trace, tmp_path / "bag")
    decode = Types().decoder("sensor_msgs/msg/PointCloud2")
    with Reader(tmp_path / "bag") as bag:
        raws = {connection.topic: raw for connection, _, raw in bag.messages()}
    sent, back = decode(raws["/cloud"]), decode(raws["/back"])
    assert isinstance(back["data"], np.ndarray)
    assert back["data"].tobytes() == sent["data"].tobytes()
    assert points(back)["z"][0, -1] == pytest.approx(3)
    assert run.trace.events[-1].value["data"] == without_bulk(sent)["data"]


@pytest.mark.parametrize("sampled", [True, False])
def test_a_trace_does_not_grow_with_its_images_and_its_digest_depends_on_them(tmp_path, sampled):
    def trace(width, seed):
        channels = [Channel("depth", "/depth", "sensor_msgs/Image", "input", sampled=sampled)]
        camera = DepthCamera("depth", "head", width=width, faults=[DepthNoise(0.01)])
        return listen(yard(tmp_path), camera, channels=channels, seed=seed, seconds=0.2).trace

    small, large = trace(10, 1), trace(100, 1)
    assert len(pickle.dumps(large)) - len(pickle.dumps(small)) < 50
    assert small.digest() == trace(10, 1).digest() != trace(10, 2).digest()


def test_no_subscriber_can_change_an_image_and_none_is_changed_by_the_next(tmp_path):
    parts = DepthCamera("depth", "head"), Turning(2.0)
    first, second = map(
        pixels, listen(yard(tmp_path), *parts, channels=CHANNELS, seconds=0.1)["depth"]
    )
    assert first[0, -1] == pytest.approx(3)
    assert second[0, -1] != pytest.approx(3)
    with pytest.raises(ValueError, match="read-only"):
        first[0, 0] = 0


def test_padded_big_endian_images_and_clouds_are_viewed_as_they_say():
    data = bytes([1, 0, 0, 2, 9, 9, 0, 3, 0, 4, 9, 9])
    size = {"height": 2, "width": 2, "is_bigendian": True, "data": data}
    assert pixels({**size, "step": 6, "encoding": "16UC1"}).tolist() == [[256, 2], [3, 4]]
    fields = [{"name": "ring", "offset": 0, "datatype": 4, "count": 1}]
    cloud = {**size, "point_step": 2, "row_step": 6, "fields": fields}
    assert points(cloud)["ring"].tolist() == [[256, 2], [3, 4]]


def test_a_visual_mesh_decides_a_result_only_where_there_is_a_colour_camera(tmp_path):
    mesh = tmp_path / "sign.obj"
    mesh.write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 2 3\nf 1 2 4\n")
    visual = "<visual name='v2'><geometry><mesh><uri>sign.obj</uri></mesh></geometry></visual>"
    yard(tmp_path, sensors=visual)
    (tmp_path / "echo.py").write_text(ECHO)
    coloured = BENCH.replace("DepthCamera", "Camera").replace('points="cloud", ', "")
    for name, text in {"depth.py": BENCH, "colour.py": coloured}.items():
        (tmp_path / name).write_text(text)
        files = sources(Setup(bench=str(tmp_path / name), attach="plain"))
        assert (mesh.resolve() in files) == (name == "colour.py")
