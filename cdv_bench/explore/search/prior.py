"""The tests to try before anything is known: long, stressed, and each in a way of its own.

Independent draws average out, so they almost never give a test that is slow throughout, or in
which one rare thing happens in every round. Here a few numbers, the genes, set the pattern of
each group of beliefs or draws, and only the detail within a pattern is left to chance.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from random import Random
from statistics import fmean, pstdev

from cdv_bench.explore.slots import ordered, slots_of
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.domains import Choice, Domain, Range, Sometimes, Value
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.variation import Variation

Genes = Mapping[str, float]  # each from 0 to 1

_BY_AGENTS, _INTERRUPTED = 0.6, 0.25  # of tests; the others are random sequences
_LONG = 0.85  # of tests, since each round is one more chance to fail
_SEQUENCES = 4  # of which a long test is the longest
_SURVEY = 64  # runs of the agents, to learn which beliefs make a test long
_LONGER, _SURE = 1.2, 3.0  # such a belief's mean length over the usual, and in standard errors
_DECLARED, _SCATTERED = 0.3, 0.6  # a pattern below the first keeps the weights; above both is level
# The share of the kinds of misbehaviour that a test has. With them all, it would get nowhere.
_LEAST_UNRULY, _MOST_UNRULY = 0.15, 0.75
_CALM = 1 / 16  # of tests have none, so one in the opening: it shows the whole task undisturbed
_AT_ONCE = 0.15  # of the whole-test disturbances begin at the very start
_MOST_FAILURES = 6  # whole-test misbehaviours in the unruliest test, were its share 1
# Positions are stretched about the middle: 17% of values are then at each bound, and 25% of levels.
_STRETCH, _LEVEL_STRETCH = 1.5, 2.0
_QUANTILES = 200  # at which a domain is drawn from, to learn its weights
_HIGH = 1.7  # on what looks like a share of noise or loss: it puts 40% of them at the top
_BLUR = 0.04  # of a domain: near a level, but not always just the same


class Prior:
    """`genes` are the names of the numbers that `scenario` takes. Any values are as likely."""

    def __init__(self, variation: Variation, random: Random) -> None:
        self._variation = variation
        space, agents = variation.space, variation.agents
        self._beliefs = ordered(agents.beliefs.domains) if agents else {}
        whole = ordered(space.draws)
        switches = sum(isinstance(domain, Sometimes) for domain in whole.values())
        self._failure_share = min(1.0, _MOST_FAILURES / max(switches, 1))
        stepwise = (name for action in space.alphabet.actions for name in ordered(action.draws))
        groups = [*map(_family, self._beliefs), *(f"step {name}" for name in stepwise)]
        genes = ["unruly", *(f"test {name}" for name in whole)]
        genes += ["source", "long", "favourite", "favour"] if space.alphabet.actions else []
        genes += [f"{group} {part}" for group in groups for part in ("pattern", "level")]
        self.genes = list(dict.fromkeys(genes))
        self._lengthening = dict(self._survey(random)) if agents else {}

    def sample(self, random: Random) -> Genes:
        return {name: random.random() for name in self.genes}

    def opening(self, size: int, random: Random) -> list[tuple[Genes, Scenario]]:
        """A Latin hypercube, so that a few tests already have each gene both low and high."""
        strata = {name: random.sample(range(size), size) for name in self.genes}
        rows = [
            {name: (order[at] + random.random()) / size for name, order in strata.items()}
            for at in range(size)
        ]
        rows.sort(key=lambda genes: not _is_calm(genes))  # its result is wanted soonest
        return [(genes, self.scenario(genes, random)) for genes in rows]

    def scenario(self, genes: Genes, random: Random) -> Scenario:
        variation = self._variation
        scenario = variation.concretise(self._abstract(genes, random), random)
        values = {
            (at, name): _grouped(domain, f"step {name}", genes, random)
            if at >= 0
            else self._whole(name, domain, genes)
            for at, name, domain in slots_of(variation, scenario.actions)
        }
        return variation.assign(scenario, values)

    def calm(self, random: Random) -> Scenario:
        """A long test in which everything behaves as plainly as it can."""
        return self.scenario({**self.sample(random), "unruly": 0.0}, random)

    def _whole(self, name: str, domain: Domain, genes: Genes) -> Value:
        gene = genes[f"test {name}"]
        if _is_calm(genes):
            return domain.simplest
        if name.endswith(".at"):
            return domain.at(max(gene - _AT_ONCE, 0.0) / (1 - _AT_ONCE))
        if isinstance(domain, Sometimes):
            share = _unruly(genes) * self._failure_share
            return (
                switched_on(domain, 1 - (1 - gene) / share) if gene > 1 - share else domain.simplest
            )
        if type(domain) is Range and domain.simplest == domain.low == 0 and domain.high < 1:
            return domain.at(min(1.0, _HIGH * gene))
        return stretched(domain, gene)

    def _abstract(self, genes: Genes, random: Random) -> AbstractTest:
        variation = self._variation
        if not variation.space.alphabet.actions:
            return variation.abstract(random)
        if variation.agents and _is_calm(genes):
            plain = {name: domain.simplest for name, domain in self._beliefs.items()}
            return variation.believing(
                variation.agents.choose(random, plain | self._lengthening), random
            )
        is_long, source = genes["long"] < _LONG, genes["source"]
        if variation.agents and (source < _BY_AGENTS + _INTERRUPTED or not variation.is_free):
            beliefs = {
                name: _grouped(domain, _family(name), genes, random)
                for name, domain in self._beliefs.items()
            }
            beliefs |= self._lengthening if is_long else {}
            test = variation.believing(variation.agents.choose(random, beliefs), random)
            return test if source < _BY_AGENTS else self._interrupted(test, genes, random)
        tests = [variation.abstract(random, 1.0) for _ in range(_SEQUENCES if is_long else 1)]
        return self._favouring(max(tests, key=lambda test: len(test.actions)), genes, random)

    def _interrupted(self, test: AbstractTest, genes: Genes, random: Random) -> AbstractTest:
        """With the favourite action put in at a few places, where the declaration allows."""
        actions = list(test.actions)
        for _ in range(1 + int(3 * genes["favour"])):
            edited = actions.copy()
            edited.insert(random.randint(0, len(actions)), self._favourite(genes))
            actions = edited if self._variation.allows(edited) else actions
        return test if len(actions) == len(test.actions) else AbstractTest("new", actions)

    def _favouring(self, test: AbstractTest, genes: Genes, random: Random) -> AbstractTest:
        """With the favourite in place of up to 70% of the actions; in half of tests, none."""
        share, favourite = 1.4 * (genes["favour"] - 0.5), self._favourite(genes)
        actions = [favourite if random.random() < share else text for text in test.actions]
        return AbstractTest("new", actions) if self._variation.allows(actions) else test

    def _favourite(self, genes: Genes) -> str:
        texts = self._variation.free_actions or list(self._variation.space.alphabet.calls)
        return texts[min(int(genes["favourite"] * len(texts)), len(texts) - 1)]

    def _survey(self, random: Random) -> Iterator[tuple[str, Value]]:
        """Each belief, with its value, that makes the agents' tests clearly longer."""
        variation, agents = self._variation, self._variation.agents
        assert agents
        tests = []
        for _ in range(_SURVEY):
            beliefs = {name: _either(domain, random) for name, domain in self._beliefs.items()}
            tests.append(variation.believing(agents.choose(random, beliefs), random))
        lengths = [len(test.actions) for test in tests]
        usual, spread = fmean(lengths), pstdev(lengths)
        for name in self._beliefs:
            by_value: dict[Value, list[int]] = {}
            for test, length in zip(tests, lengths, strict=True):
                by_value.setdefault(test.beliefs[name], []).append(length)
            value, own = max(by_value.items(), key=lambda pair: fmean(pair[1]))
            error = spread * (1 / len(own) - 1 / _SURVEY) ** 0.5
            if fmean(own) > max(_LONGER * usual, usual + _SURE * error):
                yield name, value


