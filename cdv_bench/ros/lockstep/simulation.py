"""A ROS system in simulated time, which needs nothing but a clock."""

import logging
import sys
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy
from rclpy.impl.logging_severity import LoggingSeverity

from cdv_bench.attach.patching import applied
from cdv_bench.attach.seeding import seeded
from cdv_bench.core.clock import SECOND, Clock, Task, Wakeup, nanos
from cdv_bench.core.trace import BENCH, CONTROLLER
from cdv_bench.ros.arguments import command_line
from cdv_bench.ros.interfaces import BENCH_NODE
from cdv_bench.ros.lockstep.graph import Graph
from cdv_bench.ros.lockstep.patches import patches
from cdv_bench.ros.lockstep.process import Host, Process
from cdv_bench.ros.peer import Peer
from cdv_bench.ros.programs import run_target

LOGS_KEPT = 10_000  # a node that logs at every step must not fill the memory
_PRIVATE = [(rclpy.utilities, "g_default_context"), (rclpy, "__executor"), (sys, "argv")]
_set_logger_level = _rclpy.rclpy_logging_set_logger_level
_get_logger_level = _rclpy.rclpy_logging_get_logger_level


class Log(NamedTuple):
    """A line that a node logged, at a time in seconds."""

    time: float
    severity: str
    logger: str
    text: str


class Simulation:
    """Unmodified rclpy programs on a simulated graph. One can be open in a process at a time.

    Within a bench the stage runs the clock. On its own, `advance` and the peer's methods do, and
    raise whatever a program raised.
    """

    def __init__(
        self, clock: Clock | None = None, seed: int = 0, graph: Graph | None = None
    ) -> None:
        self.clock = clock or Clock()
        self.graph = graph or Graph(self.clock)
        self.host = Host(self.clock, _PRIVATE)
        self.logs: deque[Log] = deque(maxlen=LOGS_KEPT)
        self.mains: list[tuple[Process, Task]] = []  # each program, with its main thread
        self._closing = ExitStack()
        own = [(owner, name, getattr(owner, name)) for owner, name in _PRIVATE]
        hooks = {"rcutils_log": self._log, "set_logger_level": self._set_level}
        own += [(_rclpy, f"rclpy_logging_{name}", ours) for name, ours in hooks.items()]
        self._closing.enter_context(applied([*patches(self.graph), *own]))
        self._closing.enter_context(seeded(seed))

    def __enter__(self) -> "Simulation":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Unwind every thread, and put back all that was replaced."""
        with self._closing:
            self.halt()

    def halt(self) -> None:
        pools = logging.getLogger("concurrent.futures")  # whose workers log what ends them
        with applied([(pools, "disabled", True)]):
            self.clock.halt()

    @property
    def now(self) -> float:
        return self.clock.now / SECOND

    @property
    def nodes(self) -> list[Any]:
        """The programs' Node objects, oldest first."""
        return [
            node.python
            for node in self.graph.nodes
            if node.python and node.get_node_name() != BENCH_NODE
        ]

    def start(self, target: Callable[..., object], arguments: Sequence[str] = ()) -> Process:
        """Run a `main` function or a Node class as a process of its own, from this instant."""
        file = getattr(sys.modules.get(target.__module__), "__file__", None)
        return self.launch(lambda: target, arguments, [file] if file else [])

    def launch(
        self,
        load: Callable[[], Callable[..., object]],
        arguments: Sequence[str],
        files: Sequence[str | Path],
    ) -> Process:
        """As `start`, where importing the program is its first act. `files` are its own code."""
        # Simulated time needs no argument here, and a program's own parser may take none.
        argv = [CONTROLLER, *(arguments if arguments != command_line() else ())]
        process = Process(self.host, [None, None, argv], files, traced=True)
        self._set_log_levels(arguments)
        self.mains.append((process, process.spawn(lambda: run_target(load()), CONTROLLER)))
        return process

    def advance(self, seconds: float = 0.0) -> None:
        """Let time pass, up to and including all that happens at its end."""
        end, nothing = self.clock.now + nanos(seconds), Wakeup()
        self.clock.pass_time(nothing, end - self.clock.now)
        while self.clock.now < end:
            self.clock.pass_time(nothing, end - self.clock.now)

    @cached_property
    def peer(self) -> Peer:
        """A node of the bench's own, made when it is first wanted."""
        context = rclpy.Context()
        context.init(args=[])
        node = rclpy.create_node(BENCH_NODE, context=context, start_parameter_services=False)
        executor = SingleThreadedExecutor(context=context)
        executor.add_node(node)
        Process(self.host, [None, None, [BENCH]], (), traced=False).spawn(executor.spin, BENCH)
        return Peer(node, self.clock)

    def _log(self, severity: int, logger: str, text: str, *_: object) -> None:
        if not self.clock.halted:
            self.logs.append(line := Log(self.now, LoggingSeverity(severity).name, logger, text))
            print(f"[{line.severity}] [{line.time:.3f}] [{logger}]: {text}", file=sys.stderr)

    def _set_level(self, logger: str, level: int, *_: bool) -> None:
        """rcutils keeps levels for the whole process, so each change is undone at the end."""
        self._closing.callback(_set_logger_level, logger, _get_logger_level(logger))
        _set_logger_level(logger, level)

    def _set_log_levels(self, arguments: Sequence[str]) -> None:
        for flag, setting in pairwise(arguments):
            if flag == "--log-level":
                logger, _, name = setting.rpartition(":=")
                self._set_level(logger, rclpy.logging.get_logging_severity_from_string(name))
