"""Verdicts and coverage for what was not simulated here: a bag, or a live robot."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from cdv_bench.bench import Bench
from cdv_bench.campaign.campaign import Campaign
from cdv_bench.campaign.evidence.sketches import Wanted, sketched
from cdv_bench.check.needs import Needs
from cdv_bench.check.verdict import Judgement
from cdv_bench.core.blame import blaming
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.trace import Trace
from cdv_bench.cover.judge import Findings, Judge, illegal_id
from cdv_bench.generate.scenario import Setup
from cdv_bench.ros.bags.finding import BagFiles, find_bags
from cdv_bench.ros.bags.listener import Listener
from cdv_bench.ros.bags.reader import Bag
from cdv_bench.ros.bags.signal_map import Entry, read_map
from cdv_bench.ros.bags.storage.sqlite import logs_of
from cdv_bench.ros.bags.subject import Subject
from cdv_bench.run.result import Error, TestResult
from cdv_bench.run.sent_nans import SentNans
from cdv_bench.run.words import Hearing, doubtful_words
from cdv_bench.store.header import Header
from cdv_bench.store.provenance import with_given_files

_NAMES_SHOWN = 4
_MOST_PLOTTED = 64 * 2**20  # bytes of a trace that are held to plot it: a recording may be endless
_EVENT_BYTES = 1000  # roughly, with its message
_ADVICE = "Say where they are with --map, or use --leave-out."


@dataclass(frozen=True)
class Terms:
    """How the user wants a recording read."""

    entries: Sequence[Entry] = ()
    left_out: Collection[str] = ()
    use_sim_time: bool = False
    map_file: Path | None = None

    @classmethod
    def of(cls, map_file: Path | None, left_out: Sequence[str], use_sim_time: bool) -> "Terms":
        names = [name.strip() for given in left_out for name in given.split(",") if name.strip()]
        return cls(read_map(map_file) if map_file else (), sorted(names), use_sim_time, map_file)

    def options(self) -> list[str]:
        """The words of a command line that ask for these."""
        words = ["--map", str(self.map_file.absolute())] if self.map_file else []
        words += [word for name in self.left_out for word in ("--leave-out", name)]
        return words + ["--use-sim-time"] * self.use_sim_time

    def header(self, command: str, setup: Setup, source: str, planned: int) -> Header:
        options = {
            "--map": [[name, origin.model_dump_json()] for name, origin, _ in self.entries],
            "--leave-out": self.left_out,
            "--use-sim-time": self.use_sim_time,
        }
        return Header(
            command=command, setup=setup, generator=source, planned=planned, options=options
        )


class Audit:
    """One recording under judgement. Its `listener` takes the messages."""

    def __init__(self, bench: Bench, terms: Terms) -> None:
        known = [
            *(requirement.id for requirement in bench.requirements),
            *(cover.name for cover in bench.coverage),
        ]
        for name in terms.left_out:
            if name not in known:
                raise unknown("requirement", name, known)
        self._bench = bench
        self._requirements = [
            requirement
            for requirement in bench.requirements
            if requirement.id not in terms.left_out
        ]
        self._coverage = [cover for cover in bench.coverage if cover.name not in terms.left_out]
        if not self._requirements:
            raise InputError("--leave-out leaves no requirement to check")
        self._judge = Judge(self._requirements, self._coverage)
        self._hearing = Hearing(doubtful_words(bench))
        self._nans = SentNans(bench)
        self._digest = hashlib.sha256()
        self._chunks: list[Trace] = []
        self._room = _MOST_PLOTTED
        subject = Subject.of(bench)
        self.listener = Listener(
            subject, bench.judged, terms.entries, self._feed, terms.use_sim_time
        )

    def absences(self) -> dict[str, str]:
        """Why each requirement, or point with illegal bins, cannot be checked."""
        needs = {requirement.id: requirement.needs for requirement in self._requirements}
        needs |= {cover.name: cover.needs for cover in self._coverage if cover.illegal}
        return {name: reason for name, need in needs.items() if (reason := self._lack(need))}

    def findings(self) -> Findings:
        """So far. What lacks a topic has no verdict and hits no bin, whatever its monitor says."""
        judgements, bins, samples = self._judge.finish()
        reasons = self.absences()
        for name in (requirement.id for requirement in self._bench.requirements):
            if reason := reasons.get(name, "" if name in judgements else "it was left out"):
                judgements[name] = Judgement(verdict="not_checked", warnings=[reason])
        for cover in (point for point in self._coverage if self._lack(point.needs)):
            bins[cover.name], samples[cover.name] = [], []
            judgements.pop(illegal_id(cover), None)
        return Findings(judgements, bins, samples)

    def result(self, name: str, error: Error | None = None) -> TestResult:
        seconds, digest = self.listener.now / SECOND, self._digest.hexdigest()[:32]
        result = TestResult.of(
            name,
            self.findings(),
            error,
            simulated_s=seconds,
            digest=digest,
            unheard=self._hearing.unheard,
        )
        lines = [f"{id} cannot be checked: {why}." for id, why in self.absences().items()]
        if lines and not error:
            error = Error(kind="absent", message="\n".join([*lines, _ADVICE]))
            return result.model_copy(update={"status": "error", "error": error})
        return self._nans.blame(result)

    def plotted(self, result: TestResult, wanted: Wanted) -> TestResult:
        """The result with its sketch, unless the recording was too long to hold."""
        if not (chunks := self._chunks):
            return result
        signals = {
            name: np.concatenate([chunk.signals[name] for chunk in chunks])
            for name in chunks[0].signals
            if all(name in chunk.signals for chunk in chunks)
        }
        events = [event for chunk in chunks for event in chunk.events]
        whole = Trace(np.concatenate([chunk.times for chunk in chunks]), signals, events)
        with blaming(self._bench.where):
            return sketched(result, self._requirements, whole, wanted)

    def _lack(self, needs: Needs) -> str:
        return self.listener.taps.mixed_frames(needs) or "; ".join(
            f"{topic} {'does not carry' if topic in self.listener.handlers else 'is absent, with'} "
            f"{', '.join(names[:_NAMES_SHOWN])}{', ...' * (len(names) > _NAMES_SHOWN)}"
            for topic, names in self.listener.absent(needs).items()
        )

    def _feed(self, chunk: Trace) -> None:
        self._digest.update(chunk.digest().encode())
        self._room -= chunk.times.nbytes * (1 + len(chunk.signals))
        self._room -= _EVENT_BYTES * len(chunk.events)
        self._chunks.append(chunk)
        if self._room < 0:
            self._chunks.clear()
        with blaming(self._bench.where):
            self._hearing.feed(chunk.events)
            self._nans.feed(chunk)
            self._judge.feed(chunk)


def check_bag(
    bench: Bench, terms: Terms, source: Path | BagFiles, name: str, wanted: Wanted | None = None
) -> TestResult:
    """One bag as the test `name`. What must be said of the bag is in the result's `notes`."""
    audit = Audit(bench, terms)
    with Bag(source) as bag:
        audit.listener.play(bag)
    result = audit.result(name).model_copy(update={"notes": bag.notes, "partly_read": bag.is_cut})
    return audit.plotted(result, wanted) if wanted else result


