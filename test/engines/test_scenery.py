"""Concave scenery: rays and distances against brute force, and collisions on both engines."""

from xml.etree import ElementTree

import numpy as np
import pytest
import trimesh
from table_operator import ENGINES
from triangle_oracle import distance, is_inside, ray_lengths

from cdv_bench.campaign.evidence.motion import animation
from cdv_bench.core.errors import InputError
from cdv_bench.core.files import shipped
from cdv_bench.core.trace import Trace
from cdv_bench.engines.drives import JointDrive, Puppet
from cdv_bench.engines.plant import Plant
from cdv_bench.engines.probes import DistanceProbe, PoseProbe
from cdv_bench.engines.scenery import hull_assumptions, is_scenery
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene

BALL = """<model name="ball"><pose>0 0 9 0 0 0</pose><link name="ball"><collision name="c">
<geometry><sphere><radius>0.01</radius></sphere></geometry></collision></link></model>"""
FLOOR = "<include><uri>model://floor</uri></include>"
COURIER = (
    "<include><uri>model://courier</uri><name>robot</name><pose>0 0 .13 0 0 0</pose></include>"
)
ANGLES = np.linspace(0, 2 * np.pi, 90, endpoint=False)
BEAMS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES), 0 * ANGLES])


def box(*extents, at=(0, 0, 0)):
    return trimesh.creation.box(extents).triangles + at


def ring(inner=2.0, outer=2.1, sides=4):
    """A room's walls as one solid, with a wall across x = inner * cos(pi / sides)."""
    turn = trimesh.transformations.rotation_matrix(np.pi / sides, (0, 0, 1))
    return trimesh.creation.annulus(inner, outer, 2, sides, turn).triangles + np.array([0, 0, 1])


def walls_only(triangles):
    return triangles[np.ptp(triangles[..., 2], axis=1) > 0]


SQUARE = box(2 * 2**0.5, 2 * 2**0.5, 2, at=(0, 0, 1))
ROOMS = {
    "solid walls": ring(),
    "walls wound inside out": ring()[:, ::-1],
    "sheets that face in": walls_only(SQUARE)[:, ::-1],
    "sheets that face out": walls_only(SQUARE),
    "a closed box": SQUARE,
}
MESHES = ROOMS | {
    "a sealed shell": np.concatenate([box(1, 1, 1), box(0.9, 0.9, 0.9)[:, ::-1]]),
    "a torus": trimesh.creation.torus(1, 0.3, 16, 8).triangles,
    "both sides written": np.concatenate([ring(sides=7), ring(sides=7)[:, ::-1]]),
    "thin plates": np.concatenate([ring(1, 1.001), ring(0.85, 0.851)]),
    "a fluted cone": trimesh.creation.revolve(
        [(0, 0), (1, 0), (0.2, 0.1), (0, 1)], sections=9
    ).triangles,
    "a heap of triangles": np.random.default_rng(1).uniform(-1, 1, (20, 3, 3)),
    "one triangle": np.eye(3)[None],
}


def scene_of(folder, triangles, others, pose="0 0 0 0 0 0", static=True, tag="collision", scale=1):
    trimesh.Trimesh(**trimesh.triangles.to_kwargs(triangles), process=False).export(
        folder / "m.stl"
    )
    (folder / "world.sdf").write_text(f"""<sdf version="1.9"><world name="w">{others}
    <model name="room"><static>{static}</static><pose>{pose}</pose><link name="walls">
    <{tag} name="c"><geometry><mesh><uri>m.stl</uri><scale>{scale} 1 1</scale></mesh></geometry>
    </{tag}></link></model></world></sdf>""")
    return load_scene(folder / "world.sdf")


