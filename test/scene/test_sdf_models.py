"""SDF as people write it: joints, nesting, includes, Fuel, and what is refused."""

import shlex
from math import cos, inf, pi, sin
from pathlib import Path
from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from table_operator import ENGINES, Operator

from cdv_bench.core.errors import InputError
from cdv_bench.core.xml_file import read_xml
from cdv_bench.engines.drives import JointDrive
from cdv_bench.engines.gazebo.world_file import WorldFile
from cdv_bench.engines.plant import Plant
from cdv_bench.engines.probes import DistanceProbe, JointProbe, PoseProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene
from cdv_bench.scene.solids import measured

FUEL = "https://fuel.gazebosim.org/1.0"
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
BALL = "<sphere><radius>0.1</radius></sphere>"
STATIC = "<static>true</static>"


def link(name, place="0 0 0", solid=BALL, more="", surface=""):
    collision = f"<collision name='c'><geometry>{solid}</geometry>{surface}</collision>"
    return f"<link name='{name}'><pose>{place} 0 0 0</pose>{collision}{more}</link>"


def joint(parent, child, kind="revolute", more="", name="j"):
    ends = f"<parent>{parent}</parent><child>{child}</child>"
    return f"<joint name='{name}' type='{kind}'>{ends}{more}</joint>"


def model(*parts, name="m"):
    return f"<model name='{name}'>{''.join(parts)}</model>"


def include(uri, more=""):
    return f"<include><uri>{uri}</uri>{more}</include>"


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<sdf version='1.9'>{text}</sdf>")
    return path


def load(folder, *parts):
    return load_scene(save(folder / "world.sdf", f"<world name='w'>\n{''.join(parts)}</world>"))


@pytest.mark.parametrize("engine", ENGINES)
def test_a_door_swings_about_its_hinge_and_loose_parts_fall_onto_their_own_model(tmp_path, engine):
    hinge = "<pose>-0.5 0 0 1.5707963 0 0</pose><axis><xyz>0 1 0</xyz></axis>"
    door = model(link("leaf", "0.5 3 1"), joint("world", "leaf", more=hinge), name="door")
    shelf = model(STATIC, link("top", "0 0 0", "<box><size>1 1 1</size></box>"), name="shelf")
    marker = link("cone", "0 0 0.8", "<cone><radius>0.2</radius><length>0.5</length></cone>")
    scene = load(tmp_path, model(door, shelf, model(marker, name="marker"), name="room"))
    probes = [PoseProbe("door::leaf"), PoseProbe("cone")]
    operator = Operator(World(scene, engine, probes, [JointDrive("door::j")]))
    operator.ramp({"door::j.position": 1.0}, 2)
    operator.wait(0.3)
    operator.world.close()
    assert operator.place("door::leaf") == pytest.approx([cos(1) / 2, 3 + sin(1) / 2, 1], abs=1e-3)
    assert operator.place("cone") == pytest.approx([0, 0, 0.75], abs=0.005)
    assert scene.link("room::marker/cone") in scene.group(["room"])


@pytest.mark.parametrize("engine", ENGINES)
def test_a_door_that_nothing_drives_swings_when_pushed_from_stop_to_stop(tmp_path, engine):
    limit = "<limit><lower>0</lower><upper>1</upper><effort>50</effort></limit>"
    hinge = (
        f"<pose>-0.5 0 0 0 0 0</pose><axis>{limit}<dynamics><damping>5</damping></dynamics></axis>"
    )
    scene = load(tmp_path, model(link("leaf", "0.5 0 1"), joint("world", "leaf", more=hinge)))
    operator, angles = Operator(World(scene, engine, [JointProbe("j")], [])), []
    for torque in (10, -10):
        for _ in range(120):
            operator.world.push("leaf", (0, 0, 0), (0, 0, torque))
            operator.wait(0.01)
        angles.append(operator["j.position"][-1])
    operator.world.close()
    assert angles == pytest.approx([1, 0], abs=0.025)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_pendulum_starts_from_rest(tmp_path, engine):
    hinge = "<pose>-1 0 0 0 0 0</pose><axis><xyz>0 1 0</xyz></axis>"
    scene = load(tmp_path, model(link("bob", "1 0 2"), joint("world", "bob", more=hinge)))
    operator = Operator(World(scene, engine, [JointProbe("j")], []))
    operator.wait(0.1)
    operator.world.close()
    # 9.8 N m turns 1 kg m² about the bob's centre and 1 kg m² more for its arm.
    assert operator["j.velocity"][-1] == pytest.approx(0.1 * 9.8 / 2, rel=0.01)


