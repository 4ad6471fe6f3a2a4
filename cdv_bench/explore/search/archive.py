"""What a guided search remembers: each target's worst cases, and who has each rare trait."""

from collections import Counter, deque
from collections.abc import Hashable, Mapping
from math import inf
from random import Random
from statistics import median
from typing import NamedTuple

from cdv_bench.explore.search.objective import Case
from cdv_bench.explore.search.timeline import Duration, Kind, Timeline, Trait, Way
from cdv_bench.generate.scenario import Scenario

Target = str | Way  # one of the objective's, or the `Way` of a comparison that only goes that way

RECENT = 128  # so that a proposal costs the same however long a search runs
_ELITE = 6  # few, so that the worst cases breed often
_HOLDERS = 4  # cases kept for a trait: the broadest, or its line would dwindle to short tests
_RIVALS, _USES = 4, 3  # cases that vie to be a parent, and the uses that halve one's claim
_GAIN = 0.1  # of a score, for it to count as better
_STALE = 16  # cases without a better score, by which a target is mostly left alone
_PATIENCE = 0.85  # what is left of a target's promise after each try that gains nothing
_COMPARISON = 0.5  # the weight of a comparison's promise
_MARGIN = 0.08  # the same, for a margin: a sound controller's margins move a good deal too
_ASKED_FOR = 3.0  # the same, for a margin whose worst case is what the user wants
_RARE = 0.4  # the share of the tests that may have a trait, for it still to be a lead
_FRONTIER = 0.25  # for a condition that has only gone one way, so that code lies untried behind it
_LONG_WAIT = 10  # the class of a duration of some ten seconds
_SHORTER = 0.6  # what is left of a duration's interest for each class below the longest
# How much a rare trait says. Code that seldom runs is where faults last longest.
_WORTH: Mapping[Kind, float] = {
    "branch": 4.0,
    "transition": 3.0,
    "duration": 2.0,
    "arc": 0.7,  # in Python most only repeat a branch, and without its time
    "count": 0.5,
    "context": 0.7,
    "situation": 0.3,
    "goal": 0.3,
}


class Entry(NamedTuple):
    """A case, with its scores for all targets: the higher, the nearer to failing or turning."""

    scenario: Scenario
    timeline: Timeline
    scores: Mapping[Target, float]

    @property
    def breadth(self) -> float:
        """Low for a test in which little happened."""
        return len(self.timeline.traits)


