import json
import re
from pathlib import Path

import pytest

from cdv_bench import shipped
from cdv_bench.benches.cobot import workers
from cdv_bench.benches.cobot.cell import OWN_CELL
from cdv_bench.benches.cobot.faults import FAULTS
from cdv_bench.benches.cobot.mishaps import NARROW_MISHAPS
from cdv_bench.generate.scenario import Scenario, Setup, Step
from cdv_bench.run.runner import Runner


def borrow(manner="steadily", pull=12.0, **habits):
    return Step(action=f"borrow {manner}", draws={"pace": 1.6, "pull": pull, **habits})


def give_back(manner, haste=0.0):
    return Step(action=f"give back {manner}", draws={"pace": 1.6, "haste": haste})


def say(words, delay=0.0):
    return Step(action=f"say {words}", draws={"delay": delay})


def failure(sensor, kind, at, lasts=1.0):
    key = f"{sensor}.failure"
    return {key: kind, f"{key}.at": at, f"{key}.lasts": lasts}


def porter(errand, delay=0.0, pace=1.6, linger=3.0):
    return Step(action=f"porter {errand}", draws={"delay": delay, "pace": pace, "linger": linger})


GIVE_BACK = Step(action="give back", draws={"pace": 1.6})
LOW_RETURN = Step(action="give back", draws={"pace": 1.6, "low": 0.015})
CALM = {"fitter.height": 1.65, "porter.height": 1.65, "bodies.dropout": 0.0, "bodies.lag": 0.0}
DROPOUTS = {"bodies.dropout": 0.1, "bodies.seed": 2}

# For each fault, the requirement that it breaks and a test that shows it.
WITNESSES = {
    "reckless": ("H2", [porter("pass fetch", linger=6.0), borrow()]),
    "brisk": ("H2", [porter("pass fetch", linger=6.0), borrow()]),
    "one_body": ("H2", [porter("pass fetch", linger=6.0), borrow()]),
    "crowding": ("H3", [porter("crowd carry", delay=0.45), borrow()]),
    "numb": ("H5", [porter("block fetch"), borrow()]),
    "soft_stop": ("H6", [porter("halt carry", delay=1.0), borrow()]),
    "restarts": ("H6", [porter("halt carry", delay=1.0), borrow()]),
    "goes_limp": ("H7", [porter("halt carry", delay=1.0), borrow()]),
    "hair_trigger": ("H8", [borrow("hesitantly")]),
    "gives_up": ("H7", [borrow("never")]),
    "early_thanks": ("H7", [borrow(), GIVE_BACK]),
    "tight_fisted": ("H9", [borrow()]),
    "stale_track": ("H11", [borrow()]),
}


def play(*tests, **setup):
    runner = Runner(Setup(bench="cobot", **{"attach": "plain", **setup}))
    scenarios = [
        Scenario(name="test", seed=0, setup=runner.setup, draws=CALM | draws, steps=steps)
        for steps, draws in tests
    ]
    results = [runner.run(runner.bench.space.check(scenario)) for scenario in scenarios]
    runner.close()
    assert [result.error for result in results] == [None] * len(results)
    return results


def witness(fault):
    return WITNESSES[fault][1], DROPOUTS if fault == "stale_track" else {}


def wedge(height, pace):
    return [porter("block fetch", delay=1.5, pace=pace), borrow()], {"porter.height": height}


def with_verdict(verdict, result):
    return {name for name, judgement in result.judgements.items() if judgement.verdict == verdict}


