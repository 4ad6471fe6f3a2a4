"""Directed generation against a made-up world, with no simulation."""

from random import Random

import pytest
from kitchen import SETUP, SPACE, idle, scenario

from cdv_bench import Action, Choice, Cross, Integers, Point, RandomSequences, Range, signal
from cdv_bench.check.verdict import Judgement
from cdv_bench.cover.states import MachineCoverage
from cdv_bench.explore.directed.goals import Goals
from cdv_bench.explore.directed.loop import PATIENCE, Director
from cdv_bench.explore.pipeline import WIDTH
from cdv_bench.generate.actions import Alphabet
from cdv_bench.generate.space import Space
from cdv_bench.generate.variation import Variation
from cdv_bench.run.result import TestResult
from cdv_bench.store.description import Description, PointInfo, RequirementInfo

VARIATION = Variation(SPACE, SETUP)
SOURCE = "def f(x):\n    if x:\n        return 1\n    return 2\n"


def cross(speeds=("slow", "usual", "fast"), **options):
    axes = {"number": "123", "hand": ("left", "right"), "speed": speeds}
    points = [
        Point(name, signal(name), dict(zip(labels, range(9), strict=False)))
        for name, labels in axes.items()
    ]
    return Cross("reaches", *points, at=signal("reach"), **options)


def described(*covers, **more):
    points = [PointInfo.model_validate(cover, from_attributes=True) for cover in covers]
    return Description(**{"name": "kitchen", "requirements": [], "points": points, **more})


def simulate(test):
    reaches = [(at, step.draws) for at, step in enumerate(test.steps) if step.action == "reach"]
    samples = [
        (at + 0.5, f"{number}/{draws['hand']}/{speed_class(draws['speed'])}")
        for number, (at, draws) in enumerate(reaches[:3], 1)
    ]
    return TestResult(
        name=test.name,
        status="passed",
        samples={"reaches": samples},
        bins={"reaches": [name for _, name in samples]},
        step_starts=list(range(len(test.steps))),
    )


def speed_class(speed):
    return "slow" if speed < 0.2 else "usual" if speed < 0.8 else "fast"


def directed(covers, budget, seed=0, simulate=simulate, variation=VARIATION, **description):
    director, made = Director(variation, covers, described(*covers, **description), seed), []
    director.run(lambda batch: made.extend(batch) or list(map(simulate, batch)), budget)
    return director.closure(), made


def test_it_closes_a_cross_that_three_times_as_many_random_tests_leave_open():
    closure, made = directed([cross()], 60)
    assert (closure.ending, closure.open, closure.progress[-1]) == ("closed", 0, 18)
    assert all(SPACE.check(test) == test for test in made)
    random = Random(0)
    sampled = [simulate(VARIATION.fresh(random)) for _ in range(3 * len(made))]
    assert len({name for result in sampled for name in result.bins["reaches"]}) < 18


def test_a_seed_fixes_the_tests_and_a_smaller_budget_gives_the_first_of_them():
    assert directed([cross()], 12)[1][:10] == directed([cross()], 10)[1]
    assert directed([cross()], 4)[1] != directed([cross()], 4, seed=1)[1]


def test_unreachable_bins_do_not_starve_the_rest_and_get_their_nearest_miss():
    closure, made = directed([cross(("slow", "usual", "fast", "flying"))], 62)
    assert (closure.ending, len(made), closure.open) == ("budget", 62, 6)
    hole = closure.holes[0]
    assert (hole.name, hole.why) == ("1/left/flying", "hit 1/left/fast: speed was fast, not flying")
    [nearest] = [test for test in made if test.name == hole.nearest_test]
    assert "1/left/fast" in simulate(nearest).bins["reaches"]


def test_a_bin_stays_open_until_enough_tests_have_hit_it():
    goals = Goals(described(cross(at_least=2)))
    hit = TestResult(name="one", status="passed", bins={"reaches": ["1/left/slow"]})
    goals.add(scenario(), hit)
    assert goals.explain(goals.open[0]).why == "hit by 1 of the 2 tests that it needs"
    goals.add(scenario(), hit)
    assert len(goals.open) == 17


def one_way(test):
    machine = MachineCoverage(
        initial="A", states=["A", "B"], transitions=[("A", "go", "B")], entered=["A"]
    )
    return TestResult(
        name=test.name,
        status="passed",
        judgements={"R1": Judgement(verdict="passed"), "R2": Judgement(verdict="not_checked")},
        code={"f.py": [(2, 4)]},
        states={"M": machine},
    )