class Archive:
    """`elites` are each target's worst cases. `seen` counts the cases with each kind of moment."""

    def __init__(self) -> None:
        self.cases = 0
        self.elites: dict[Target, list[Entry]] = {}
        self.recent: deque[Entry] = deque(maxlen=RECENT)
        self.seen: Counter[Hashable] = Counter()
        self._improved: dict[Target, int] = {}
        self._tries: Counter[Hashable] = Counter()
        self._uses: Counter[str] = Counter()  # as a parent, by name
        self._longest: Counter[str] = Counter()
        self._counts: Counter[Trait] = Counter()
        self._holders: dict[Kind, dict[Trait, list[Entry]]] = {kind: {} for kind in _WORTH}

    def add(self, case: Case) -> None:
        timeline = case.outcomes[0].timeline
        self.cases += 1
        spells = (*timeline.modes, *timeline.stimuli)
        self.seen.update(list({*timeline.turns, *(spell.label for spell in spells)}))
        self._counts.update(list(timeline.traits))
        gaps = {way: -gap for way, (gap, _) in timeline.gaps.items() if self._is_one_way(way)}
        entry = Entry(case.scenario, timeline, dict([*case.scores.items(), *gaps.items()]))
        self.recent.append(entry)
        for target in entry.scores:
            self._rank(entry, target)
        for way in [way for way in self.elites if isinstance(way, Way)]:
            if not self._is_one_way(way):
                del self.elites[way]
        for trait in timeline.traits:
            if isinstance(lasted := trait.what, Duration):
                self._longest[lasted.mode] = max(self._longest[lasted.mode], lasted.size)
            holders = self._holders[trait.kind]
            if self._counts[trait] > max(_RARE * self.cases, 3) and not self._is_frontier(trait):
                holders.pop(trait, None)
            else:
                rivals = [entry, *holders.get(trait, ())]
                holders[trait] = sorted(rivals, key=lambda rival: -rival.breadth)[:_HOLDERS]

    def scores(self, target: Target) -> list[float]:
        """Of the recent cases, oldest first; minus infinity where it was not exercised."""
        return [entry.scores.get(target, -inf) for entry in self.recent]

    def staleness(self, target: Target) -> float:
        """From 0, just after its score rose, to 1."""
        return min(1.0, (self.cases - self._improved[target]) / _STALE)

    def promise(self, target: Target) -> float:
        """How far its margin has already moved, against how far it has left to go."""
        best = self.elites[target][0].scores[target]
        if best >= 0:
            return 0.05
        usual = median([score for score in self.scores(target) if score > -inf] or [best])
        moved = min(3.0, (best - usual) / -best) * _PATIENCE ** self._tries[target]
        if isinstance(target, Way):
            return 0.002 + moved * _COMPARISON
        return 0.002 + moved * (_ASKED_FOR if self.is_focused else _MARGIN)

    @property
    def is_focused(self) -> bool:
        """Whether there are only a margin or two, as when the user names requirements."""
        return sum(isinstance(target, str) for target in self.elites) <= 2

    def tried(self, what: Hashable) -> None:
        self._tries[what] += 1

    def lead(self, random: Random) -> tuple[Trait, Entry] | None:
        """A rare trait that has not been followed much, and a case that has it."""
        weights = {
            kind: list(map(self._interest, holders)) for kind, holders in self._holders.items()
        }
        # A kind with thousands of traits always has some that are rare by chance alone.
        shares = [_WORTH[kind] * sum(own) / (1 + sum(own)) for kind, own in weights.items()]
        if not any(shares):
            return None
        [kind] = random.choices(list(weights), shares)
        [trait] = random.choices(list(self._holders[kind]), weights[kind])
        self.tried(trait)
        return trait, random.choice(self._holders[kind][trait])

    def parent(self, random: Random) -> Entry:
        """Of a few recent cases, the one that showed most of the controller and is least used."""
        parent = max(random.choices(self.recent, k=_RIVALS), key=self._richness)
        self._uses[parent.scenario.name] += 1
        return parent

    def time_of(self, trait: Trait, entry: Entry) -> float | None:
        """An arc has no time of its own. The case's rarest timed branch most likely led to it."""
        traits = entry.timeline.traits
        if traits[trait] is None:
            timed = (own for own, time in traits.items() if own.kind == "branch" and time)
            trait = min(timed, key=self._counts.__getitem__, default=trait)
        return traits[trait]

    def _richness(self, entry: Entry) -> float:
        """Not by rarity: a test that came to a halt has rare traits, and nothing to aim at."""
        worth = sum(
            trait.kind in ("branch", "arc", "transition") for trait in entry.timeline.traits
        )
        return worth / (1 + self._uses[entry.scenario.name] / _USES)

    def _interest(self, trait: Trait) -> float:
        tries = self._tries[trait]
        untried = _FRONTIER / (1 + tries / 2) if self._is_frontier(trait) else 0.0
        return untried + self._length(trait) / (self._counts[trait] ** 0.5 * (1 + tries / 2))

    def _length(self, trait: Trait) -> float:
        """The weight of a duration: a long one, near its mode's longest, is near a time-out."""
        if not isinstance(trait.what, Duration):
            return 1.0
        longest = self._longest[trait.what.mode]
        return _SHORTER ** (longest - trait.what.size) * (1 + longest) / _LONG_WAIT

    def _is_frontier(self, trait: Trait) -> bool:
        return isinstance(trait.what, Way) and self._is_one_way(trait.what)

    def _is_one_way(self, way: Way) -> bool:
        return not self.seen[way.other]

    def _rank(self, entry: Entry, target: Target) -> None:
        elite, score = self.elites.get(target, []), entry.scores[target]
        if not elite or score > elite[0].scores[target] + _GAIN * abs(score):
            self._improved[target], self._tries[target] = self.cases, 0
        rivals = [entry, *(other for other in elite if other.scores[target] != score)]
        self.elites[target] = sorted(rivals, key=lambda rival: -rival.scores[target])[:_ELITE]