def test_a_model_is_static_inside_a_static_one_and_its_joints_are_locked(tmp_path):
    save(tmp_path / "gate.sdf", model(link("a"), link("b", "1 0 0"), joint("a", "b"), name="gate"))
    scene = load(tmp_path, model(STATIC, include("gate.sdf")))
    assert (list(scene.links), scene.joints) == (["m/gate::a", "m/gate::b"], {})
    assert scene.models["m"].fixed


def test_a_joints_limits_and_mimic_are_read(tmp_path):
    limit = "<limit><lower>-1</lower><upper>inf</upper><effort>7</effort></limit>"
    endless = "<limit><lower>-1e16</lower><upper>1e16</upper><effort>-1</effort></limit>"
    mimic = "<mimic joint='j'><multiplier>2</multiplier><reference>0.5</reference></mimic>"
    joints = joint("a", "b", "prismatic", f"<axis>{limit}</axis>")
    joints += joint("a", "c", more=f"<axis>{endless}{mimic}</axis>", name="k")
    scene = load(tmp_path, model(*map(link, "abc"), joints, "<plugin name='p' filename='p'/>"))
    slide, wheel = scene.joint("j"), scene.joint("k")
    assert (slide.kind, slide.lower, slide.effort, slide.axis) == ("prismatic", -1, 7, (0, 0, 1))
    assert (wheel.kind, wheel.effort, wheel.mimic) == ("continuous", inf, ("m/j", 2, -1))
    assert "hold their positions: m/j." in World(scene, "mujoco", [], []).assumptions[1]


def test_a_universal_joint_turns_about_its_first_axis_and_then_its_second(tmp_path):
    axes = "<pose>-1 0 0 0 0 0</pose><axis><xyz>0 0 1</xyz></axis><axis2><xyz>0 1 0</xyz></axis2>"
    scene = load(tmp_path, model(link("b", "1 0 0"), joint("world", "b", "universal", axes)))
    row, _ = World(scene, "mujoco", [PoseProbe("b")], []).reset({"j": pi / 2, "j::axis2": 0.5})
    assert row[:3] == pytest.approx([0, cos(0.5), -sin(0.5)])


def test_a_frame_can_be_probed_and_moves_with_its_link(tmp_path):
    tip = (
        "<frame name='tip' attached_to='b'><pose relative_to='__model__'>3 0 0 0 0 0</pose></frame>"
    )
    scene = load(tmp_path, model(model(link("b", "1 0 0"), joint("world", "b"), tip, name="arm")))
    row, _ = World(scene, "mujoco", [PoseProbe("arm::tip")], []).reset({"arm::j": pi / 2})
    assert row[:3] == pytest.approx([1, 2, 0])


def test_a_ball_caster_slides_freely(tmp_path):
    scene = load(tmp_path, model(link("a"), link("b", "1 0 0"), joint("a", "b", "ball")))
    assert (scene.link("b").parent, scene.link("b").collisions[0].friction) == ("m/a", 0)


def test_a_urdf_is_nested_and_joined_like_any_model(tmp_path):
    courier = include("model://courier", "<pose>1 0 0 0 0 0</pose>")
    mast = link("mast", "1 0 1") + joint("courier", "mast", "fixed")
    scene = load(tmp_path, model(courier, mast))
    assert scene.link("mast").pose[:3] == (0, 0, 1)
    assert "m/courier::left_wheel" in scene.joints


