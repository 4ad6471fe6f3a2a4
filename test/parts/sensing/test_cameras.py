from math import inf, pi

import numpy as np
import pytest
from sensor_yard import OPTICAL_RPY, Turning, listen, on_head, solid, yard
from table_operator import ENGINES

from cdv_bench import (
    Camera,
    Delay,
    DepthCamera,
    DepthNoise,
    Exposure,
    Ghosts,
    Holes,
    Person,
    PixelNoise,
    Smudge,
    pixels,
    points,
)
from cdv_bench.core.errors import InputError

# With a right angle of view, the focal length is 40 pixels and the middle is at (39.5, 29.5).
LENS = {"width": 80, "height": 60, "field_of_view": pi / 2}
# The cube's near face: 40 × 0.25 / 1.75 = 5.7 pixels up and down, and 5.7 to 17.1 to the left.
FACE = np.s_[24:36, 23:34]
WALL = np.s_[:40, 40:]


def depths(scene, *parts, link="robot/head", **options):
    return pixels(listen(scene, DepthCamera("depth", link, **LENS, **options), *parts)["depth"][0])


def colours(scene, *parts, **options):
    camera = Camera("colour", "robot/head", **LENS, **options)
    return pixels(listen(scene, camera, *parts)["colour"][0])


@pytest.mark.parametrize("engine", ENGINES)
def test_depth_is_along_the_axis_and_the_cloud_and_calibration_go_with_it(tmp_path, engine):
    camera = DepthCamera("depth", "head", points="cloud", info="info", **LENS)
    heard = listen(yard(tmp_path), camera, engine=engine, seconds=0.1)
    image, cloud, info = (heard[name][1] for name in ("depth", "cloud", "info"))
    header = {"stamp": pytest.approx(1 / 15), "frame_id": "head_optical_frame"}
    assert image["header"] == cloud["header"] == info["header"] == header
    assert (image["encoding"], image["step"]) == ("32FC1", 320)
    assert info["k"] == pytest.approx([40, 0, 39.5, 0, 40, 29.5, 0, 0, 1])
    depth = pixels(image)
    assert depth[WALL] == pytest.approx(3)
    assert np.isclose(depth, 1.75)[FACE].all()
    assert np.isclose(depth, 1.75).sum() == depth[FACE].size
    assert depth[59, 50] == pytest.approx(40 / 29.5)  # the floor, 1 m down
    assert points(cloud)[59, 50].tolist() == pytest.approx((10.5 / 29.5, 1, 40 / 29.5))


def test_depths_out_of_range_follow_rep_118_in_both_encodings(tmp_path):
    scene, limits = yard(tmp_path), {"range_min": 1.5, "range_max": 2.5}
    spots = ([59, 30, 30], [50, 30, 50])  # the floor, the cube and the wall
    assert depths(scene, **limits)[spots].tolist() == [-inf, 1.75, inf]
    assert depths(scene, **limits, encoding="16UC1")[spots].tolist() == [0, 1750, 0]
    cloud = listen(scene, DepthCamera("cloud", "head", **LENS, **limits))["cloud"][0]
    assert np.isnan(points(cloud)["z"][spots]).tolist() == [True, False, True]


def test_an_optical_link_and_a_pose_give_the_same_view_as_a_plain_link(tmp_path):
    scene = yard(tmp_path, links=on_head("eye_optical", f"0.5 0 0 {OPTICAL_RPY}"))
    posed = depths(scene, pose=(0.5, 0, 0, 0, 0, 0))
    assert posed[0, -1] == pytest.approx(2.5)
    assert depths(scene, link="eye_optical") == pytest.approx(posed)
    turned = depths(scene, Turning(start=1.0), pose=(0, 0, 0, 0, 0, -1.0))
    assert np.isclose(turned, depths(scene)).mean() > 0.999  # two rays graze an edge


def test_a_camera_sees_its_own_robot_but_not_the_surface_that_it_sits_on(tmp_path):
    mast = on_head("mast", "1 0 0 0 0 0", solid("0.2 0.2 0.2"))
    scene = yard(tmp_path, links=mast + on_head("eye", "0.05 0 0 0 0 0"))
    depth = depths(scene, link="eye")
    assert depth[[30, 0], [40, 79]] == pytest.approx([0.85, 2.95])


def test_glass_black_cloth_and_grazing_surfaces_give_no_true_depth(tmp_path):
    scene = yard(tmp_path)
    assert depths(scene, transparent="cube")[FACE] == pytest.approx(3)
    assert np.isnan(depths(scene, absorbing=["cube"])[FACE]).all()
    # Straight ahead, the floor is met at 60° in the row 29.5 + 40 × tan(30°) = 52.6.
    floor = depths(scene, max_incidence=pi / 3)[:, 40]
    assert np.flatnonzero(np.isnan(floor)).tolist() == list(range(43, 53))
    with pytest.raises(InputError, match="cube"):
        depths(scene, absorbing="cubes")


def test_depth_noise_grows_with_the_square_and_reaches_the_cloud_too(tmp_path):
    camera = DepthCamera("depth", "head", points="cloud", **LENS, faults=[DepthNoise(0.01)])
    heard = listen(yard(tmp_path), camera, seconds=1)
    series = np.array([pixels(image) for image in heard["depth"]])
    assert series[:, *WALL].std() == pytest.approx(0.09, rel=0.03)
    assert series[:, *FACE].std(axis=0, ddof=1).mean() == pytest.approx(0.0306, rel=0.08)
    assert (points(heard["cloud"][3])["z"] == series[3]).all()


