import struct
from math import pi

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from table_operator import ENGINES, Operator

from cdv_bench.core.errors import InputError
from cdv_bench.engines.drives import JointDrive
from cdv_bench.engines.plant import Plant
from cdv_bench.engines.probes import DistanceProbe, JointProbe, PoseProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene

CORNERS = [(0, 0, 0), (1, 0, 0), (0, 2, 0), (0, 0, 3)]
FACES = [(0, 2, 1), (0, 1, 3), (0, 3, 2), (1, 2, 3)]
TRIANGLES = [[CORNERS[at] for at in face] for face in FACES]
TETRAHEDRA = {
    "binary.STL": b"solid, says this header".ljust(80)
    + struct.pack("<I", 4)
    + b"".join(struct.pack("<12fH", 0, 0, 0, *np.ravel(t), 0) for t in TRIANGLES),
    "text.stl": "solid t\r\n{}endsolid t\r\n".format(
        "".join(
            "facet normal 0 0 0\r\nouter loop\r\n{}endloop\r\nendfacet\r\n".format(
                "".join("vertex {} {} {}\r\n".format(*corner) for corner in triangle)
            )
            for triangle in TRIANGLES
        )
    ).encode(),
    "part.obj": (
        "mtllib missing.mtl\n"
        + "".join("v {} {} {}\n".format(*corner) for corner in CORNERS)
        + "".join(f"f {a + 1} {b + 1} {c + 1}\n" for a, b, c in FACES)
    ).encode(),
    "millimetres.dae": b"""<?xml version="1.0"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit name="millimeter" meter="0.001"/><up_axis>Y_UP</up_axis></asset>
<library_geometries><geometry id="g"><mesh>
<source id="p"><float_array id="a" count="12">0 0 0 500 0 0 0 1000 0 0 0 1500</float_array>
<technique_common><accessor source="#a" count="4" stride="3"><param name="X" type="float"/>
<param name="Y" type="float"/><param name="Z" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
<triangles count="4"><input semantic="VERTEX" source="#v" offset="0"/>
<p>0 2 1 0 1 3 0 3 2 1 2 3</p></triangles></mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="s"><node id="n"><scale>2 2 2</scale>
<instance_geometry url="#g"/></node></visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#s"/></scene></COLLADA>""",
}

ARM = """<?xml version="1.0"?>
<robot name="arm">
  <link name="base"/>
  <link name="upper">
    <collision><origin xyz="0.25 0 0"/><geometry><box size="0.5 0.1 0.1"/></geometry></collision>
    <visual><geometry><mesh filename="package://nowhere/upper.dae"/></geometry></visual>
  </link>
  <link name="tool"/>
  <link name="flap"><inertial><mass value="0.1"/></inertial></link>
  <joint name="upper" type="revolute">
    <parent link="base"/><child link="upper"/><origin xyz="0 0 1"/><axis xyz="0 -2 0"/>
    <limit lower="0.1" upper="2" effort="50" velocity="2"/>
  </joint>
  <joint name="flange" type="fixed">
    <parent link="upper"/><child link="tool"/><origin xyz="0.5 0 0" rpy="0 0 1.5707963"/>
  </joint>
  <joint name="flap" type="revolute">
    <parent link="tool"/><child link="flap"/><limit lower="-5" upper="5" effort="0" velocity="0"/>
    <mimic joint="upper" multiplier="-2" offset="0.5"/>
  </joint>
  <ros2_control name="c" type="system"><joint name="upper"/></ros2_control>
  <transmission name="t"><joint name="upper"/></transmission>
  <gazebo reference="tool"><sensor name="s" type="camera"><gz:frame>f</gz:frame></sensor></gazebo>
</robot>
"""


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def package(folder, name):
    write(folder / "package.xml", f"<package><name>{name}</name></package>")
    return folder


def solid(geometry):
    return f"<robot name='r'><link name='l'><collision><geometry>{geometry}</geometry></collision></link></robot>"  # noqa: E501


@pytest.mark.parametrize("engine", ENGINES)
def test_a_bare_arm_without_inertials_is_bolted_down_and_moves(tmp_path, engine):
    scene = load_scene(write(tmp_path / "arm.urdf", ARM))
    world = World(scene, engine, [PoseProbe("tool"), JointProbe("flap")], [JointDrive("upper")])
    operator = Operator(world)
    assert operator.command == [0.1]  # zero is outside its range
    operator.ramp({"upper.position": pi / 2}, 1.0)
    operator.wait(0.5)
    world.close()
    assert operator.place("tool") == pytest.approx((0, 0, 1.5), abs=1e-3)
    assert operator["flap.position"][[0, -1]] == pytest.approx([0.3, 0.5 - pi], abs=1e-3)


