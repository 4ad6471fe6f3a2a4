"""Runs inside each of the controller's Python processes, and tells the bench what its code does.

Coverage is sent when the bench asks, before any signal: so it does not matter how the process
takes being stopped, and its teardown is not counted.
"""

import atexit
import json
import os
import re
import socket
import sys
import threading
import time
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache, partial
from pkgutil import resolve_name
from types import TracebackType
from typing import Any

from coverage import Coverage

from cdv_bench.attach.patching import Patch, applied
from cdv_bench.core.errors import ControllerError, is_programs_own
from cdv_bench.core.trace import CALL, STATE
from cdv_bench.cover.calls import CallWatcher
from cdv_bench.cover.states import watch_states
from cdv_bench.ros import escapes
from cdv_bench.ros.process.reports import BRIEF, CRASHED, FINDINGS, LOOK, WATCHED

_real_path = cache(os.path.realpath)
_SHUT_DOWN = re.compile("context is (not |in)valid|rcl_shutdown already called")


def _is_shutdown(error: BaseException) -> bool:
    """rclpy shuts down from a thread of its own, so any call into rcl may be the one to notice."""
    is_overtaken = type(error).__name__ == "RCLError" and _SHUT_DOWN.search(str(error))
    return bool(is_overtaken) or escapes.is_shutdown(error)


class _Functions(dict[tuple[str, str], list[str]]):
    """Under `colcon build --symlink-install`, code runs under the name of a link to its file."""

    def get(self, place: tuple[str, str], default: object = None) -> Any:
        return super().get((_real_path(place[0]), place[1]))