def check_bags(campaign: Campaign, terms: Terms, bags: Sequence[BagFiles]) -> None:
    """Each as one test. Among several, one that cannot be read is an error, and the rest go on."""
    check = check_bag if len(bags) == 1 else _check_or_blame
    header = campaign.store.header
    runs = with_given_files(header.provenance, (file for bag in bags for file in bag.files))
    campaign.store.put_header(header.model_copy(update={"provenance": runs}))
    options = [*terms.options(), *campaign.setup.options(simulated=False)]

    def produce(name: str, bag: BagFiles) -> TestResult:
        result = check(campaign.bench, terms, bag, name, campaign.sketchbook.wanted)
        # Only in their folder are the files of a split recording taken for one.
        is_split = len(bag.files) > 1 and not bag.path.is_dir()
        place = (bag.path.parent if is_split else bag.path).absolute()
        command = ["cdv-bench", "check", campaign.setup.bench, str(place), *options]
        return result.model_copy(update={"command": command})

    for name, bag in _named(bags):
        campaign.record(repr([name, *_versions(bag)]), partial(produce, name, bag))


def bags_in(
    paths: Sequence[Path], tell: Callable[[str], object] = lambda _: None
) -> list[BagFiles]:
    """Every bag at or under the paths, once. `tell` is given a line on each file left unread."""
    found: dict[tuple[Path, ...], BagFiles] = {}
    for bag in (bag for path in paths for bag in find_bags(path, tell)):
        found.setdefault(tuple(file.resolve() for file in bag.files), bag)
    bags = list(found.values())
    if len(bags) == 1:  # refuse it before a results folder is made
        with Bag(bags[0]):
            pass
    return bags


def _check_or_blame(
    bench: Bench, terms: Terms, bag: BagFiles, name: str, wanted: Wanted | None
) -> TestResult:
    try:
        return check_bag(bench, terms, bag, name, wanted)
    except InputError as mistake:
        if mistake.where != Where(bag.path):  # the bench's or the map's, and so every bag's
            raise
        error = Error(kind="unreadable", message=str(mistake))
        return TestResult(name=name, status="error", error=error)


def _named(bags: Sequence[BagFiles]) -> Iterator[tuple[str, BagFiles]]:
    """Bags of one name are told apart by their folders, and failing that by numbers."""
    uses, taken = Counter(bag.name for bag in bags), set()
    for bag in bags:
        folder = bag.path.absolute().parent.name
        stem = name = bag.name if uses[bag.name] == 1 else f"{folder}-{bag.name}"
        number = 1
        while name in taken:
            name = f"{stem}-{(number := number + 1)}"
        taken.add(name)
        yield name, bag


def _versions(bag: BagFiles) -> list[tuple[str, int, int]]:
    """By these `--resume` knows a bag. Size is not enough: SQLite's grows by whole pages."""
    files = [part for file in bag.files if file.exists() for part in (file, *logs_of(file))]
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