def test_holes_ghosts_and_smudges_cover_their_share(tmp_path):
    scene = yard(tmp_path)
    holes = np.isnan(depths(scene, faults=[Holes(0.3, size=2)]))
    assert holes.mean() == pytest.approx(0.3, abs=0.04)
    assert (holes[::2, ::2] == holes[1::2, 1::2]).all()
    haunted = depths(scene, faults=[Ghosts(0.1, between=(0.5, 1.0))])
    assert (haunted <= 1).mean() == pytest.approx(0.1, abs=0.02)
    assert np.isnan(depths(scene, faults=[Smudge(0.25)])).sum() == 40 * 30


def test_a_late_picture_keeps_its_stamp_on_every_channel(tmp_path):
    camera = DepthCamera("depth", "head", info="info", **LENS, rate=10, faults=[Delay(0.25)])
    heard = listen(yard(tmp_path), camera, seconds=0.4)
    for name in "depth", "info":
        assert [message["header"]["stamp"] for message in heard[name]] == [0.0, 0.1]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.opengl
def test_colours_lie_where_the_geometry_puts_them(tmp_path, engine):
    heard = listen(yard(tmp_path), Camera("colour", "head", info="info", **LENS), engine=engine)
    red, green, _ = np.moveaxis(pixels(heard["colour"][0]), 2, 0)
    assert heard["colour"][0]["header"] == heard["info"][0]["header"]
    assert (red[WALL] > 100).all()
    assert not green[WALL].any()
    is_cube = (green > 100) & (red == 0)
    # Its side shows too, as far right as 39.5 - 40 × 0.25 / 2.25 = 35.1.
    assert np.flatnonzero(is_cube.any(axis=0)).tolist() == list(range(23, 36))
    assert np.flatnonzero(is_cube.any(axis=1)).tolist() == list(range(24, 36))


@pytest.mark.opengl
def test_colour_and_depth_agree_under_any_intrinsics_and_pose(tmp_path):
    scene, turned = yard(tmp_path), Turning(start=0.3)
    view = {"intrinsics": (70, 50, 30.2, 35.7), "pose": (0.2, 0.1, 0.2, 0.2, 0.1, -0.1)}
    red, green, _ = np.moveaxis(colours(scene, turned, **view), 2, 0)
    is_cube = np.isnan(depths(scene, turned, absorbing="cube", **view))
    assert is_cube.sum() > 300
    assert (is_cube != ((green > 100) & (red == 0))).sum() <= 2


@pytest.mark.opengl
def test_both_cameras_see_a_person_at_their_drawn_height(tmp_path):
    stands = "<include><uri>model://person</uri><name>ann</name><pose>2 -1 0 0 0 0</pose></include>"
    scene = yard(tmp_path, stands)
    tops = []
    for height in 1.2, 2.0:
        ann = Person("ann", height=height)
        near = (depths(scene, ann)[:40, 50:] < 2.5).any(axis=1).argmax()
        drawn = (colours(scene, ann)[:40, 50:, 1] > 0).any(axis=1).argmax()
        tops += [near, drawn]
    assert tops == pytest.approx([26, 26, 10, 10], abs=1)  # 29.5 - 40 × (height - 1) / 2


@pytest.mark.opengl
def test_encodings_noise_and_exposure_change_the_colours_as_stated(tmp_path):
    scene = yard(tmp_path)
    plain = colours(scene).astype(int)
    assert (colours(scene, encoding="bgr8") == plain[..., ::-1]).all()
    assert colours(scene, encoding="mono8")[WALL] == pytest.approx(0.299 * plain[0, -1, 0], abs=0.5)
    assert (colours(scene, faults=[Smudge(0.25)]) != plain).any(axis=2).sum() <= 40 * 30
    assert (colours(scene, faults=[Smudge(0.25)]).max(axis=2) == 0).sum() >= 40 * 30
    noise = colours(scene, faults=[PixelNoise(0.02)]) - plain
    assert noise[WALL][..., 0].std() == pytest.approx(5.1, rel=0.06)
    camera = Camera("colour", "head", **LENS, faults=[Exposure(0.5, 0.5, longest=0.2)])
    reds = {pixels(image)[0, -1, 0] for image in listen(scene, camera, seconds=1)["colour"]}
    assert reds == {plain[0, -1, 0], round(plain[0, -1, 0] / 2)}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"field_of_view": 87}, "radians"),
        ({"width": 10**5}, "pixels"),
        ({"width": 1.5}, "pixels"),
        ({"encoding": "jpeg"}, "encoding"),
        ({"intrinsics": (0, 1, 2, 3)}, "fx, fy"),
        ({"range_min": 500}, "range_min"),
        ({"pose": (1, 2, 3)}, "roll"),
    ],
)
@pytest.mark.parametrize("kind", [Camera, DepthCamera])
def test_an_impossible_camera_is_refused_at_its_line(kind, options, cause):
    with pytest.raises(InputError, match=f"test_cameras.py.*{cause}"):
        kind("depth", "head", **options)


def test_a_channel_or_a_fault_of_the_wrong_kind_is_refused(tmp_path):
    with pytest.raises(InputError, match="'imu' to be an input of sensor_msgs/CameraInfo"):
        depths(yard(tmp_path), info="imu")
    with pytest.raises(InputError, match="PixelNoise needs a Camera"):
        depths(yard(tmp_path), faults=[PixelNoise(0.1)])