def test_a_heavy_arm_follows_a_sudden_start_without_overshoot(tmp_path):
    heavy = ARM.replace('<link name="tool"/>', HEAVY_TOOL).replace('effort="50"', 'effort="130"')
    scene = load_scene(write(tmp_path / "arm.urdf", heavy))
    operator = Operator(World(scene, "mujoco", [JointProbe("upper")], [JointDrive("upper")]))
    operator.ramp({"upper.position": 0.4}, 0.22)
    assert 0.21 < operator["upper.velocity"].max() < 0.235


HEAVY_TOOL = '<link name="tool"><inertial><mass value="10"/></inertial></link>'


def test_links_on_fixed_joints_add_up_to_one_inertia(tmp_path):
    scene = load_scene(write(tmp_path / "arm.urdf", ARM.replace('<link name="tool"/>', HEAVY_TOOL)))
    mass, centre, tensor = Plant(scene, [], 10**7).placed["robot/tool"][0].inertial()
    assert (mass, *centre) == pytest.approx((12.5, 0.45, 0, 0))
    assert tensor[1, 1] == pytest.approx(2.5 * 0.26 / 12 + 2.5 * 0.2**2 + 10 * 0.05**2, rel=1e-3)


def test_a_visual_that_cannot_be_read_is_drawn_as_its_collision_shape(tmp_path):
    shapes = load_scene(write(tmp_path / "arm.urdf", ARM)).shapes
    assert [(frame, shape.kind) for frame, shape in shapes] == [("robot/upper", "box")]


@pytest.mark.parametrize("name", TETRAHEDRA)
def test_a_mesh_is_found_in_a_neighbouring_package_and_read_in_metres(tmp_path, name):
    mesh = write(package(tmp_path / "src/vendor/parts", "acme_parts") / name, TETRAHEDRA[name])
    text = solid(f"<mesh filename='package://acme_parts/{name}' scale='1 1 -0.5'/>")
    scene = load_scene(write(package(tmp_path / "src/mine", "mine") / "urdf/r.urdf", text))
    corners = scene.link("l").collisions[0].corners
    assert [*corners.min(axis=0), *corners.max(axis=0)] == pytest.approx([0, 0, -1.5, 1, 2, 0])
    assert mesh in scene.files


@pytest.mark.parametrize("engine", ENGINES)
def test_a_mesh_collides_and_is_measured(tmp_path, engine):
    write(tmp_path / "t.stl", TETRAHEDRA["binary.STL"])
    write(tmp_path / "t.urdf", solid("<mesh filename='t.stl' scale='0.2 0.1 0.05'/>"))
    includes = "<include><uri>t.urdf</uri><pose>0 0 0.02 0 0 0</pose></include>"
    includes += "<include><uri>model://floor</uri></include>"
    scene = load_scene(write(tmp_path / "w.sdf", f"<sdf><world>{includes}</world></sdf>"))
    operator = Operator(World(scene, engine, [DistanceProbe(("r",), ("floor",))], []))
    operator.wait(1)
    operator.world.close()
    assert operator["distance(r, floor)"][[0, -1]] == pytest.approx([0.02, 0], abs=0.007)


