"""Which arcs of the controller's code one test runs, on Python 3.12 and later.

There `sys.settrace` rewrites bytecode as it is turned on and off, and forgets the frames of a
suspended greenlet, so a tracer loses lines and credits others to the wrong file. With
`sys.monitoring` the controller's code alone is instrumented, and stays so.
"""

import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

# From one line to the next. Line -n is the entry to, or exit from, the code that starts at n.
Arc = tuple[int, int]

_monitoring: Any = vars(sys).get("monitoring")
_TOOL = 3  # one of the two numbers that Python reserves for no kind of tool
_watched: set[str] = set()  # the files of every recorder so far
_running: "MonitoringRecorder | None" = None


class MonitoringRecorder:
    """A clock's tracer, with coverage.py's arcs but for those from a line to itself."""

    def __init__(self, files: Iterable[str | Path]) -> None:
        self.files = [str(file) for file in files]
        self.arcs: dict[str, set[Arc]] = {file: set() for file in self.files}
        self.lines: dict[FrameType, int] = {}  # the last that each running frame began
        if not _watched.issuperset(self.files):
            _watched.update(self.files)
            _install()
            _monitoring.restart_events()  # some of this code may have been passed over before

    def resume(self) -> None:
        global _running
        _running = self

    def pause(self) -> None:
        global _running
        _running = None

    def take(self) -> dict[str, list[Arc]]:
        """Each file's arcs since the last call, in order."""
        taken, self.arcs = self.arcs, {file: set() for file in self.files}
        self.lines.clear()
        return {file: sorted(arcs) for file, arcs in taken.items()}


@cache
def _install() -> None:
    events = _monitoring.events
    _monitoring.use_tool_id(_TOOL, "cdv_bench")
    for event, callback in {
        events.PY_START: _on_start,
        events.LINE: _on_line,
        events.PY_RETURN: _on_exit,
        events.PY_UNWIND: _on_exit,
    }.items():
        _monitoring.register_callback(_TOOL, event, callback)
    _monitoring.set_events(_TOOL, events.PY_START | events.PY_UNWIND)


def _on_start(code: CodeType, offset: int) -> object:
    """Called once for each piece of code in the process."""
    if code.co_filename in _watched:
        events = _monitoring.events
        _monitoring.set_local_events(_TOOL, code, events.LINE | events.PY_RETURN)
    return _monitoring.DISABLE


def _on_line(code: CodeType, line: int) -> None:
    if _running and (arcs := _running.arcs.get(code.co_filename)) is not None:
        lines, frame = _running.lines, sys._getframe(1)
        arcs.add((lines.get(frame, -code.co_firstlineno), line))
        lines[frame] = line


def _on_exit(code: CodeType, offset: int, outcome: object) -> None:
    if _running and (line := _running.lines.pop(sys._getframe(1), None)) is not None:
        _running.arcs[code.co_filename].add((line, -code.co_firstlineno))
