import numpy as np
import pytest
from table_operator import ENGINES, STEP, Operator, table_world

from cdv_bench.benches.table import poses
from cdv_bench.core.errors import InputError
from cdv_bench.core.files import shipped
from cdv_bench.engines.drives import JointDrive, Puppet
from cdv_bench.engines.probes import DistanceProbe, JointProbe, PoseProbe, VelocityProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene


@pytest.fixture(params=ENGINES)
def world(request):
    return table_world(request.param)


@pytest.fixture(scope="module")
def scene():
    return load_scene(shipped("worlds/table.sdf"))


def lift_and_let_go(world):
    operator = Operator.at_home(world)
    operator.arm(poses.GRASP[0])
    operator.finger(poses.FINGER_CLOSED)
    operator.arm(*poses.LIFT[0])
    operator.finger(poses.FINGER_OPEN)
    operator.wait(1)
    return operator.rows


def test_a_test_repeats_bit_for_bit_whatever_ran_before(world):
    first = lift_and_let_go(world)
    other = Operator(world, poses={"leg2": (0.3, -0.4, 1, 1, 0, 0, 0)})
    world.carry("leg1", "left_hand")
    other.ramp({"hip_rotor.position": 1.0, "left_hand.z": 1.5}, 1.0)
    assert lift_and_let_go(world).tobytes() == first.tobytes()


def test_many_contacts_are_solved_in_the_same_order_wherever_things_are_in_memory(world):
    start = {
        "leg2": (0.85, -0.62, 1, 0.99, 0.1, 0.1, 0),
        "leg3": (0.83, -0.62, 1.4, 0.8, 0.6, 0, 0),
    }
    traces, clutter = set(), []
    for size in range(700, 5000, 700):
        clutter += [bytearray(size) for _ in range(100)][::2]
        operator = Operator(world, poses=start)
        operator.wait(0.6)
        traces.add(operator.rows.tobytes())
    assert len(traces) == 1


def test_rows_do_not_depend_on_how_steps_are_batched(world):
    traces = []
    for batch in (60, 1, 5):
        operator = Operator.at_home(world)
        commands = np.linspace(operator.command, operator.command + 0.1, 60)
        for start in range(0, 60, batch):
            operator.run(commands[start : start + batch], batch)
        traces.append(operator.rows.tobytes())
    assert len(set(traces)) == 1


def test_the_arm_holds_its_start_without_sagging_and_comes_to_rest(world):
    start = dict(zip(poses.JOINTS, poses.OFFER, strict=True))
    operator = Operator(world, joints=start)
    assert not world.at_rest()
    operator.wait(1)
    for joint, position in start.items():
        assert operator[f"{joint}.position"] == pytest.approx(position, abs=1e-6)
        assert np.abs(operator[f"{joint}.velocity"]).max() < 1e-4
    assert world.at_rest()


def test_every_joint_tracks_a_ramp_from_the_first_step_without_overshoot(world):
    operator = Operator(world, joints={"hip_rotor": -0.3})
    ends = dict.fromkeys(poses.JOINTS, 0.15) | {"hip_rotor": -0.15}
    operator.ramp({f"{joint}.position": end for joint, end in ends.items()}, 0.22)
    for joint, end in ends.items():
        assert 0.21 < operator[f"{joint}.velocity"].max() < 0.225
        assert operator[f"{joint}.position"][-1] == pytest.approx(end, abs=0.22 * 4 * STEP)


def test_a_jump_is_followed_at_the_rated_speed_and_stops_at_the_joint_limit(world):
    operator = Operator.at_home(world)
    operator.set({"hip_rotor.position": -3.0})
    operator.wait(1)
    assert -operator["hip_rotor.velocity"].min() == pytest.approx(5.0, rel=0.03)
    assert operator["hip_rotor.position"][-1] == pytest.approx(-np.pi / 2, abs=1e-3)
    assert world.at_rest()


def test_a_mimic_joint_follows_its_leader(world):
    operator = Operator(world, joints={"finger": 0.01})
    operator.finger(0.03)
    assert operator["finger_twin.position"][[0, -1]] == pytest.approx([0.01, 0.03], abs=1e-4)


def test_a_frames_velocity_is_the_rate_of_its_position(world):
    operator = Operator.at_home(world)
    operator.ramp({"hip_rotor.position": -0.3, "left_hand.y": -0.5}, 0.5)
    for frame in ("gripper", "left_hand"):
        rate = np.diff(operator[f"{frame}.y"]) / STEP
        assert operator[f"{frame}.vy"][1:] == pytest.approx(rate, abs=0.002)
    assert operator["gripper.wz"][-1] == pytest.approx(-0.5, abs=0.02)
    assert not world.at_rest()


def test_a_turning_puppet_has_an_angular_velocity(world):
    operator = Operator(world, poses={"left_hand": (1, 1, 1, 1, 0, 0, 0)})
    operator.set({"left_hand.qw": -np.cos(0.005), "left_hand.qz": -np.sin(0.005)})
    operator.wait(2 * STEP)
    assert operator["left_hand.wz"] == pytest.approx([0, 1, 0], abs=1e-4)


def test_a_body_started_in_the_air_falls_as_gravity_says(world):
    operator = Operator(world, poses={"leg1": (2, 2, 3, 1, 0, 0, 0)})
    operator.wait(0.5)
    assert operator["leg1.vz"][-1] == pytest.approx(-9.8 * 0.5, rel=1e-3)


