"""The worst cases that a search found, and its utility by generation."""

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
    columns = ["Test", "Worst for", "Utility", "Missed"]
    table = Table("Worst cases", columns, [_row(case) for case in search.worst], ["Utility"])
    histories = [_history(case, store) for case in search.worst]
    curves = [_curve(search.generations, part) for part in ("best", "mean")]
    plot = Curves("Utility by generation", "Generation", "Utility", curves)
    return Section("Search", headline, [table, *histories[:1]], [*histories[1:], plot])


def _row(case: WorstCase) -> list[str | Cell]:
    missed = Cell(", ".join(case.missed), "bad")
    return [case.test, case.target or "the objective", quantity(case.utility), missed]


def _history(case: WorstCase, store: Store) -> Listing:
    measures = ", ".join(f"{name} {quantity(value)}" for name, value in case.measures.items())
    title = case.test + (f", found for {case.target}" if case.target else "")
    command = replay_command(store.folder / "worst" / f"{case.test}.json")
    return Listing(title, [*case.history, f"Measured: {measures}"], command)


def _curve(generations: list[Generation], part: str) -> tuple[str, list[int], list[float]]:
    values = {number: getattr(generation, part) for number, generation in enumerate(generations, 1)}
    known = {number: value for number, value in values.items() if value is not None}
    return part.capitalize(), list(known), list(known.values())