@pytest.mark.parametrize("name", MESHES)
def test_rays_and_distances_are_those_of_the_triangles(tmp_path, name):
    scene = scene_of(tmp_path, MESHES[name], BALL, "1 -2 3 0.1 0.2 0.3", scale=-1.2)
    turn = trimesh.transformations.euler_matrix(0.1, 0.2, 0.3)[:3, :3]
    triangles = (MESHES[name] * (-1.2, 1, 1))[:, ::-1] @ turn.T + (1, -2, 3)
    solid = triangles[: len(triangles) // 2] if name == "both sides written" else triangles
    world = World(scene, "mujoco", [DistanceProbe(("ball",), ("room",))], [Puppet("ball")])
    random, compared = np.random.default_rng(0), 0
    corners = triangles[random.integers(len(triangles), size=60)]
    on_faces = (random.dirichlet((1, 1, 1), 60)[..., None] * corners).sum(axis=1)
    for point in on_faces + random.normal(0, 0.15, (60, 3)):
        row, _ = world.reset(poses={"ball": (*point, 1, 0, 0, 0)})
        expected = ray_lengths(triangles, point, BEAMS)
        assert world.rays("ball", ANGLES, 50.0) == pytest.approx(expected, abs=1e-4)
        gap = distance(triangles, point) - 0.01
        if gap > 0 and (name == "a closed box" or not is_inside(solid, point)):
            assert row[0] == pytest.approx(gap, abs=0.005)
            compared += 1
    assert compared > 20


def test_a_point_within_a_solid_wall_is_in_contact(tmp_path):
    scene = scene_of(tmp_path, ring(2, 2.3), BALL)
    world = World(scene, "mujoco", [DistanceProbe(("ball",), ("room",))], [Puppet("ball")])
    assert world.reset(poses={"ball": (1.52, 0, 1, 1, 0, 0, 0)})[0][0] < 0


def test_a_room_that_is_only_a_visual_is_measured_as_hollow_and_seen_by_no_ray(tmp_path):
    scene = scene_of(tmp_path, ring(), BALL, tag="visual")
    world = World(scene, "mujoco", [DistanceProbe(("ball",), ("room",))], [Puppet("ball")])
    row, _ = world.reset(poses={"ball": (0, 0, 1, 1, 0, 0, 0)})
    assert row[0] == pytest.approx(2**0.5 - 0.01, abs=0.005)
    assert np.isinf(world.rays("ball", ANGLES, 50.0)).all()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", ROOMS)
def test_a_robot_drives_across_a_room_and_is_stopped_by_its_wall(tmp_path, engine, name):
    scene = scene_of(tmp_path, ROOMS[name], COURIER + ("" if name == "a closed box" else FLOOR))
    wheels = [JointDrive(f"{side}_wheel", "velocity") for side in ("left", "right")]
    world = World(scene, engine, [PoseProbe("robot")], wheels)
    try:
        world.reset()
        world.step(np.array([10.0, 10.0]), rows := np.empty((250, len(world.columns))))
    finally:
        world.close()
    assert rows[:, 0].max() == pytest.approx(2**0.5 - 0.3, abs=0.02)
    assert rows[50, 2] == pytest.approx(0.1, abs=0.005)


@pytest.mark.parametrize("engine", ENGINES)
def test_every_kind_of_solid_rests_on_a_sheet_and_slides_into_its_corner(tmp_path, engine):
    trimesh.creation.box((0.4, 0.2, 0.2)).export(tmp_path / "cube.stl")
    solids = {
        "box": "<size>.2 .2 .2</size>",
        "cylinder": "<radius>.1</radius><length>.2</length>",
        "sphere": "<radius>.1</radius>",
        "mesh": "<uri>cube.stl</uri>",
    }
    models = "<gravity>12 0 -9.8</gravity>" + "".join(
        f"""<model name="{kind}"><pose>1 {place / 2 - 0.8} .13 0 0 0</pose><link name="l">
        <collision name="c"><geometry><{kind}>{size}</{kind}></geometry>
        <surface><friction><ode><mu>0</mu></ode></friction></surface></collision></link></model>"""
        for place, (kind, size) in enumerate(solids.items())
    )
    world = World(scene_of(tmp_path, SQUARE, models), engine, list(map(PoseProbe, solids)), [])
    try:
        world.reset()
        world.step(np.empty(0), rows := np.empty((200, len(world.columns))))
    finally:
        world.close()
    for kind in solids:
        rest = [rows[-1, world.columns.index(f"{kind}.{axis}")] for axis in "xz"]
        assert rest == pytest.approx([2**0.5 - (0.2 if kind == "mesh" else 0.1), 0.1], abs=0.015), (
            kind
        )


@pytest.mark.parametrize(
    ("triangles", "static", "count"), [(ring(), False, 1), (ring(), True, 0), (SQUARE, False, 0)]
)
def test_a_moving_hull_is_reported_where_it_is_far_from_its_mesh(
    tmp_path, triangles, static, count
):
    told = list(
        hull_assumptions(Plant(scene_of(tmp_path, triangles, "", static=static), [], 10**7))
    )
    assert len(told) == count
    assert all("room/walls moves" in text and "1.41 m" in text for text in told)


def test_rays_and_distances_in_the_shipped_house_are_those_of_its_meshes(tmp_path):
    meshes = []
    for link in ElementTree.parse(shipped("models/house/model.sdf")).iter("link"):
        x, y, z, _, _, yaw = map(float, link.findtext("pose").split())
        (solid,) = link.find("collision/geometry")
        if solid.tag == "mesh":
            mesh = trimesh.load_mesh(shipped("models/house") / solid.findtext("uri"))
        elif solid.tag == "box":
            mesh = trimesh.creation.box(np.array(solid.findtext("size").split(), dtype=float))
        else:
            mesh = trimesh.creation.cylinder(*(float(size.text) for size in solid), sections=500)
        meshes.append(
            mesh.triangles @ trimesh.transformations.euler_matrix(0, 0, yaw)[:3, :3].T + (x, y, z)
        )
    triangles = np.concatenate(meshes)
    (path := tmp_path / "world.sdf").write_text(
        f'<sdf version="1.9"><world name="w"><include><uri>model://house</uri></include>{BALL}</world></sdf>'
    )
    world = World(
        load_scene(path), "mujoco", [DistanceProbe(("ball",), ("house",))], [Puppet("ball")]
    )
    points = np.random.default_rng(0).uniform((-2, -4, 0.05), (10, 4, 2.4), (40, 3))
    for point in (point for point in points if not is_inside(triangles, point)):
        row, _ = world.reset(poses={"ball": (*point, 1, 0, 0, 0)})
        assert row[0] == pytest.approx(distance(triangles, point) - 0.01, abs=0.005)
        expected = ray_lengths(triangles, point, BEAMS)
        assert world.rays("ball", ANGLES, 50.0) == pytest.approx(expected, abs=1e-4)


def test_a_world_with_as_many_fixed_models_as_are_allowed_can_be_stepped(tmp_path):
    crate = """<model name="crate{0}"><static>true</static><pose>{0} 0 0 0 0 0</pose><link name="l">
    <collision name="c"><geometry><box><size>.5 .5 .5</size></box></geometry></collision>
    </link></model>"""
    scene = scene_of(tmp_path, ring(), BALL + "".join(map(crate.format, range(1990))))
    world = World(scene, "mujoco", [DistanceProbe(("ball",), ("crate0",))], [])
    assert world.reset()[0][0] == pytest.approx(8.74)


def test_the_report_draws_a_room_as_its_walls(tmp_path):
    scene = scene_of(tmp_path, ring(), "")
    signals = dict(zip(PoseProbe("room/walls").columns, np.eye(7)[3, :, None], strict=True))
    drawn = animation(scene, Trace(np.array([0]), signals, []), (0.0, 0.0), 0.0, (), {})["shapes"]
    lows, highs = (
        np.array([end(shape["points"], axis=0) for shape in drawn]) for end in (np.min, np.max)
    )
    assert ((lows <= (1.45, 0, 1)) & (highs >= (1.45, 0, 1))).all(axis=1).any()
    assert not ((lows[:, :2] <= 0) & (highs[:, :2] >= 0)).all(axis=1).any()


def test_the_report_draws_a_small_mesh_as_its_own_triangles(tmp_path):
    scene = scene_of(tmp_path, triangles := ring() * 0.02, "")
    signals = dict(zip(PoseProbe("room/walls").columns, np.eye(7)[3, :, None], strict=True))
    (drawn,) = animation(scene, Trace(np.array([0]), signals, []), (0, 0), 0.0, (), {})["shapes"]
    middles = np.array(drawn["points"])[drawn["faces"]].mean(axis=1)
    gaps = np.linalg.norm(triangles.mean(axis=1)[:, None] - middles, axis=2).min(axis=1)
    assert gaps.max() < 0.001


@pytest.mark.parametrize(("scale", "is_cut"), [(0.02, False), (0.2, True), (1, True)])
def test_a_fixed_link_of_a_jointed_model_is_its_hull_only_if_much_like_it(tmp_path, scale, is_cut):
    scene_of(tmp_path, ring() * scale, "")
    (path := tmp_path / "cell.urdf").write_text("""<robot name="cell"><link name="door"/>
    <link name="frame"><collision><geometry><mesh filename="m.stl"/></geometry></collision></link>
    <joint name="hinge" type="continuous"><parent link="frame"/><child link="door"/></joint>
    </robot>""")
    body = Plant(load_scene(path), [], 10**7).bodies[0]
    assert is_scenery(body, body.collisions()[0][1]) == is_cut


def test_scenery_of_too_many_pieces_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr("cdv_bench.scene.meshes.MAX_PIECES", 5)
    with pytest.raises(InputError, match=r"world.sdf:3: m.stl has more than the limit of 5 convex"):
        World(scene_of(tmp_path, ring(), ""), "mujoco", [], [])
