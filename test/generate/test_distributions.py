from math import nan
from random import Random

import numpy as np
import pytest
from scipy import stats

from cdv_bench import Choice, Empirical, Integers, LogNormal, Normal, Range
from cdv_bench.core.errors import InputError

CHANCES = [0.0, 1e-6, 0.01, 0.3, 0.5, 0.9, 1 - 1e-6]


@pytest.mark.parametrize(
    ("mean", "sd", "low", "high"),
    [(1.2, 0.3, 0.5, 1.6), (0, 1, 9, 12), (0, 1, -12, -9), (5, 0.001, 4.9, 100)],
)
def test_a_normal_has_the_quantiles_of_a_truncated_one(mean, sd, low, high):
    domain = Normal(mean, sd, low, high)
    truth = stats.truncnorm.ppf(CHANCES[1:], (low - mean) / sd, (high - mean) / sd, mean, sd)
    assert [domain.unbiased().pick(c) for c in CHANCES[1:]] == pytest.approx(truth, abs=sd * 1e-6)
    assert [domain.pick(c) for c in CHANCES[1:]] == pytest.approx(truth, abs=sd * 1e-3)
    assert domain.pick(0.0) in domain
    assert domain.simplest in domain


@pytest.mark.parametrize("low", [0, 0.2])
def test_a_log_normal_has_the_quantiles_of_a_truncated_one(low):
    whole = stats.lognorm(0.8, scale=0.4)
    truth = whole.ppf(whole.cdf(low) + np.array(CHANCES) * (whole.cdf(2) - whole.cdf(low)))
    domain = LogNormal(0.4, 0.8, low, 2).unbiased()
    assert [domain.pick(chance) for chance in CHANCES] == pytest.approx(truth, abs=1e-9)


def test_measurements_are_equally_likely_and_become_plain_numbers():
    domain = Empirical(np.array([3, 1, 3, 7]))
    drawn = [domain.pick(chance) for chance in (0.1, 0.3, 0.6, 0.9)]
    assert drawn == [1, 3, 3, 7]
    assert {type(value) for value in drawn} == {int}
    assert [domain.nearest(value) for value in (-5, 2.5, 6, 99, "x")] == [1, 3, 7, 7, 3]
    assert 2 not in domain
    assert True not in domain
    assert {domain.near(3, Random(seed), 0.1) for seed in range(30)} == {1, 3, 7}


def test_an_unbiased_domain_neither_favours_edges_nor_rounds():
    assert Range(0, 1).unbiased().pick(0.0123456789) == pytest.approx(0.0123456789, abs=1e-15)
    assert Integers(0, 9, edges=0.9).unbiased().pick(0.35) == 3
    assert Choice({"none": 3, Range(0, 1): 1}).unbiased().pick(0.775) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Normal(0, 0, -1, 1), "sd above 0"),
        (lambda: Normal("1", 1, -1, 1), "finite numbers"),
        (lambda: Normal(0, 1, 1, -1), "the lower first"),
        (lambda: Normal(1700, 1, 1.5, 2), "check their units"),
        (lambda: LogNormal(1, 1, -1, 2), "low may be 0"),
        (lambda: Empirical([]), "at least one"),
        (lambda: Empirical("speeds.csv"), "a list of numbers"),
        (lambda: Empirical([1, nan]), "value 2 of Empirical is nan"),
    ],
)
def test_a_distribution_that_makes_no_sense_is_refused_at_its_line(make, cause):
    with pytest.raises(InputError, match=f"test_distributions.py:.*{cause}"):
        make()