def test_a_flat_mesh_is_usable(tmp_path):
    write(tmp_path / "flat.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    scene = load_scene(write(tmp_path / "r.urdf", solid("<mesh filename='flat.obj'/>")))
    assert np.ptp(scene.link("l").collisions[0].corners, axis=0) == pytest.approx(
        [1, 1, 0], abs=1e-3
    )


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs", b"\0" * 200], ids=range(3))
@pytest.mark.parametrize("name", ["m.stl", "m.dae", "m.obj", "m.xyz"])
def test_a_broken_mesh_is_named(tmp_path, name, content):
    write(tmp_path / name, content)
    path = write(tmp_path / "r.urdf", solid(f"<mesh filename='{name}'/>"))
    with pytest.raises(InputError, match=rf"r.urdf:1: .*{name} is not a usable mesh"):
        World(load_scene(path), "mujoco", [], [])


XACRO = "<robot name='r' xmlns:xacro='http://www.ros.org/wiki/xacro'>{}</robot>"


def test_xacro_finds_an_installed_package_and_takes_arguments(tmp_path, monkeypatch):
    macro = "<xacro:macro name='ball' params='r'><link name='l'><collision><geometry>"
    macro += "<sphere radius='${2 * r}'/></geometry></collision></link></xacro:macro>"
    included = write(tmp_path / "install/share/acme/ball.xacro", "\ufeff" + XACRO.format(macro))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    body = "<xacro:include filename='$(find acme)/ball.xacro'/><xacro:ball r='$(arg size)'/>"
    write(tmp_path / "r.urdf.xacro", XACRO.format(body))
    include = "<include><uri>r.urdf.xacro</uri><cdv:arg name='size'>0.25</cdv:arg></include>"
    scene = load_scene(write(tmp_path / "w.sdf", f"<sdf><world>{include}</world></sdf>"))
    assert scene.link("r").collisions[0].size == (0.5,)
    assert "xacro:" not in scene.models["r"].urdf
    assert included in scene.files


BOMB = "".join(
    f"<xacro:macro name='m{n + 1}'>{f'<xacro:m{n}/>' * 10}</xacro:macro>" for n in range(12)
)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<link name='${oops}'/>", "xacro: name 'oops' is not defined"),
        ("<link name='$(arg size)'/>", "argument size.*<cdv:arg"),
        ("<xacro:include filename='$(find nowhere)/a'/>", "cannot find the package .* 'nowhere'"),
        ("<xacro:include filename='gone.xacro'/>", "r.xacro:1: .*gone.xacro does not exist"),
        ("<xacro:include filename='r.xacro'/>", "refers to itself"),
        ("<xacro:macro name='m'><xacro:m/></xacro:macro><xacro:m/>", "refers to itself"),
        (f"<xacro:macro name='m0'><a/></xacro:macro>{BOMB}<xacro:m12/>", "expands to more than"),
    ],
    ids=range(7),
)
def test_a_mistake_in_xacro_is_explained(tmp_path, body, message, monkeypatch):
    monkeypatch.setattr("cdv_bench.scene.xacros.MAX_EXPANSIONS", 2000)
    with pytest.raises(InputError, match=message):
        load_scene(write(tmp_path / "r.xacro", XACRO.format(body)))


@pytest.mark.parametrize(
    "mistake",
    [
        "<link name='${oops}'/>",
        "<link name='a'><visual><geometry><box size='1, 1, 1'/></geometry></visual></link>",
        "<gazebo>$(find nowhere)</gazebo>",
        "<xacro:misspelt/>",
        "<xacro:if value='perhaps'/>",
    ],
)
def test_a_mistake_in_an_included_macro_is_reported_at_its_own_line(tmp_path, mistake):
    macro = f"<xacro:macro name='m'>\n<!-- two\nlines -->\n{mistake}\n</xacro:macro>"
    write(tmp_path / "parts.xacro", XACRO.format(macro))
    body = "<xacro:include filename='parts.xacro'/>\n<xacro:m/>"
    with pytest.raises(InputError, match=r"parts\.xacro:4: "):
        load_scene(write(tmp_path / "r.xacro", XACRO.format(body)))


def test_an_optional_include_may_be_missing(tmp_path):
    body = "<xacro:include filename='gone.xacro' optional='true'/><link name='l'/>"
    assert list(load_scene(write(tmp_path / "r.xacro", XACRO.format(body))).links) == ["robot/l"]


def test_a_mesh_in_an_included_file_is_found_from_the_robots_own(tmp_path):
    link = (
        "<link name='l'><collision><geometry><mesh filename='m.stl'/></geometry></collision></link>"
    )
    write(tmp_path / "parts/link.xacro", XACRO.format(link))
    (tmp_path / "m.stl").write_bytes(TETRAHEDRA["text.stl"])
    top = write(tmp_path / "r.xacro", XACRO.format("<xacro:include filename='parts/link.xacro'/>"))
    scene = load_scene(top)
    assert {top, tmp_path / "m.stl"} <= set(scene.files)
    assert "<?" not in scene.models["robot"].urdf


