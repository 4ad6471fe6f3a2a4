from types import SimpleNamespace

import pytest
from kitchen import SETUP, SPACE

from cdv_bench.core.errors import InputError
from cdv_bench.generate.sequences import RandomSequences
from cdv_bench.generate.streams import scenarios
from cdv_bench.generate.suite import Batch, Suite

SUITE = Suite(Batch("by_hand", [["reach"], []], repeats=2), Batch("noise", RandomSequences(), 3))


def stream(suite=SUITE, **options):
    bench = SimpleNamespace(space=SPACE, agents=None, random=None, suite=suite)
    return scenarios(bench, SETUP, **options)


def test_a_suite_runs_its_batches_in_order():
    names = [scenario.name for scenario in stream()]
    assert names[:5] == ["by_hand_1_1", "by_hand_1_2", "by_hand_2_1", "by_hand_2_2", "noise_1"]
    assert len(names) == len(stream()) == len(stream(tests=99)) == 7
    assert list(stream(tests=2)) == list(stream())[:2]


def test_the_seed_changes_the_draws_of_a_suite_but_not_its_actions():
    for one, other in zip(stream(seed=1), stream(seed=2), strict=True):
        assert one.actions == other.actions
        assert one.draws != other.draws


def test_a_huge_run_starts_at_once_and_begins_like_a_small_one():
    huge = stream(generator="random", tests=10**9)
    assert len(huge) == 10**9
    assert next(iter(huge)) == next(iter(stream(generator="random", tests=1)))


def test_shards_split_the_run_without_changing_a_test():
    whole = stream(generator="random", tests=7)
    parts = [whole.shard(index, 3) for index in (1, 2, 3)]
    placed = {
        at: scenario for part in parts for at, scenario in zip(part.positions, part, strict=True)
    }
    assert placed == dict(enumerate(whole))


def test_a_batch_reads_files(tmp_path):
    (tmp_path / "mine.txt").write_text("leave")
    assert [scenario.name for scenario in stream(Suite(Batch("files", tmp_path)))] == ["mine"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"generator": "randon"}, "Did you mean 'random'"),
        ({"generator": "bdi"}, "no agents"),
        ({"generator": "random", "beliefs": ["x"]}, "--belief"),
        ({"suite": Suite(Batch("a", [[]]), Batch("a", [[]]))}, "two tests are named 'a_1'"),
        (
            {"suite": Suite(Batch("a", [[]]), Batch("b", RandomSequences(fixed={0: "raech"}), 1))},
            "Did you mean 'reach'",
        ),
        ({"suite": Suite(Batch("a", [["reach", 2]]))}, "each a text"),
    ],
)
def test_bad_options_are_explained_before_any_test_is_made(options, message):
    with pytest.raises(InputError, match=message):
        stream(**options)
