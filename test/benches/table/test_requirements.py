"""Each planted fault is caught, and each requirement can fail."""

import pytest
from hypothesis import given, settings, strategies as st

from cdv_bench.benches.table.bench import FAULTS, bench

ASK = ("tell leg", {"reach": False})
SLOWLY = {"delay": 1.0, "speed": 0.3}


def attempt(gaze=1, pressure=1, location=1):
    pose = {"location": location, "pressure": pressure, "gaze": gaze}
    settings = [f"set_param {name} = {value}" for name, value in pose.items()]
    return [ASK, "receivesignal", *settings, ("tell humanReady", {"delay": 1.0})]


def reach(delay, speed=1.0):
    return "tell leg", {"reach": True, "reach_delay": delay, "reach_gap": 0.03, "speed": speed}


def failed(result):
    return {name for name, judgement in result.judgements.items() if judgement.verdict == "failed"}


BORED = [ASK, "receivesignal", "bored"]
DAWDLING = [
    *attempt()[:2],
    ("set_param location = 1", SLOWLY | {"gap": 0.12}),
    ("set_param pressure = 1", SLOWLY | {"tracked": False}),
    ("set_param gaze = 1", {"delay": 1.0, "turn": 1.0}),
    ("tell humanReady", {"delay": 4.0}),
]
WORST = {f"{name}": 0.1 for name in ("gaze.occlusion", "location.occlusion", "pressure.wobble")}

SHOWN_BY = {
    "unguarded": ([reach(1.0)], "R3"),
    "late_release": (attempt(), "R1"),
    "stale_reading": ([*attempt(), *attempt(gaze=0)], "R2"),
    "ignores_gaze": (attempt(gaze=0), "R2"),
    "no_timeout": (BORED, "R6"),
    "fast_put_back": (attempt(location=0), "R4"),
    "miscount": ([*attempt() * 3], "R10"),
    "narrow_guard": ([reach(0.97)], "R3"),  # the hand crosses 5 cm just after a reading
    "hurry": (BORED * 4, "R4"),
    "backlog": (DAWDLING, "R1"),
}
# With the seed to start looking from.
SHOWN_BY_SENSOR_ERRORS = {
    "one_reading": (attempt(pressure=0), "R9", 0),
    "voice_race": (attempt(pressure=0), "R9", 7),
    "starts_over": (attempt(), "R1", 23),
}


def test_every_planted_fault_has_a_test():
    assert {*SHOWN_BY, *SHOWN_BY_SENSOR_ERRORS} == set(FAULTS)


@pytest.mark.parametrize("fault", SHOWN_BY)
def test_a_fault_fails_its_requirement_where_the_reference_passes(play, fault):
    actions, requirement = SHOWN_BY[fault]
    assert requirement in failed(play(*actions, controller=fault))
    assert play(*actions).status == "passed"


@pytest.mark.parametrize("fault", SHOWN_BY_SENSOR_ERRORS)
def test_a_burst_of_errors_fools_a_fault_and_not_the_reference(play, fault):
    actions, requirement, first = SHOWN_BY_SENSOR_ERRORS[fault]

    def run(controller, seed):
        return play(*actions, controller=controller, errors=True, seed=seed, draws=WORST)

    seed = next(seed for seed in range(first, 100) if requirement in failed(run(fault, seed)))
    assert run("reference", seed).status == "passed"


@pytest.fixture
def variant(tmp_path):
    """A controller of the user's own: the reference with one state replaced."""

    def write(state, body):
        (file := tmp_path / f"{state.lower()}_variant.py").write_text(
            "from cdv_bench.benches.table import faults, poses, reference\n"
            f"class Variant(reference.{state}):\n"
            f"    def execute(self, userdata):\n        {body}\n"
            "        return super().execute(userdata)\n"
            "def controller(port):\n    return faults.planted(Variant, port)\n"
        )
        return f"{file}:controller"

    return write


def test_a_slow_decision_fails_r5(play, variant):
    controller = variant("Sense", "self.robot.port.sleep(2)")
    assert failed(play(*attempt(gaze=0), controller=controller)) == {"R5"}


@pytest.mark.parametrize(
    ("state", "body", "actions", "requirement"),
    [
        ("Sense", 'self.robot.say("withheld"); return "withheld"', attempt(), "R1"),
        ("Grasp", 'return "grasped"', BORED, "R12"),
        ("AwaitRequest", 'return "no_request"', [], "R13"),
        ("Release", 'self.robot.say("released")', attempt(), "R14"),
    ],
)
def test_a_robot_that_shirks_or_boasts_fails(play, variant, state, body, actions, requirement):
    assert requirement in failed(play(*actions, controller=variant(state, body)))


def test_a_slow_move_that_starts_with_a_jerk_fails_r15(play, variant):
    point = '{"positions": [poses.HOME[0] + 0.2, *poses.HOME[1:]], "time_from_start": 1.0}'
    message = f'{{"joint_names": poses.JOINTS, "points": [{point}]}}'
    jerk = f'self.robot.port.publish("arm", {message})'
    result = play(controller=variant("AwaitRequest", jerk))
    assert failed(result) & {"R4", "R15"} == {"R15"}


def test_sweeping_through_a_hand_fails_r7_and_r8(play, variant):
    sweep = "self.robot.port.sleep(0.6); self.robot.speed = 2; self.robot.move(poses.GRASP[3])"
    result = play(reach(0.9), controller=variant("Grasp", sweep))
    assert {"R7", "R8"} <= failed(result)


def test_opening_on_the_way_back_drops_the_leg_and_fails_r9(play, variant):
    early = "self.robot.move(poses.LIFT[0][1]); self.robot.open_fingers()"
    result = play(*BORED, controller=variant("PutBack", early))
    assert "above the supply" in result.judgements["R9"].failure.cause


def test_knocking_a_leg_over_fails_r9(play, variant):
    result = play(ASK, controller=variant("Grasp", "self.robot.move(poses.GRASP[2])"))
    assert "lowest leg" in result.judgements["R9"].failure.cause


def test_a_hand_that_stays_by_the_gripper_makes_the_reference_give_up(play):
    near = ("set_param location = 1", {"gap": 0.12})
    result = play(near, ASK)
    assert (result.status, result.judgements["R3"].verdict) == ("passed", "not_checked")
    assert result.bins["human_robot"] == ["1/timed_out"]


@settings(max_examples=25)
@given(
    st.lists(
        st.sampled_from([[text] for text in bench().space.alphabet.calls] + [attempt()]), max_size=9
    ),
    st.integers(0, 2**30),
)
def test_the_reference_meets_every_requirement_whatever_the_person_does(play, groups, seed):
    result = play(*(action for group in groups for action in group), errors=True, seed=seed)
    assert {judgement.verdict for judgement in result.judgements.values()} <= {
        "passed",
        "not_checked",
    }