@pytest.mark.parametrize(
    ("scale", "limits", "message"),
    [
        (100, "upper='1'", r"r\.urdf:2: m\.stl is 300 m across"),
        (1, "", r"r\.urdf:3: .* cannot move"),
    ],
    ids=["millimetres", "no range"],
)
def test_a_robot_whose_verdicts_would_mean_nothing_is_refused(tmp_path, scale, limits, message):
    (tmp_path / "m.stl").write_bytes(TETRAHEDRA["text.stl"])
    urdf = f"""<robot name='r'><link name='a'/><link name='b'><collision><geometry>
      <mesh filename='m.stl' scale='{scale} {scale} {scale}'/></geometry></collision></link>
      <joint name='j' type='revolute'><parent link='a'/><child link='b'/>
      <limit effort='9' velocity='1' {limits}/></joint></robot>"""
    with pytest.raises(InputError, match=message):
        World(load_scene(write(tmp_path / "r.urdf", urdf)), "mujoco", [], [JointDrive("j")])


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + ARM.replace("\n", "\r\n"),
        ARM.replace("\n", "\r"),
        "\n  <!-- ---- licence ---- -->\n" + ARM,
        ARM.replace('"0.5 0.1 0.1"', '" .5\t1e-1  +0.1 "').replace("revolute", "Revolute"),
    ],
    ids=range(4),
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    link = load_scene(write(tmp_path / "arm.urdf", saved)).link("upper")
    assert (link.collisions[0].size, link.joint.kind) == ((0.5, 0.1, 0.1), "revolute")


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("0.5 0.1 0.1", "0,5 0,1 0,1", 5, "size must be 3 numbers"),
        ("0.5 0.1 0.1", "0.5 nan 0.1", 5, "size must be 3 numbers"),
        ("0.5 0.1 0.1", "0.5 -1 0.1", 5, "negative size"),
        ("<box ", "<cube ", 5, "unknown geometry 'cube'"),
        ('child link="tool"', 'child link="tol"', 15, "Did you mean 'tool'"),
        ('child link="tool"', 'child link="upper"', 14, "a second parent"),
        ('parent link="base"', 'parent link="flap"', 9, "loop of joints"),
        ('<link name="tool"/>', '<link name="tool"/><link name="x"/>', 2, "has: base, x"),
        ('<link name="tool"/>', '<link name="base"/>', 8, "same name"),
        ('"fixed"', '"floating"', 14, "unknown joint type 'floating'"),
        ('lower="0.1"', 'lower="3"', 12, r"lower \(3\) above upper"),
        ("0 -2 0", "0 0 0", 11, "no direction"),
        ('mimic joint="upper"', 'mimic joint="flap"', 17, "mimics it in turn"),
        ('mimic joint="upper"', 'mimic joint="flange"', 19, "unknown moving joint"),
        ("</collision>", "", 7, "mismatched tag"),
        ("<robot ", '<!DOCTYPE r [<!ENTITY a "b">]><robot ', 2, "entities are not expanded"),
        ('<link name="tool"/>', "<a>" * 200 + "</a>" * 200, 8, "nest deeper"),
    ],
    ids=range(17),
)
def test_a_mistake_is_reported_with_its_line(tmp_path, old, new, line, message):
    with pytest.raises(InputError, match=rf"arm.urdf:{line}: .*{message}"):
        load_scene(write(tmp_path / "arm.urdf", ARM.replace(old, new)))


@pytest.mark.parametrize("old", ["0.25 0 0", "0.5 0.1 0.1"])
def test_a_huge_length_is_refused(tmp_path, old):
    with pytest.raises(InputError, match=r"arm.urdf:5: .* holds 1e\+308, which is past the limit"):
        load_scene(write(tmp_path / "arm.urdf", ARM.replace(old, "1e308 1 1")))


TOKENS = ARM.split('"')
JUNK = [
    "",
    "0",
    "-1",
    "1e308",
    "1e-300",
    "0 0 0",
    "1e308 1 1",
    "1e-300 0 0",
    "world",
    "tool",
    "a/b",
]
JUNK += ["fixed", "continuous", "prismatic", "$(", "&lt;#"]


@settings(max_examples=300)
@given(
    st.dictionaries(st.sampled_from(range(1, len(TOKENS), 2)), st.sampled_from(JUNK), max_size=2)
)
def test_any_values_give_a_world_or_a_message(tmp_path_factory, edits):
    text = '"'.join(edits.get(at, token) for at, token in enumerate(TOKENS))
    try:
        scene = load_scene(write(tmp_path_factory.getbasetemp() / "fuzzed.urdf", text))
        operator = Operator(World(scene, "mujoco", list(map(PoseProbe, scene.links)), []))
    except InputError as error:
        assert "fuzzed.urdf" in str(error)  # noqa: PT017
    else:
        operator.wait(0.05)
        assert np.isfinite(operator.rows).all()
