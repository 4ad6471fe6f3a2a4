"""Servos behave alike on both engines, whatever the arm and its load weigh."""

from contextlib import closing

import numpy as np
import pytest
from hypothesis import Phase, given, settings, strategies as st
from table_operator import ENGINES, STEP

from cdv_bench.engines.drives import JointDrive
from cdv_bench.engines.probes import JointProbe, VelocityProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene

JOINTS = ("pan", "lift", "wrist")
LIGHT, HEAVY = 0.3, 20.0  # kg, of the boom
MODES = ["position", "velocity"]
# Level at zero. The wrist holds a tray of next to no mass, with a loose box on it.
ARM = """<robot name="arm"><link name="post"/><link name="turret"/>
  <link name="boom"><inertial><origin xyz="0.3 0 0"/><mass value="{mass}"/></inertial></link>
  <link name="tray"><inertial><mass value="0.05"/></inertial>
    <collision><geometry><box size="0.3 0.3 0.02"/></geometry></collision></link>
  <joint name="pan" type="revolute"><parent link="post"/><child link="turret"/>
    <origin xyz="0 0 1"/><axis xyz="0 0 1"/>{limit}</joint>
  <joint name="lift" type="revolute"><parent link="turret"/><child link="boom"/>
    <axis xyz="0 1 0"/>{limit}</joint>
  <joint name="wrist" type="revolute"><parent link="boom"/><child link="tray"/>
    <origin xyz="0.6 0 0"/><axis xyz="0 1 0"/>{limit}</joint></robot>"""
CELL = """<sdf version="1.9"><world name="cell">
  <include><uri>arm.urdf</uri><static>true</static></include>
  <model name="load"><pose>0.65 0 1.03 0 0 0</pose><link name="box">
    <inertial auto="true"><mass>{payload}</mass></inertial>
    <collision name="c"><geometry><box><size>0.1 0.1 0.04</size></box></geometry></collision>
  </link></model></world></sdf>"""


def holding_effort(mass, payload):
    return 9.8 * (0.3 * mass + 0.6 * 0.05 + 0.65 * payload)


def loaded_arm(folder, engine, mode, mass, payload, effort):
    limit = f'<limit lower="-0.5" upper="0.5" effort="{effort}" velocity="2"/>'
    (folder / "arm.urdf").write_text(ARM.format(mass=mass, limit=limit))
    (folder / "cell.sdf").write_text(CELL.format(payload=payload))
    drives = [JointDrive(joint, mode) for joint in JOINTS]
    scene = load_scene(folder / "cell.sdf")
    return closing(World(scene, engine, [*map(JointProbe, JOINTS)], drives))


def run(world, commands, batch=5):
    """Every column's samples, from the start of a test, with one row of commands a step."""
    world.reset()
    rows = np.empty((len(commands), len(world.columns)))
    for at in range(0, len(commands), batch):
        world.step(commands[at : at + batch], rows[at : at + batch])
    return rows


def swings(amplitudes, cycles, steps):
    """Positions that leave zero from rest and come back to rest there."""
    phases = np.outer(np.arange(1, steps + 1) / steps, cycles)
    return np.array(amplitudes) * np.sin(np.pi * phases) ** 2


def per_joint(values):
    return st.tuples(*[values] * len(JOINTS))


@pytest.mark.gazebo
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("mass", [LIGHT, HEAVY], ids=["light", "heavy"])
# Shrinking would load hundreds of Gazebo worlds.
@settings(max_examples=4, deadline=None, derandomize=True, phases=[Phase.generate])
@given(
    payload=st.floats(0.1, 8),
    amplitudes=per_joint(st.floats(0.03, 0.2) | st.floats(-0.2, -0.03)),
    cycles=per_joint(st.integers(1, 2)),
    held=st.sampled_from(range(len(JOINTS))),
)
def test_the_engines_agree_on_speeds_and_hold_a_joint_still(
    tmp_path_factory, mass, mode, payload, amplitudes, cycles, held
):
    targets = np.concatenate([swings(amplitudes, cycles, 200), np.zeros((100, len(JOINTS)))])
    targets[:, held] = 0
    commands = targets if mode == "position" else np.diff(targets, axis=0, prepend=0) / STEP
    folder, effort = tmp_path_factory.mktemp("arm"), 1.6 * holding_effort(mass, payload)
    speeds = []
    for engine in ("mujoco", "gazebo"):
        with loaded_arm(folder, engine, mode, mass, payload, effort) as world:
            rows = run(world, commands)
        positions, velocities = rows[:, 0::2], rows[:, 1::2]
        assert abs(positions[:, held]).max() < 0.002
        assert abs(positions[-50:]).max() < 0.002
        assert abs(positions).max(axis=0) == pytest.approx(abs(targets).max(axis=0), abs=0.004)
        speeds.append(velocities)
    assert speeds[0] == pytest.approx(speeds[1], rel=0.03, abs=1e-4)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("mass", [LIGHT, HEAVY], ids=["light", "heavy"])
