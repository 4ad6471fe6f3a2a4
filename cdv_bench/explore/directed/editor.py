"""Improves a test for some holes, round by round, by asking the predictor and not the simulator."""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.explore.directed.features import Features, Indices, Layout, Passage
from cdv_bench.explore.directed.guesses import Guesses
from cdv_bench.explore.directed.predictor import ANY, Predictor
from cdv_bench.explore.directed.target import Target
from cdv_bench.generate.variation import Variation

_ROUNDS = 8  # of one test that are improved, so that a long test costs no more
_RECALLED = 96  # rounds that were simulated, of which one may take a round's place
_UNTRIED = 48  # and the latest that the agents have made, which may do what none of those did
_OTHER_LABEL = 0.3  # how like a hole a round still is, for each axis on which it differed
_WHIM = 0.2  # noise on a round's promise, so that tests under way do not share one mistake
_STEP_COST = 0.97  # of a round's gain for each step: any of them may spoil what follows
_TRIALS, _CLIMBS = 40, 2
_CLEAR_GAIN = 1.05  # below which draws are left alone: they are known to work, the forests guess


class _Spare(NamedTuple):
    """A round, and the features at its sample: `offset` plus those beforehand at `source`."""

    steps: Passage
    source: Indices
    offset: Floats


class Editor:
    """A round is the steps that lead from one sample to the next.

    One that gave some labels in any test will mostly give them again in another test or place,
    while the axes that depend on the place or the whole test take new labels. So each round of a
    test is swapped for the best that is known, and then its draws are climbed.
    """

    def __init__(
        self,
        predictor: Predictor,
        variation: Variation,
        features: Features,
        random: np.random.Generator,
    ) -> None:
        self._predictor, self._variation = predictor, variation
        self._features, self._random = features, random
        self._spares: dict[int, _Spare] = {}
        self._labels = np.zeros((0, 0), np.intp)
        self._fits = 0
        self._untried: deque[_Spare] = deque(maxlen=_UNTRIED)
        self._joins: set[tuple[str, str]] = set()

    def study(self, test: Passage) -> None:
        """Note the rounds of a new abstract test, and which of its actions follow which."""
        self._joins.update(pairwise(("", *test.layout.actions)))
        for start, end in self._bounds(test):
            self._untried.append(self._spare(test.part(self._features, start, end)))

    def improved(self, test: Passage, plans: Floats, target: Target) -> Passage:
        def whole(layout: Layout, trials: Floats) -> Floats:
            return target.gains([target.rows(layout, self._features.start, trials, plans)])[0]

        bounds = self._bounds(test)
        if not bounds:
            return self._climbed(test, whole, 2 * _CLIMBS)
        test = self._climbed(test, whole, 1, test.layout.slot_steps < 0)
        spares, left, shift = self._recalled(target) + list(self._untried), target, 0
        length = len(test.layout.actions)
        chosen = self._random.permutation(len(bounds))[:_ROUNDS]
        for start, end in (bounds[at] for at in sorted(chosen)):
            test, left = self._with_round(test, start + shift, end + shift, spares, left, target)
            shift = len(test.layout.actions) - length
        return self._climbed(test, whole, 1, test.layout.slot_steps < 0)

    def _bounds(self, test: Passage) -> list[tuple[int, int]]:
        if self._predictor.at_end:
            return []
        ends = self._predictor.sites(test.layout).tolist()
        return [(start, end) for start, end in pairwise([0, *ends]) if end]

    def _with_round(
        self,
        test: Passage,
        start: int,
        end: int,
        spares: Sequence[_Spare],
        target: Target,
        goal: Target,
    ) -> tuple[Passage, Target]:
        """The test with a better round, and what is then left to fill.

        `target` is what the earlier rounds have left of the whole test's `goal`.
        """
        predictor, actions = self._predictor, test.layout.actions
        before, following = predictor.after(test, start), self._features.next

        def rows(layout: Layout, trials: Floats) -> Floats:
            last = predictor.rows(layout, before, trials, np.array([len(layout.actions)]))
            last[..., following] = test.layout.offset[end, following]
            return last

        def fits(spare: _Spare) -> bool:
            new = spare.steps.layout.actions
            edited = actions[:start] + new + actions[end:]
            return edited == actions or self._variation.allows(edited, len(actions))

        previous = actions[start - 1] if start else ""
        options = [self._spare(test.part(self._features, start, end))]
        options += [s for s in spares if (previous, s.steps.layout.actions[0]) in self._joins]
        if not self._variation.is_free:
            options = list(filter(fits, options))
        sources, offsets = np.array([s.source for s in options]), [s.offset for s in options]
        placed = np.minimum(before[sources] + offsets, self._features.ceiling)
        placed[:, following] = test.layout.offset[end, following]
        promise = target.gains([placed[:, None]])[0]
        if start:  # the tiny share keeps the rounds in order if all of them spoil too much
            promise = np.maximum(promise - self._spoilt(test, start, options, goal), 1e-9 * promise)
        promise *= _STEP_COST ** np.array([len(s.steps.layout.actions) for s in options])
        promise *= np.exp(self._random.normal(0, _WHIM, len(options)))
        best = next(filter(fits, (options[at] for at in np.argsort(-promise, kind="stable"))))
        part = self._climbed(best.steps, lambda *trials: target.gains([rows(*trials)])[0], _CLIMBS)
        left = target.after(target.chances(rows(part.layout, part.positions[None]))[0])
        return test.spliced(self._features, start, end, part), left

    def _spoilt(self, test: Passage, row: int, options: list[_Spare], target: Target) -> Floats:
        """What the sample at a row loses if each round follows it, by that round's first action."""
        following = self._features.next
        firsts = np.array([spare.steps.layout.offset[0, following].argmax() for spare in options])
        kinds, kind_of = np.unique(firsts, return_inverse=True)
        at = np.array([row])
        own = self._predictor.rows(test.layout, self._features.start, test.positions[None], at)
        rows = own.repeat(len(kinds), axis=0)
        rows[:, 0, following] = np.eye(following.stop - following.start)[kinds]
        gains = target.gains([rows])[0][kind_of]
        return gains.max() - gains

    def _recalled(self, target: Target) -> list[_Spare]:
        """Rounds that were simulated, drawn by how like the holes their labels were."""
        rounds = self._predictor.rounds
        if not rounds:
            return []
        if self._fits != self._predictor.fits:
            self._fits, self._spares = self._predictor.fits, {}
            self._labels = np.array([labels for _, labels in rounds])
        kinds, kind_of, counts = np.unique(self._labels, False, True, True, axis=0)
        differing = (kinds[:, None] != target.labels) & (target.labels != ANY)
        likeness = _OTHER_LABEL ** differing.sum(axis=2) @ target.worth + 1e-12
        # A rare set of labels is recalled more often than its share.
        weights = (likeness**2 / counts**0.5)[kind_of.ravel()]
        order = np.argsort(self._random.exponential(size=len(rounds)) / weights, kind="stable")
        chosen = order[:_RECALLED].tolist()
        self._spares |= {
            at: self._spare(rounds[at].steps) for at in chosen if at not in self._spares
        }
        return [self._spares[at] for at in chosen]

    def _spare(self, steps: Passage) -> _Spare:
        layout, nothing = steps.layout, np.zeros_like(self._features.start)
        last = np.array([len(layout.actions)])
        offset = self._predictor.rows(layout, nothing, steps.positions[None], last)[0, 0]
        return _Spare(steps, layout.source[-1] * (layout.source[-1] < len(nothing)), offset)

    def _climbed(
        self,
        passage: Passage,
        gains: Callable[[Layout, Floats], Floats],
        climbs: int,
        free: np.ndarray | bool = True,
    ) -> Passage:
        layout, best = passage
        guesses = Guesses(layout.slots, self._random, self._predictor.matter(layout))
        for _ in range(climbs if layout.slots else 0):
            trials = np.vstack([best, np.where(free, guesses.about(best, _TRIALS), best)])
            scores = gains(layout, trials)
            scores[0] *= _CLEAR_GAIN
            best = trials[np.argmax(scores)]
        return Passage(layout, best)
