"""Judges a live ROS graph until told to stop, and publishes the verdicts as they stand."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from math import inf

from cdv_bench.bench import Bench
from cdv_bench.campaign.evidence.sketches import Wanted
from cdv_bench.campaign.recordings import Audit, Terms
from cdv_bench.check.verdict import Judgement
from cdv_bench.core.clock import nanos
from cdv_bench.core.errors import InputError
from cdv_bench.ros.bags.layout import TIMEOUT
from cdv_bench.ros.live import ERROR, OK, STALE, WARN, LiveGraph, Status
from cdv_bench.run.result import Error, TestResult

_POLL = 0.02  # s: often enough that no subscription's queue fills
_SCAN_PERIOD = 0.1  # s: a new topic's messages are missed until it is found
_REPORT_PERIOD = 0.5  # s: prompt for a person, and each report judges everything so far
_DISCOVERY = 1.0  # s: by then, the publishers that were already there have been discovered
_LEVELS = {"passed": OK, "not_checked": OK, "inconclusive": WARN, "failed": ERROR}


class LiveAudit:
    """`tell` is given a line for the user whenever a requirement first fails."""

    def __init__(self, bench: Bench, terms: Terms, tell: Callable[[str], object]) -> None:
        self._bench, self._tell = bench, tell
        self._audit = Audit(bench, terms)
        self._told: set[str] = set()

    def run(self, duration: float | None) -> TestResult:
        """For `duration` seconds, or until SIGINT or SIGTERM, which are its ordinary end."""
        listener, error = self._audit.listener, None
        with _stop_requests() as stops, closing(LiveGraph(listener)) as graph:
            try:
                self._follow(graph, duration or inf, stops)
            except InputError as mistake:
                if listener.timeline.reached < 0:
                    raise
                error = Error(kind="miswired", message=str(mistake))  # the verdicts so far stand
        return self._audit.plotted(self._audit.result("live", error), Wanted())

    def _follow(self, graph: LiveGraph, duration: float, stops: list[int]) -> None:
        began = time.monotonic()
        scanned = reported = -inf
        while (now := time.monotonic() - began) < duration and not stops:
            if now >= scanned + _SCAN_PERIOD:
                scanned = now
                graph.scan()
                if now > _DISCOVERY:
                    graph.anticipate()
            graph.listen()
            if now >= reported + _REPORT_PERIOD:
                reported = now
                self._report(graph)
            time.sleep(_POLL)
        graph.listen()
        self._audit.listener.timeline.finish(self._audit.listener.now)
        self._report(graph)

    def _report(self, graph: LiveGraph) -> None:
        listener = self._audit.listener
        if listener.now > nanos(TIMEOUT):  # the first chunk waits for each topic's first message
            listener.timeline.advance(listener.now)
        judgements, absent = self._audit.findings().judgements, self._audit.absences()
        texts = {requirement.id: requirement.text for requirement in self._bench.requirements}
        statuses = [
            _status(name, texts.get(name, ""), judgement, name in absent)
            for name, judgement in judgements.items()
        ]
        graph.report(self._bench.name, statuses)
        for name, judgement in judgements.items():
            if (failure := judgement.failure) and name not in self._told:
                self._told.add(name)
                self._tell(f"{name} failed at {failure.time:.2f} s: {failure.cause}")


def _status(name: str, text: str, judgement: Judgement, is_absent: bool) -> Status:
    details = [judgement.failure.cause] if judgement.failure else judgement.warnings[:1]
    values = {
        "requirement": text,
        "verdict": judgement.verdict,
        "activations": str(judgement.activations),
        "margin": "" if judgement.margin is None else f"{judgement.margin:g}",
    }
    level = STALE if is_absent else _LEVELS[judgement.verdict]
    return Status(f"cdv_bench: {name}", level, ": ".join([judgement.verdict, *details]), values)


@contextmanager
def _stop_requests() -> Iterator[list[int]]:
    """A KeyboardInterrupt could land in the middle of a chunk, and leave the monitors torn."""
    stops: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    before = [signal.signal(stop, lambda number, _: stops.append(number)) for stop in numbers]
    try:
        yield stops
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