def test_a_servo_is_stiff_up_to_its_effort_and_then_gives_way(tmp_path, engine, mode, mass):
    needed, sags = holding_effort(mass, 5), []
    for share in (1.1, 0.9):
        with loaded_arm(tmp_path, engine, mode, mass, 5, share * needed) as world:
            sags.append(run(world, np.zeros((20, 3)))[-1, 2])
    inertia = mass * 0.3**2 + 0.05 * 0.6**2 + 5 * 0.65**2
    fall = 0.1 * needed / inertia * 0.2**2 / 2
    if engine == "mujoco":
        assert sags == [pytest.approx(0, abs=1e-4), pytest.approx(fall, rel=0.15)]
    else:  # DART now and then misses a resting contact for a step, and the box lands with a knock
        assert abs(sags[0]) < 0.003
        assert 0.85 * fall < sags[1] < 2 * fall


@pytest.mark.parametrize("engine", ENGINES)
def test_a_steady_ramp_gives_a_heavy_arm_a_steady_speed(tmp_path, engine):
    with loaded_arm(tmp_path, engine, "position", HEAVY, 1, 100) as world:
        rows = run(world, np.outer(np.arange(1, 61) * STEP, [0.8, 0, 0]))
    assert rows[25:, 1] == pytest.approx(0.8, rel=0.002)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_velocity_servo_keeps_to_its_rated_speed_and_halts_at_its_limit(tmp_path, engine):
    with loaded_arm(tmp_path, engine, "velocity", LIGHT, 0.1, 100) as world:
        rows = run(world, np.tile([5.0, 0, 0], (50, 1)))
    assert rows[:, 1].max() == pytest.approx(2, rel=0.002)
    assert rows[:, 0].max() == pytest.approx(0.5, abs=1e-4) == rows[-1, 0]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_commanded_creep_is_not_rest(tmp_path, engine):
    with loaded_arm(tmp_path, engine, "velocity", LIGHT, 1, 100) as world:
        rows = run(world, np.tile([2e-5, 0, 0], (300, 1)))
        assert not world.at_rest()
        assert rows[-1, 0] == pytest.approx(6e-5, rel=0.02)
        run(world, np.zeros((300, 3)))
        assert world.at_rest()


def world_of(folder, engine, body, drives=()):
    (folder / "world.sdf").write_text(f'<sdf version="1.9"><world name="w">{body}</world></sdf>')
    scene = load_scene(folder / "world.sdf")
    return closing(World(scene, engine, [VelocityProbe("thing")], drives))


def test_a_fall_that_begins_slowly_is_not_rest(tmp_path):
    ball = """<gravity>0 0 -0.005</gravity><model name="thing"><link name="ball">
      <inertial><mass>1</mass></inertial>
      <collision name="c"><geometry><sphere><radius>0.1</radius></sphere></geometry></collision>
      </link></model>"""
    with world_of(tmp_path, "mujoco", ball) as world:
        rows = run(world, np.zeros((8, 0)), batch=1)
    assert rows[-1, 2] == pytest.approx(-0.005 * 8 * STEP, rel=0.02)


def courier(folder, engine):
    parked = """<include><uri>model://floor</uri></include>
      <include><uri>model://courier</uri><name>thing</name><pose>0 0 0.1 0 0 0</pose></include>"""
    wheels = [JointDrive(f"{side}_wheel", "velocity") for side in ("left", "right")]
    return world_of(folder, engine, parked, wheels)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_parked_base_is_still_from_the_first_step(tmp_path, engine):
    with courier(tmp_path, engine) as world:
        assert abs(run(world, np.zeros((100, 2)))[:, :3]).max() < 5e-4
        assert world.at_rest()


@pytest.mark.gazebo
def test_a_base_starts_turns_and_halts_alike_on_both_engines(tmp_path):
    commands, velocities = np.repeat([[9.0, 9], [5, 8], [0, 0]], 50, axis=0), []
    for engine in ("mujoco", "gazebo"):
        with courier(tmp_path, engine) as world:
            velocities.append(run(world, commands)[:, [0, 1, 2, 5]])
    assert velocities[0][49, 0] == pytest.approx(0.9, rel=0.01)
    # On Gazebo the wheels slip in the second step of a test.
    assert velocities[0][2:] == pytest.approx(velocities[1][2:], rel=0.03, abs=0.005)