def test_a_joint_in_the_world_bolts_a_model_down(tmp_path):
    bolts = joint("world", "m::a", "fixed") + joint("world", "courier", "fixed", name="k")
    scene = load(tmp_path, model(link("a")), include("model://courier"), bolts)
    assert [found.fixed for found in scene.models.values()] == [True, True]


def test_a_plane_faces_along_its_normal_and_a_cone_tapers(tmp_path):
    wall = link("wall", "3 0 0", "<plane><normal>-2 0 0</normal></plane>")
    cone = link("cone", "-2 0 0", "<cone><radius>1</radius><length>2</length></cone>")
    scene = load(tmp_path, model(STATIC, wall, cone), model(STATIC, link("eye"), name="laser"))
    world = World(scene, "mujoco", [DistanceProbe(("eye",), ("wall",))], [])
    assert world.reset()[0] == pytest.approx([2.9])
    assert world.rays("eye", np.array([0, pi]), 9) == pytest.approx([3, 1.5], abs=1e-4)


def test_an_includes_params_change_the_model(tmp_path):
    save(tmp_path / "m.sdf", model(link("a"), link("b"), link("gone")))
    params = f"""<experimental:params>
      <link element_id="gone" action="remove"/>
      <collision element_id="a::c"><geometry action="modify"><sphere><radius>2</radius></sphere>
        </geometry><pose action="add">0 0 5 0 0 0</pose></collision>
      <collision element_id="b::c" action="replace" name="c"><geometry><box/></geometry></collision>
      <collision element_id="b" action="add" name="d"><geometry>{BALL}</geometry></collision>
    </experimental:params>"""
    a, b = load(tmp_path, include("m.sdf", params)).links.values()
    assert (a.collisions[0].size, a.collisions[0].pose.z) == ((2,), 5)
    assert [shape.kind for shape in b.collisions] == ["box", "sphere"]
    with pytest.raises(InputError, match=r"world.sdf:3: .*names 'went'"):
        load(tmp_path, include("m.sdf", params.replace("gone", "went")))


def test_xacro_in_a_world_is_expanded_and_its_files_count_as_the_worlds(tmp_path):
    xmlns = "xmlns:xacro='http://www.ros.org/wiki/xacro'"
    post = model(STATIC, link("a", "${x} 0 0"), name="post${x}")
    macros = tmp_path / "macros.xacro"
    macros.write_text(
        f"<sdf {xmlns}><xacro:macro name='post' params='x'>{post}</xacro:macro></sdf>"
    )
    (tmp_path / "w.sdf").write_text(
        f"<sdf version='1.9' {xmlns}><xacro:include filename='macros.xacro'/>"
        "<world name='w'><xacro:post x='1'/><xacro:post x='2'/></world></sdf>"
    )
    scene = load_scene(tmp_path / "w.sdf")
    assert scene.link("post2").pose.x == 2
    assert macros in scene.files


def test_a_model_config_gives_its_latest_file_and_may_hold_an_ampersand(tmp_path):
    for name in ("old", "new"):
        save(tmp_path / f"models/crate/{name}.sdf", model(link(name)))
    (tmp_path / "crate").mkdir()  # a namesake that is no model
    (tmp_path / "models/crate/model.config").write_text(
        "<model><sdf version='1.4'>old.sdf</sdf><sdf version='1.10'>new.sdf</sdf>"
        "<description>nuts & bolts</description></model>"
    )
    assert list(load(tmp_path, include("model://crate")).links) == ["m/new"]


def test_gravity_is_read_where_old_files_have_it(tmp_path):
    world = "<world name='w'><physics><gravity>0 0 -1.6</gravity></physics></world>"
    (tmp_path / "w.world").write_text(f"<sdf version='1.5'>{world}</sdf>")
    assert load_scene(tmp_path / "w.world").gravity == (0, 0, -1.6)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GZ_FUEL_CACHE_PATH", str(tmp_path / "fuel"))
    for version in ("2", "10"):
        mesh = f"<mesh><uri>{FUEL}/Acme/models/Big Crate/{version}/files/meshes/c.obj</uri></mesh>"
        lost = f"<mesh><uri>{FUEL}/Acme/models/Lost/1/files/c.obj</uri></mesh>"
        visual = f"<visual name='v'><geometry>{lost}</geometry></visual>"
        folder = tmp_path / "fuel/fuel.gazebosim.org/acme/models/big crate" / version
        save(folder / "model.sdf", model(STATIC, link(f"v{version}", solid=mesh, more=visual)))
        (folder / "meshes").mkdir()
        (folder / "meshes/c.obj").write_text(TETRAHEDRON)


