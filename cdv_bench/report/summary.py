"""A campaign as a whole: what was counted, what is wrong, and the exit code that follows."""

import shlex
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from cdv_bench.core.errors import BenchError
from cdv_bench.report.blocks import Tone
from cdv_bench.report.code import CodeTally
from cdv_bench.report.gates import Gates
from cdv_bench.report.influence import Influences
from cdv_bench.report.machines import MachineTally
from cdv_bench.report.provenance import provenance_facts
from cdv_bench.report.sections import read_sections
from cdv_bench.report.sections.influence import influence_json, influence_section
from cdv_bench.report.sections.plans import with_live
from cdv_bench.report.stops import stops_section
from cdv_bench.report.tally import Row, Tally
from cdv_bench.report.traceability import TracedRow, traced_rows
from cdv_bench.report.unshown.view import Unshown
from cdv_bench.report.wording import counted, percent, replay_command, share, some
from cdv_bench.store.provenance import with_files_read
from cdv_bench.store.sections.evidence import PASSES, SECTION as EVIDENCE
from cdv_bench.store.sections.plans import SECTION as PLANS
from cdv_bench.store.sections.unrepeated import SECTION as UNREPEATED
from cdv_bench.store.store import Store
from cdv_bench.workers.jobs import NOT_THE_CONTROLLERS

HELD, FAILED, INTERRUPTED = 0, 1, 130
DISCLAIMER = (
    "These results support a safety case; they certify nothing. They hold only for the tests "
    "that were run and, in simulation, only as far as its assumptions match the real system."
)
_VERDICTS = {HELD: "Passed", FAILED: "Failed", BenchError.exit_code: "Incomplete"}


