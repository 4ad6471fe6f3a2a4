from math import cos, hypot, inf, nan, pi, radians, sin, tan

import numpy as np
import pytest
from sensor_yard import Turning, block, listen, yard
from table_operator import ENGINES

from cdv_bench import BadBeams, Channel, Lidar3d, RangeNoise, RangeSensor, Rounding, points
from cdv_bench.core.errors import InputError


def echo(scene, *parts, engine="mujoco", **options):
    heard = listen(scene, RangeSensor("range", "head", **options), *parts, engine=engine)
    return heard["range"][0]["range"]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_cone_reads_the_nearest_thing_inside_it(tmp_path, engine):
    scene = yard(tmp_path)  # the cube's near edge is 8.1° to the left
    assert echo(scene, engine=engine, field_of_view=radians(10)) == pytest.approx(3)
    assert echo(scene, engine=engine) == pytest.approx(hypot(1.75, 0.25), abs=0.005)


def test_a_cone_finds_a_thin_leg_and_the_floor(tmp_path):
    scene = yard(tmp_path, block("leg", "0.03 0.03 2", "1.215 -0.2 1"))
    assert echo(scene) == pytest.approx(hypot(1.2, 0.2), abs=0.005)
    behind = Turning(start=pi)
    assert echo(scene, behind, field_of_view=radians(60)) == pytest.approx(1 / sin(radians(30)))


def test_a_range_out_of_limits_follows_rep_117_and_a_switch_reads_only_infinities(tmp_path):
    scene = yard(tmp_path)
    assert echo(scene, range_min=2) == -inf
    assert echo(scene, range_max=1.5) == inf
    assert [echo(scene, range_min=at, range_max=at) for at in (1.5, 2)] == [inf, -inf]


def test_a_wall_at_a_slant_gives_no_echo(tmp_path):
    slanted = yard(tmp_path), Turning(start=radians(-40))
    narrow = {"field_of_view": radians(10), "range_max": 6}
    assert echo(*slanted, **narrow) == pytest.approx(3 / cos(radians(35)))
    assert echo(*slanted, **narrow, max_incidence=radians(30)) == inf


def test_a_channel_may_carry_the_range_alone(tmp_path):
    channels = [Channel("range", "/r", "sensor_msgs/msg/Range", "input", field="range")]
    sensor = RangeSensor("range", "head", faults=[Rounding(0.25)])
    assert listen(yard(tmp_path), sensor, channels=channels)["range"] == [1.75]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_lidars_points_lie_on_the_wall_and_the_floor_ring_by_ring(tmp_path, engine):
    lidar = Lidar3d("cloud", "head", beams=8, rings=3, elevations=(-pi / 4, pi / 4))
    cloud = listen(yard(tmp_path), lidar, engine=engine)["cloud"][0]
    assert (cloud["height"], cloud["width"], cloud["header"]["frame_id"]) == (3, 8, "head")
    found = points(cloud)
    xyz = np.stack([found[axis] for axis in "xyz"], axis=2)
    around = np.arange(-4, 4) * pi / 4
    floor = np.column_stack([np.cos(around), np.sin(around), -np.ones(8)])
    assert xyz[0] == pytest.approx(floor, abs=1e-5)
    assert xyz[1, 3:6] == pytest.approx(np.array([[3, -3, 0], [3, 0, 0], [3, 3, 0]]), abs=1e-5)
    assert xyz[2, 4] == pytest.approx([3, 0, 3 * tan(pi / 4)], abs=1e-5)
    assert np.isnan(xyz[1:, 0]).all()
    assert found["ring"][:, 0].tolist() == [0, 1, 2]


def test_a_lidars_noise_is_along_its_beams_and_bad_beams_blind_a_sector(tmp_path):
    down = {"rings": 2, "elevations": (-pi / 3, -pi / 4)}
    noisy = Lidar3d("cloud", "head", **down, faults=[RangeNoise(0.02)])
    ring = points(listen(yard(tmp_path), noisy)["cloud"][0])[1]
    assert np.hypot(ring["x"], ring["y"]) == pytest.approx(-ring["z"], abs=1e-5)
    assert ring["z"].std() == pytest.approx(0.02 * sin(pi / 4), rel=0.15)
    blind = Lidar3d("cloud", "head", **down, faults=[BadBeams(nan, 0.5, width=0.1, gap=0.2)])
    clouds = listen(yard(tmp_path), blind, seconds=2)["cloud"]
    assert {np.isnan(points(cloud)["x"]).all(axis=0).sum() for cloud in clouds} == {0, 36}


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        (Lidar3d, {"elevations": (-15, 15)}, "radians"),
        (Lidar3d, {"angles": (0, 360)}, "radians"),
        (Lidar3d, {"rings": 0}, "rings"),
        (RangeSensor, {"field_of_view": 30}, "radians"),
        (RangeSensor, {"resolution": 1e-6}, "resolution"),
        (RangeSensor, {"max_incidence": 45}, "radians"),
    ],
)
def test_an_impossible_sensor_is_refused(kind, options, cause):
    with pytest.raises(InputError, match=cause):
        kind("range", "head", **options)