def test_dead_code_ends_in_a_plateau_and_is_listed():
    closure, made = directed([], 500, simulate=one_way, sources={"f.py": SOURCE})
    assert closure.ending == "plateau"
    assert len(made) <= PATIENCE + 4
    assert {(hole.kind, hole.name, hole.why) for hole in closure.holes} == {
        ("branch", "2 -> 3", "took the branch 2 -> 4"),
        ("state", "B", "entered A"),
        ("transition", "A -> go -> B", "entered A"),
    }


def test_a_requirement_that_never_triggers_is_a_hole_unless_it_is_waived():
    requirements = [RequirementInfo(id=id, text="") for id in ("R1", "R2")]
    requirements.append(RequirementInfo(id="R3", text="", waived="tested elsewhere"))
    closure, _ = directed([], 50, simulate=one_way, requirements=requirements)
    assert closure.ending == "budget"
    assert [hole.name for hole in closure.holes if hole.kind == "requirement"] == ["R2"]


def test_tests_that_all_crash_teach_nothing_and_break_nothing():
    closure, _ = directed([cross()], 12, simulate=lambda t: TestResult(name=t.name, status="error"))
    assert {hole.why for hole in closure.holes} == {"no test came near it"}


def test_it_keeps_sixteen_tests_under_way_and_reads_every_result():
    covers, started, widths = [cross(("slow", "usual", "fast", "flying"))], [], []

    def read(test):
        widths.append(len(started) - len(widths))
        return simulate(test)

    director = Director(VARIATION, covers, described(*covers), 0)
    director.run(lambda tests: started.extend(tests) or map(read, tests), 24)
    assert widths == [WIDTH] * 8 + list(range(WIDTH, 0, -1))


def test_every_edited_test_keeps_to_the_declared_sequences():
    rules = RandomSequences(Integers(3, 7), fixed={-1: "leave"}, order=[("tell Ready", "reach")])
    variation = Variation(SPACE, SETUP, sequences=rules)
    _, made = directed([cross(("slow", "usual", "fast", "flying"))], 40, variation=variation)
    assert all(variation.allows(test.actions) for test in made)


def test_it_finds_a_label_that_no_sample_has_had_behind_a_rare_choice():
    kinds = Choice({"a": 12, "b": 12, "c": 12, "rare": 1})
    actions = [
        Action(f"fail {n}", idle, draws={"kind": kinds, "at": Range(0, 1)}) for n in range(6)
    ]
    labels = {f"{n}": n for n in range(7)}
    point = Point("failure", signal("failure"), labels, at=signal("fails"))

    def fails(test):
        rare = [step.action == "fail 0" and step.draws["kind"] == "rare" for step in test.steps]
        names = [
            "6" if is_rare else text[-1] for is_rare, text in zip(rare, test.actions, strict=True)
        ]
        return TestResult(
            name=test.name,
            status="passed",
            samples={"failure": [(at + 0.5, name) for at, name in enumerate(names)]},
            bins={"failure": names},
            step_starts=list(range(len(names))),
        )

    variation = Variation(Space(Alphabet(actions)), SETUP, sequences=RandomSequences(2))
    # One random test in 110 has it.
    endings = [directed([point], 50, seed, fails, variation)[0].ending for seed in range(3)]
    assert endings == ["closed"] * 3


@pytest.mark.parametrize("at", [None, signal("starts")], ids=["at the end", "at the start"])
@pytest.mark.parametrize("actions", [[], [Action("leave", idle)]], ids=["no actions", "no draws"])
@pytest.mark.parametrize("draws", [{}, {"x": Range(0, 1, edges=0)}], ids=["fixed", "drawn"])
def test_it_aims_with_whatever_a_bench_lets_it_choose(at, actions, draws):
    point = Point("x", signal("x"), {str(n): n for n in range(6)}, at=at)

    def sampled(test):
        name = str(min(int(6 * test.draws.get("x", 0) ** 4), 5))
        starts = list(range(1, len(test.steps) + 1))
        found = {"samples": {"x": [(0.0, name)]}, "bins": {"x": [name]}, "step_starts": starts}
        return TestResult(name=test.name, status="passed", **found)

    variation = Variation(Space(Alphabet(actions), draws), SETUP)
    closure, _ = directed([point], 60 if draws else 24, simulate=sampled, variation=variation)
    assert closure.open == (0 if draws else 5)
