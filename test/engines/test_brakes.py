import numpy as np
import pytest
from table_operator import ENGINES

from cdv_bench.engines.drives import JointDrive
from cdv_bench.engines.probes import JointProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene

BOOM = """<robot name="boom"><link name="post"/>
  <link name="boom"><inertial><origin xyz="0.5 0 0"/><mass value="10"/></inertial></link>
  <joint name="j" type="revolute"><parent link="post"/><child link="boom"/><axis xyz="{}"/>
    <limit lower="-2" upper="2" effort="87" velocity="2"/></joint></robot>"""
LEVEL, AGAINST_GRAVITY = "0 0 1", "0 1 0"


def follow(tmp_path, axis, targets, start=0.0, batch=5, engine="mujoco"):
    """The positions and velocities of a heavy boom that is given one target a step."""
    (tmp_path / "boom.urdf").write_text(BOOM.format(axis))
    world = World(load_scene(tmp_path / "boom.urdf"), engine, [JointProbe("j")], [JointDrive("j")])
    world.reset({"j": start})
    rows = np.empty((len(targets), 2))
    for at in range(0, len(targets), batch):
        world.step(targets[at : at + batch, None], rows[at : at + batch])
    world.close()
    return rows.T


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("axis", [LEVEL, AGAINST_GRAVITY])
@pytest.mark.parametrize("start", [-1.8, 1.8])
def test_a_heavy_joint_reaches_its_rated_speed_and_does_not_overshoot_a_jump(
    tmp_path, axis, start, engine
):
    positions, velocities = follow(tmp_path, axis, np.zeros(250), start, engine=engine)
    assert abs(velocities).max() == pytest.approx(2.0, rel=0.02)
    assert (-positions * np.sign(start)).max() < 0.005
    assert positions[-1] == pytest.approx(0, abs=1e-4)


def test_a_quick_smooth_motion_is_not_held_back(tmp_path):
    targets = np.linspace(-1.8, 1.8, 301)[1:]  # 1.2 rad/s
    positions, _ = follow(tmp_path, LEVEL, targets, start=-1.8)
    assert targets[-1] - positions[-1] < 1.2 * 0.04


@pytest.mark.parametrize("engine", ENGINES)
def test_braking_does_not_depend_on_how_steps_are_batched(tmp_path, engine):
    targets = np.repeat([1.0, -0.5, 0.9], [43, 31, 46])  # never at rest, to be skipped
    traces = {follow(tmp_path, LEVEL, targets, 0.0, size, engine).tobytes() for size in (1, 5, 120)}
    assert len(traces) == 1


CRANE = """<robot name="crane"><link name="post"/><link name="turret"/>
  <link name="boom"><inertial><origin xyz="0 0 0.5"/><mass value="12"/></inertial></link>
  <joint name="pan" type="revolute"><parent link="post"/><child link="turret"/><axis xyz="0 0 1"/>
    <limit lower="-2" upper="2" effort="87" velocity="2"/></joint>
  <joint name="lift" type="revolute"><parent link="turret"/><child link="boom"/><axis xyz="0 1 0"/>
    <limit lower="-2" upper="2" effort="87" velocity="2"/></joint></robot>"""


@pytest.mark.parametrize("lift", [0.0, 1.5], ids=["upright", "stretched out"])
@pytest.mark.parametrize(("speed", "steps"), [(0.5, 15), (2.0, 35)])
def test_an_arm_that_is_upright_at_zero_halts_without_ringing(tmp_path, lift, speed, steps):
    (tmp_path / "crane.urdf").write_text(CRANE)
    scene = load_scene(tmp_path / "crane.urdf")
    world = World(scene, "mujoco", [JointProbe("pan")], [JointDrive("pan")])
    world.reset({"lift": lift})
    rows = np.empty((150, 2))
    world.step(speed * 0.01 * np.minimum(np.arange(1, 151), 80)[:, None], rows)
    assert abs(rows[80 + steps :, 1]).max() < 0.01