def test_a_body_caught_while_tumbling_is_dropped_from_rest(world):
    operator = Operator(world, poses={"leg1": (2, 2, 0.6, 0.9239, 0.3827, 0, 0)})
    operator.wait(0.35)
    assert abs(operator["leg1.wx"][-1]) > 1
    world.carry("leg1", "left_hand")
    operator.ramp({"left_hand.z": 3.0}, 10)
    world.drop("leg1")
    operator.wait(0.1)
    velocity = [operator[f"leg1.{part}"][-1] for part in ("vx", "vy", "vz", "wx", "wy", "wz")]
    assert velocity == pytest.approx([0, 0, -0.98, 0, 0, 0], abs=0.01)


def test_distance_to_a_sleeping_body_follows_the_hand(world):
    operator = Operator.at_home(world)
    operator.wait(1)
    operator.hand((0.6, 0.2, 1.0))
    assert operator["distance(left_hand, leg1)"][-1] == pytest.approx(0.2 - 0.0175 - 0.04, abs=1e-4)


def test_the_arm_answers_at_once_after_a_spell_in_which_only_people_moved(world):
    responses = []
    for spell in (0, 20):
        operator = Operator.at_home(world)
        operator.wait(1)
        world.carry("leg1", "left_hand")
        for step in range(spell):
            operator.ramp({"left_hand.z": 0.775 + step / 100}, 0.5)
        assert operator["leg1.z"][-1] == pytest.approx(0.975 + spell / 100, abs=1e-3)
        operator.ramp({"hip_rotor.position": -0.05}, 0.2)
        responses.append(operator["hip_rotor.velocity"][-25:])
    assert responses[0] == pytest.approx(responses[1], abs=1e-6)
    assert responses[0][-1] == pytest.approx(-0.2, abs=0.01)


def test_rays_pass_through_their_own_model_and_end_at_the_range(world):
    Operator(world, poses={"left_hand": (1.5, 0, 1.55, 1, 0, 0, 0)}).wait(STEP)
    angles = np.array([0, np.pi / 2])
    assert world.rays("robot/skull", angles, 5.0) == pytest.approx(
        [0.86 - 0.0714, np.inf], abs=1e-3
    )
    assert world.rays("robot/skull", angles, 0.7).tolist() == [np.inf, np.inf]
    assert world.rays("head", angles, 5.0)[0] == pytest.approx(0.86 - 0.0783, abs=1e-3)


def test_a_long_wall_is_hit_although_its_centre_is_out_of_range(tmp_path):
    box = "<collision name='c'><geometry><box><size>40 0.2 2</size></box></geometry></collision>"
    (path := tmp_path / "world.sdf").write_text(
        f"<sdf><world><model name='wall'><static>1</static><pose>19 1.1 0 0 0 0</pose>"
        f"<link name='l'>{box}</link></model>"
        "<model name='laser'><static>1</static><link name='l'/></model></world></sdf>"
    )
    world = World(load_scene(path), "mujoco", [], [])
    world.reset()
    angles = np.linspace(-np.pi, np.pi, 72, endpoint=False) + 0.01
    hits = (np.sin(angles) > 1 / 3) & (np.cos(angles) / np.sin(angles) > -1)
    expected = np.where(hits, 1 / np.sin(angles), np.inf)
    assert world.rays("laser", angles, 3.0) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("probe", "drives", "message"),
    [
        (JointProbe("elbow_flexer"), [], "Did you mean 'elbow_flexor'"),
        (PoseProbe("robot/griper"), [], "Did you mean 'robot/gripper'"),
        (PoseProbe("leg"), [], "could be any of leg1/leg, leg2/leg"),
        (DistanceProbe(("world",), ("person",)), [], "world has no collision shape"),
        (DistanceProbe(("robot",), ("gripper",)), [], "robot/gripper is on both sides"),
        (PoseProbe("leg1"), [JointDrive("finger_twin")], "mimics robot/finger"),
        (PoseProbe("leg1"), [Puppet("gripper")], "cannot be a puppet"),
        (PoseProbe("leg1"), [JointDrive("finger"), JointDrive("robot/finger")], "another drive"),
    ],
)
def test_a_mistake_is_blamed_on_the_line_that_declared_it(scene, probe, drives, message):
    with pytest.raises(InputError, match=message) as caught:
        World(scene, "mujoco", [probe], drives)
    assert caught.value.where.file == __file__


def test_only_a_free_body_can_be_carried():
    with pytest.raises(InputError, match="unknown free body 'supply'"):
        table_world("mujoco").carry("supply", "left_hand")


def test_a_thin_body_that_tumbles_gains_no_energy_on_mujoco(tmp_path):
    (tmp_path / "space.sdf").write_text(
        """<sdf version="1.9"><world name="space"><gravity>0 0 0</gravity>
        <model name="rod"><link name="rod">
        <inertial auto="true"><density>500</density></inertial><collision name="box">
          <geometry><box><size>.02 .04 .4</size></box></geometry>
        </collision></link></model></world></sdf>"""
    )
    world = World(load_scene(tmp_path / "space.sdf"), "mujoco", [VelocityProbe("rod")], [])
    _, still = world.reset()
    world.push("rod", (0, 0, 0), (10, 10, 0.2))
    rows = np.empty((500, len(world.columns)))
    world.step(still, rows)
    spin = np.linalg.norm(rows[:, 3:], axis=1)
    assert spin[0] > 50
    assert spin.max() < 1.5 * spin[0]
