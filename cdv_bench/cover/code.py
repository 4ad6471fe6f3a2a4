"""Which arcs of the controller's code one test runs, recorded by coverage.py's C tracer."""

import sys
import weakref
from collections.abc import Iterable
from functools import cache, partial
from pathlib import Path
from types import FrameType
from typing import Any

from coverage.tracer import CFileDisposition, CTracer
from greenlet import getcurrent

from cdv_bench.cover.monitoring import Arc as Arc, MonitoringRecorder

_SAMPLE = compile("pass", "<sample>", "exec")


class TracingRecorder:
    """A clock's tracer, on only while the controller's tasks run.

    It drives the tracer itself rather than a `Coverage`, which reads the user's configuration,
    traces the whole process, and goes through SQLite for every test.
    """

    def __init__(self, files: Iterable[str | Path]) -> None:
        self.files = [str(file) for file in files]
        self._dispositions: dict[str, CFileDisposition] = {}
        self._renew()

    def _renew(self) -> None:
        # A tracer keeps a stack for every greenlet that it has seen, so each test gets a new one.
        tracer = self._tracer = CTracer()
        tracer.data = {}
        tracer.should_start_context = tracer.switch_context = None
        tracer.trace_arcs = True
        tracer.should_trace = self._disposition
        tracer.should_trace_cache = self._dispositions
        tracer.concur_id_func = getcurrent
        if hasattr(tracer, "lock_data"):  # Ubuntu 24.04 ships a release from before these
            tracer.lock_data = tracer.unlock_data = tuple
        # Neither is a Python function, whose own call or return the tracer would half see.
        self.resume: Any = tracer.start
        self.pause: Any = partial(sys.settrace, sys.gettrace())
        self._prime()

    def _prime(self) -> None:
        """Have the tracer index its stacks with a plain dict, which it makes at its first event.

        Its own weak one runs Python at every call and return, the greater part of tracing's cost.
        """
        weak, vars(weakref)["WeakKeyDictionary"] = weakref.WeakKeyDictionary, dict
        try:
            self.resume()
            exec(_SAMPLE)
        finally:
            self.pause()
            vars(weakref)["WeakKeyDictionary"] = weak

    def _disposition(self, filename: str, frame: FrameType) -> CFileDisposition:
        disposition = CFileDisposition()
        disposition.trace = filename in (*self.files, _SAMPLE.co_filename)
        disposition.source_filename = filename
        disposition.file_tracer = None
        disposition.has_dynamic_filename = False
        return disposition

    def take(self) -> dict[str, list[Arc]]:
        """Each file's arcs since the last call, in order."""
        data: dict[str, Any] = self._tracer.data
        self._renew()
        # Releases differ in their bits per line number. The sample's exit sets the highest bit.
        unpack = partial(_unpacked, max(data[_SAMPLE.co_filename]).bit_length() // 2 - 1)
        return {file: sorted(map(unpack, data.get(file, ()))) for file in self.files}


@cache
def _unpacked(bits: int, packed: int) -> Arc:
    """The tracer packs two line numbers and then their two signs into one integer."""
    mask, signs = (1 << bits) - 1, packed >> 2 * bits
    start, end = packed & mask, packed >> bits & mask
    return -start if signs & 1 else start, -end if signs & 2 else end


CodeRecorder = MonitoringRecorder if hasattr(sys, "monitoring") else TracingRecorder
