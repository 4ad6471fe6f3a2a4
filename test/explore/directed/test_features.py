import numpy as np
from hypothesis import given, settings, strategies as st
from kitchen import ALPHABET, SETUP, SPACE

from cdv_bench.explore.directed.features import Features, Passage
from cdv_bench.explore.directed.pace import Pace
from cdv_bench.generate.variation import Variation

FEATURES = Features(Variation(SPACE, SETUP))


def passage(actions, random):
    layout = FEATURES.layout(tuple(actions), True)
    return Passage(layout, random.random(len(layout.slots)))


def row(part, before, at, seconds):
    times = (seconds[None], seconds[None])
    return FEATURES.rows(part.layout, before, part.positions[None], np.array([at]), times)[0, 0]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(list(ALPHABET.calls)), max_size=30), st.integers(0, 30))
def test_a_part_judged_after_its_prefix_has_the_features_that_the_whole_test_has(actions, cut):
    random, end, cut = np.random.default_rng(0), len(actions), min(cut, len(actions))
    whole, seconds = passage(actions, random), random.random(end)
    tail = whole.part(FEATURES, cut, end)
    before = row(whole, FEATURES.start, cut, seconds)
    expected = row(whole, FEATURES.start, end, seconds)
    assert np.allclose(row(tail, before, end - cut, seconds[cut:]), expected)
    assert whole.spliced(FEATURES, cut, end, tail).positions.tolist() == whole.positions.tolist()


def test_a_steps_time_is_learnt_from_its_draws_though_some_steps_wait_for_long():
    random = np.random.default_rng(0)
    tests = [passage(["leave", "tell Ready"], random) for _ in range(40)]
    seen = [(test, 1, 1 + 2 * test.positions[1] + 20 * (n < 4)) for n, test in enumerate(tests)]
    seconds = Pace(len(FEATURES.start), seen).seconds(
        tests[0].layout, np.array([[0, 0.1], [0, 0.9]])
    )
    assert np.allclose(seconds, [[0, 1.2], [0, 2.8]], atol=0.15)
