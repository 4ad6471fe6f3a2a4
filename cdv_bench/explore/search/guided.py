"""The default strategy: try extremes, then follow up whatever was rare or came near to failing."""

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Floats
from cdv_bench.explore.pipeline import WIDTH, under_way
from cdv_bench.explore.search.archive import RECENT, Archive, Entry, Target
from cdv_bench.explore.search.objective import MEASURES, Case
from cdv_bench.explore.search.prior import Prior
from cdv_bench.explore.search.profile import Columns, Draft, varied
from cdv_bench.explore.search.sequels import Sequels
from cdv_bench.explore.search.strategies import Generations, Overlapping
from cdv_bench.explore.search.surrogate import Surrogate
from cdv_bench.explore.search.timeline import Trait, Way
from cdv_bench.explore.search.volley import Moment
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation

OPENING = 16  # cases that are drawn from the prior before anything is followed up
_NEW_DRAFTS, _BRED_DRAFTS = 3, 4  # few: a draft is dear, and a row cheap
_ROWS, _CLIMBS = 32, 2  # with the drafts, some 250 candidates for one simulation
_MOST_CLIMBING = 0.25  # of the cases, since most faults give no slope
_MOST_FOCUSED = 0.7  # the same, where a few margins were asked for
_NEW, _DISTURBED, _FOLLOWED = 0.22, 0.48, 0.3  # of the other cases
_ON_CALM = 0.3  # of the disturbed cases: there every shot is on time, and nothing masks it

Candidates = tuple[Draft, Floats]


@dataclass(frozen=True)
class Guided(Overlapping):
    """Starts with long, stressed tests, and follows up what they show.

    It replays a test up to where the controller did something rare and varies what follows, aims
    disturbances at the controller's moments, and climbs the margins that move. `population` is how
    many cases it has under way at once, and in a long search up to four times as many.
    """

    population: int = WIDTH

    def __post_init__(self) -> None:
        if self.population < 1:
            raise InputError("the population must be 1 or more")

    def __call__(
        self, variation: Variation, random: Random, start: Sequence[Scenario]
    ) -> Generations:
        guide = _Guide(variation, random)
        proposed = list(map(guide.note, start))
        while True:
            wanted = under_way(guide.cases, self.population)
            proposed += [guide.propose() for _ in range(wanted - len(guide.pending))]
            for case in (yield proposed):
                guide.learn(case)
            proposed = []