def test_a_sample_of_the_suite_passes(cli, tmp_path):
    done = cli("run", "cobot", "--tests", 3, "--jobs", 1, "--out", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    requirements = json.loads((tmp_path / "summary.json").read_text())["requirements"]
    assert all(requirements[name]["passed"] for name in ("H1", "H2", "H7", "H8", "H9", "H10"))


@pytest.mark.parametrize("fault", FAULTS)
def test_each_planted_fault_breaks_its_requirement(fault):
    (result,) = play(witness(fault), controller=fault)
    assert WITNESSES[fault][0] in with_verdict("failed", result)


def test_the_reference_meets_every_requirement_in_the_tests_that_show_the_faults():
    results = play(*{repr(test): test for test in map(witness, FAULTS)}.values())
    assert {result.status for result in results} == {"passed"}
    passed = set().union(*(with_verdict("passed", result) for result in results))
    assert passed == set(results[0].judgements) - {"H12", "H13"}  # which no planted fault breaks


@pytest.mark.parametrize(
    ("world", "attach"),
    [
        pytest.param("mujoco", "rclpy", marks=pytest.mark.ros),
        pytest.param("gazebo", "plain", marks=pytest.mark.gazebo),
    ],
)
def test_the_tool_passes_both_ways_after_a_contact(world, attach):
    steps = [porter("block fetch"), borrow(pull=25.0), GIVE_BACK]
    (result,) = play((steps, {"fitter.height": 1.525}), world=world, attach=attach)
    assert result.status == "passed"
    assert with_verdict("passed", result) >= {"H4", "H5", "H7", "H8", "H9", "H10"}


@pytest.mark.gazebo
def test_a_tool_that_springs_from_the_fingers_does_not_strike_the_hand_that_pulls_it():
    (result,) = play(([borrow(pull=25.0)], {}), world="gazebo")
    assert result.status == "passed"
    assert not result.bins.get("contact_by_speed_by_phase")
    assert result.judgements["H4"].margin > 400


def test_the_cells_file_replaces_the_arm_for_the_bench_and_the_controller(tmp_path):
    """This arm's joints have other names, and are strong enough to hurt a braced hand."""
    model = Path(shipped("models/six_axis_arm"))
    arm = (model / "six_axis_arm.urdf.xacro").read_text()
    arm = re.sub(r'effort="\d+"', 'effort="200"', arm)
    arm = arm.replace("joint_", "axis_").replace("meshes/", f"{model}/meshes/")
    (tmp_path / "arm.urdf.xacro").write_text(arm)
    world = Path(shipped("worlds/cobot.sdf")).read_text()
    (tmp_path / "cell.sdf").write_text(world.replace("model://six_axis_arm", "arm.urdf.xacro"))
    cell = Path(OWN_CELL).read_text().replace("joint_", "axis_")
    (tmp_path / "cell.toml").write_text(f'world = "cell.sdf"\n{cell}')
    (result,) = play(witness("numb"), settings={"cell": str(tmp_path / "cell.toml")})
    assert "H4" in with_verdict("failed", result)
    assert "H10" in with_verdict("passed", result)


WRONG = """
from cdv_bench.benches.cobot.reference import Handover

class Speeding(Handover):
    full_speed = 1.0

class Deaf(Handover):
    def hear(self, word):
        self.wait_for(lambda: False)

class TrustsArrival(Handover):
    def accept(self, sensor, message, numbers):
        return super().accept(sensor, {"header": {"stamp": self.port.now()}}, numbers)

class GripsInAStop(Handover):
    def grip(self, position):
        self.port.publish("gripper", [position])
        self.settle(0.54)

class Abrupt(Handover):
    braking = 8.0

class Credulous(Handover):
    def take_back(self):
        self.grip(self.cell.gripper.closed)
        self.say("got it")
        return True

class Hasty(Handover):
    def hear(self, word):
        super().hear(word)
        self.has_heard_back = False

    def say(self, words):
        self.has_heard_back = "back" in self.requests
        super().say(words)

    def enter(self, phase):
        super().enter(phase)
        if phase == "lent" and self.has_heard_back:
            self.requests.add("back")

class Slow(Handover):
    def take_back(self):
        self.settle(0.4)
        return super().take_back()

class Snatches(Handover):
    def must_stay(self):
        return False

class LeavesBlind(Handover):
    def must_stay(self):
        return self.separation < 0.8 and not self.is_blind()

class TriesTwice(Handover):
    has_tried = False

    def take_back(self):
        has_tool = super().take_back()
        if not self.has_tried:
            self.requests.add("back")
        self.has_tried = True
        return has_tool

class Nips(Handover):
    def take_back(self):
        self.port.publish("gripper", [self.cell.gripper.closed])
        self.settle(0.35)
        return False

class Presses(Handover):
    def move(self, goal):
        super().move(goal)
        if self.phase == "stow" and self.is_in_contact():
            super().move(goal)

class Stays(Handover):
    def must_stay(self):
        return True

class Secretive(Handover):
    def enter(self, phase):
        super().enter("idle" if phase == "carry" else phase)

class Unasked(Handover):
    def take_back(self):
        self.requests.add("tool")
        return super().take_back()

class Crawls(Handover):
    full_speed = 0.2

class CutsCorners(Handover):
    def move(self, goal):
        if goal[0] != self.measured[0]:
            super().move(goal)

class Wanders(Handover):
    def hear(self, word):
        super().hear(word)
        self.enter("fetch")
        self.move([1.0, *self.cell.poses.home[1:]])

class Bold(Handover):
    slow_within = 0.7

class Grazes(Handover):
    creeping_speed = Handover.collaborative_speed

class Pushy(Grazes):
    def on_bodies(self, bodies):
        touched_at = self.touched_at
        super().on_bodies(bodies)
        self.touched_at = touched_at
"""
BESIDE_THE_RACK = NARROW_MISHAPS["starts_beside_the_rack"][1]
CARRYING = 4.8  # s into a calm test, when the arm is at full speed

# For each wrong controller, the requirement that it breaks, and a test that shows it.
BREAKS = {
    "Speeding": ("H1", [borrow()], {}),
    "Deaf": ("H10", [borrow()], {}),
    "TrustsArrival, wrist": ("H12", [borrow()], failure("wrench", "stale", CARRYING)),
    "TrustsArrival, joints": ("H13", [borrow()], failure("joint_states", "stale", CARRYING, 0.6)),
    "GripsInAStop": ("H14", [porter("halt lent", 1.5, linger=6.0), borrow(), GIVE_BACK], {}),
    "Abrupt": ("H15", [porter("halt carry", delay=1.0), borrow()], {}),
    "Credulous": ("H22", [borrow(), give_back("reluctantly")], {}),
    "Hasty": ("H16", [say("back offer"), borrow()], {}),
    "Slow": ("H16", [borrow(), GIVE_BACK], {}),
    "Snatches": ("H17", [borrow(), GIVE_BACK], {}),
    "LeavesBlind": ("H17", [borrow("never")], failure("bodies", "silent", 10.5, 3.0)),
    "TriesTwice": ("H16", [say("back lent"), borrow()], {}),
    "Nips": ("H8", [borrow(), GIVE_BACK], {}),
    "Secretive": ("H18", [borrow()], {}),
    "Unasked": ("H19", [borrow(), GIVE_BACK], {}),
    "Crawls": ("H20", [borrow()], {}),
    "Presses": ("H20", [borrow(), LOW_RETURN], {}),
    "Stays": ("H21", [borrow(), GIVE_BACK], {}),
    "CutsCorners": ("H23", [say("tool idle")], BESIDE_THE_RACK),
    "Wanders": ("H24", [say("tool idle")], {}),
    "Bold": ("H25", [porter("pass fetch", linger=6.0), borrow()], {}),
    "Grazes": ("H4", *wedge(1.525, 0.68)),
    "Pushy": ("H5", [porter("reach fetch", linger=6.0), borrow()], {"porter.height": 1.75}),
}


@pytest.mark.parametrize("case", BREAKS)
def test_the_other_requirements_can_fail(tmp_path, case):
    broken, *test = BREAKS[case]
    (tmp_path / "wrong.py").write_text(WRONG)
    (result,) = play(test, controller=f"{tmp_path}/wrong.py:{case.partition(',')[0]}")
    assert broken in with_verdict("failed", result)


def test_the_reference_copes_with_people_and_sensors_that_misbehave():
    anywhere = {f"{name}.starts_anywhere": True for name in ("swing", "arm", "gripper")}
    results = play(
        ([say("back carry"), borrow("eagerly", pull=10.0), give_back("reluctantly")], anywhere),
        ([borrow()], failure("wrench", "out_of_range", 3.14, lasts=0.6)),  # as it lifts the tool
        ([borrow()], failure("joint_states", "unknown", CARRYING) | failure("voice", "silent", 0)),
    )
    assert {result.status for result in results} == {"passed"}
    assert all("H9" in with_verdict("passed", result) for result in results)
    assert {"H12", "H13"} <= set().union(*(with_verdict("passed", result) for result in results))


def test_fingers_that_close_on_a_prompt_or_a_repeated_word_are_not_blamed():
    results = play(
        ([say("back lent"), borrow()], {}),
        ([borrow(), say("back receive", delay=0.2), give_back("reluctantly")], {}),
        ([borrow(), say("back receive"), give_back("reluctantly")], {}),
    )
    assert all("H16" in with_verdict("passed", result) for result in results)


def test_a_tool_pushed_between_fingers_that_are_opening_has_not_been_released():
    steps = [
        say("back stow", delay=1.094),
        porter("halt offer", delay=0.839, pace=2.2, linger=6.0),
        borrow("eagerly", pull=10.0, pace=0.892),
        porter("reach receive", delay=0.05, pace=1.665, linger=1.539),
        Step(
            action="give back reluctantly", draws={"pace": 1.909, "low": -0.00789, "haste": 0.6176}
        ),
    ]
    draws = {"fitter.height": 1.525, "bodies.lag": 0.01454, "bodies.seed": 514562928}
    (result,) = play((steps, draws | {"voice.failure": "unknown", "voice.failure.at": 0.0}))
    assert "H8" in with_verdict("passed", result)


def test_leaving_is_not_blamed_on_a_sensor_that_fails_just_as_another_recovers():
    in_turn = failure("bodies", "silent", 15.0, 2.52) | failure("joint_states", "stale", 17.5, 0.25)
    (result,) = play(([borrow(), GIVE_BACK], in_turn))
    assert "H17" in with_verdict("passed", result)


def test_the_porter_does_not_drag_an_arm_that_is_parked_where_they_reach():
    parked = failure("joint_states", "silent", 4.2, lasts="forever")  # halfway through its swing
    porters = {"porter.height": 1.57, "porter.deeper": 0.068}
    (result,) = play(([porter("reach offer", pace=0.6), borrow()], parked | porters))
    assert result.status == "passed"


def test_the_reference_does_not_wedge_a_hand_that_is_braced_as_the_fingertips_pass():
    wedges = [wedge(1.525, 0.67), wedge(1.525, 0.68), wedge(1.525, 0.61), wedge(1.7, 0.63)]
    assert {result.status for result in play(*wedges)} == {"passed"}


def test_a_hand_against_the_battery_twists_the_tool_loose_as_the_tutorial_says(monkeypatch):
    monkeypatch.setattr(workers, "SWEEP", (0.66, 1.05))
    (result,) = play(wedge(1.67, 0.75))
    assert "H8" in with_verdict("failed", result)
    assert "H4" in with_verdict("passed", result)


def test_a_tool_that_is_let_go_too_soon_for_any_robot_falls_without_blame():
    (result,) = play(([borrow(), give_back("hastily", haste=0.0)], {}))
    assert result.status == "passed"
    assert "before the fingers close" in result.bins["letting_go"]