class Reporter(ABC):
    """A subclass has the line to the bench."""

    def __init__(
        self, files: list[str], calls: list[Any], watch: list[str], prelude: list[str] | None
    ):
        self._prelude_report = resolve_name(prelude[0])(prelude[1]) if prelude else lambda: None
        self._lock = threading.RLock()
        self._files = files
        self._pid, self._has_concluded = os.getpid(), False
        self._escapes = escapes.Escapes(time.monotonic, _is_shutdown)
        self._patches = ExitStack()
        self._look = self._watcher(watch) if watch else None
        self._machines = self._patches.enter_context(watch_states(partial(self._send, STATE)))
        self._coverage = Coverage(data_file=None, branch=True, include=files, config_file=False)
        self._coverage.set_option("run:disable_warnings", ["no-data-collected"])
        if calls:
            self._watch_calls(_Functions({(file, name): asked for file, name, asked in calls}))

    def start(self) -> None:
        threading.Thread(target=self._serve, name="cdv-bench", daemon=True).start()
        atexit.register(self._conclude)
        sys.excepthook = self._on_exception
        self._patches.enter_context(applied(self._death_watches()))
        with suppress(ImportError):  # a Python without ROS has no nodes
            self._patches.enter_context(applied(escapes.patches(lambda: self._escapes)))
            self._patches.enter_context(applied(self._ros_patches()))
        if self._files:
            self._coverage.start()

    @abstractmethod
    def _write(self, line: bytes) -> None: ...

    @abstractmethod
    def _await_look(self) -> bool:
        """Block until the watched attributes are to be read. False once the test is over."""

    @abstractmethod
    def _ros_patches(self) -> list[Patch]: ...

    def _death_watches(self) -> list[Patch]:
        start_thread, leave = threading.Thread.start, os._exit
        make_refusal = ControllerError.__init__

        def start(thread: Any) -> None:
            """Not `threading.excepthook`, which a program may replace with its own logging."""
            thread.run = partial(self._run_thread, thread.run)
            start_thread(thread)

        def refuse(refusal: ControllerError, *args: Any, **kwargs: Any) -> None:
            """A refusal is reported as it is made, since the program could catch it."""
            make_refusal(refusal, *args, **kwargs)
            self._send(CRASHED, [str(refusal), "".join(traceback.format_stack())])

        def conclude_and_leave(status: int) -> None:
            """`os._exit` skips the exit handlers."""
            self._conclude()
            leave(status)

        return [
            (threading.Thread, "start", start),
            (ControllerError, "__init__", refuse),
            (os, "_exit", conclude_and_leave),
        ]

    def _run_thread(self, run: Callable[[], None]) -> None:
        """A thread that dies ends no process, and a spin that its node shuts down is no crash."""
        try:
            run()
        except BaseException as error:
            if not _is_shutdown(error):
                self._report(error)
                raise

    def _on_exception(
        self, kind: type[BaseException], error: BaseException, stack: TracebackType | None
    ) -> None:
        """Outside the measured code, this may be a tool whose failure the controller expects."""
        if _is_shutdown(error):
            os._exit(0)
        sys.__excepthook__(kind, error, stack)
        files = (_real_path(frame.filename) for frame in traceback.extract_tb(stack))
        if is_programs_own(error) and any(file in self._files for file in files):
            self._report(error)

    def _report(self, error: BaseException) -> None:
        text = "".join(traceback.format_exception(error))
        self._send(CRASHED, [text.strip().splitlines()[-1], text])

    def _watch_calls(self, functions: _Functions) -> None:
        watcher = CallWatcher(functions, partial(self._send, CALL))
        threading.setprofile(lambda *_: watcher.resume())
        watcher.resume()

    def _watcher(self, names: list[str]) -> Callable[[], Iterator[object]]:
        from rclpy.node import Node

        from cdv_bench.ros.programs import NodeAttributes

        nodes, watch, create = [], NodeAttributes(names), Node.__init__

        def note(node: Any, *args: Any, **kwargs: Any) -> None:
            create(node, *args, **kwargs)
            nodes.append(node)

        # rclpy keeps no list of a process's nodes.
        self._patches.enter_context(applied([(Node, "__init__", note)]))
        return lambda: watch.changes(nodes)

    def _serve(self) -> None:
        with suppress(OSError):
            while self._await_look():
                self._send_changes()
        self._conclude(has_exited=False)

    def _send_changes(self) -> None:
        for change in self._look() if self._look else ():
            self._send(WATCHED, change)

    def _conclude(self, has_exited: bool = True) -> None:
        if os.getpid() != self._pid:  # a fork shares the socket, and must leave it open
            return
        with self._lock, suppress(OSError):
            if self._has_concluded:
                return
            self._has_concluded = True
            if death := self._escapes.death(has_exited):
                self._send(CRASHED, list(death))
            data = self._coverage.get_data()
            arcs = {file: data.arcs(file) or [] for file in self._files}
            machines = {
                name: machine.model_dump() for name, machine in self._machines.copy().items()
            }
            found = {"arcs": arcs, "machines": machines, "prelude": self._prelude_report()}
            self._send(FINDINGS, found)

    def _send(self, kind: str, value: object) -> None:
        with self._lock, suppress(OSError):
            line = json.dumps([time.time_ns(), kind, value]) + "\n"
            self._write(line.encode())


class PacedReporter(Reporter):
    """For a process that runs in real time."""

    def __init__(self, address: str, **brief: Any):
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.connect(f"\0{address}")
        super().__init__(**brief)

    def _write(self, line: bytes) -> None:
        self._socket.sendall(line, socket.MSG_NOSIGNAL)

    def _await_look(self) -> bool:
        return self._socket.recv(4096).startswith(LOOK)

    def _ros_patches(self) -> list[Patch]:
        from cdv_bench.ros.process import wall_time_patches

        return wall_time_patches.patches()

    def _conclude(self, has_exited: bool = True) -> None:
        super()._conclude(has_exited)
        if os.getpid() == self._pid:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)


def start_reporter() -> None:
    brief = json.loads(os.environ[BRIEF])
    if "address" in brief:
        with suppress(ConnectionError):  # the test is already over
            PacedReporter(**brief).start()
    else:
        from cdv_bench.ros.stepped.reporter import SteppedReporter

        SteppedReporter(**brief).start()
