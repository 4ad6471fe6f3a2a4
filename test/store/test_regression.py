from functools import reduce
from itertools import combinations
from operator import or_

import doorbells
import pytest
from hypothesis import given, strategies as st

from cdv_bench.core.errors import InputError
from cdv_bench.store.regression import save_suite, smallest_cover, smallest_suite
from cdv_bench.store.store import Store


def union(sets):
    return reduce(or_, sets, 0)


@given(st.lists(st.integers(0, 2**10 - 1), max_size=9))
def test_the_cover_is_as_small_as_brute_force_finds(sets):
    chosen = [sets[index] for index in smallest_cover(sets)]
    assert union(chosen) == union(sets)
    assert not chosen or all(union(c) != union(sets) for c in combinations(sets, len(chosen) - 1))


def test_the_cover_beats_a_greedy_choice():
    assert smallest_cover([0b011110, 0b000111, 0b111000]) == [1, 2]


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    with Store(doorbells.run(doorbells.setup("tired"), tmp_path_factory.mktemp("all"))) as store:
        yield store


def covered(store):
    results = list(store.results())
    arcs = {arc for result in results for arcs in result.code.values() for arc in arcs}
    failures = {result.name: result.digest for result in results if result.status != "passed"}
    return {name for result in results for name in result.bins["rings"]}, arcs, failures


def test_a_saved_suite_runs_again_with_all_coverage_and_every_failure(campaign, cli, tmp_path):
    saving = cli("regression", campaign.folder, "--out", tmp_path / "suite")
    command = saving.stdout.splitlines()[-1].split()[1:]
    assert cli(*command, "--jobs", 1, "--out", tmp_path / "again").returncode == 1
    with Store(tmp_path / "again") as again:
        assert covered(again) == covered(campaign)
        assert len(again) == len(covered(campaign)[2]) + 3  # and no, one and two rings


def test_one_failure_for_each_cause_is_enough_if_asked(campaign):
    rings = sorted(test.actions.count("ring") for test in smallest_suite(campaign, distinct=True))
    assert rings == [0, 1, 2, 3]


def test_a_suite_is_never_saved_over_another(campaign, tmp_path):
    save_suite(campaign, tmp_path)
    with pytest.raises(InputError, match="holds scenarios already"):
        save_suite(campaign, tmp_path)
