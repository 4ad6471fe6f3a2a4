"""The order in which edits are tried. It proposes scenarios, and is told what each one did."""

from collections.abc import Callable, Generator, Sequence
from math import inf
from random import Random
from typing import NamedTuple, TypeVar

from cdv_bench.core.errors import InputError
from cdv_bench.explore.shrink import edits
from cdv_bench.explore.shrink.edits import Draw
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.space import Space

_RETIMING_SHARE = 0.85  # of the budget: fewer rounds matter more than plainer values
_NEAR_MISS = 0.6  # of the widest margin seen
_PATIENCE = 8  # tries in a row that come no nearer

Tries = Generator[Scenario, float | None, None]
Edit = Callable[[Scenario, Space, Random], Scenario]


class Sighting(NamedTuple):
    """Whether the failure showed, how near it came if not, and how many actions had begun."""

    shown: bool
    margin: float | None = None
    begun: int | None = None


Answer = TypeVar("Answer")
Proposals = Generator[Scenario, Sighting, Answer]


class Shrinker:
    """`best` is always a scenario that was seen to fail, so the caller may stop at any time."""

    def __init__(self, scenario: Scenario, space: Space, budget: int) -> None:
        self.best = scenario
        self._space = space
        self._budget = budget
        self._seen: dict[str, Sighting] = {}
        self._random = Random(0)

    @property
    def simulations(self) -> int:
        return len(self._seen)

    def proposals(self) -> Proposals[None]:
        if not (yield from self._try(self.best)).shown:
            return
        yield from self._simplify_at_once()
        if edits.is_noisy(self.best, self._space):
            yield from self._retime()
        yield from self._drop_rounds()
        yield from self._delete()
        if not all(draw.plain for draw in self._draws()):
            yield from self._retime()
            yield from self._delete()
        yield from self._simplify([d for d in self._draws() if not d.plain and d.step is None])
        yield from self._simplify([d for d in self._draws() if not d.plain and d.step is not None])
        yield from self._delete()
        yield from self._round_off()

    def _try(self, candidate: Scenario) -> Proposals[Sighting]:
        """Keep it if it fails, without the actions that came after the failure."""
        try:
            candidate = self._space.repair(candidate)
        except InputError:  # no values meet the constraints
            return Sighting(False)
        key = candidate.model_dump_json()
        if key not in self._seen and self.simulations < self._budget:
            self._seen[key] = yield candidate
        sighting = self._seen.get(key, Sighting(False))
        if sighting.shown:
            self.best = candidate
            if sighting.begun is not None and sighting.begun < len(candidate.steps):
                yield from self._try(candidate.but(steps=candidate.steps[: sighting.begun]))
        return sighting

    def _holds(self, candidate: Scenario) -> Proposals[bool]:
        return (yield from self._try(candidate)).shown

    def _draws(self) -> list[Draw]:
        return edits.draws_of(self.best, self._space)

    def _simplify_at_once(self) -> Proposals[None]:
        if not (yield from self._holds(edits.plainly(self.best, self._draws()))):
            whole = [draw for draw in self._draws() if draw.step is None]
            yield from self._try(edits.plainly(self.best, whole))

    def _opener(self) -> Proposals[str | None]:
        """The action whose last round, alone, comes nearest to failing. None if one does fail."""
        margins = {}
        for opener in edits.openers(self.best):
            sighting = yield from self._try(edits.last_round(self.best, opener))
            if sighting.shown:
                return None
            margins[opener] = inf if sighting.margin is None else sighting.margin
        return min(margins, key=margins.__getitem__, default=None)

    def _drop_rounds(self) -> Proposals[None]:
        if opener := (yield from self._opener()):
            for candidate in edits.fewer_rounds(self.best, opener):
                if (yield from self._holds(candidate)):
                    break
        yield from self._try(edits.latest_only(self.best))

    def _retime(self) -> Proposals[None]:
        """The last round alone: as it is, or else with other noise or nearby values."""
        if opener := (yield from self._opener()):
            short = edits.last_round(self.best, opener)
            tries, margin = _retimings(short, self._space, self._random), None
            for _ in range(int(self._budget * _RETIMING_SHARE) - self.simulations):
                sighting = yield from self._try(tries.send(margin))
                if sighting.shown:
                    return
                margin = sighting.margin

    def _delete(self) -> Proposals[None]:
        """Runs of actions, from the end, halving the length down to single actions."""
        size = 2 ** max(0, (len(self.best.steps) // 4).bit_length() - 1)
        while size:
            stop = len(self.best.steps)
            while stop > 0:
                yield from self._try(edits.without(self.best, max(0, stop - size), stop))
                stop = min(stop - size, len(self.best.steps))
            size //= 2

    def _simplify(self, draws: Sequence[Draw]) -> Proposals[None]:
        """All of them if that works; otherwise each half."""
        draws = [draw for draw in draws if draw.step is None or draw.step < len(self.best.steps)]
        if draws and not (yield from self._holds(edits.plainly(self.best, draws))) and draws[1:]:
            yield from self._simplify(draws[: len(draws) // 2])
            yield from self._simplify(draws[len(draws) // 2 :])

    def _round_off(self) -> Proposals[None]:
        for digits in (1, 2):
            rounded = {
                draw: float(f"{draw.value:.{digits}g}")
                for draw in self._draws()
                if isinstance(draw.value, float) and not draw.plain
            }
            legal = {draw: value for draw, value in rounded.items() if value in draw.domain}
            if (yield from self._holds(edits.with_values(self.best, legal))):
                return


def _retimings(short: Scenario, space: Space, random: Random) -> Tries:
    """Endless variants of a test that no longer fails. It is sent the margin of each."""

    def climb(nearest: Scenario, least: float, edit: Edit, patience: float) -> Tries:
        fruitless = 0
        while fruitless < patience:
            margin = yield (candidate := edit(nearest, space, random))
            fruitless = 0 if margin is not None and margin < least else fruitless + 1
            if margin is not None and margin <= least:
                nearest, least = candidate, margin

    if not edits.is_noisy(short, space):
        yield from climb(short, inf, edits.nudged, patience=inf)
    widest = 0.0
    while True:
        margin = yield (candidate := _new_noise(short, space, random))
        widest = max(widest, margin or 0.0)
        if margin is not None and margin < _NEAR_MISS * widest:
            yield from climb(candidate, margin, _nearby, _PATIENCE)


def _new_noise(short: Scenario, space: Space, random: Random) -> Scenario:
    """Mostly more of it, too: what the failure does not need is taken out again later."""
    if random.random() < 0.8:
        short = edits.exaggerated(short, space)
    if random.random() < 0.25:
        short = edits.nudged(short, space, random)
    return edits.reseeded(short, space, random)


def _nearby(near_miss: Scenario, space: Space, random: Random) -> Scenario:
    """Wholly new noise would throw the near miss away."""
    if random.random() < 0.3:
        return edits.nudged(near_miss, space, random)
    return edits.reseeded(near_miss, space, random, share=0.5)
