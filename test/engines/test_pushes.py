import numpy as np
import pytest
from table_operator import ENGINES, STEP, Operator, use_harmonic

from cdv_bench.core.errors import InputError
from cdv_bench.engines.drives import JointDrive
from cdv_bench.engines.probes import JointProbe, PoseProbe, VelocityProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene

MASS, INERTIA, EFFORT = 2.0, 0.5, 10.0
CENTRE = np.array([0.0, 0.3, 1.0])  # the block's, which is turned and has its origin at (0, 0, 1)
TENSOR = {"ixx": INERTIA, "iyy": INERTIA, "izz": INERTIA, "ixy": 0, "ixz": 0, "iyz": 0}
CELL = f"""<sdf version="1.9"><world name="cell"><gravity>0 0 0</gravity>
  <model name="block"><pose>0 0 1 0 0 {np.pi / 2}</pose><link name="body">
    <inertial><pose>0.3 0 0 0 0 0</pose><mass>{MASS}</mass>
      <inertia>{"".join(f"<{key}>{value}</{key}>" for key, value in TENSOR.items())}</inertia>
    </inertial>
    <collision name="box"><geometry><box><size>.1 .1 .1</size></box></geometry></collision>
  </link></model>
  <include><uri>arm.urdf</uri><name>arm</name><pose>5 0 0 0 0 0</pose></include>
</world></sdf>"""
ARM = f"""<robot name="arm"><link name="world"/><link name="tip"/>
  <link name="boom"><inertial><mass value="{MASS}"/>
    <inertia {" ".join(f'{key}="{value}"' for key, value in TENSOR.items())}/></inertial></link>
  <joint name="swing" type="revolute"><parent link="world"/><child link="boom"/>
    <axis xyz="0 0 1"/><limit lower="-3" upper="3" effort="{EFFORT}" velocity="5"/></joint>
  <joint name="end" type="fixed"><parent link="boom"/><child link="tip"/>
    <origin xyz="0.5 0 0"/></joint>
</robot>"""


@pytest.fixture(
    scope="module", params=[*ENGINES, pytest.param("harmonic", marks=pytest.mark.gazebo)]
)
def world(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cell")
    (folder / "cell.sdf").write_text(CELL)
    (folder / "arm.urdf").write_text(ARM)
    probes = [JointProbe("swing"), PoseProbe("block"), VelocityProbe("block")]
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "harmonic":
            use_harmonic(patch)
        engine = request.param.replace("harmonic", "gazebo")
        world = World(load_scene(folder / "cell.sdf"), engine, probes, [JointDrive("swing")])
    yield world
    world.close()


@pytest.fixture
def resting(world):
    operator = Operator(world)
    operator.wait(1)
    assert world.at_rest()
    return operator


def test_pushes_wake_a_body_add_up_and_last_for_one_step(world, resting):
    world.push("block", (30, 0, 0), at=CENTRE)
    world.push("block", (10, 0, 0), at=CENTRE)
    assert not world.at_rest()
    resting.wait(0.1)
    assert resting["block.vx"][-10:] == pytest.approx(40 * STEP / MASS, rel=1e-3)
    assert resting["block.wz"][-1] == pytest.approx(0, abs=1e-5)


def test_a_force_acts_at_the_links_origin_and_a_torque_adds_to_its_moment(world, resting):
    world.push("block", (10, 0, 0), torque=(0, 0, 2))
    resting.wait(STEP)
    assert resting["block.wz"][-1] == pytest.approx((10 * 0.3 + 2) * STEP / INERTIA, rel=1e-3)


@pytest.mark.parametrize(("torque", "excess"), [(0.9 * EFFORT, 0), (1.5 * EFFORT, 0.5 * EFFORT)])
def test_a_servo_gives_way_only_to_more_than_its_rated_effort(world, resting, torque, excess):
    for _ in range(10):
        world.push("tip", (0, torque / 0.5, 0))
        resting.wait(STEP)
    expected = excess / INERTIA * 10 * STEP
    assert resting["swing.velocity"][-1] == pytest.approx(expected, rel=0.02, abs=1e-3)


def test_a_push_does_not_outlive_its_test(world, resting):
    world.push("block", (100, 0, 0))
    again = Operator(world)
    again.wait(1)
    assert again.rows.tobytes() == resting.rows.tobytes()


@pytest.mark.parametrize("force", [(1, 2), (0, np.nan, 0)])
def test_a_malformed_force_is_refused(world, force):
    with pytest.raises(InputError, match="3 finite numbers"):
        world.push("block", force)
