"""The worst cases that a search found, and its progress by generation."""

from cdv_bench.report.blocks import Cell, Curves, Listing, Section, Table
from cdv_bench.report.wording import counted, quantity, replay_command, some
from cdv_bench.store.sections.search import Generation, SearchReport, WorstCase
from cdv_bench.store.store import Store


def section(content: object, store: Store) -> Section:
    search = SearchReport.model_validate(content)
    missed = [f"{goal} after {count}" for goal, count in search.first_missed.items()]
    headline = (
        f"{search.objective}, by the {search.strategy} strategy in "
        f"{counted(search.simulations, 'simulation')}. "
        + (f"First missed: {some(missed, 20)}." if missed else "No goal was missed.")
    )
    # Only a search of margins has targets. Its utility is minus a margin, which would mislead.
    targets = [case.target for case in search.worst if case.target]
    measure = "Margin" if targets else "Utility"
    units = {requirement.id: requirement.unit for requirement in store.description.requirements}
    rows = [_row(case, units) for case in search.worst]
    table = Table("Worst cases", ["Test", "Worst for", measure, "Missed"], rows, [measure])
    histories = [_history(case, store) for case in search.worst]
    if targets and search.objective.endswith(f"margin of {targets[0]}"):
        title, up, sign = "Margin by generation", "Margin (below 0 fails)", -1
    else:
        title, up, sign = "Progress by generation", "Utility (higher is worse)", 1
    parts = {"best": "Worst case so far", "mean": "Mean"}
    curves = [(name, *_curve(search.generations, part, sign)) for part, name in parts.items()]
    plot = Curves(title, "Generation", up, curves)
    return Section("Search", headline, [table, *histories[:1]], [*histories[1:], plot])


def _row(case: WorstCase, units: dict[str, str]) -> list[str | Cell]:
    missed = Cell(", ".join(case.missed), "bad")
    if case.target is None:
        return [case.test, "the objective", quantity(case.utility), missed]
    return [case.test, case.target, quantity(-case.utility, units.get(case.target, "")), missed]


def _history(case: WorstCase, store: Store) -> Listing:
    measures = ", ".join(f"{name} {quantity(value)}" for name, value in case.measures.items())
    title = case.test + (f", found for {case.target}" if case.target else "")
    command = replay_command(store.folder / "worst" / f"{case.test}.json")
    return Listing(title, [*case.history, f"Measured: {measures}"], command)


def _curve(generations: list[Generation], part: str, sign: int) -> tuple[list[int], list[float]]:
    values = {number: getattr(generation, part) for number, generation in enumerate(generations, 1)}
    known = {number: sign * value for number, value in values.items() if value is not None}
    return list(known), list(known.values())
