import json
from base64 import b64decode
from io import BytesIO
from math import inf, nan, pi

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from PIL import Image
from rehearsal import rehearse
from sensor_yard import CHANNELS, Turning, yard

from cdv_bench import Delay, DepthCamera, Dropout, Holes, LaserScan, Lidar3d
from cdv_bench.campaign.evidence.pictures import depth_span, encoded, legend, picture_of
from cdv_bench.campaign.evidence.views import Views
from cdv_bench.core.bulk import cloud_message, image_message
from cdv_bench.store.sections.evidence import MOST_VIEW_BYTES

IMAGE, SCAN = "sensor_msgs/Image", "sensor_msgs/LaserScan"
SEEDS = {f"{channel.name}.seed": 1 for channel in CHANNELS}


def watched(folder, sensor, *more, seconds=0.3):
    """What gives the sensor's view for a failure at some time."""
    views = Views([sensor], BytesIO())
    channels = [channel for channel in CHANNELS if channel.name == sensor.channel]
    options = {"scene": yard(folder), "channels": channels, "seconds": seconds, "draws": SEEDS}
    _, trace = rehearse(views, sensor, *more, **options)
    return lambda time: views.around([time], trace)[0]


def latest(view, time):
    return [reading for reading in view["readings"] if reading["arrived"] <= time][-1]


def metres(reading):
    return np.frombuffer(b64decode(reading["numbers"]), "<i2") / 100


def colours(reading):
    return np.asarray(Image.open(BytesIO(b64decode(reading["image"].split(",")[1]))).convert("RGB"))


def shown(message, message_type):
    picture = picture_of(message, message_type, False)
    return encoded(picture, depth_span([picture]))


def test_a_delayed_scan_shows_the_world_as_it_was_when_it_was_taken(tmp_path):
    scanner = LaserScan("scan", "head", beams=3, angles=(-0.1, 0.1), faults=[Delay(0.25)])
    view = watched(tmp_path, scanner, Turning(-1.0), seconds=1.0)
    reading = latest(view(0.8), 0.8)
    times = [reading[key] for key in ("taken", "arrived", "replaced")]
    assert times == pytest.approx([0.5, 0.75, 0.85])
    assert metres(reading) == pytest.approx(3 / np.cos([0.6, 0.5, 0.4]), abs=0.05)
    assert view(0.1)["first"] >= 0.25


def test_in_a_dropout_the_view_is_the_last_reading_that_got_through(tmp_path):
    scanner = LaserScan("scan", "head", beams=3, faults=[Dropout(0.5, longest=1.0)])
    view = watched(tmp_path, scanner, seconds=6.0)
    name, start, end = max(view(3.0)["faults"], key=lambda burst: burst[2] - burst[1])
    assert name == "dropout"
    assert end - start > 0.3
    assert start - 0.11 <= latest(view(end), end)["arrived"] <= start


@pytest.mark.parametrize("options", [{}, {"encoding": "16UC1"}, {"channel": "cloud"}])
def test_a_depth_is_read_from_its_colour_by_the_scale(tmp_path, options):
    settings = {"channel": "depth", "link": "head", "width": 40, "height": 30} | options
    view = watched(tmp_path, DepthCamera(**settings))(0.2)
    picture, (near, far) = colours(latest(view, 0.2)), view["span"]
    shares = np.linspace(0, 1, 500)
    ramp = [np.interp(shares, np.linspace(0, 1, 5), part) for part in np.transpose(view["ramp"])]
    for column, depth in ((14, 1.75), (30, 3.0)):  # the cube is on the left
        share = shares[abs(np.transpose(ramp) - picture[15, column]).sum(axis=1).argmin()]
        assert near * (far / near) ** share == pytest.approx(depth, rel=0.02)


def test_a_lidars_cloud_is_thinned_and_keeps_what_is_near(tmp_path):
    reading = latest(watched(tmp_path, Lidar3d("cloud", "head", beams=900))(0.2), 0.2)
    x, y, z = metres(reading).reshape(-1, 3).T
    assert 500 < len(x) <= 2000
    assert reading["note"].startswith("14,400 points, nearest 1.77 m")
    on_cube = (x == 1.75) & (abs(z) <= 0.25)
    assert (y[on_cube].min(), y[on_cube].max()) == pytest.approx((0.25, 0.75), abs=0.1)


def test_a_cloud_with_x_ahead_is_not_taken_for_depths_whatever_its_frame_is_called():
    records = np.full((2, 2), np.array((3, 0, -1), [(axis, "<f4") for axis in "xyz"]))
    picture = picture_of(cloud_message({}, records), "sensor_msgs/PointCloud2", True)
    assert picture.content.tolist() == [[3, 0, -1]] * 4


def test_noisy_pictures_stay_within_the_limit_and_keep_the_failures_own(tmp_path):
    camera = DepthCamera("depth", "head", rate=4.0, faults=[Holes(0.3)])
    view = watched(tmp_path, camera, Turning(0.2), seconds=7.0)(6.1)
    assert MOST_VIEW_BYTES / 2 < len(json.dumps(view["readings"])) < MOST_VIEW_BYTES + 100
    assert latest(view, 6.1)["arrived"] == 6.0
    assert "30% no reading" in latest(view, 6.1)["note"]


@settings(max_examples=15, deadline=None)
@given(st.integers(0, 479), st.integers(0, 640))
def test_one_near_pixel_outlasts_the_shrinking_of_an_image(row, column):
    depths = np.full((480, 641), 4.0, np.float32)
    depths[row, column] = 0.5
    picture = colours(shown(image_message({}, depths, "32FC1"), IMAGE))
    assert picture.shape == (96, 129, 3)
    assert picture[row // 5, column // 5].tolist() == legend((1, 2))["ramp"][0]


def test_readings_that_are_no_distance_are_told_apart():
    ranges = [-inf, inf, nan, 0.0, 99.0, 2.5]
    scan = {"ranges": ranges, "angle_increment": pi / 5, "range_min": 0.1, "range_max": 10.0}
    assert (metres(shown(scan, SCAN)) * 100).round().tolist() == [-1, -2, -3, -3, -2, 250]
    picture = colours(shown(image_message({}, np.float32([ranges[:3]]), "32FC1"), IMAGE))
    marks = [f"#{pixel.tobytes().hex()}" for pixel in picture[0]]
    assert marks == list(legend((1, 2))["marks"].values())


@pytest.mark.parametrize(("encoding", "red"), [("rgb8", (255, 0, 0)), ("bgra8", (0, 0, 255, 9))])
def test_red_is_red_in_any_encoding(encoding, red):
    rows = np.full((480, 640, len(red)), red, np.uint8)
    picture = colours(shown(image_message({}, rows, encoding), IMAGE))
    assert picture.shape == (240, 320, 3)
    assert picture[9, 9].tolist() == pytest.approx([255, 0, 0], abs=3)


@pytest.mark.parametrize("message", [None, {}, {"encoding": "yuv422"}, {"ranges": []}])
@pytest.mark.parametrize("message_type", [IMAGE, SCAN, "sensor_msgs/CompressedImage"])
def test_a_message_that_cannot_be_drawn_says_so_and_raises_nothing(message, message_type):
    assert shown(message, message_type)["note"].startswith("It cannot be drawn")