@pytest.mark.parametrize(
    ("name", "version"), [("Big Crate", 10), ("big%20crate/", 10), ("Big Crate/2", 2)]
)
def test_a_fuel_model_comes_from_the_cache(tmp_path, cache, name, version):
    crate = load(tmp_path, include(f"{FUEL}/Acme/models/{name}")).link(f"v{version}")
    assert crate.collisions[0].corners.max() == 1


def test_a_missing_fuel_model_is_named_with_the_command_that_gets_it(tmp_path, cache):
    with pytest.raises(InputError, match=r"world\.sdf:2: ") as caught:
        load(tmp_path, include(url := f"{FUEL}/Acme/models/Bob's $(Crate)"))
    command = str(caught.value).partition("Get it with: ")[2]
    assert shlex.split(command) == ["gz", "fuel", "download", "-u", url]


def test_gazebo_is_handed_only_files_that_are_there(tmp_path, cache):
    actor = f"<actor name='a'><skin><filename>{FUEL}/A/models/b/tip/files/w.dae</filename></skin>"
    names = ("OpenRobotics/models/Ground Plane", "OpenRobotics/models/Sun", "Acme/models/Big Crate")
    plugin = f"<plugin name='p' filename='p'>{include(f'{FUEL}/Acme/models/Lost')}</plugin>"
    scene = load(
        tmp_path, *(include(f"{FUEL}/{name}") for name in names), actor, "</actor>", plugin
    )
    assert list(scene.models) == ["ground_plane", "m", "a"]
    path = WorldFile(Plant(scene, [], 10**7), tmp_path, shown=True).path
    uris = [Path(uri.text) for uri in read_xml(path).iter("uri")]
    assert uris
    assert all(uri.is_file() and uri.parent == tmp_path for uri in uris)
    assert "://" not in path.read_text()


def test_sensors_and_plugins_are_kept_with_their_lines_and_source(tmp_path):
    (tmp_path / "r.urdf").write_text(
        """<robot name="r"><link name="head"/><gazebo><plugin name="drive" filename="d"/></gazebo>
        <gazebo reference="head"><sensor name="eye" type="camera"><pose>0 0 3 0 0 0</pose></sensor>
        </gazebo></robot>"""
    )
    laser = "\n<sensor name='laser' type='gpu_lidar'><pose relative_to='__model__'/>"
    laser += "<topic>a &amp; b</topic></sensor>"
    physics = "<plugin name='gz::sim::systems::Physics' filename='physics'/>"
    scene = load(tmp_path, physics, model(model(link("a", "1 0 0", more=laser))), include("r.urdf"))
    kept = [(one.kind, one.link, one.pose[:3], one.where.line) for one in scene.declarations]
    assert kept == [
        ("physics", None, (0, 0, 0), 2),
        ("gpu_lidar", "m/m::a", (-1, 0, 0), 3),
        ("d", None, (0, 0, 0), 1),
        ("camera", "r/head", (0, 0, 3), 2),
    ]
    assert fromstring(scene.declarations[1].xml).findtext("topic") == "a & b"
    assert scene.assumptions == ["These plugins are not run: drive (r.urdf)."]


def test_what_a_urdf_asks_of_gazebo_is_read_or_reported(tmp_path):
    (tmp_path / "r.urdf").write_text(
        """<robot name="r"><link name="a"/><gazebo><static>true</static></gazebo>
        <gazebo reference="a"><selfCollide>true</selfCollide><gravity>1</gravity></gazebo>
        </robot>"""
    )
    scene = load(tmp_path, include("r.urdf"))
    assert scene.models["r"].fixed
    assert scene.assumptions == ["These parts of r's URDF are not simulated: gazebo/selfCollide."]


