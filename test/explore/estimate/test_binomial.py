import numpy as np
import pytest
from scipy import stats

from cdv_bench.explore.estimate import binomial


@pytest.mark.parametrize(("events", "tests"), [(0, 1), (0, 300), (3, 40), (40, 40), (7, 10**7)])
def test_the_bounds_are_those_of_the_exact_binomial_test(events, tests):
    exact = stats.binomtest(events, tests).proportion_ci(0.9)
    bounds = binomial.lower_bound(events, tests, 0.05), binomial.upper_bound(events, tests, 0.05)
    assert bounds == pytest.approx(tuple(exact), rel=1e-5)


@pytest.mark.parametrize(
    ("below", "risk", "needed"), [(0.001, 0.05, 2995), (0.01, 0.01, 459), (0.5, 0.25, 3)]
)
def test_the_tests_needed_are_the_fewest_that_show_the_bound(below, risk, needed):
    assert binomial.tests_needed(below, risk) == needed
    assert (
        binomial.upper_bound(0, needed, risk) < below <= binomial.upper_bound(0, needed - 1, risk)
    )


def test_the_anytime_interval_holds_for_someone_who_stops_as_soon_as_it_is_wrong():
    truth, looks = 0.2, range(5, 200, 5)
    counts = np.cumsum(np.random.default_rng(0).random((400, 200)) < truth, axis=1)

    def share_ever_wrong(interval):
        seen = {(int(run[tests - 1]), tests) for run in counts for tests in looks}
        wrong = {key for key in seen if not (found := interval(*key))[0] <= truth <= found[1]}
        return np.mean([any((run[n - 1], n) in wrong for n in looks) for run in counts])

    def fixed(events, tests):
        return binomial.lower_bound(events, tests, 0.025), binomial.upper_bound(
            events, tests, 0.025
        )

    assert share_ever_wrong(lambda *seen: binomial.anytime_interval(*seen, 0.05)) <= 0.05
    assert share_ever_wrong(fixed) > 0.1
