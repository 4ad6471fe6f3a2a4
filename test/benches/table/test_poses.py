import numpy as np
import pytest
from table_operator import ENGINES, STEP, Operator, table_world

from cdv_bench.benches.table import poses


@pytest.fixture(params=ENGINES)
def operator(request):
    return Operator.at_home(table_world(request.param))


def fastest_joint(operator):
    return max(np.abs(operator[f"{joint}.velocity"]).max() for joint in poses.JOINTS)


@pytest.mark.parametrize("leg", range(4))
def test_a_friction_grasp_offers_a_leg_and_puts_it_back_among_the_others(operator, leg):
    supply = [operator.place(name) for name in poses.LEGS]
    operator.offer(leg)
    operator.wait(5)
    assert operator.place(poses.LEGS[leg]) == pytest.approx(poses.OFFERED_LEG, abs=0.003)
    assert operator.place("gripper") == pytest.approx(poses.GRIPPER_AT_OFFER, abs=0.002)
    operator.put_back(leg)
    for name, start in zip(poses.LEGS, supply, strict=True):
        assert operator.place(name) == pytest.approx(start, abs=0.003)
    assert 0.21 < fastest_joint(operator) < 0.23
    assert len(operator.rows) * STEP - 5 < 21


def test_a_leg_released_into_no_hand_falls_to_the_floor(operator):
    operator.offer(0)
    operator.finger(poses.FINGER_OPEN)
    operator.wait(1.5)
    assert 0 < operator.place("leg1")[2] < 0.2


def test_a_leg_is_taken_clear_of_the_gripper_carried_and_stood_on_the_table(operator):
    operator.offer(0)
    operator.hand(poses.TAKE)
    assert operator["distance(left_hand, leg1)"][-1] < 0
    assert operator["distance(left_hand, gripper+left_finger+right_finger)"][-1] > 0.1
    operator.world.carry("leg1", "left_hand")
    operator.hand(poses.LAY_DOWN[0])  # through the closed fingers, which must not feel it
    assert operator["leg1.vy"][-1] == pytest.approx(operator["left_hand.vy"][-1]) != 0
    operator.wait(2)
    held = operator.place("leg1")
    operator.world.drop("leg1")
    assert not operator.world.at_rest()
    operator.wait(1)
    assert operator.place("leg1") == pytest.approx(held - (0, 0, 0.01), abs=0.003)
    assert operator["leg1.vz"][-100:].min() > -0.5
    assert fastest_joint(operator) < 0.23


def test_the_person_starts_where_the_constants_say_and_can_see_the_offered_leg():
    world = table_world("mujoco")
    _, command = world.reset()
    rests = dict(torso=poses.TORSO, head=poses.HEAD)  # noqa: C408
    hands = dict(left_hand=poses.LEFT_HAND, right_hand=poses.RIGHT_HAND)  # noqa: C408
    for link, place in (rests | hands).items():
        first = world.inputs.index(f"{link}.x")
        assert command[first : first + 3] == pytest.approx(place, abs=1e-6)
    assert np.linalg.norm(np.subtract(poses.HEAD, poses.OFFERED_LEG)) < 0.56
    assert all(np.linalg.norm(np.subtract(at, poses.OFFERED_LEG)) > 0.35 for at in hands.values())
