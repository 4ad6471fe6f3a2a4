import json

import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from table_operator import ENGINES

from cdv_bench.core.errors import InputError
from cdv_bench.core.files import shipped
from cdv_bench.engines.drives import JointDrive
from cdv_bench.engines.probes import DistanceProbe, PoseProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.floor_grid import floor_grid
from cdv_bench.scene.maps import Map, _rectangles
from cdv_bench.scene.occupancy import read_occupancy
from cdv_bench.scene.scene import load_scene

COURIER = shipped("models/courier/courier.urdf")
SETTINGS = {
    "image": "map.png",
    "resolution": 0.1,
    "origin": [0, 0, 0],
    "negate": 0,
    "occupied_thresh": 0.65,
    "free_thresh": 0.196,
}
GREYS = np.array([[0, 50, 100, 101, 205, 254]], dtype=np.uint8)


def write_map(folder, pixels, **changes):
    given = {key: value for key, value in (SETTINGS | changes).items() if value is not None}
    Image.fromarray(pixels).save(folder / ("map.pgm" if given["image"] == "map.pgm" else "map.png"))
    (folder / "map.yaml").write_text("".join(f"{key}: {value}\n" for key, value in given.items()))
    return folder / "map.yaml"


@pytest.fixture
def room(tmp_path):
    """Turned a quarter, so that it is free from x = -1.9 to 0.9 and from y = 2.1 to 5.9, but for
    an unseen strip from y = 5 on."""
    pixels = np.zeros((30, 40), dtype=np.uint8)
    pixels[1:-1, 1:30], pixels[1:-1, 30:-1] = 254, 205
    return write_map(tmp_path, pixels, image="map.pgm", origin=[1, 2, np.pi / 2])


@pytest.mark.parametrize(
    ("changes", "cells"),
    [
        ({}, [100, 100, -1, -1, -1, 0]),
        ({"free_thresh": 0.25, "image": "map.pgm"}, [100, 100, -1, -1, 0, 0]),
        ({"negate": 1}, [0, -1, -1, -1, 100, 100]),
        ({"negate": "True", "resolution": "1e-1"}, [0, -1, -1, -1, 100, 100]),
        ({"mode": "Scale"}, [100, 100, 91, 90, 0, 0]),
        ({"mode": "raw", "negate": 1}, [0, 50, 100, -1, -1, -1]),
    ],
)
def test_greys_become_cells_by_the_map_servers_rules(tmp_path, changes, cells):
    assert read_occupancy(write_map(tmp_path, GREYS, **changes)).cells.tolist() == [cells]


def test_colour_and_deep_images_are_read_and_transparency_is_unknown(tmp_path):
    pixels = np.array([[[0, 0, 255, 255], [0, 0, 0, 254], [255, 255, 200, 255]]], dtype=np.uint8)
    assert read_occupancy(write_map(tmp_path, pixels)).cells.tolist() == [[100, -1, 0]]
    deep = write_map(tmp_path, GREYS.astype(np.uint16) * 257)
    assert read_occupancy(deep).cells.tolist() == [[100, 100, -1, -1, -1, 0]]


def test_the_images_top_row_is_the_farthest_along_y(tmp_path):
    assert read_occupancy(write_map(tmp_path, GREYS[:, ::5].T)).cells.tolist() == [[0], [100]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"origin": None}, "map.yaml: is not a Nav2 map: it has no origin"),
        ({"origin": [0, 0]}, "map.yaml:3: origin must be three numbers"),
        ({"resolution": "0,05"}, "map.yaml:2: resolution must be a number"),
        ({"resolution": 0}, "map.yaml:2: resolution must be above zero"),
        ({"occupied_thresh": 65}, "map.yaml:5: the thresholds must be in the order"),
        ({"mode": "binary"}, "map.yaml:7: .*trinary"),
        ({"negate": "maybe"}, "map.yaml:4: negate must be 0 or 1"),
        ({"image": "gone.pgm"}, "map.yaml:1: gone.pgm does not exist"),
        ({"image": "map.yaml"}, "map.yaml:1: .* is not a usable image"),
        ({"negate": 1, "occupied_thresh": 1}, "has no occupied cell"),
    ],
)
def test_a_bad_map_is_refused_with_its_line(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        load_scene(COURIER, Map(write_map(tmp_path, GREYS, **changes)))


@settings(max_examples=50, derandomize=True)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=7)))
def test_rectangles_cover_each_occupied_cell_once(cells):
    covered = np.zeros(cells.shape, dtype=int)
    for (left, bottom), (right, top) in _rectangles(cells):
        covered[bottom:top, left:right] += 1
    assert (covered == cells).all()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("unknown", "wall"), [("open", 5.9), ("solid", 5.0)])
