"""Each row of the specification, joined to what a campaign found of it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from cdv_bench.report.blocks import Tone
from cdv_bench.report.tally import RequirementTally, Tally
from cdv_bench.report.wording import counted
from cdv_bench.specification.entries import Entry
from cdv_bench.store.description import Description, RequirementInfo

Status = Literal["passed", "failed", "in doubt", "unverified"]
_TONES: dict[Status, Tone] = {"passed": "good", "failed": "bad"}


class RelatedBins(NamedTuple):
    """A `point` or `point/bin` of a requirement. `place` counts the bench's points from 0."""

    name: str
    place: int
    covered: int
    total: int


@dataclass(frozen=True)
class TracedRow:
    """`note` explains the status. `tally` is None if no requirement of the bench has the id."""

    entry: Entry
    status: Status
    note: str = ""
    tally: RequirementTally | None = None
    bins: list[RelatedBins] = field(default_factory=list)
    tests: dict[str, list[str]] = field(default_factory=dict)  # their names, by verdict

    @property
    def tone(self) -> Tone:
        return _TONES.get(self.status, "warn")


def traced_rows(description: Description, tally: Tally, complete: bool) -> Iterator[TracedRow]:
    """In the file's order. With no specification, the bench's requirements stand for it."""
    own = [Entry(id=info.id, text=info.text) for info in description.requirements]
    for entry in description.specification.entries if description.specification else own:
        if not (counts := tally.requirements.get(entry.id)):
            yield TracedRow(entry, "unverified", "No requirement of the bench has this id.")
            continue
        tests: dict[str, list[str]] = {"passed": [], "failed": [], "inconclusive": []}
        for row in tally.rows:
            if (verdict := row.verdicts.get(entry.id)) in tests:
                tests[verdict].append(row.name)
        worded = entry.model_copy(update={"text": counts.info.text})
        status, note = _status(counts, tally.statuses["error"], complete)
        yield TracedRow(worded, status, note, counts, related_bins(tally, counts.info), tests)


def related_bins(tally: Tally, requirement: RequirementInfo) -> list[RelatedBins]:
    related = []
    for name in requirement.bins:
        for place, (label, point) in enumerate(tally.points.items()):
            if bins := [key for key in point.info.bins if name in (label, f"{label}/{key}")]:
                covered = len(point.closed_at.keys() & bins)
                related.append(RelatedBins(name, place, covered, len(bins)))
    return related


def _status(counts: RequirementTally, errors: int, complete: bool) -> tuple[Status, str]:
    if counts.counts["failed"]:
        return "failed", ""
    if not counts.exercised:
        waiver = f" It is waived: {counts.info.waived}" if counts.info.waived else ""
        return "unverified", f"No test passed or failed {counts.unexercised}.{waiver}"
    doubts = [
        f"It was {counts.reservation}." if counts.reservation else "",
        f"{counted(errors, 'test')} ended in an error." if errors else "",
        "" if complete else "The campaign is incomplete.",
    ]
    return ("in doubt" if any(doubts) else "passed"), " ".join(filter(None, doubts))
