"""The bench's end of what the reporters say: states, calls, node attributes and coverage."""

import json
import os
import secrets
import select
import socket
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cdv_bench.cover.states import MachineCoverage, Machines, merge_machines

BRIEF = "CDV_REPORTER"
FINDINGS, WATCHED, CRASHED = "findings", "watched", "crashed"
LOOK = b"?"
BLIND = "called() and watch= need a Python process that can import cdv_bench"
_PATIENCE = 8.0  # seconds for a process to hand over its coverage, even on a crowded machine

Report = tuple[int, str, Any]  # wall time in nanoseconds, kind and value


class Findings:
    """What reporters are asked and find. `arcs` stays None unless one of them ran the files."""

    def __init__(
        self,
        files: Sequence[Path],
        calls: Mapping[tuple[str, str], list[str]],
        watch: Sequence[str],
        prelude: tuple[str, str] | None = None,
    ) -> None:
        self.prelude_reports: list[dict[str, Any]] = []
        self.arcs: dict[str, list[tuple[int, int]]] | None = None
        self.machines: Machines = {}
        self.wants_watching = bool(calls or watch)
        self._brief: dict[str, object] = {
            "files": list(map(str, files)),
            "calls": [[*place, names] for place, names in calls.items()],
            "watch": list(watch),
            "prelude": prelude,
        }

    def environment(self) -> dict[str, str]:
        """What makes a Python process start a reporter."""
        paths = [str(Path(__file__).with_name("startup")), os.environ.get("PYTHONPATH")]
        return {BRIEF: json.dumps(self._brief), "PYTHONPATH": os.pathsep.join(filter(None, paths))}

    def merge(
        self, arcs: dict[str, Any], machines: dict[str, Any], prelude: dict[str, Any] | None
    ) -> None:
        self.prelude_reports += [prelude] if prelude else []
        if any(arcs.values()):
            known = self.arcs or {}
            self.arcs = {
                f: sorted({*known.get(f, ()), *map(tuple, new)}) for f, new in arcs.items()
            }
        merge_machines(self.machines, {name: MachineCoverage(**m) for name, m in machines.items()})


class Reports(Findings):
    """Reporters that run in real time connect to its socket."""

    def __init__(
        self,
        files: Sequence[Path],
        calls: Mapping[tuple[str, str], list[str]],
        watch: Sequence[str],
    ) -> None:
        super().__init__(files, calls, watch)
        self.departures = 0
        self._brief["address"] = f"cdv-bench-{secrets.token_hex(8)}"
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(f"\0{self._brief['address']}")
        self._server.listen()
        self._unread: dict[socket.socket, bytes] = {}

    @property
    def is_blind(self) -> bool:
        """Whether something had to be watched, and nobody was there to do it."""
        return self.wants_watching and not (self._unread or self.departures)

    def take(self) -> list[Report]:
        """What has been reported since the last call."""
        for reporter in self._unread if self._brief["watch"] else ():
            with suppress(OSError):
                reporter.send(LOOK, socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
        return [report for ready in self._ready() for report in self._read(ready)]

    def conclude(self) -> list[Report]:
        """Have every reporter hand over its coverage, and give their last reports."""
        if self._server.fileno() < 0:
            return []
        reports = self.take()
        for reporter in self._unread:
            reporter.shutdown(socket.SHUT_WR)
        self._server.close()
        while self._unread and (ready := select.select([*self._unread], [], [], _PATIENCE)[0]):
            reports += self._read(ready[0])
        for reporter in self._unread:
            reporter.close()
        return reports

    def _ready(self) -> list[socket.socket]:
        return select.select([self._server, *self._unread], [], [], 0)[0]

    def _read(self, reporter: socket.socket) -> Iterator[Report]:
        if reporter is self._server:
            self._unread[reporter.accept()[0]] = b""
            return
        for line in self._lines(reporter):
            time, kind, value = json.loads(line)
            if kind == FINDINGS:
                self.merge(**value)
            else:
                yield time, kind, value

    def _lines(self, reporter: socket.socket) -> list[bytes]:
        with suppress(ConnectionError):
            if received := reporter.recv(2**20):
                *lines, self._unread[reporter] = (self._unread[reporter] + received).split(b"\n")
                return lines
        del self._unread[reporter]
        self.departures += 1
        reporter.close()
        return []