def test_a_robot_sees_a_maps_walls_and_is_stopped_by_them(room, engine, unknown, wall):
    scene = load_scene(COURIER, Map(room, start=(0, 4, np.pi / 2), unknown=unknown))
    wheels = [JointDrive(f"{side}_wheel", "velocity") for side in ("left", "right")]
    world = World(scene, engine, [PoseProbe("robot"), DistanceProbe(("robot",), ("map",))], wheels)
    try:
        row, _ = world.reset()
        ranges = world.rays("laser", np.arange(4) * np.pi / 2, 10.0)
        world.step(np.array([10.0, 10.0]), rows := np.empty((250, len(row))))
    finally:
        world.close()
    assert ranges == pytest.approx([wall - 4, 1.9, 1.9, 0.9], abs=1e-4)
    assert row[7] == pytest.approx(0.6, abs=0.001)
    assert rows[:, 1].max() == pytest.approx(wall - 0.3, abs=0.02)


@pytest.mark.parametrize("start", [None, (0.95, 4, 0), (0, 5.5, 0)])
def test_a_start_off_the_free_floor_is_refused(room, start):
    with pytest.raises(InputError, match=r"which is not free on map\.yaml"):
        load_scene(COURIER, Map(room, start=start))


def test_a_world_includes_a_map_and_its_unseen_floor_is_not_free(room):
    (path := room.with_name("world.sdf")).write_text("""<sdf version="1.9"><world name="w">
    <include><uri>map.yaml</uri><pose>10 0 0 0 0 0</pose><cdv:arg name="height">0.5</cdv:arg>
    </include></world></sdf>""")
    scene = load_scene(path)
    assert {room, room.with_suffix(".pgm")} <= set(scene.files)
    low, high = (floor_grid(scene.models.values(), z, 2) for z in (0.1, 0.6))
    assert (~low.blocked).sum() * 0.05**2 == pytest.approx(2.8 * 2.9)
    assert [low.is_blocked(*at) for at in [(10, 4), (10, 5.5), (11.5, 4)]] == [False, True, True]
    assert low.is_blocked(10.95, 4)
    assert not high.is_blocked(10.95, 4)


BENCH = """import cdv_bench as cdv
clear = cdv.always(cdv.frame("robot").distance_to("map") > 0.1)
bench = cdv.Bench(
    "mapped",
    world="world.sdf",
    map=cdv.Map("map.yaml", start=(0, 4, 0)),
    channels=[cdv.Channel("cmd_vel", "/cmd_vel", "geometry_msgs/Twist", "output", sampled=True)],
    parts=[cdv.DiffDrive("cmd_vel", "left_wheel", "right_wheel", radius=0.1, separation=0.4)],
    controllers={"blind": cdv.Controller(plain="blind.py:run")},
    actions=[cdv.Wait("wait", 2)],
    suite=cdv.Suite(cdv.Batch("one", cdv.RandomSequences(length=cdv.Integers(1, 1)), tests=1)),
    requirements=[cdv.Requirement("R1", "Keeps clear of walls", clear)],
)
"""
BLIND = """def run(port):
    while True:
        port.publish("cmd_vel", {"linear": {"x": 1.0}})
        port.sleep(0.1)
"""
WORLD = """<sdf version="1.9"><world name="w"><include><uri>model://floor</uri></include>
<include><uri>model://courier</uri><name>robot</name><pose>0 0 0.1 0 0 0</pose></include>
<model name="hoop"><pose>-1 3 0.05 0 0 0</pose><link name="rim"><collision name="c">
<geometry><mesh><uri>hoop.stl</uri></mesh></geometry></collision></link></model></world></sdf>"""


def test_a_blind_driver_fails_on_a_map_and_the_report_names_a_loose_hull(room, cli):
    folder = room.parent
    trimesh.creation.annulus(0.3, 0.35, 0.1, 8).export(folder / "hoop.stl")
    for name, text in {"bench.py": BENCH, "blind.py": BLIND, "world.sdf": WORLD}.items():
        (folder / name).write_text(text)
    ran = cli("run", folder / "bench.py", "--jobs", 1, "--shrink", 0, "--out", folder / "out")
    assert ran.returncode == 1
    assert "R1 failed" in ran.stdout
    summary = json.loads((folder / "out" / "summary.json").read_text())
    assert any(text.startswith("hoop/rim moves") for text in summary["assumptions"])
