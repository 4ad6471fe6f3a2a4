import numpy as np
import pytest
from table_operator import ENGINES, Operator

from cdv_bench.core.errors import InputError
from cdv_bench.core.files import shipped
from cdv_bench.engines.drives import JointDrive
from cdv_bench.engines.probes import PoseProbe, VelocityProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.scene import load_scene
from cdv_bench.scene.wheels import base_of

WORLD = """<?xml version="1.0"?>
<sdf version="1.9">
  <world name="w">
    <physics name="p" type="ignored"><max_step_size>0.001</max_step_size></physics>
    <plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
    <light name="sun" type="directional"/>
    <include><uri>model://floor</uri></include>
    <model name="thing">
      <pose degrees="true">1 2 0.5 0 0 90</pose>
      <link name="body">
        <pose>0.5 0 0 0 0 0</pose>
        <collision name="c"><geometry><sphere><radius>0.2</radius></sphere></geometry></collision>
      </link>
      <link name="mark"><pose rotation_format="quat_xyzw">0 1 0 0 0 2 0</pose></link>
    </model>
  </world>
</sdf>
"""


def load(folder, text):
    (folder / "world.sdf").write_text(text)
    return load_scene(folder / "world.sdf")


def test_poses_compose_from_world_to_model_to_link(tmp_path):
    world = World(load(tmp_path, WORLD), "mujoco", [PoseProbe("thing"), PoseProbe("mark")], [])
    body, mark = (Pose(*half) for half in np.split(world.reset()[0], 2))
    assert (*body[:3], body.rpy[2]) == pytest.approx((1, 2.5, 0.5, np.pi / 2))
    assert (*mark[:3], mark.rpy[2]) == pytest.approx((0, 2, 0.5, -np.pi / 2))


@pytest.mark.parametrize("engine", ENGINES)
def test_every_kind_of_shape_rests_on_the_floor_at_its_own_height(tmp_path, engine):
    solids = {
        "<sphere><radius>0.2</radius></sphere>": 0.2,
        "<box><size>0.4 0.5 0.3</size></box>": 0.15,
        "<cylinder><radius>0.3</radius><length>0.2</length></cylinder>": 0.1,
        "<capsule><radius>0.2</radius><length>0.1</length></capsule>": 0.25,
        "<ellipsoid><radii>0.3 0.4 0.12</radii></ellipsoid>": 0.12,
    }
    models = "".join(
        f"<model name='m{n}'><pose>{n} 0 {height + 0.005} 0 0 0</pose><link name='l'>"
        f"<collision name='c'><geometry>{solid}</geometry></collision></link></model>"
        for n, (solid, height) in enumerate(solids.items())
    )
    scene = load(tmp_path, WORLD.replace("<light", models + "<light"))
    operator = Operator(World(scene, engine, [PoseProbe(f"m{n}") for n in range(5)], []))
    operator.wait(0.3)
    operator.world.close()
    heights = [operator.place(f"m{n}")[2] for n in range(5)]
    assert heights == pytest.approx(list(solids.values()), abs=0.005)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_bare_wheeled_robot_is_stood_on_a_floor_and_drives_by_contact(engine):
    scene = load_scene(shipped("models/courier/courier.urdf"))
    drives = [JointDrive(name, "velocity") for name in ("left_wheel", "right_wheel")]
    operator = Operator(World(scene, engine, [PoseProbe("robot"), VelocityProbe("robot")], drives))
    operator.ramp({"left_wheel.velocity": 4, "right_wheel.velocity": 6}, 10)
    operator.wait(1)
    operator.world.close()
    speed = np.hypot(operator["robot.vx"], operator["robot.vy"])[-1]
    assert (speed, operator["robot.wz"][-1]) == pytest.approx((0.5, 0.5), rel=0.01)
    assert operator["robot.z"] == pytest.approx(0.1, abs=0.001)


def test_a_robots_wheels_are_measured_and_an_arm_has_none():
    courier = load_scene(shipped("models/courier/courier.urdf")).models["robot"]
    base = base_of(courier)
    left, right, sizes = base.left, base.right, [base.radius, base.separation, base.height]
    assert (left, right) == (["robot/left_wheel"], ["robot/right_wheel"])
    assert sizes == pytest.approx([0.1, 0.4, 0.1])
    assert base_of(load_scene(shipped("models/bert2/bert2.urdf")).models["robot"]) is None


def test_static_bolts_an_included_robot_down(tmp_path):
    include = "<include><uri>model://courier</uri><static>true</static></include>"
    assert load(tmp_path, WORLD.replace("<light", include + "<light")).models["courier"].fixed


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("<light", "<population/><light", 6, "<population> is not supported in <world>"),
        ('<link name="mark"', "<joint name='j'/><link name='mark'", 14, "needs <child>"),
        ("model://floor", "model://flor", 7, "cannot find the package or model 'flor'"),
        ("model://floor", "missing.urdf", 7, "missing.urdf does not exist"),
        ("model://floor", "https://example.org/m", 7, "not a local file"),
        ("model://floor", "world.sdf", 2, "needs <model>"),
        ("<pose>0.5", "<pose relative_to='marc'>0.5", 11, "unknown frame 'marc'"),
        ("0.5 0 0 0 0 0", "0.5 0 0", 11, "must be 6 numbers"),
        ('degrees="true"', 'degrees="yes"', 9, "true or false"),
        ("<radius>0.2</radius>", "<radius>0,2</radius>", 12, "must be a number"),
        ("<sphere><radius>0.2</radius></sphere>", "<heightmap/>", 12, "<heightmap> is not"),
        ('name="thing"', 'name="floor"', 8, "a name of its own"),
    ],
    ids=range(12),
)
def test_what_is_wrong_or_outside_the_subset_is_refused_by_name(tmp_path, old, new, line, message):
    with pytest.raises(InputError, match=rf"world.sdf:{line}: .*{message}"):
        load(tmp_path, WORLD.replace(old, new))
