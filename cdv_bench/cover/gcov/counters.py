"""Each test's C and C++ coverage: where its programs write their counters, and what those say."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

from cdv_bench.core.errors import InputError, Where
from cdv_bench.cover.compiled import RAN, CompiledFile
from cdv_bench.cover.gcov.flow import Flow
from cdv_bench.cover.gcov.own_code import Exclusions, own_name, packages_of
from cdv_bench.cover.gcov.records import Data, Notes

# The linker's part lets the bench have the counters written before it ends a program.
FLAGS = "--coverage -Wl,-u,__gcov_dump,--export-dynamic-symbol=__gcov_dump"


class Counted(NamedTuple):
    """By file: the arcs that one test ran, and what there was to run."""

    arcs: Mapping[str, list[tuple[int, int]]] = {}
    files: Mapping[str, CompiledFile] = {}


class Counters:
    """A worker's. It reads a program's notes once, so that a test costs only its counters."""

    def __init__(self) -> None:
        self._prefix: Path | None = None
        self._notes: dict[Path, _Object] = {}
        self._programs: dict[tuple[Path, ...], _Program] = {}

    def environment(self) -> dict[str, str]:
        """For the programs of a new test. They make the folder, if they have anything to write."""
        self._prefix = Path(gettempdir(), f"cdv-counters-{secrets.token_hex(16)}")
        return {"GCOV_PREFIX": str(self._prefix), "GCOV_PREFIX_STRIP": "0"}

    def collect(self) -> Counted:
        """What the test's programs wrote. Call it once they have ended."""
        prefix, self._prefix = self._prefix, None
        if not prefix or not prefix.is_dir():
            return Counted()
        try:
            # Below the prefix, counters have the whole path of the object that they belong to.
            written = {
                Path("/", file.relative_to(prefix)).with_suffix(".gcno"): Data(file)
                for file in sorted(prefix.rglob("*.gcda"))
                if file.stat().st_size  # a program may be killed as it begins to write
            }
        finally:
            shutil.rmtree(prefix)
        for path, data in written.items():
            if path not in self._notes:
                self._notes[path] = _Object(path)
            if self._notes[path].notes.stamp != data.stamp:
                cause = "is of another build than the program that ran; build and install it again"
                raise InputError(cause, Where(path))
        if (paths := tuple(written)) not in self._programs:
            self._programs[paths] = _Program({path: self._notes[path] for path in paths})
        return self._programs[paths].counted(written)


_real_path = cache(os.path.realpath)


class _Object:
    """`files` has the real path of each file that the notes name."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            cause = "is missing. Keep the build folder of a program built with --coverage in place"
            raise InputError(cause, Where(path))
        notes = self.notes = Notes(path)
        self.built = path.stat().st_mtime
        runs = (run for function in notes.functions for run in function.places.values())
        names = {name for run in runs for name, _ in run}
        self.files = {name: Path(_real_path(Path(notes.folder, name))) for name in names}

    def flows(self, own: Mapping[Path, str]) -> Iterator[tuple[int, Flow]]:
        """A header's function counts too if the user's code was inlined into it."""
        files = {name: str(file) for name, file in self.files.items() if file in own}
        for function in self.notes.functions:
            names = (name for runs in function.places.values() for name, _ in runs)
            if not function.is_artificial and any(name in files for name in names):
                yield function.ident, Flow(function, files)


class _Program:
    """The objects that a test ran. The copies of a template or an inline function count as one."""

    def __init__(self, objects: Mapping[Path, _Object]) -> None:
        named = {file for unit in objects.values() for file in unit.files.values()}
        packages = packages_of(named)
        own = {file: name for file in sorted(named) if (name := own_name(file, packages))}
        for unit in objects.values():
            for file in sorted(own.keys() & unit.files.values()):
                if file.stat().st_mtime > unit.built:
                    cause = (
                        "is newer than the program, whose coverage would not fit it; build again"
                    )
                    raise InputError(cause, Where(file))
        self._flows = {path: dict(unit.flows(own)) for path, unit in objects.items()}
        texts = {str(file): file.read_text("utf-8-sig", errors="replace") for file in own}
        ways = self._ways({file: Exclusions(text) for file, text in texts.items()})
        self._files = {
            file: CompiledFile(name=own[Path(file)], text=texts[file], ways=lines)
            for file, lines in ways.items()
            if lines
        }

    def _ways(self, exclusions: Mapping[str, Exclusions]) -> dict[str, dict[int, int]]:
        ways: dict[str, dict[int, int]] = {file: {} for file in exclusions}
        for flow in (flow for flows in self._flows.values() for flow in flows.values()):
            for place in flow.lines:
                file, line = place
                excluded = exclusions[file]
                is_clean_up = place in flow.handlers and line in excluded.braces
                if line not in excluded.lines and not is_clean_up:
                    is_steered = line not in excluded.branches and line not in excluded.braces
                    count = len(flow.branches.get(place, ())) if is_steered else 0
                    ways[file][line] = max(count, ways[file].get(line, 0))
        return {file: dict(sorted(lines.items())) for file, lines in ways.items()}

    def counted(self, written: Mapping[Path, Data]) -> Counted:
        ran: set[tuple[str, int, int]] = set()
        for path, flows in self._flows.items():
            counters = written[path].counters() if flows else {}
            for ident in flows.keys() & counters.keys():
                ran.update(_ran(flows[ident], counters[ident]))
        arcs: dict[str, list[tuple[int, int]]] = {file: [] for file in self._files}
        for file, line, way in sorted(ran):
            if file in arcs and way <= self._files[file].ways.get(line, -1):
                arcs[file].append((line, way))
        return Counted(arcs, self._files)


def _ran(flow: Flow, counters: bytes) -> Iterator[tuple[str, int, int]]:
    counts = flow.counts(counters)
    for place, entries in flow.lines.items():
        if any(counts[edge] > 0 for edge in entries):
            yield *place, RAN
            ways = enumerate(flow.branches.get(place, ()), 1)
            yield from ((*place, way) for way, edge in ways if counts[edge] > 0)
