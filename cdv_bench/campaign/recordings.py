"""Verdicts and coverage for what was not simulated here: a bag, or a live robot."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from cdv_bench.bench import Bench
from cdv_bench.campaign.campaign import Campaign
from cdv_bench.campaign.result import Error, TestResult
from cdv_bench.campaign.storage.header import Header
from cdv_bench.campaign.words import Hearing, doubtful_words
from cdv_bench.check.needs import Needs
from cdv_bench.check.verdict import Judgement
from cdv_bench.core.blame import blaming
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.trace import Trace
from cdv_bench.cover.judge import Findings, Judge, illegal_id
from cdv_bench.generate.scenario import Setup
from cdv_bench.ros.bags.listener import Listener
from cdv_bench.ros.bags.reader import Bag, parts_of
from cdv_bench.ros.bags.signal_map import Entry, read_map
from cdv_bench.ros.bags.subject import Subject

_NAMES_SHOWN = 4
_ADVICE = "Say where they are with --map, or use --leave-out."


@dataclass(frozen=True)
class Terms:
    """How the user wants a recording read."""

    entries: Sequence[Entry] = ()
    left_out: Collection[str] = ()
    use_sim_time: bool = False

    @classmethod
    def of(cls, map_file: Path | None, left_out: Sequence[str], use_sim_time: bool) -> "Terms":
        names = [name.strip() for given in left_out for name in given.split(",") if name.strip()]
        return cls(read_map(map_file) if map_file else (), sorted(names), use_sim_time)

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
        known = [*(each.id for each in bench.requirements), *(each.name for each in bench.coverage)]
        for name in terms.left_out:
            if name not in known:
                raise unknown("requirement", name, known)
        self._bench = bench
        self._requirements = [each for each in bench.requirements if each.id not in terms.left_out]
        self._coverage = [each for each in bench.coverage if each.name not in terms.left_out]
        if not self._requirements:
            raise InputError("--leave-out leaves no requirement to check")
        self._judge = Judge(self._requirements, self._coverage)
        self._hearing = Hearing(doubtful_words(bench))
        self._digest = hashlib.sha256()
        subject = Subject.of(bench)
        self.listener = Listener(
            subject, bench.judged, terms.entries, self._feed, terms.use_sim_time
        )

    def absences(self) -> dict[str, str]:
        """Why each requirement, or point with illegal bins, cannot be checked."""
        needs = {each.id: each.needs for each in self._requirements}
        needs |= {each.name: each.needs for each in self._coverage if each.illegal}
        return {name: reason for name, each in needs.items() if (reason := self._lack(each))}

    def findings(self) -> Findings:
        """So far. What lacks a topic has no verdict and hits no bin, whatever its monitor says."""
        judgements, bins, samples = self._judge.finish()
        reasons = self.absences()
        for name in (each.id for each in self._bench.requirements):
            if reason := reasons.get(name, "" if name in judgements else "it was left out"):
                judgements[name] = Judgement(verdict="not_checked", warnings=[reason])
        for cover in (each for each in self._coverage if self._lack(each.needs)):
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
        return result

    def _lack(self, needs: Needs) -> str:
        return "; ".join(
            f"{topic} {'does not carry' if topic in self.listener.handlers else 'is absent, with'} "
            f"{', '.join(names[:_NAMES_SHOWN])}{', ...' * (len(names) > _NAMES_SHOWN)}"
            for topic, names in self.listener.absent(needs).items()
        )

    def _feed(self, chunk: Trace) -> None:
        self._digest.update(chunk.digest().encode())
        with blaming(self._bench.where):
            self._hearing.feed(chunk.events)
            self._judge.feed(chunk)


def check_bag(bench: Bench, terms: Terms, path: Path, name: str) -> TestResult:
    audit = Audit(bench, terms)
    with Bag(path) as bag:
        audit.listener.play(bag)
    return audit.result(name)


def check_bags(campaign: Campaign, terms: Terms, paths: Sequence[Path]) -> None:
    for name, path in _named(paths):
        produce = partial(check_bag, campaign.bench, terms, path, name)
        campaign.record(repr([name, *_sizes(path)]), produce)


def bags_in(paths: Sequence[Path]) -> list[Path]:
    """Each path if it is a bag, or else the bags in that folder. All of them can be opened."""
    found = list(dict.fromkeys(bag for path in paths for bag in _bags_at(path)))
    for path in found:
        with Bag(path):
            pass
    return found


def _bags_at(path: Path) -> list[Path]:
    path = path.parent if path.name == "metadata.yaml" else path
    if parts_of(path):
        return [path]
    inside = (each for each in sorted(path.iterdir()) if not each.name.startswith("."))
    bags = [e for e in inside if e.suffix in (".mcap", ".db3") or (e.is_dir() and parts_of(e))]
    if not bags:
        raise InputError("is neither a bag nor a folder of bags", Where(path))
    return bags


def _named(paths: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    taken = set()
    for path in paths:
        stem = name = path.resolve().name if path.is_dir() else path.stem
        number = 1
        while name in taken:
            name = f"{stem}-{(number := number + 1)}"
        taken.add(name)
        yield name, path


def _sizes(path: Path) -> list[Any]:
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    return [(file.name, file.stat().st_size) for file in files]
