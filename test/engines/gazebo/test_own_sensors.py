"""Our sensors against Gazebo's own, side by side on one turning head, with somebody walking by."""

import numpy as np
import pytest
import yaml
from sensor_yard import CHANNELS, Turning, listen, yard

import cdv_bench as cdv
from cdv_bench.core.bulk import pixels, points

pytestmark = [pytest.mark.gazebo, pytest.mark.opengl]

CAMERA = """<camera><horizontal_fov>1.2</horizontal_fov><camera_info_topic>gz/{}</camera_info_topic>
<image><width>160</width><height>120</height></image><clip><near>0.3</near><far>9</far></clip>
</camera>"""
FAN = "<{0}><samples>{1}</samples><min_angle>-{2}</min_angle><max_angle>{2}</max_angle></{0}>"
LIDAR = "<lidar><scan>{}</scan><range><min>0.3</min><max>9</max></range></lidar>"
ACROSS = FAN.format("horizontal", 640, 0.6)
SENSORS = {  # each channel's sensor: its type, rate and settings
    "depth": ("depth_camera", 30, CAMERA.format("camera_info")),
    "colour": ("camera", 10, CAMERA.format("colour_info")),
    "scan": ("gpu_lidar", 10, LIDAR.format(ACROSS)),
    "cloud": ("gpu_lidar", 10, LIDAR.format(ACROSS + FAN.format("vertical", 16, 0.15))),
    "imu": ("imu", 100, ""),
}
TOPICS = {"cloud": "cloud/points", "info": "camera_info"}
GAZEBO_TYPES = {"Imu": "IMU", "PointCloud2": "PointCloudPacked"}
PERSON = "<include><uri>model://person</uri><pose>2 -0.6 0 0 0 1.57</pose></include>"


@pytest.fixture(scope="module")
def heard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yard")
    sensors = "".join(
        f'<sensor name="{name}" type="{kind}"><pose>0.2 0.1 0 0 0.05 0</pose><topic>gz/{name}'
        f"</topic><update_rate>{rate}</update_rate>{settings}</sensor>"
        for name, (kind, rate, settings) in SENSORS.items()
    )
    world = yard(folder, PERSON, sensors)
    entries = [
        {
            "ros_topic_name": f"gz/{channel.name}",
            "gz_topic_name": "gz/" + TOPICS.get(channel.name, channel.name),
            "ros_type_name": channel.type,
            "gz_type_name": "gz.msgs." + GAZEBO_TYPES.get(kind := channel.type[12:], kind),
        }
        for channel in CHANNELS
        if channel.name in (*SENSORS, "info")
    ]
    (folder / "bridge.yaml").write_text(yaml.safe_dump(entries))
    topics, person = cdv.GazeboTopics(folder / "bridge.yaml"), cdv.Person("person", height=1.9)
    # Ours read at every step, so that there is one for each of Gazebo's stamps.
    more = {"depth": {"info": "info"}}
    ours = [
        cdv.declared_sensor(name, world, name, rate=100, **more.get(name, {})) for name in SENSORS
    ]
    return listen(
        world,
        *(topics, person, Turning(0.4, -0.1), *ours),
        channels=[*CHANNELS, *topics.connect([])],
        seconds=0.4,
        engine="gazebo",
        draws={"gazebo.seed": 1},
        script=lambda stage: stage[person].walk((2, 0), 1.4),
    )


def pairs(heard, name):
    """Ours and Gazebo's, wherever they have the same stamp."""
    ours = {round(message["header"]["stamp"], 6): message for message in heard[name]}
    found = [(ours[round(one["header"]["stamp"], 6)], one) for one in heard[f"gz_{name}"]]
    assert len(found) >= 3
    return found


def is_smooth(depths):
    around = np.lib.stride_tricks.sliding_window_view(np.pad(depths, 1, "edge"), (3, 3))
    return np.abs(around - depths[..., None, None]).max(axis=(2, 3)) < 0.02


def assert_alike(ours, theirs):
    """Within 1 cm, but for edges: where either changes by 2 cm from a reading to its neighbour.
    Gazebo's lidar picks the nearest pixel of a picture, so it is up to half a beam off there."""
    ours, theirs = (np.nan_to_num(np.atleast_2d(one), nan=99, posinf=99) for one in (ours, theirs))
    smooth = is_smooth(ours) & is_smooth(theirs)
    assert (smooth & (ours < 9)).mean() > 0.5
    assert np.abs(ours - theirs)[smooth].max() < 0.01


def test_depth_images_agree(heard):
    for ours, theirs in pairs(heard, "depth"):
        assert_alike(pixels(ours), pixels(theirs))


def test_a_camera_at_30_hz_keeps_gazebos_own_period(heard):
    stamps = [image["header"]["stamp"] for image in heard["gz_depth"]]
    assert np.diff(stamps).mean() == pytest.approx(0.033, abs=0.001)


def test_intrinsics_agree(heard):
    """Gazebo counts from the corner of the first pixel, and sensor_msgs from its centre."""
    assert heard["info"][0]["k"] == pytest.approx(heard["gz_info"][0]["k"], abs=0.51)


def test_scans_agree_and_both_see_the_person(heard):
    for ours, theirs in pairs(heard, "scan"):
        assert_alike(ours["ranges"], theirs["ranges"])
        assert theirs["ranges"][:300].min() < 2.2


def test_clouds_agree(heard):
    for messages in pairs(heard, "cloud"):
        assert_alike(*(np.sqrt(sum(points(one)[axis] ** 2 for axis in "xyz")) for one in messages))


def test_the_wall_is_red_in_the_same_pixels(heard):
    for messages in pairs(heard, "colour"):
        ours, theirs = (pixels(one).astype(int) @ (1, -4, -4) > 20 for one in messages)
        assert ours.mean() > 0.3
        assert (ours == theirs).mean() > 0.97


def test_the_imus_agree_within_two_percent(heard):
    for ours, theirs in pairs(heard, "imu")[3:]:
        for field in ("angular_velocity", "linear_acceleration"):
            first, second = (np.array([*one[field].values()]) for one in (ours, theirs))
            assert np.linalg.norm(first - second) < 0.02 * np.linalg.norm(second)
        # Gravity would hide the pull towards the axis, which is all that there is along y.
        sideways = ours["linear_acceleration"]["y"], theirs["linear_acceleration"]["y"]
        assert sideways[0] == pytest.approx(sideways[1], rel=0.02)
