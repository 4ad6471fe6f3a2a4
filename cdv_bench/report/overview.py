"""The tables and lists that the terminal and the Markdown summary share."""

from collections.abc import Iterator

from cdv_bench.check.verdict import VERDICTS
from cdv_bench.report.blocks import Block, Cell, Listing, Table, Tone
from cdv_bench.report.failures import kinds, told
from cdv_bench.report.summary import Summary
from cdv_bench.report.tally import RequirementTally
from cdv_bench.report.wording import counted, quantity, share, some

_MOST_BINS, _MOST_CAUSES, _MOST_ORIGINS = 20, 10, 4
_HEADINGS = ("Passed", "Failed", "Inconcl.", "Not checked")
_TONES: dict[str, Tone] = {"failed": "bad", "inconclusive": "warn"}


def overview(summary: Summary, brief: bool = False) -> Iterator[Block]:
    """`brief` has one line for each requirement, in place of the tables by generator."""
    if summary.tally.rows:
        yield from [_verdicts(summary)] if brief else [_requirements(summary), *_bins(summary)]
        yield _coverage(summary)
    yield from (told(kind, summary) for kind in kinds(summary)[:_MOST_CAUSES])
    if (more := len(summary.tally.causes) - _MOST_CAUSES) > 0:
        yield Listing(f"The report has {counted(more, 'more kind')} of failure.", [])
    for section in (section for section in summary.sections if not section.page_only):
        yield Listing(f"{section.title}: {section.headline}", [])
        yield from section.blocks


def _verdicts(summary: Summary) -> Table:
    tallies = summary.tally.requirements.values()
    has_doubts = any(tally.counts["inconclusive"] for tally in tallies)
    shown = VERDICTS[: 3 if has_doubts else 2]
    rows: list[list[str | Cell]] = [
        [
            Cell(tally.info.id, tally.tone),
            *(_counts(verdict, [tally.counts[verdict]]) for verdict in shown),
            quantity(tally.worst_margin, tally.info.unit),
            " ".join(tally.info.text.split()),
        ]
        for tally in tallies
    ]
    numbers = [*_HEADINGS[: len(shown)], "Worst margin"]
    return Table("Requirements", ["Req.", *numbers, "Text"], rows, numbers, clipped="Text")


def _counts(verdict: str, numbers: list[int]) -> Cell:
    return Cell("\n".join(map(str, numbers)), _TONES.get(verdict, "") if any(numbers) else "")


def _origins(summary: Summary) -> list[str]:
    """The generators to count apart, if there are a few."""
    origins = list(summary.tally.origins)
    return origins if 1 < len(origins) <= _MOST_ORIGINS else []


def _requirements(summary: Summary) -> Table:
    origins = _origins(summary)
    columns = ["Req.", "Text", *(["Tests"] if origins else []), *_HEADINGS, "Worst margin"]
    rows = [_requirement(tally, origins) for tally in summary.tally.requirements.values()]
    return Table("Requirements", columns, rows, columns[-5:])


def _requirement(tally: RequirementTally, origins: list[str]) -> list[str | Cell]:
    def count(verdict: str) -> Cell:
        numbers = [tally.by_origin[origin, verdict] for origin in origins]
        return _counts(verdict, numbers or [tally.counts[verdict]])

    return [
        Cell(tally.info.id, tally.tone),
        f"{tally.info.text} ({tally.reservation})" if tally.reservation else tally.info.text,
        *(["\n".join(origins)] if origins else []),
        *map(count, VERDICTS),
        quantity(tally.worst_margin, tally.info.unit),
    ]


def _bins(summary: Summary) -> Iterator[Table]:
    """Bin by bin, in the bench's order, as many points as fit on a screen."""
    room, origins, tests = _MOST_BINS, _origins(summary), summary.tally.origins
    for point in summary.tally.points.values():
        if 0 < len(point.info.bins) <= room:
            room -= len(point.info.bins)
            rows: list[list[str | Cell]] = [
                [
                    Cell(name, "" if name in point.closed_at else "warn"),
                    *(f"{point.by_origin[origin, name]}/{tests[origin]}" for origin in origins),
                    f"{point.hits[name]}/{tests.total()}",
                ]
                for name in point.info.bins
            ]
            columns = ["/".join(point.info.axes), *origins, "Total"]
            yield Table(f"Tests in each bin of {point.info.name}", columns, rows, columns[1:])


def _coverage(summary: Summary) -> Table:
    holes = {
        "Protocol branches": summary.tally.untaken,
        "Transitions": summary.machines.untaken,
        "Statements": summary.code.missing,
    }
    rows = []
    for kind, counts in summary.coverage.items():
        rows.append([kind, share(*counts), some(holes.get(kind, []), 3)])
        for name, point in summary.tally.points.items() if kind == "Bins" else ():
            covered = share(len(point.closed_at), len(point.info.bins))
            rows.append([f"· {name}", covered, some(point.holes, 3)])
    return Table("Coverage", ["Of", "Covered", "Missing"], rows, ["Covered"])
