"""What `mutate` is asked to score, and the score that its kills come to."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cdv_bench.explore.mutation.equivalents import Equivalents, find_equivalents
from cdv_bench.explore.mutation.mutants import Mutant, choose
from cdv_bench.store.sections.mutation import Fate, Score, Tally


@dataclass(frozen=True)
class Scoring:
    """The options of `mutate`. Marked equivalents are run only with `check_equivalents`."""

    files: Sequence[str] = ()
    operators: Sequence[str] = ()
    sample: int | None = None
    seed: int = 0
    minimum: float | None = None
    check_equivalents: bool = False
    names: Sequence[str] = ()
    survivors: Sequence[str] = ()

    def choose(self, sources: Mapping[str, str]) -> tuple[list[Mutant], list[Mutant], Equivalents]:
        """The mutants that count, those of them to run, and the user's marks."""
        mutants = choose(
            sources, self.files, self.operators, self.sample, self.seed, self.names, self.survivors
        )
        marked = find_equivalents(sources)
        spared = () if self.check_equivalents else marked.reasons
        return mutants, [mutant for mutant in mutants if mutant not in spared], marked


class Kill(NamedTuple):
    """The test that noticed, and by what: the requirements that failed, or a kind of error."""

    test: str
    by: list[str]


def score(
    reach: Mapping[Mutant, int],
    kills: Mapping[Mutant, Kill],
    equivalents: Equivalents,
    requirements: Iterable[str] = (),
    minimum: float | None = None,
) -> Score:
    """`reach` has every mutant that counts, with the number of tests in which it could differ."""
    fates = [
        _fate(mutant, tests, kills.get(mutant), equivalents.reasons.get(mutant))
        for mutant, tests in reach.items()
    ]
    operators = sorted({fate.operator for fate in fates})
    credit = Counter(name for fate in fates for name in fate.killed_by)
    return Score(
        **dict(_tally(fates)),
        minimum=minimum,
        by_operator={name: _tally([f for f in fates if f.operator == name]) for name in operators},
        by_requirement=dict.fromkeys(requirements, 0) | credit,
        stale=equivalents.stale,
        mutants=fates,
    )


def _fate(mutant: Mutant, tests: int, kill: Kill | None, reason: str | None) -> Fate:
    return Fate(
        id=mutant.id,
        file=mutant.file,
        line=mutant.line,
        operator=mutant.operator,
        status="killed" if kill else "equivalent" if reason else "survived",
        tests=tests,
        killed_in=kill.test if kill else None,
        killed_by=kill.by if kill else [],
        reason=reason,
        diff=[] if kill else mutant.diff,
    )


def _tally(fates: list[Fate]) -> Tally:
    counts = Counter(fate.status for fate in fates)
    killed, survived = counts["killed"], counts["survived"]
    return Tally(
        total=len(fates),
        killed=killed,
        survived=survived,
        equivalent=counts["equivalent"],
        percent=100 * killed / (killed + survived) if killed + survived else None,
        raw_percent=100 * killed / len(fates),
    )
