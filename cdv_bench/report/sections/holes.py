"""What a directed campaign left open, and the test that came nearest to each hole."""

from pathlib import Path

from cdv_bench.report.blocks import Block, Curves, Section, Table
from cdv_bench.report.wording import counted, share
from cdv_bench.store.sections.holes import Closure, Hole
from cdv_bench.store.store import Store

_FIRST = 10
_ENDINGS = {
    "closed": "Nothing is open.",
    "plateau": "Every bin and requirement is reached, and the code's coverage has stopped growing.",
    "budget": "The tests ran out.",
}


def section(content: object, store: Store) -> Section:
    closure = Closure.model_validate(content)
    tests, reached = len(closure.progress), share(closure.goals - closure.open, closure.goals)
    headline = f"{reached} goals in {counted(tests, 'test')}. {_ENDINGS[closure.ending]}"
    curve = ("Goals reached", list(range(tests + 1)), [0, *closure.progress])
    progress = Curves("Goals against tests run", "Tests run", "Goals", [curve])
    first, rest = closure.holes[:_FIRST], closure.holes[_FIRST:]
    title = "Holes" if closure.open <= _FIRST else f"The first {_FIRST} of {closure.open} holes"
    axes = {point.name: list(point.axes) for point in store.description.points}
    details = [*_table("More", rest, axes), progress]
    return Section("Closure", headline, _table(title, first, axes), details)


def _table(title: str, holes: list[Hole], axes: dict[str, list[str]]) -> list[Block]:
    rows = [[_label(hole, axes), hole.nearest_test or "–", hole.why] for hole in holes]
    return [Table(title, ["Hole", "Nearest test", "How it fell short"], rows)] if rows else []


def _label(hole: Hole, axes: dict[str, list[str]]) -> str:
    if hole.kind == "bin" and len(names := axes.get(hole.group, [])) > 1:
        return f"bin {hole.group} {hole.name} ({'/'.join(names)})"
    group = Path(hole.group).name if hole.kind == "branch" else hole.group
    return " ".join(filter(None, [hole.kind, group, hole.name]))
