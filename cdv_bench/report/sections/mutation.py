"""The mutation score, by operator and by requirement, and each survivor as a diff."""

from collections.abc import Iterator
from pathlib import Path

from cdv_bench.report.blocks import Block, Cell, JunitCase, Listing, Section, Table
from cdv_bench.report.wording import counted, share
from cdv_bench.store.sections.mutation import Fate, Score, Tally
from cdv_bench.store.store import Store


def section(content: object, store: Store | None = None, listed: int = 10) -> Section:
    """Every view has the first `listed` survivors, and the page has the rest too."""
    score = Score.model_validate(content)
    survivors = [_survivor(mutant) for mutant in score.mutants if mutant.status == "survived"]
    blocks: list[Block] = [_by_operator(score), _by_requirement(score), *survivors[:listed]]
    if more := survivors[listed:]:
        blocks.append(Listing(f"The page has {counted(len(more), 'more survivor')}.", []))
    if score.stale:
        blocks.append(Listing("Marked as equivalent, but no longer mutants", score.stale))
    details = [*more, *_equivalents(score), *_kills(score)]
    cases = [("mutation", [_score_case(score)])]
    return Section("Mutation", _headline(score), blocks, details, list(_problems(score)), cases)


def _headline(score: Score) -> str:
    text = f"killed {_killed(score)}"
    if score.equivalent:
        marked = counted(score.equivalent, "equivalent mutant")
        text += f", leaving out {marked}; raw, {share(score.killed, score.total)}"
    return text


def _killed(tally: Tally) -> str:
    return share(tally.killed, tally.killed + tally.survived)


def _by_operator(score: Score) -> Table:
    rows: list[list[str | Cell]] = []
    for name, tally in score.by_operator.items():
        survived = Cell(str(tally.survived), "warn" if tally.survived else "")
        rows.append([name, _killed(tally), survived, str(tally.equivalent)])
    numbers = ["Killed", "Survived", "Equivalent"]
    return Table("Mutants by operator", ["Operator", *numbers], rows, numbers)


def _by_requirement(score: Score) -> Table:
    rows: list[list[str | Cell]] = [
        [name, Cell(str(kills)) if kills else Cell("killed nothing", "warn")]
        for name, kills in score.by_requirement.items()
    ]
    return Table("Kills, by each mutant's first failure", ["By", "Kills"], rows, ["Kills"])


def _survivor(fate: Fate) -> Listing:
    tried = f"survived {counted(fate.tests, 'test')}" if fate.tests else "differs in no test"
    title = f"{_place(fate)}, {fate.operator}: {tried}"
    return Listing(title, [*fate.diff, f"id: {fate.id}"], diff=True)


def _place(fate: Fate) -> str:
    return f"{Path(fate.file).name}:{fate.line}"


def _kills(score: Score) -> list[Block]:
    rows = [
        [_place(mutant), mutant.operator, mutant.killed_in or "", ", ".join(mutant.killed_by)]
        for mutant in score.mutants
        if mutant.status == "killed"
    ]
    return [Table("Killed mutants", ["Where", "Operator", "In test", "By"], rows)] if rows else []


def _equivalents(score: Score) -> list[Block]:
    marked = (mutant for mutant in score.mutants if mutant.status == "equivalent")
    rows = [[mutant.id, mutant.reason or ""] for mutant in marked]
    return [Table("Marked as equivalent", ["Mutant", "Reason"], rows)] if rows else []


def _problems(score: Score) -> Iterator[str]:
    if score.minimum is not None and (score.percent or 0) < score.minimum:
        yield f"The mutation score is under {score.minimum:g}%."
    for mutant in score.mutants:
        if mutant.reason and mutant.status == "killed":
            yield f"Marked as equivalent, but killed in {mutant.killed_in}: {mutant.id}"


def _score_case(score: Score) -> JunitCase:
    problems = " ".join(_problems(score))
    return JunitCase("score", "failure" if problems else "passed", problems)
