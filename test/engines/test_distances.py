from itertools import product

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from table_operator import ENGINES, Operator

from cdv_bench import Requirement, always, frame
from cdv_bench.engines.drives import JointDrive, Puppet
from cdv_bench.engines.probes import DistanceProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene
from cdv_bench.sim.stage import Rig, Stage

SHAPES = [
    "<capsule><radius>0.05</radius><length>0.4</length></capsule>",
    "<box><size>0.3 0.1 0.05</size></box>",
    "<sphere><radius>0.08</radius></sphere>",
    "<cylinder><radius>0.06</radius><length>0.3</length></cylinder>",
]
LIMBS = [f"limb{number}" for number in range(6)]
CRATES = 40
ARM = """<robot name="arm"><link name="world"/>
  <link name="boom"><collision><origin xyz="0.4 0 0"/>
    <geometry><box size="0.8 0.05 0.05"/></geometry></collision></link>
  <joint name="swing" type="continuous"><parent link="world"/><child link="boom"/>
    <axis xyz="0 0 1"/><limit effort="500" velocity="9"/></joint></robot>"""


def link(name, pose, shape):
    solid = f'<collision name="solid"><geometry>{shape}</geometry></collision>'
    return f'<link name="{name}"><pose>{" ".join(map(str, pose))}</pose>{solid}</link>'


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("yard"), np.random.default_rng(0)
    limbs = [link(name, (n / 4, 0, 2, 0, 0, 0), SHAPES[n % 3]) for n, name in enumerate(LIMBS)]
    crates = [link(f"crate{n}", random.uniform(-3, 1, 6), SHAPES[n % 4]) for n in range(CRATES)]
    (folder / "arm.urdf").write_text(ARM)
    (folder / "yard.sdf").write_text(f"""<sdf version="1.9"><world name="yard">
      <model name="person"><static>true</static>{"".join(limbs)}</model>
      <model name="crates"><static>true</static>{"".join(crates)}</model>
      <include><uri>arm.urdf</uri><name>arm</name><pose>0 0 1.5 0 0 0</pose></include>
    </world></sdf>""")
    return load_scene(folder / "yard.sdf")


def yard(scene, engine, *probes):
    return World(scene, engine, probes, [JointDrive("swing", "velocity"), *map(Puppet, LIMBS)])


@pytest.fixture(scope="module")
def world(scene):
    return yard(scene, "mujoco", DistanceProbe(("person",), ("arm", "crates")))


def brute_force(world):
    """Gives a list that gains, at each step, the gap of every pair."""
    model, data, gaps = world._geometry.model, world._geometry.data, []
    limbs = [g for g in range(model.ngeom) if model.geom(g).name.startswith("person/")]
    others = sorted(set(range(model.ngeom)) - set(limbs), key=lambda g: model.geom(g).name[0])
    pairs = list(product(limbs, others))

    def measure():
        gaps.append([mujoco.mj_geomDistance(model, data, *pair, 1000.0, None) for pair in pairs])

    world._geometry.recorders[1:] = [measure]
    return gaps


def wander(world, seed, chunks, pace):
    random, operator = np.random.default_rng(seed), Operator(world)
    for steps in chunks:
        rates = random.normal(0, pace, len(world.inputs)) * random.integers(2)
        commands = operator.command + np.arange(1, steps + 1)[:, None] * rates
        commands[:, 0] = random.choice([0, 0, 8])
        turns = commands[:, 1:].reshape(steps, -1, 7)[..., 3:]
        turns /= np.linalg.norm(turns, axis=2, keepdims=True)
        operator.command = commands[-1]
        operator.run(commands, steps)
    return operator.rows[1:]


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**32),
    st.lists(st.integers(1, 30), min_size=1, max_size=8),
    st.sampled_from([0.002, 0.02, 0.2]),
)
def test_the_culled_distance_and_its_pair_equal_brute_force(world, seed, chunks, pace):
    gaps = brute_force(world)
    least, pair = wander(world, seed, chunks, pace).T
    assert least.tolist() == [min(row) for row in gaps]
    assert least.tolist() == [row[int(at)] for row, at in zip(gaps, pair, strict=True)]


@pytest.mark.parametrize("engine", ENGINES)
def test_few_of_the_pairs_are_measured(scene, engine, monkeypatch):
    calls, measure = [], mujoco.mj_geomDistance
    monkeypatch.setattr(mujoco, "mj_geomDistance", lambda *a: calls.append(1) or measure(*a))
    world = yard(scene, engine, DistanceProbe(("person",), ("arm", "crates")))
    monkeypatch.undo()
    gaps = brute_force(world)
    rows = wander(world, 1, [5] * 20, 0.005)
    world.close()
    assert rows[:, 0].tolist() == [min(row) for row in gaps]
    assert 0 < len(calls) < 0.03 * np.size(gaps)


@pytest.mark.parametrize("others", [("arm",), ("arm", "crates")], ids=["few pairs", "culled"])
def test_a_failure_names_the_nearest_links(scene, others):
    gap = frame(*others).distance_to("person").named("gap")
    stage = Stage(Rig(yard(scene, "mujoco", *gap.needs.probes), 10**7, [], []), [], {}, 1.0)
    height = stage.command_buffer.columns(["limb2.z"])
    stage.command_buffer.play(height, np.linspace([2.0], [1.5], 80))
    monitor = Requirement("R", "", always(gap > 0.1)).monitor()
    for chunk in stage.run().chunks(7):
        monitor.feed(chunk)
    assert monitor.finish().failure.values["links of gap"] == "arm/boom and person/limb2"
