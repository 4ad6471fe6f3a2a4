from itertools import islice
from types import SimpleNamespace

import pytest
from kitchen import ALPHABET, SETUP, SPACE

from cdv_bench.core.errors import InputError
from cdv_bench.generate.bdi import AgentModel
from cdv_bench.generate.domains import Integers
from cdv_bench.generate.draws import Constraint
from cdv_bench.generate.streams import scenarios

META = """
!start.
+!start : reaches(N) <- .send(cook, achieve, reach(N)).
+looks(1) <- .send(cook, tell, looks).
+!quit <- .send(cook, achieve, quit).
"""
COOK = """
+!reach(0) : looks <- set(gaze, 1); tell(ready).
+!reach(0).
+!reach(9) <- reach; !reach(8).
+!reach(N) <- reach; !reach(N - 1).
+!quit <- leave.
"""
BELIEFS = {"reaches": Integers(1, 9), "looks(1)": [False, True], "!quit": [False, True]}


@pytest.fixture
def model(tmp_path):
    def model(cook=COOK, beliefs=BELIEFS, **options):
        (tmp_path / "meta.asl").write_text(META)
        (tmp_path / "cook.asl").write_text(cook)
        return AgentModel([tmp_path / "meta.asl", tmp_path / "cook.asl"], beliefs, **options)

    return model


def stream(agents, **options):
    bench = SimpleNamespace(space=SPACE, agents=agents, random=None, suite=None)
    return scenarios(bench, SETUP, generator="bdi", **options)


def test_beliefs_and_goals_decide_what_the_agents_do(model):
    test = model().run({"reaches": 2, "looks(1)": True, "!quit": False}, ALPHABET, 0)
    assert test.actions == ("reach", "reach", "set gaze = 1", "tell Ready")
    assert "leave" in model().run({"reaches": 1, "!quit": True}, ALPHABET, 0).actions


def test_without_a_budget_generation_stops_once_every_plan_is_covered(model):
    tests = stream(model())
    assert 2 <= len(list(tests)) <= 5
    assert tests.sections() == {"plans": {"total": 8, "covered": 8, "missed": []}}


def test_an_unreachable_plan_ends_the_loop_at_its_budget_and_is_reported(model):
    tests = stream(model(COOK + "+!never <- leave.", budget=200))
    assert list(tests)
    [missed] = tests.sections()["plans"]["missed"]
    assert (missed["line"], missed["plan"]) == (7, "+!never")


def test_a_budget_gives_exactly_that_many_and_begins_with_the_covering_ones(model):
    covering, many = list(stream(model())), list(stream(model(), tests=20))
    assert len(many) == 20
    assert many[: len(covering)] == covering


@pytest.mark.parametrize(
    "beliefs",
    [
        ["reaches=2", "looks(1)", "not !quit"],
        ["reaches( 2 )", "LOOKS* = true", "!quit=0"],
        ["reaches=2,3", "reaches=2", "looks(1)=1", " NOT  !*"],
    ],
)
def test_pinned_beliefs_give_a_directed_test(model, beliefs):
    made = {scenario.actions for scenario in stream(model(), tests=5, beliefs=beliefs)}
    assert made == {("reach", "reach", "set gaze = 1", "tell Ready")}


def test_constraints_hold_between_beliefs(model):
    odd = model(constraints=[Constraint("odd", lambda reaches: reaches % 2)])
    tests = islice(odd.abstract_tests(ALPHABET, 0), 40)
    assert {test.actions.count("reach") for test in tests} == {1, 3, 5, 7, 9}


@pytest.mark.parametrize(
    ("beliefs", "message"),
    [
        (["reachs=2"], "Did you mean 'reaches'"),
        (["reaches=12"], "cannot be '12'"),
        (["reaches"], "cannot be 'true'"),
        (["looks(1)", "not looks(1)"], "cannot be 'false'"),
        (["not reaches=2"], "list the values"),
        ([""], "unknown belief"),
    ],
)
def test_a_bad_belief_is_explained(model, beliefs, message):
    with pytest.raises(InputError, match=message):
        stream(model(), beliefs=beliefs)


@pytest.mark.parametrize(
    ("cook", "message"),
    [
        ("\n+!reach(N) <- raech.", r"cook.asl:2: unknown action 'raech'"),
        ("\n+!reach(N) <- !reach(N + 1).", r"cook.asl:2: .* looping in the plan \+!reach"),
        ("\n+!reach(N) <- !missing; reach.", r"cook.asl:2: .*no relevant plan.*given reaches = 1"),
        ("\n+!reach(N) <- reach", r"cook.asl:2:"),
    ],
)
def test_a_broken_agent_is_an_error_not_a_short_test(model, cook, message):
    with pytest.raises(InputError, match=message):
        model(cook, steps=500).run({"reaches": 1}, ALPHABET, 0)


def test_a_belief_must_be_a_literal(model):
    with pytest.raises(InputError, match=r"test_bdi.py:\d+: 'Not One' is not a belief"):
        model(beliefs=["Not One"])


def test_a_bad_belief_in_a_bench_is_blamed_on_its_line_before_the_first_test(model):
    with pytest.raises(InputError, match=r"test_bdi.py:\d+: unknown belief 'nonesuch'"):
        model().given("nonesuch")
    with pytest.raises(InputError, match=r"test_bdi.py:\d+: unknown belief 'nonesuch'"):
        next(model().over([[], "nonesuch"]).abstract_tests(ALPHABET, 0))
