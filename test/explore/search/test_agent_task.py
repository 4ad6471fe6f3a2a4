import runpy
from dataclasses import replace
from math import inf
from pathlib import Path
from random import Random
from statistics import fmean

import pytest

from cdv_bench import AgentTask, Constraint, Genetic, Guided, Range, Sampling
from cdv_bench.core.errors import InputError
from cdv_bench.explore.search.strategies import roulette

CLEANER = runpy.run_path(str(Path(__file__).parents[3] / "examples/cleaner/cleaner.py"))
REFLEX, WITH_STATE = map(CLEANER["task"], CLEANER["AGENTS"].values())


def room(*rows):
    states = {"C": "Clean", "D": "Dirty"}
    return {f"{y},{x}": states[mark] for y, row in enumerate(rows) for x, mark in enumerate(row)}


def test_the_cleaner_gives_the_values_of_the_papers_table_3():
    actions = iter(["Below", "Right", "Below", "Aspire", "Left"])
    scripted = replace(REFLEX, agent=lambda random: lambda state: next(actions), episodes=5)
    assert scripted.play(room("CCCCD", "CCDDC", "CDDDD", "CCCDD", "CCDDD")).history == [
        "1: Clean -> Below: energy 2, cleaning -1",
        "2: Clean -> Right: energy 2, cleaning -1",
        "3: Clean -> Below: energy 2, cleaning -1",
        "4: Dirty -> Aspire: energy 1, cleaning -2",
        "5: Clean -> Left: energy 2, cleaning -1",
    ]


def test_the_papers_search_finds_the_reflex_agent_worse_than_the_one_with_state():
    reflex, with_state = (task.search(**CLEANER["PAPER"]) for task in (REFLEX, WITH_STATE))
    assert reflex.worst[0].utility > with_state.worst[0].utility + 3
    assert reflex.worst[0].missed == ["energy", "dirt"]
    assert (len(reflex.generations), reflex.simulations) == (30, 5 * (10 + 29 * 9))
    best = [generation.best for generation in reflex.generations]
    assert best == sorted(best)
    assert best[-1] == reflex.worst[0].utility


class Dial:
    def __init__(self, case, random):
        self.sum = sum(case.values())

    def percept(self):
        return self.sum

    def act(self, action):
        pass


DIALS = AgentTask(
    lambda random: lambda percept: random.gauss(0, 0.1),
    Dial,
    {name: Range(0, 1) for name in "abcdefgh"},
    reward=lambda percept, action: {"load": action - percept},
    weights={"load": 1},
    episodes=1,
)


@pytest.mark.parametrize("strategy", [Genetic(), Guided()])
def test_a_search_beats_sampling_at_equal_cost(strategy):
    def found(strategy):
        reports = [DIALS.search(200, strategy=strategy, seed=seed) for seed in range(2)]
        return fmean(sum(report.worst[0].draws.values()) for report in reports)

    assert found(strategy) > found(Sampling()) + 0.5


def test_the_default_strategy_is_the_stronger():
    assert DIALS.search(60).worst[0].utility > DIALS.search(60, strategy=Genetic()).worst[0].utility


def test_the_worst_cases_differ_even_when_one_corner_is_the_worst():
    worst = replace(DIALS, cases={"a": Range(0, 1)}).search(60).worst
    assert len({case.draws["a"] for case in worst}) == 5


def test_constraints_hold_in_every_case():
    apart = replace(DIALS, constraints=[Constraint("a or b", lambda a, b: a + b < 1)])
    assert all(case.draws["a"] + case.draws["b"] < 1 for case in apart.search(60).worst)


def test_it_starts_from_given_cases_and_stops_at_a_high_enough_utility():
    top = dict.fromkeys("abcdefgh", 1.0)
    report = DIALS.search(start=[top], utility=7.5, runs=3)
    assert (len(report.generations), report.worst[0].draws) == (1, top)


def test_runs_differ_and_the_budget_is_never_exceeded():
    report = DIALS.search(23, runs=5)
    assert report.simulations == 20
    assert report == DIALS.search(23, runs=5) != DIALS.search(23, runs=5, seed=1)


def test_a_strategy_of_your_own_is_a_generator():
    def twice(variation, random, start):
        [case] = yield [variation.fresh(random)]
        yield [variation.mutate(case.scenario, random)]

    report = DIALS.search(strategy=twice)
    assert (report.strategy, report.simulations) == ("twice", 2)


def test_the_roulette_favours_the_fit_whatever_their_sign():
    worst, untriggered, best = roulette([-5, -inf, -1])
    assert 0 < untriggered < worst < best
    assert Random(0).choices("ab", roulette([-inf, -inf]))


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: replace(DIALS, weights={"lode": 1}).search(), "Did you mean 'load'"),
        (lambda: replace(DIALS, weights={"load": 0}).search(), "not all 0"),
        (lambda: replace(DIALS, reward=lambda *_: {"load": inf}).search(), "finite"),
        (lambda: DIALS.search(3, runs=5), "cannot run a case 5 times"),
        (lambda: DIALS.search(start=[{"a": 2}]), "a = 2 is outside"),
        (lambda: Genetic(population=1), "must exceed the elite"),
    ],
)
def test_a_mistake_is_explained(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()