class Summary:
    """Reads a store once. Every report is a view of this."""

    def __init__(self, store: Store) -> None:
        self.folder, self.header, self.description = store.folder, store.header, store.description
        self.finished, self.wall_s, self.tests_stored = store.finished, store.wall_s, len(store)
        self.runs = with_files_read(self.header.provenance, store.inputs)
        self.failure_path = store.failure_path
        self.tally = Tally(self.description)
        self.code = CodeTally(self.description)
        self.machines = MachineTally()
        self.unshown = Unshown(self.header.command, self.description, self.code, self.machines)
        influences = Influences()
        for test in store.tests():
            influences.add(test.result, test.scenario)
            self.tally.add(test.result, test.scenario)
            self.code.add(test.result, len(self.tally.rows))
            self.machines.add(test.result, len(self.tally.rows))
            self.unshown.add(test.result)
        self.gates = Gates(self.header, self.description, self.tally, self.finished)
        self.stored = store.sections()
        self.evidence = self.stored.pop(EVIDENCE, {})
        self.passes = self.stored.pop(PASSES, {})
        self.unrepeated: list[str] = self.stored.get(UNREPEATED, [])
        if plans := self.description.plans:
            self.stored[PLANS] = with_live(self.stored.get(PLANS), plans, self.tally.plans_chosen)
        self.sections = read_sections(self.stored, store)
        if ranked := influences.ranked():
            self.stored["influence"] = influence_json(ranked)
        if any(ranked.values()):
            # The other commands' terminal output is about what failed, and is kept short.
            page_only = self.header.command != "estimate"
            self.sections.append(
                influence_section(ranked, influences.tests, self.description, page_only)
            )
        tallies = self.tally.requirements.items()
        if stops := {name: tally.stops for name, tally in tallies if tally.stops}:
            self.sections.insert(0, stops_section(stops))

    @property
    def repeatable(self) -> bool:
        """Whether the tests ran in lockstep, and no replay has differed from its stored test."""
        return self.description.repeatable and not self.unrepeated

    @property
    def simulated_s(self) -> float:
        return sum(row.simulated_s for row in self.tally.rows)

    @property
    def functional_percent(self) -> float | None:
        return percent(*self.tally.bins)

    @cached_property
    def traceability(self) -> list[TracedRow]:
        complete = self.finished and not self.gates.gaps
        return list(traced_rows(self.description, self.tally, complete))

    @property
    def unverified(self) -> list[str]:
        """The ids in the specification, if there is one, that this campaign did not verify."""
        rows = self.traceability if self.description.specification else []
        return [row.entry.id for row in rows if row.status == "unverified"]

    @property
    def provenance(self) -> dict[str, str]:
        """When it ran and on what, by label."""
        return provenance_facts(self.runs, self.description.simulated)

    @property
    def exit_code(self) -> int:
        if not self.finished:
            return INTERRUPTED
        if self.problems:
            return FAILED
        return BenchError.exit_code if self._errors(lost=True) or self.gates.gaps else HELD

    @property
    def claim(self) -> str:
        """What decides the campaign in the place of its single tests, if anything does."""
        return next((section.claim for section in self.sections if section.claim), "")

    @property
    def verdict(self) -> str:
        reservations = self.gates.reservations
        if self.unrepeated:
            reservations.append(f"{counted(len(self.unrepeated), 'test')} differed on replay")
        if unverified := len(self.unverified):
            specified = counted(len(self.traceability), "specified requirement")
            reservations.append(f"{unverified:,} of {specified} unverified")
        if self.exit_code == HELD and self.claim:
            return ", but ".join(filter(None, [self.claim, " and ".join(reservations)]))
        if self.exit_code == HELD and reservations:
            return f"No failure found, but {' and '.join(reservations)}"
        return _VERDICTS.get(self.exit_code, "Partial")

    @property
    def tone(self) -> Tone:
        held = self.verdict in (_VERDICTS[HELD], self.claim)
        return "good" if held else "bad" if self.problems else "warn"

    @cached_property
    def problems(self) -> list[str]:
        """Each reason to exit with 1."""
        return list(self._problems())

    @cached_property
    def cautions(self) -> list[str]:
        """What a reader must know that is no failure."""
        return [text for text in (self.interruption, *self._cautions()) if text]

    @property
    def interruption(self) -> str | None:
        if self.finished:
            return None
        planned = f" of {self.header.planned:,}" if self.header.planned else ""
        done = f"{self.tests_stored:,}{planned} tests"
        text = f"The results are partial: the campaign stopped after {done}. --resume finishes it."
        if (shown := len(self.tally.rows)) < self.tests_stored:
            return f"{text} This report counts {shown:,} of them; `cdv-bench report` counts all."
        return text

    @property
    def shortfall(self) -> str | None:
        """How functional coverage misses --fail-under, if it does."""
        wanted, (covered, total) = self.header.fail_under, self.tally.bins
        if not wanted or not self.finished or (total and 100 * covered >= wanted * total):
            return None
        reached = f"is {share(covered, total)} bins" if total else "has no bins"
        return f"Functional coverage {reached}, which is under {wanted:g}%."

    def replay(self, row: Row) -> str:
        """The command that runs a failing test again. A live graph has none."""
        if not row.replayable:
            return shlex.join(row.command)
        return replay_command(self.failure_path(row.name))

    def _errors(self, lost: bool) -> int:
        errors = (row.error for row in self.tally.rows if row.error)
        return sum((error.kind in NOT_THE_CONTROLLERS) == lost for error in errors)

    def _failing_tests(self) -> Iterator[str]:
        failed = Counter(dict.fromkeys(self.tally.requirements, 0))
        failed.update(name for row in self.tally.rows for name in row.failures)
        yield from (f"{name} failed in {counted(n, 'test')}." for name, n in failed.items() if n)
        if errors := self._errors(lost=False):
            yield f"{counted(errors, 'test')} ended in an error."

    def _problems(self) -> Iterator[str]:
        if not self.claim:
            yield from self._failing_tests()
        yield from self.gates.debts
        yield from self.gates.failures.values()
        if self.shortfall:
            yield self.shortfall
        for section in self.sections:
            yield from section.problems

    def _cautions(self) -> Iterator[str]:
        if self.claim:
            yield from self._failing_tests()
        if lost := self._errors(lost=True):
            yield f"The bench could not finish {counted(lost, 'test')}."
        yield from self.gates.gaps.values()
        if cut := self.tally.cut_off:
            yield f"In {counted(cut, 'test')}, the bench's duration ran out before the actions did."
        yield from self.tally.notes
        yield from self._doubts()
        yield from self.gates.cautions()
        if (specification := self.description.specification) and self.unverified:
            yield f"Unverified in {specification.file}: {some(self.unverified, 10)}."
        if self.unrepeated:
            yield (
                f"The replay of {some(self.unrepeated, 5)} differed from the stored test, so these "
                "results may not repeat. Does the controller or the bench draw on something that "
                "is not seeded, or on state that another test left?"
            )
        if self.description.simulated and not self.description.repeatable:
            yield "The controller ran in its own process, so a replay may differ."

    def _doubts(self) -> Iterator[str]:
        for name, tally in self.tally.requirements.items():
            if doubted := tally.counts["inconclusive"]:
                yield f"{name} was inconclusive in {counted(doubted, 'test')}."
            elif tally.warnings:
                test, text = next(iter(tally.warnings.items()))
                tests = counted(len(tally.warnings), "test")
                yield f"{name} had warnings in {tests}; in {test}: {text.rstrip('.')}."

    @property
    def facts(self) -> dict[str, str]:
        """What was run, by label."""
        setup, header, shard = self.header.setup, self.header, self.header.shard
        repeats = "bit for bit" if self.finished else "not checked yet"
        held = (pair for pairs in header.merged_shards.values() for pair in pairs if pair[1] > 1)
        simulation = {
            "Controller": str(setup.controller),
            "Attached as": str(setup.attach),
            "Engine": setup.world,
            "Generator": header.generator,
            "Seed": str(header.seed),
            "Shard": f"{shard[0]}/{shard[1]}" if shard else "",
            "Merged shards": some([f"{index}/{total}" for index, total in held], 8),
            "Settings": " ".join(f"{key}={value}" for key, value in setup.settings.items()),
            "Repeatable": repeats if self.repeatable else "no",
            "Digest": self.tally.rows[0].digest if len(self.tally.rows) == 1 else "",
            "Simulated": f"{self.simulated_s:,.0f} s in {self.wall_s:,.1f} s",
        }
        recording = {"Source": header.generator, "Recorded": f"{self.simulated_s:,.0f} s"}
        facts = simulation if self.description.simulated else recording
        return {"Tests": f"{len(self.tally.rows):,}"} | {k: v for k, v in facts.items() if v}

    @property
    def coverage(self) -> dict[str, tuple[int, int]]:
        """For each kind that was measured, how much is covered and how much there is."""
        requirements = self.tally.requirements.values()
        exercised = sum(tally.exercised for tally in requirements)
        kinds = {
            "Requirements exercised": (exercised, len(requirements)),
            "Bins": self.tally.bins,
            "Protocol branches": self.tally.branches,
            "Statements": self.code.statements,
            "Branches": self.code.branches,
            "Transitions": self.machines.transitions,
        }
        return {kind: counts for kind, counts in kinds.items() if counts[1]}