def test_a_visual_that_cannot_be_read_is_refused_only_where_it_is_measured(tmp_path):
    visual = "<visual name='v'><geometry><heightmap/></geometry></visual>"
    scene = load(tmp_path, model(STATIC, link("a", more=visual), f"<link name='b'>{visual}</link>"))
    assert len(measured(scene.link("a"))) == 1
    with pytest.raises(InputError, match="<heightmap> is not supported"):
        measured(scene.link("b"))


def masked(name, mask):
    contact = f"<contact><collide_bitmask>{mask}</collide_bitmask></contact>"
    return link(name, surface=f"<surface>{contact}</surface>")


PAIR, TRIO = link("a") + link("b"), link("a") + link("b") + link("c")
SPRING = "<axis><dynamics><spring_stiffness>5</spring_stiffness></dynamics></axis>"
SUBMESH = "<mesh><uri>a.dae</uri><submesh><name>leg</name></submesh></mesh>"
MOVED = "<state><model name='m'><pose>1 0 0 0 0 0</pose></model></state>"
REFUSED = {
    "<submesh> is not": model(link("a", solid=SUBMESH)),
    "<gravity> is false": model(link("a", more="<gravity>0</gravity>")),
    "<kinematic> is not": model(link("a", more="<kinematic>1</kinematic>")),
    "<linear> is not": model(link("a", more="<velocity_decay><linear>1</linear></velocity_decay>")),
    "<plane> is endless": model(link("a", solid="<plane/>")),
    "<collide_bitmask> lets": model(masked("a", "0x01"), masked("b", 2)),
    "<spring_stiffness>": model(PAIR, joint("a", "b", more=SPRING)),
    "joint type 'screw'": model(PAIR, joint("a", "b", "screw")),
    "sphere's centre": model(PAIR, joint("a", "b", "ball", "<pose>1 0 0 0 0 0</pose>")),
    "second parent": model(TRIO, joint("a", "c"), joint("b", "c", name="k")),
    "in a closed loop": model(PAIR, joint("a", "b"), joint("b", "a", name="k")),
    "<self_collide>": model(
        TRIO, "<self_collide>1</self_collide>", joint("a", "b"), joint("b", "c", name="k")
    ),
    "unknown frame 'z'": model(PAIR, joint("a", "z")),
    "relative to itself": "<frame name='f'><pose relative_to='f'/></frame>",
    "write relative_to=": model(PAIR, "<pose frame='world'/>"),
    "joins two models": model(PAIR) + model(PAIR, name="n") + joint("m::a", "n::a"),
    "not the same in <state>": model(PAIR) + MOVED,
    "<link name='a'> is not supported in <actor>": f"<actor name='x'>{link('a')}</actor>",
    "walks on a floor": "<actor name='x'><pose>0 0 4 0 0 0</pose></actor>",
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_could_change_a_verdict_and_is_not_simulated_is_refused_by_name(tmp_path, message):
    with pytest.raises(InputError, match=rf"world\.sdf:2: .*{message}"):
        load(tmp_path, REFUSED[message])


def test_what_only_matters_in_motion_is_harmless_on_a_static_link(tmp_path):
    inertia = "<inertial><inertia><ixx>-5</ixx></inertia></inertial>"
    odd = link("c", more=f"<gravity>0</gravity><kinematic>1</kinematic>{inertia}")
    scene = load(tmp_path, model(STATIC, odd, masked("a", 3), masked("b", 2)))
    assert World(scene, "mujoco", [PoseProbe("c")], []).reset()[0][:3] == pytest.approx([0, 0, 0])


def test_a_file_that_includes_itself_is_refused(tmp_path):
    save(tmp_path / "m.sdf", model(link("a"), include("m.sdf")))
    with pytest.raises(InputError, match="Does it include itself"):
        load(tmp_path, include("m.sdf"))
