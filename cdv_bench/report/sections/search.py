"""The worst cases that a search found, and its progress by generation."""

from math import inf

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
    # A search of margins maximises minus a margin, which is never shown: it would mislead.
    of_margins = search.objective.startswith("minimise the margin")
    measure = "Margin" if of_margins else "Objective"
    units = {requirement.id: requirement.unit for requirement in store.description.requirements}
    rows = [_row(case, units) for case in search.worst]
    table = Table("Worst cases", ["Test", "Worst for", measure, "Missed"], rows, [measure])
    by_test: dict[str, list[WorstCase]] = {}
    for case in search.worst:
        by_test.setdefault(case.test, []).append(case)
    histories = [_history(cases, store) for cases in by_test.values()]
    targets = list(dict.fromkeys(case.target for case in search.worst if case.target))
    if not of_margins:
        plot = _by_generation(search, "Objective", "higher is worse", 1)
    elif targets and search.objective.endswith(f"margin of {targets[0]}"):
        plot = _by_generation(search, "Margin", "below 0 fails", -1)
    else:
        plot = _least_margins(store, targets)
    return Section("Search", headline, [table, *histories[:1]], [*histories[1:], plot])


def _by_generation(search: SearchReport, measure: str, sense: str, sign: int) -> Curves:
    parts = {"best": "Worst case so far", "mean": "Mean"}
    curves = [(name, *_curve(search.generations, part, sign)) for part, name in parts.items()]
    return Curves(f"{measure} by generation", "Generation", f"{measure} ({sense})", curves)


def _least_margins(store: Store, targets: list[str]) -> Curves:
    """Their units differ, so each is a share of the farthest from 0 that it has been."""
    lows: dict[str, dict[int, float]] = {target: {} for target in targets}
    number = 0
    for number, result in enumerate(store.results(), 1):
        for name, found in result.judgements.items():
            least = next(reversed(lows.get(name, {}).values()), inf)
            if name in lows and found.margin is not None and found.margin < least:
                lows[name][number] = found.margin
    curves = []
    for name, low in lows.items():
        if low:
            low[number] = min(low.values())
            scale = max(map(abs, low.values())) or 1
            curves.append((name, list(low), [round(value / scale, 4) for value in low.values()]))
    return Curves("Least margins so far", "Simulations", "Margin, scaled (below 0 fails)", curves)


def _row(case: WorstCase, units: dict[str, str]) -> list[str | Cell]:
    missed = Cell(", ".join(case.missed), "bad")
    if case.target is None:
        return [case.test, "the objective", quantity(case.utility), missed]
    return [case.test, case.target, quantity(-case.utility, units.get(case.target, "")), missed]


def _history(cases: list[WorstCase], store: Store) -> Listing:
    """Of one test, which may be the worst for several requirements."""
    case, targets = cases[0], ", ".join(own.target for own in cases if own.target)
    measures = ", ".join(f"{name} {quantity(value)}" for name, value in case.measures.items())
    title = case.test + (f", found for {targets}" if targets else "")
    command = replay_command(store.folder / "worst" / f"{case.test}.json")
    return Listing(title, [*case.history, f"Measured: {measures}"], command)


def _curve(generations: list[Generation], part: str, sign: int) -> tuple[list[int], list[float]]:
    values = {number: getattr(generation, part) for number, generation in enumerate(generations, 1)}
    known = {number: sign * value for number, value in values.items() if value is not None}
    return list(known), list(known.values())