class _Guide:
    def __init__(self, variation: Variation, random: Random) -> None:
        self._variation, self._random = variation, random
        self._prior = prior = Prior(variation, random)
        self._opening = deque(test for _, test in prior.opening(OPENING, random))
        self._calm_test = self._opening[0].content
        self._calm: Entry | None = None
        self._numbers = np.random.default_rng(random.getrandbits(64))
        self._columns, self._archive = Columns(variation), Archive()
        self._sequels = Sequels(variation, prior, self._archive.seen, random)
        self._simulated: deque[Floats] = deque(maxlen=RECENT)
        self.pending: deque[Floats] = deque()
        self._tried: set[int] = set()

    @property
    def cases(self) -> int:
        return self._archive.cases

    def learn(self, case: Case) -> None:
        self._archive.add(case)
        if case.scenario.content == self._calm_test:
            self._calm = self._archive.recent[-1]
        self._sequels.aim.learn(case.scenario, case.outcomes[0].timeline)
        self._simulated.append(self.pending.popleft())

    def propose(self) -> Scenario:
        scenario = self._choose()
        return self.note(self._new() if hash(scenario.content) in self._tried else scenario)

    def note(self, scenario: Scenario) -> Scenario:
        self._tried.add(hash(scenario.content))
        self.pending.append(Draft(self._columns, scenario).profile)
        return scenario

    def _choose(self) -> Scenario:
        archive, random = self._archive, self._random
        if self._opening and (len(self._tried) < OPENING or not archive.cases):
            return self._opening.popleft()
        if not archive.cases:
            return self._new()
        if (target := self._target()) is not None:
            return self._climb(target)
        following = _FOLLOWED * min(1.0, archive.cases / OPENING)  # at first, everything is rare
        moves = self._new, self._disturb, self._follow
        [move] = random.choices(moves, (_NEW, _DISTURBED, following))
        return move()

    def _target(self) -> Target | None:
        """The target to climb this time, if any."""
        archive, random = self._archive, self._random
        if MEASURES in archive.elites and random.random() < 0.9 - 0.6 * archive.staleness(MEASURES):
            return MEASURES
        promises = list(map(archive.promise, archive.elites))
        most = _MOST_FOCUSED if archive.is_focused else _MOST_CLIMBING
        if random.random() < most * sum(promises) / (1 + sum(promises)):
            return random.choices(list(archive.elites), promises)[0]
        return None

    def _new(self) -> Scenario:
        """Of a few tests from the prior, the one likeliest to show something new."""
        drafts = [self._draft() for _ in range(_NEW_DRAFTS)]
        surrogate = self._surrogate([entry.breadth for entry in self._archive.recent])
        guess, doubt = surrogate.predict(np.array([draft.profile for draft in drafts]))
        chosen = drafts[int(np.argmax((guess + doubt).round(6)))]
        return self._sequels.failing_at_start(chosen.scenario(chosen.positions))

    def _disturb(self) -> Scenario:
        calm = self._calm if self._random.random() < _ON_CALM else None
        scenario, timeline, _ = calm or self._archive.parent(self._random)
        return self._sequels.disturbed(scenario, timeline)

    def _follow(self) -> Scenario:
        if (lead := self._archive.lead(self._random)) is None:
            return self._new()
        trait, entry = lead
        if isinstance(trait.what, Way) and len(self._archive.elites.get(trait.what, ())) > 1:
            return self._approach(trait.what)
        return self._sequel(entry, trait, self._archive.time_of(trait, entry))

    def _sequel(self, entry: Entry, label: Hashable, time: float | None) -> Scenario:
        timeline = entry.timeline
        time = self._random.uniform(0, timeline.end) if time is None else time
        ended = (mode for mode in timeline.modes if mode.end == time)
        kind = label.kind if isinstance(label, Trait) else None
        is_wait = kind == "duration" or (kind == "transition" and self._random.random() < 0.3)
        lasts = max((mode.end - mode.start for mode in ended), default=0.0) if is_wait else 0.0
        return self._sequels.following(entry, Moment(label, time, lasts))

    def _approach(self, way: Way) -> Scenario:
        """Unlike a margin, a comparison tells when it came nearest, and so which draws to move."""
        chance, (nearest, *others) = self._random.random(), self._archive.elites[way]
        if chance < 0.6:
            (scenario, timeline, _), time = nearest, nearest.timeline.gaps[way][1]
            if chance < 0.2 and others:
                child = self._sequels.closing(way, nearest, self._random.choice(others))
            else:
                child = self._sequels.nudged(scenario, timeline, time)
            return self._sequels.filled(child, nearest, time)
        parent = self._elite(way)
        return self._sequel(parent, way, parent.timeline.gaps[way][1])

    def _climb(self, target: Target) -> Scenario:
        archive, random = self._archive, self._random
        archive.tried(target)
        if isinstance(target, Way) and self._random.random() < 0.85:
            return self._approach(target)
        surrogate, daring = self._surrogate(archive.scores(target)), 2 * random.random()

        def best(candidates: Sequence[Candidates]) -> tuple[Draft, Floats]:
            guess, doubt = surrogate.predict(np.vstack([d.profiles(r) for d, r in candidates]))
            options = [(draft, row) for draft, rows in candidates for row in rows]
            return options[int(np.argmax((guess + daring * doubt).round(6)))]

        drafts = [self._draft(), *(self._mutant(target) for _ in range(_BRED_DRAFTS))]
        draft, row = best([self._about(draft, draft.positions) for draft in drafts])
        for _ in range(_CLIMBS):
            _, row = best([self._about(draft, row)])
        return draft.scenario(row)

    def _about(self, draft: Draft, row: Floats) -> Candidates:
        return draft, np.vstack([row, varied(draft, row, _ROWS, self._numbers)])

    def _surrogate(self, scores: Sequence[float]) -> Surrogate:
        pending = list(self.pending)[-RECENT:]
        known = np.reshape([*self._simulated, *pending], (-1, len(self._columns.weights)))
        return Surrogate(known, np.array(scores), self._columns.weights)

    def _draft(self) -> Draft:
        prior, random = self._prior, self._random
        return Draft(self._columns, prior.scenario(prior.sample(random), random))

    def _elite(self, target: Target) -> Entry:
        elite = self._archive.elites[target]
        return elite[int(len(elite) * self._random.random() ** 2)]

    def _mutant(self, target: Target) -> Draft:
        variation, random, parent = self._variation, self._random, self._elite(target).scenario
        if random.random() < 0.15:
            parent = variation.cross(parent, self._elite(target).scenario, random)
        child = variation.mutate(parent, random)
        return Draft(
            self._columns, variation.reseed(child, random) if random.random() < 0.5 else child
        )
