from collections import Counter

import pytest

from cdv_bench.benches.table.actions import MISBEHAVIOUR
from cdv_bench.benches.table.bench import bench
from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.streams import scenarios


def stream(**options):
    return scenarios(bench(), Setup(bench="table"), **options)


def test_the_suite_has_the_papers_make_up_and_covers_every_plan():
    suite = stream()
    tests = list(suite)
    batches = Counter(test.name.rstrip("0123456789_") for test in tests)
    assert batches == {"bdi": 128, "gives_up": 10, "no_request": 30}
    assert len({test.actions for test in tests[128:138]}) == 2
    assert not any("tell leg" in test.actions for test in tests[138:])
    assert [missed["plan"] for missed in suite.sections()["plans"]["missed"]] == []


@pytest.mark.parametrize("seed", range(2))
def test_the_agents_are_run_until_their_plans_are_covered(seed):
    tests = stream(generator="bdi", seed=seed)
    assert len(list(tests)) < 12
    assert not tests.sections()["plans"]["missed"]


@pytest.mark.parametrize("generator", ["suite", "bdi", "random"])
def test_every_generator_but_the_papers_suite_misbehaves_in_every_way(generator):
    alphabet = bench().space.alphabet
    ways = {text for pattern in MISBEHAVIOUR for text in alphabet.matching(pattern)}
    used = {text for test in stream(generator=generator, tests=168) for text in test.actions}
    assert used & ways == (set() if generator == "suite" else ways)


def test_beliefs_direct_a_test():
    beliefs = ["legs=2", "bored(1)", "not bored(2)", "attentive", "not walks*", "not eager"]
    [test] = stream(generator="bdi", tests=1, beliefs=[*beliefs, "orderly"])
    assert test.actions == (
        *("tell leg", "receivesignal", "bored", "tell leg", "receivesignal"),
        *("set_param location = 1", "set_param pressure = 1", "set_param gaze = 1"),
        "tell humanReady",
    )
