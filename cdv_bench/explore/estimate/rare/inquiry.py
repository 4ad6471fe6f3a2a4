"""One requirement's estimate: learn where it fails, sample there, and look for reasons to doubt it.

Only the final sample is counted. Its proposal is fixed before it begins, so the estimate is
unbiased however poor the learning was. What poor learning can do is hide a region, and then every
failure that was seen at any stage is evidence: it shows a weight that the sample might have had.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import fsum, inf
from sys import float_info
from typing import NamedTuple

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.explore.estimate import binomial
from cdv_bench.explore.estimate.question import Question
from cdv_bench.explore.estimate.rare import weighted
from cdv_bench.explore.estimate.rare.guide import Guide
from cdv_bench.explore.estimate.rare.mixture import Mixture, wide
from cdv_bench.explore.estimate.rare.proposal import Pick, Proposal
from cdv_bench.explore.estimate.rare.steering import Steered, steered
from cdv_bench.explore.estimate.rare.trials import NoLead, Trial, Trials, points_of
from cdv_bench.generate.seeds import derive

FEWEST_TESTS = 300  # with fewer, a round of learning would see next to nothing
# Shares of the tests. What is left, about half, is the final sample.
_PLAIN, _WIDE, _ROUND, _AUDIT = 0.1, 0.1, 0.08, 0.04
_LONGEST_ROUND = 160  # the surrogate's cost grows with the cube of its points
_FEWEST_ROUNDS, _MOST_ROUNDS = 3, 6
_COMMON = 0.1  # at this rate of failure, counting is as good as steering
# Shares of a round that fail: enough to stop learning, and enough to go on after the last round.
_WELL_AIMED, _AIMED = 0.25, 0.025
_STALLED = 0.9  # of the lowest margin two rounds before; no lower than that is no progress
# Failures in the final sample, and what they are worth. With fewer, their variance is a guess. To
# ask for more worth would drop just the samples that met a heavy failure, and keep the lucky ones.
_FEWEST_FAILURES, _LEAST_WORTH = 10, 4
_SURPRISING = 2.5  # standard deviations
_HALVINGS = 3  # of the steered columns of a surprising failure, which leaves an eighth of them


class Interval(NamedTuple):
    probability: float
    lower: float
    upper: float
    effective_failures: float


class Inquiry:
    """After `run`, it has either an `interval` or the reason for a `fallback` to counting.

    `steered` has its steered tests, and `plain` the number of plain ones that are its own.
    """

    def __init__(self, trials: Trials, question: Question, name: str, budget: int) -> None:
        self._trials, self._question, self._name, self._budget = trials, question, name, budget
        self._coordinates = trials.coordinates
        # A requirement's id may hold what a test's name may not.
        several = len(question.requirements) > 1
        self._tail = f"_for{question.requirements.index(name) + 1}" if several else ""
        self._random = np.random.default_rng(derive(trials.seed, "guide"))
        self._guide = Guide(self._coordinates, self._random)
        self.steered: list[Trial] = []
        self.plain = int(_PLAIN * budget)
        self.interval: Interval | None = None
        self.fallback: str | None = None

    def run(self) -> None:
        try:
            self.interval = self._estimate(self._learn())
        except NoLead as reason:
            self.fallback, self.plain = str(reason), self._budget - len(self.steered)
            self._trials.run_plain(self.plain)

    def likeliest_failure(self) -> str | None:
        """The violation that is least unusual in the draws that matter."""
        own = [*self._trials.plain[: self.plain], *self.steered]
        columns = set(self._guide.columns or range(len(self._coordinates)))

        def rarity(trial: Trial) -> float:
            kinds = (
                (trial.point[c], self._coordinates.classes[c]) for c in columns & {*trial.read}
            )
            return sum(
                x**2 / 2 if shares is None else -np.log(shares[int(x)]) for x, shares in kinds
            )

        violations = [trial for trial in own if -inf < trial.margins[self._name] < 0]
        return min(violations, key=rarity).name if violations else None

    def _learn(self) -> list[Trial]:
        """Aim the guide, and give the tests that it learnt from."""
        coordinates, budget = self._coordinates, self._budget
        if budget < FEWEST_TESTS:
            raise NoLead(f"steering takes at least {FEWEST_TESTS} tests")
        if not len(coordinates):
            raise NoLead("the tests have no draw that can be steered")
        plain = self._trials.run_plain(self.plain)
        if len(self._failures(plain)) >= _COMMON * len(plain):
            raise NoLead("failures are common enough to count")
        known = [*plain[:_LONGEST_ROUND], *self._failures(plain[_LONGEST_ROUND:])[:_LONGEST_ROUND]]
        everywhere = Mixture(coordinates, [(1, wide(coordinates, range(len(coordinates))))])
        source = Proposal(
            everywhere, lambda points: np.ones((1, len(points))), blind=1.0, pool=2000
        )
        unsteered, sources = len(known), list[tuple[int, Proposal]]()
        failed, lowest = list[float](), list[float]()
        for number in range(_MOST_ROUNDS + 1):
            size = min(int((_ROUND if number else _WIDE) * budget), _LONGEST_ROUND)
            latest = self._run_round(source, size, f"round{number + 1}")
            known, sources = known + latest, [*sources, (size, source)]
            margins, points = self._margins(known), points_of(known)
            failed.append(len(self._failures(latest)) / size)
            lowest.append(margins.min())
            if len({margin for margin in margins if 0 <= margin < inf}) < 2:
                raise NoLead("its margin is the same, or missing, in every test that passed")
            if number >= _FEWEST_ROUNDS and lowest[-1] >= max(_STALLED * lowest[-3], 0):
                break
            # Each point is weighed as if it had come from all the rounds' sources together.
            density = unsteered + sum(size * earlier.ratios(points) for size, earlier in sources)
            self._guide.learn(points, margins, -np.log(density))
            if number >= _FEWEST_ROUNDS and failed[-1] >= _WELL_AIMED:
                return known
            source = self._guide.next_round()
        if not any(failed):
            raise NoLead(f"following its margin led to no failure in {len(self.steered):,} tests")
        if np.mean(failed[-2:]) < _AIMED:
            raise NoLead("its margin does not foretell the failures that were seen")
        return known

    def _estimate(self, learnt: list[Trial]) -> Interval:
        proposal, audits = self._guide.final(), int(_AUDIT * self._budget)
        size = self._budget - self.plain - len(self.steered) - audits
        source = proposal.draw(self._random)
        sample, picks, drawn = self._trials.run_from(source, size, f"final{self._tail}")
        self.steered += sample

        def weigh(least_margin: float) -> list[float]:
            """Failures from one point of a pool are added up: they are not independent."""
            totals = defaultdict[int, float](float)
            for trial, pick in zip(sample, picks, strict=True):
                if least_margin <= trial.margins[self._name] < 0:
                    totals[pick.origin] += pick.weight * trial.tries / drawn
            return list(totals.values())

        weights, violations = weigh(-inf), weigh(-float_info.max)
        effective, total = weighted.effective_count(weights), fsum(weights)
        self._audit(learnt, self._failures(sample), audits)
        known = self._failures(self._trials.all)
        heaviest = max([trial.tries for trial in known] / proposal.ratios(points_of(known))) / drawn
        if heaviest > total:
            raise NoLead("a test failed where its margin had not led, so more may lie there")
        if len(weights) < _FEWEST_FAILURES or effective < _LEAST_WORTH:
            raise NoLead("too few steered tests failed, or a few of them carry all the weight")
        heaviest = max(heaviest, self._heaviest_near_miss(sample, picks, total * drawn) / drawn)
        risk = (1 - self._question.confidence) / (1 if self._question.below else 2)
        upper = min(weighted.upper_bound(weights, heaviest, risk), 1.0)
        counted = len(self._failures(self._trials.plain[: self.plain]))
        if binomial.lower_bound(counted, self.plain, risk) > upper:
            raise NoLead("the plain tests failed more often than the steered ones allow")
        lower = 0.0 if self._question.below else weighted.lower_bound(violations, risk)
        return Interval(min(total, 1.0), min(lower, 1.0), upper, effective)

    def _heaviest_near_miss(
        self, sample: Sequence[Trial], picks: Sequence[Pick], failed_weight: float
    ) -> float:
        """Of the nearest passes that together weigh as much as the failures, the heaviest.

        A heavy one shows that the proposal is thin at the region's edge, where a failure might as
        well have come.
        """
        margins = self._margins(sample)
        weights = np.array([pick.weight * t.tries for t, pick in zip(sample, picks, strict=True)])
        nearest = weights[[at for at in np.argsort(margins) if margins[at] >= 0]]
        return nearest[np.cumsum(nearest) <= failed_weight].max(initial=0.0)

    def _audit(self, learnt: list[Trial], failures: list[Trial], budget: int) -> None:
        """See whether the failures that the margin did not foretell needed the steering at all.

        One that comes from a seed, or from a thin slice of a draw, has a tiny weight if it happens
        to come in a steered test. With less and less of the steering, it shows its real weight.
        """
        trials = [*learnt, *failures]
        surprises = self._guide.surprises(len(learnt), points_of(trials))
        margins = self._margins(trials)
        surprises[margins == -inf] += 2 * _SURPRISING  # no margin speaks of errors
        ranked = [at for at in np.argsort(-surprises) if margins[at] < 0]
        suspects = [trials[at] for at in ranked if surprises[at] > _SURPRISING]
        suspects = suspects[: budget // (2 * _HALVINGS)]
        for halving in range(_HALVINGS):
            halves = list(self._halves(suspects, f"audit{halving + 1}{self._tail}"))
            self.steered += (tried := self._trials.run(halves))
            suspects = list({trial.seed: trial for trial in self._failures(tried)}.values())

    def _halves(self, suspects: Sequence[Trial], label: str) -> Iterator[Steered]:
        """Each twice, with one half of its columns drawn afresh and then the other."""
        coordinates = self._coordinates
        for number, suspect in enumerate(suspects):
            [fresh] = coordinates.nominal(1, self._random)
            # Dealt out in turn from the most extreme, so that each half takes as much steering.
            order = np.argsort(-abs(suspect.point - fresh))
            for half in range(2):
                point, name = suspect.point.copy(), f"{label}_{2 * number + half + 1}"
                point[order[half::2]] = fresh[order[half::2]]
                if test := steered(coordinates, point, name, suspect.seed):
                    yield test

    def _run_round(self, source: Proposal, size: int, label: str) -> list[Trial]:
        picks = _without_repeats(source.draw(self._random))
        trials, _, _ = self._trials.run_from(picks, size, label + self._tail)
        self.steered += trials
        return trials

    def _margins(self, trials: Sequence[Trial]) -> Floats:
        return np.array([trial.margins[self._name] for trial in trials])

    def _failures(self, trials: Sequence[Trial]) -> list[Trial]:
        """Those that count against the claim."""
        return [trial for trial in trials if trial.margins[self._name] < 0]


def _without_repeats(picks: Iterator[Pick]) -> Iterator[Pick]:
    """A point that comes again teaches little."""
    seen = set[int]()
    for pick in picks:
        if pick.origin not in seen:
            seen.add(pick.origin)
            yield pick