def switched_on(domain: Sometimes, position: float) -> Value:
    """The value at a position, from 0 to 1, among those that are not `otherwise`."""
    others = len(domain.classes) - 1
    position = 0.5 + (_STRETCH if _has_bounds(domain) else 1) * (position - 0.5)
    return domain.at((1 + 1e-9 + others * min(max(position, 0.0), 1.0)) / (1 + others))


def _family(belief: str) -> str:
    """The beliefs of one name, such as `bored(1)` and `bored(2)`, are a group."""
    return f"belief {belief.split('(')[0]}"


def _is_calm(genes: Genes) -> bool:
    return genes["unruly"] < _CALM


def _unruly(genes: Genes) -> float:
    return _LEAST_UNRULY + (_MOST_UNRULY - _LEAST_UNRULY) * genes["unruly"]


def _grouped(domain: Domain, group: str, genes: Genes, random: Random) -> Value:
    pattern, level = genes[f"{group} pattern"], genes[f"{group} level"]
    if (usual := _usual(domain)) is not None:
        depth = (1 - pattern) / _unruly(genes)  # below 1 the test departs from it, below 0.5 always
        if _is_calm(genes) or depth >= 1 or (depth >= 0.5 and random.random() < 0.5):
            return usual
        position = random.gauss(level, _BLUR) if depth < 0.5 else random.random()
        if isinstance(domain, Sometimes):
            return switched_on(domain, position)
        others = [kind for kind in shares(domain) if kind != usual]
        return others[min(max(int(position * len(others)), 0), len(others) - 1)]
    if pattern < _DECLARED:
        return domain.pick(random.random())
    if pattern < _SCATTERED:
        return stretched(domain, random.random())
    if not _has_bounds(domain):
        return domain.at(level)
    return stretched(domain, random.gauss(level, _BLUR), _LEVEL_STRETCH)


