from math import hypot, pi, sqrt

import numpy as np
import pytest
from sensor_yard import OPTICAL_RPY, listen, on_head, yard

from cdv_bench import Bumper, Camera, Delay, Lidar3d, RangeSensor, declared_sensor, pixels, points
from cdv_bench.core.errors import InputError

RGBD = f"""<sensor name="eye" type="rgbd_camera"><pose>0.5 0 0 0 0 0</pose>
<update_rate>5</update_rate><camera><horizontal_fov>{pi / 2}</horizontal_fov>
<image><width>80</width><height>60</height><format>B8G8R8</format></image>
<clip><near>0.2</near><far>50</far></clip><depth_camera><clip><near>1.3</near></clip></depth_camera>
<noise><type>gaussian</type><stddev>0.01</stddev></noise></camera></sensor>"""
LIDAR = """<sensor name="lidar" type="gpu_lidar"><gz_frame_id>laser</gz_frame_id><lidar><scan>
<horizontal><samples>5</samples><min_angle>-0.2</min_angle><max_angle>0.2</max_angle></horizontal>
{}</scan><range><min>0.1</min><max>3.01</max></range></lidar></sensor>"""
RINGS = "<vertical><samples>3</samples><min_angle>-0.05</min_angle><max_angle>0.05</max_angle>"


def test_an_rgbd_camera_has_the_files_pose_rate_range_noise_and_optical_frame(tmp_path):
    scene = yard(tmp_path, sensors=RGBD, links=on_head("lens", f"0.5 0 0 {OPTICAL_RPY}"))
    images = listen(scene, declared_sensor("depth", scene, "eye"), seconds=0.3)["depth"]
    assert [image["header"] for image in images] == [
        {"stamp": stamp, "frame_id": "lens"} for stamp in (0, 0.2)
    ]
    wall = pixels(images[0])[:40, 40:]
    assert (wall.mean(), wall.std()) == pytest.approx((2.5, 0.01), abs=1e-3)
    assert pixels(images[0])[30, 25] == -np.inf  # the cube, at 1.25 m


def test_keywords_replace_the_files_and_faults_are_added_to_its_noise(tmp_path):
    scene = yard(tmp_path, sensors=RGBD)
    camera = declared_sensor("c", scene, "robot/eye", kind=Camera, rate=2, faults=[Delay(0.1)])
    assert (camera.rate, camera.encoding, camera.depths) == (2, "bgr8", (0.2, 50))
    assert list(camera.faults) == ["c.noise", "c.delay"]


def test_a_lidar_is_a_scan_a_cloud_or_a_range(tmp_path):
    scene = yard(tmp_path, sensors=LIDAR.format(""))
    ranger = declared_sensor("range", scene, "lidar", kind=RangeSensor)
    heard = listen(scene, declared_sensor("scan", scene, "lidar"), ranger)
    assert heard["scan"][0]["header"]["frame_id"] == "laser"
    assert heard["scan"][0]["ranges"] == pytest.approx([np.inf, np.inf, 3, np.inf, 1.7856], 1e-4)
    assert heard["range"][0]["range"] == pytest.approx(hypot(1.75, 0.25), abs=0.005)
    scene = yard(tmp_path, sensors=LIDAR.format(RINGS + "</vertical>"))
    lidar = declared_sensor("cloud", scene, "robot/head/lidar")
    assert isinstance(lidar, Lidar3d)
    heights = points(listen(scene, lidar)["cloud"][0])["z"][:, 2]
    assert heights == pytest.approx(3 * np.tan([-0.05, 0, 0.05]), abs=1e-6)


def test_a_sonar_points_down_its_z_axis_and_a_contact_sensor_is_a_bumper(tmp_path):
    sonar = '<sensor name="s" type="sonar"><sonar><max>2</max></sonar></sensor>'
    scene = yard(tmp_path, sensors=sonar + '<sensor name="c" type="contact"/>')
    assert listen(scene, declared_sensor("range", scene, "s"))["range"][0][
        "range"
    ] == pytest.approx(1)
    assert isinstance(declared_sensor("bump", scene, "c"), Bumper)


def test_a_urdfs_imu_has_each_axis_noise(tmp_path):
    (tmp_path / "r.urdf").write_text("""<robot name="r"><link name="base"/>
<gazebo reference="base"><sensor name="imu" type="imu"><update_rate>200</update_rate><imu>
<angular_velocity><z><noise type="gaussian"><stddev>0.1</stddev><mean>0.5</mean></noise></z>
<x><noise type="none"><stddev>9</stddev></noise></x></angular_velocity>
<linear_acceleration><y><noise type="gaussian"><bias_mean>0.3</bias_mean>
<dynamic_bias_stddev>0.01</dynamic_bias_stddev>
<dynamic_bias_correlation_time>8</dynamic_bias_correlation_time></noise></y></linear_acceleration>
</imu></sensor></gazebo></robot>""")
    imu = declared_sensor("imu", tmp_path / "r.urdf", "imu")
    bias = "imu.linear_acceleration_y_bias"
    assert list(imu.draws[bias].classes) == [0.3, -0.3]
    assert imu.faults["imu.linear_acceleration_y_drift"].amount == 0.01 * sqrt(8 / 2)
    readings = listen(tmp_path / "r.urdf", imu, seconds=2, draws={bias: -0.3})["imu"]
    turns = np.array([[it["angular_velocity"][axis] for axis in "xz"] for it in readings])
    assert len(readings) == 400
    assert [*turns.mean(axis=0), *turns.std(axis=0)] == pytest.approx([0, 0.5, 0, 0.1], abs=0.015)
    assert readings[0]["linear_acceleration"]["y"] == pytest.approx(-0.3, abs=0.08)


@pytest.mark.parametrize(
    ("sensors", "options", "cause"),
    [
        ('<sensor name="eye" type="thermal"/>', {}, r"yard.sdf:\d+.*'thermal'"),
        (RGBD.replace(">80<", ">eighty<"), {}, r"yard.sdf:\d+.*<width>.*a number"),
        (RGBD.replace(">80<", ">0<"), {}, r"yard.sdf:\d+.*needs a width"),
        (RGBD.replace("gaussian", "pink"), {}, r"yard.sdf:\d+.*'pink'"),
        (RGBD, {"kind": Lidar3d}, "test_declared.py.*DepthCamera or Camera"),
        (RGBD.replace('"eye"', '"eyes"'), {}, "test_declared.py.*unknown sensor 'eye'.*eyes"),
    ],
)
def test_what_cannot_be_simulated_is_refused_at_its_line(tmp_path, sensors, options, cause):
    with pytest.raises(InputError, match=cause):
        declared_sensor("depth", yard(tmp_path, sensors=sensors), "eye", **options)
