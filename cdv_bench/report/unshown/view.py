"""What the tests could not have shown, as each report words it."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from cdv_bench.cover.deliveries import KINDS
from cdv_bench.report.blocks import Block, Cell, Listing, Table, Tone
from cdv_bench.report.code import CodeTally
from cdv_bench.report.machines import MachineTally
from cdv_bench.report.unshown.code import Nearness, Stretch, unrun
from cdv_bench.report.unshown.inputs import Exposure, InputTally, spoken
from cdv_bench.report.wording import counted, some
from cdv_bench.run.result import TestResult
from cdv_bench.store.description import Description

TITLE = "What the tests could not show"
FINDINGS = {"proof": "Cannot be reached", "hint": "Perhaps out of reach", "missed": "Missed"}
_NOT_KNOWN = "This is not known for these results: they hold no record of what the inputs carried."
_LEGEND = (
    '"never" could have happened, but did not in these tests. "cannot" is impossible with this '
    'bench as declared. "–" makes no sense for the input.'
)
_TONES: dict[str, Tone] = {"happened": "good", "never": "warn", "cannot": "bad"}
_MOST_IN_MARKDOWN = 20  # stretches of code, so that a pull request's comment stays short
_WIDTH = 80  # of a line in the terminal


class Unshown:
    """`tests` counts those whose inputs were watched: not one that hung, or an old release's."""

    def __init__(
        self, command: str, description: Description, code: CodeTally, machines: MachineTally
    ) -> None:
        # A recording has no bench round it, and a script can send whatever it likes.
        self.applies = description.simulated and command != "script"
        self._around, self._code, self._machines = description.surroundings, code, machines
        infos = self._around.inputs if self._around else []
        self.inputs = {info.name: InputTally(info) for info in infos}
        self.tests = self._unwatched = 0
        self._nearness = Nearness()

    def add(self, result: TestResult) -> None:
        if result.delivered is None:
            self._unwatched += 1
            return
        self.tests += 1
        self._nearness.add(result.feedback.conditions.values() if result.feedback else ())
        for name in result.delivered.keys() & self.inputs.keys():
            self.inputs[name].add(result.delivered[name])

    @property
    def is_known(self) -> bool:
        return bool(self.applies and self._around and self.tests)

    @cached_property
    def stretches(self) -> list[Stretch]:
        if not (self._around and self.is_known):
            return []
        return unrun(self._code, self._machines.machines, self.inputs, self._around, self._nearness)

    @property
    def preface(self) -> str:
        if not self.is_known:
            return _NOT_KNOWN
        left = f" That leaves out {self._unwatched:,} with no such record." * bool(self._unwatched)
        return f"What reached the controller in {counted(self.tests, 'test')}.{left} {_LEGEND}"

    def input_tables(self) -> Iterator[Table]:
        if not (self.is_known and self.inputs):
            return
        rows: list[list[str | Cell]] = [
            [
                name,
                *(Cell(one.text, _TONES.get(one.status, "")) for one in tally.exposures.values()),
            ]
            for name, tally in self.inputs.items()
        ]
        yield Table(
            "Inputs that went wrong", ["Input", *(spoken(k).capitalize() for k in KINDS)], rows
        )
        if advice := [row for name in self.inputs for row in self._advice(name)]:
            yield Table("What they never were", ["Input", "Never", "Why", "Add"], advice)

    def blocks(self) -> Iterator[Block]:
        """For Markdown."""
        if not self.applies:
            return
        yield Listing(TITLE, [], note=self.preface)
        yield from self.input_tables()
        if shown := self.stretches[:_MOST_IN_MARKDOWN]:
            rows = [[FINDINGS[one.finding], one.place, one.what, one.why] for one in shown]
            more = f": the first {len(shown)} of {len(self.stretches)}" * (shown != self.stretches)
            yield Table(f"Code that no test ran{more}", ["Finding", "Where", "Code", "Why"], rows)

    def lines(self) -> Iterator[str]:
        """For the terminal: at most three, which each fit a narrow one."""
        if not self.is_known:
            is_old = self.applies and not self._around
            yield from ["What the tests could not show is not known for these results."] * is_old
            return
        for status, label in ("cannot", "This bench cannot make"), ("never", "No test made"):
            if lacks := self._lacks(status):
                yield _fitted(label, lacks)
        lines: Counter[str] = Counter()
        for stretch in self.stretches:
            lines[stretch.finding] += len(stretch.lines)
        if lines["proof"] or lines["hint"]:
            yield (
                f"Statements not run: {lines['proof']:,} unreachable, {lines['hint']:,} perhaps "
                f"out of reach, {lines['missed']:,} missed."
            )

    def as_json(self) -> dict[str, object] | None:
        if not self.is_known:
            return None
        inputs = {
            name: {kind: exposure._asdict() for kind, exposure in tally.exposures.items()}
            for name, tally in self.inputs.items()
        }
        code = [stretch._asdict() for stretch in self.stretches]
        return {"tests": self.tests, "inputs": inputs, "code": code}

    def _advice(self, name: str) -> Iterator[list[str]]:
        kinds: dict[Exposure, list[str]] = {}
        for kind, exposure in self.inputs[name].exposures.items():
            if exposure.is_unshown or exposure.status == "not_known":
                kinds.setdefault(exposure, []).append(spoken(kind))
        for exposure, alike in kinds.items():
            why = exposure.why or "nothing that is declared causes it"
            yield [name, ", ".join(alike), why, exposure.add or "other tests"]

    def _lacks(self, status: str) -> list[str]:
        found = {
            name: [spoken(kind) for kind, one in tally.exposures.items() if one.status == status]
            for name, tally in self.inputs.items()
        }
        by_need = sorted(found.items(), key=lambda pair: -len(pair[1]))
        return [f"{name} {'/'.join(kinds)}" for name, kinds in by_need if kinds]


def _fitted(label: str, items: list[str]) -> str:
    lines = (f"{label} {some(items, shown)}." for shown in range(len(items), 0, -1))
    briefest = f"{label} {counted(len(items), 'input')} go wrong in every way; see the report."
    return next((line for line in lines if len(line) <= _WIDTH), briefest)