def stretched(domain: Domain, position: float, by: float = _STRETCH) -> Value:
    """The value at a position, moved out from the middle so that a range's bounds come often."""
    if _is_mixed(domain):
        return domain.pick(min(max(position, 0.0), 1 - 1e-9))
    position = 0.5 + (by if _has_bounds(domain) else 1) * (position - 0.5)
    value: Value = domain.at(min(max(position, 0.0), 1.0))
    return value


@lru_cache(maxsize=1024)
def shares(domain: Domain) -> Mapping[Value, float]:
    """About how often the bench itself draws each of the commoner values."""
    drawn = Counter(domain.pick((at + 0.5) / _QUANTILES) for at in range(_QUANTILES))
    return {value: times / _QUANTILES for value, times in drawn.items()}


@lru_cache(maxsize=1024)
def _usual(domain: Domain) -> Value | None:
    """The value that stands for behaving well: `otherwise`, or a class that most tests have."""
    if isinstance(domain, Sometimes):
        return domain.simplest
    if _has_bounds(domain):
        return None
    return next((value for value, share in shares(domain).items() if 0.55 < share < 1), None)


def _is_mixed(domain: Domain) -> bool:
    """Of ranges and single values. Such a value, as "forever", is drastic: its weight is kept."""
    kinds = domain.classes if isinstance(domain, Choice) else ()
    return len({isinstance(kind, Range) for kind in kinds}) > 1


def _has_bounds(domain: Domain) -> bool:
    kinds = domain.classes if isinstance(domain, Choice) else [domain]
    return any(isinstance(kind, Range) for kind in kinds)


def _either(domain: Domain, random: Random) -> Value:
    return random.choice([domain.pick, domain.at])(random.random())
