"""Each kind of failure, told once: by its shrunk test if there is one, or else by its first."""

from collections.abc import Iterator
from typing import NamedTuple

from cdv_bench.core.blame import frames_in, package_of, users_line
from cdv_bench.report.blocks import Listing
from cdv_bench.report.summary import Summary
from cdv_bench.report.tally import Row
from cdv_bench.report.wording import counted, moment, replay_command, some
from cdv_bench.store.causes import Cause
from cdv_bench.store.sections.shrunk import SECTION, Shrunk

# A failure should fit on a screen. The page and summary.json have the whole traceback.
_MOST_LINES, _MOST_FRAMES = 12, 4


class Kind(NamedTuple):
    cause: Cause
    rows: list[Row]
    shrunk: Shrunk | None

    @property
    def title(self) -> str:
        first = self.rows[0]
        if first.error and self.cause.subject not in first.failures:
            return f"Error ({first.error.kind}): {first.error.message}"
        return f"{self.cause.subject}: {self.cause.text}"


def kinds(summary: Summary) -> list[Kind]:
    """In the order of the requirements, with errors first."""
    stored = map(Shrunk.model_validate, summary.stored.get(SECTION, []))
    shrunk = {Cause(test.requirement, test.cause): test for test in stored}
    rank = {name: place for place, name in enumerate(summary.tally.requirements)}
    found = [Kind(cause, rows, shrunk.get(cause)) for cause, rows in summary.tally.causes.items()]
    return sorted(found, key=lambda kind: rank.get(kind.cause.subject, -1))


def told(kind: Kind, summary: Summary) -> Listing:
    first, shrunk = kind.rows[0], kind.shrunk
    command = replay_command(summary.folder / shrunk.file) if shrunk else summary.replay(first)
    return Listing(kind.title, list(_lines(kind, summary)), command)


def shrinkage(shrunk: Shrunk) -> str:
    before, after = shrunk.actions_before, shrunk.actions_after
    how = f"shrunk from {counted(before, 'action')} to {after}" if after < before else "simplified"
    return f"{shrunk.test}, {how} in {counted(shrunk.simulations, 'simulation')}"


def _lines(kind: Kind, summary: Summary) -> Iterator[str]:
    first, failure = kind.rows[0], kind.rows[0].failures.get(kind.cause.subject)
    yield f"{counted(len(kind.rows), 'test')}: {some([row.name for row in kind.rows])}"
    if first.error and not failure:
        yield from _crash(first.error.traceback)
        if (log := summary.failure_path(first.name, ".log")).exists():
            yield f"What it printed is in {log}"
    if kind.shrunk:
        yield f"{shrinkage(kind.shrunk)}:"
        yield from kind.shrunk.story
    elif failure:
        yield f"{first.name} fails {moment(failure)}"


def _crash(traceback: str) -> list[str]:
    """The user's own innermost frames, then the frame that raised, then the exception."""
    frames = frames_in(traceback)
    if not (innermost := users_line(place for place, _ in frames)):
        return traceback.splitlines()[-_MOST_LINES:]
    package, last = package_of(innermost), frames[-1][1]
    own = [text for place, text in frames if users_line([place]) and package_of(place) == package]
    parts = ["In your code (most recent call last):", *own[-_MOST_FRAMES:]]
    if last != own[-1]:
        parts += ["Which led to:", last]
    ending = traceback.rpartition(last)[2].splitlines()[-_MOST_LINES:]
    return [line for part in parts for line in part.splitlines()] + ending
