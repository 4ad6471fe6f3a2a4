import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from movers import CART, WHEEL, arm, hung, solid, written
from table_operator import ENGINES

from cdv_bench.check.geometry import frame
from cdv_bench.core.errors import InputError
from cdv_bench.core.files import shipped
from cdv_bench.engines.drives import JointDrive, Puppet
from cdv_bench.engines.plant import Plant
from cdv_bench.engines.probes import SpeedProbe
from cdv_bench.engines.speeds import Cloud, Fastest, clouds
from cdv_bench.engines.world import World
from cdv_bench.scene.model import Shape
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.scene import load_scene
from cdv_bench.scene.solids import outline


def settled(path, engine, velocities, *signals):
    """The signals after a second at these joint velocities."""
    probes = [probe for signal in signals for probe in signal.needs.probes]
    world = World(load_scene(path), engine, probes, [JointDrive(j, "velocity") for j in velocities])
    world.reset()
    rows = np.empty((100, len(world.columns)))
    world.step(np.outer(np.minimum(np.arange(100) / 50, 1), [*velocities.values()]), rows)
    world.close()
    index = {name: at for at, name in enumerate(world.columns)}
    return [signal.scalar(index)(rows[-1]) for signal in signals]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_swinging_arm_is_as_fast_as_its_tip_and_a_link_as_its_origin(tmp_path, engine):
    tips = [frame("robot").speed, frame("base", "limb").speed, frame("limb").top_speed]
    origins = [frame("tool").speed, frame("limb").speed, frame("base").top_speed]
    speeds = settled(written(tmp_path, arm()), engine, {"limb": 2.0}, *tips, *origins)
    assert speeds == pytest.approx([2, 2, 2, 2, 0, 0], abs=0.02)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_spinning_base_moves_and_its_wheels_turning_does_not_count(engine):
    path, robot = shipped("models/courier"), frame("robot")
    left, right = (j.name for j in load_scene(next(path.glob("*.urdf"))).joints.values())
    signals = robot.speed, frame("robot/base_link").speed, robot.yaw_rate
    path = next(path.glob("*.urdf"))
    top, centre, _ = settled(path, engine, {left: 5.0, right: 5.0}, *signals)
    assert top == pytest.approx(centre, rel=0.02)
    assert centre > 0.3
    top, centre, turn = settled(path, engine, {left: -5.0, right: 5.0}, *signals)
    assert top == pytest.approx(abs(turn) * 0.25, rel=0.25)
    assert top > 0.3 > 10 * centre


@pytest.mark.parametrize(
    ("part", "counts"),
    [
        (hung("part", "chassis", "continuous", "0.3 0 0", "0 1 0", WHEEL), False),
        (
            hung("part", "chassis", "continuous", "0.3 0 0.1")
            + hung("caster", "part", "continuous", "-0.03 0 -0.1", "0 1 0", WHEEL),
            False,
        ),
        (hung("part", "chassis", "continuous", "0 0 0.8", "0 1 0", WHEEL), True),
        (hung("part", "chassis", "continuous", inside=solid('sphere radius="0.1"')), True),
        (
            hung("part", "chassis", "continuous", "0 0 0", "0 1 0", solid('box size=".02 .02 .2"')),
            True,
        ),
    ],
    ids=["wheel", "caster", "saw", "turret", "paddle"],
)
def test_only_wheels_and_their_forks_are_left_out(tmp_path, part, counts):
    plant = Plant(load_scene(written(tmp_path, CART + part)), [], 10**7)
    frames = {cloud.frame for cloud in clouds(plant, SpeedProbe("robot"))}
    assert frames == {"robot/footprint", *["robot/part"] * counts}


def test_a_bare_frame_is_measured_by_what_is_fixed_below_it(tmp_path):
    plant = Plant(load_scene(written(tmp_path, CART)), [], 10**7)
    spin = np.array([[[1, 0, 0, 0, 0, 0, 0, 0, 0, 2.0]]])
    assert Fastest(clouds(plant, SpeedProbe("footprint")))(spin) == pytest.approx(1.0)


def test_a_person_is_as_fast_as_a_posed_hand():
    scene = load_scene(shipped("worlds/table.sdf"))
    world = World(scene, "mujoco", [SpeedProbe("person", True)], [Puppet("left_hand")])
    commands, rows = np.tile(world.reset()[1], (3, 1)), np.empty((3, 1))
    commands[:, 2] += [0.01, 0.03, 0.03]
    world.step(commands, rows)
    assert rows[:, 0] == pytest.approx([1, 2, 0], abs=1e-3)


def test_the_velocity_of_a_bolted_robot_is_refused(tmp_path):
    with pytest.raises(InputError, match="robot is bolted down"):
        settled(written(tmp_path, arm()), "mujoco", {}, frame("robot").speed_towards("tool"))


def surface(kind, size, random):
    """Many points on a solid, from its definition."""
    ways = random.normal(size=(20000, 3))
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    ends = np.sign(ways) * [0, 0, size[-1] / 2]
    flat = ways * [1, 1, 0] / np.hypot(*ways.T[:2])[:, None]
    return {
        "box": lambda: np.sign(ways) * size / 2,
        "sphere": lambda: ways * size[0],
        "ellipsoid": lambda: ways * size,
        "capsule": lambda: ways * size[0] + ends,
        "cylinder": lambda: flat * size[0] + ends,
    }[kind]()


@settings(max_examples=60)
@given(
    st.sampled_from([("box", 3), ("sphere", 1), ("ellipsoid", 3), ("capsule", 2), ("cylinder", 2)]),
    st.integers(0, 2**32),
    st.sampled_from([(1, 1), (0, 1), (1, 0)]),
)
def test_the_speed_is_that_of_the_fastest_point_of_the_surface(form, seed, motion):
    random = np.random.default_rng(seed)
    kind, size = form[0], tuple(random.uniform(0.05, 1, form[1]))
    place, turn = (Pose.from_rpy(*random.normal(size=(2, 3))) for _ in range(2))
    linear, angular = random.normal(size=(2, 3)) * np.array(motion)[:, None]
    points, radius = outline(Shape(kind, size, place))
    fastest = Fastest([Cloud("", np.insert(points, 3, radius, axis=1))])
    speed = fastest(np.array([[[*turn[3:], *linear, *angular]]])).item()
    arms = (surface(kind, np.array(size), random) @ place.rotation.T + place[:3]) @ turn.rotation.T
    sampled = np.linalg.norm(linear + np.cross(angular, arms), axis=1).max()
    assert sampled - 1e-7 <= speed <= sampled * 1.011
