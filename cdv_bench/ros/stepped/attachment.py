"""`--attach stepped`: any executable or launch file, in lockstep with the world."""

import json
import os
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from functools import cache, cached_property, partial
from typing import Any

from rcl_interfaces.msg import ParameterEvent

from cdv_bench.attach.attachment import Arcs, Calls, record_attribute
from cdv_bench.attach.controller import Controller
from cdv_bench.attach.seeding import entropy_seed
from cdv_bench.core.channel import Channel, Qos
from cdv_bench.core.clock import nanos
from cdv_bench.core.errors import ControllerError, InputError
from cdv_bench.core.trace import CONTROLLER
from cdv_bench.cover.calls import resolve_calls
from cdv_bench.cover.states import Machines
from cdv_bench.ros.escapes import Death
from cdv_bench.ros.given_parameters import GivenParameters
from cdv_bench.ros.isolation import isolate
from cdv_bench.ros.lockstep.channels import GraphAttachment
from cdv_bench.ros.lockstep.graph import Endpoint, Graph
from cdv_bench.ros.parts import COMPUTING
from cdv_bench.ros.process.commands import program_of
from cdv_bench.ros.process.reports import BLIND, CRASHED, FINDINGS, WATCHED, Findings
from cdv_bench.ros.qos import profile
from cdv_bench.ros.stepped.building import library
from cdv_bench.ros.stepped.family import Family
from cdv_bench.ros.stepped.forks import ForkServer, server_for
from cdv_bench.sim.stage import Stage

_VARIABLES = {
    "PYTHONHASHSEED": "0",
    "PYTHONUNBUFFERED": "1",
    "PYTHONFAULTHANDLER": "1",  # a crash or a refusal then shows the Python line too
    "LTTNG_UST_REGISTER_TIMEOUT": "0",  # ROS's tracer would wait for its daemon
    # These libraries' pools of threads wait in ways of their own.
    **dict.fromkeys(("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "OPENBLAS_NUM_THREADS"), "1"),
    "MKL_NUM_THREADS": "1",
}


class SteppedAttachment(GraphAttachment):
    """Starts the controller's programs afresh for each test."""

    assumptions = (
        "The controller's own computing takes no simulated time, unless a computing time is "
        "listed here. Its threads and processes take turns only where one of them waits, so a "
        "data race cannot show.",
        *GraphAttachment.assumptions,
        "The controller's system clock is its ROS clock, and starts at zero. Its random numbers "
        "follow from the scenario's seed.",
    )

    def __init__(self, controller: Controller, channels: Sequence[Channel], calls: Calls) -> None:
        if sys.platform != "linux":
            raise InputError("--attach stepped needs Linux")
        super().__init__(controller, channels, calls)
        self._commands, self.source = program_of(controller)
        self._library = library()
        self._parameters = GivenParameters(controller)
        self._closing = ExitStack()
        self.start_up = controller.startup
        isolate()  # for a program that gets round the library, and would reach real DDS

    def start(self, stage: Stage) -> None:
        code = self.source.code if self.source else {}
        calls = resolve_calls(self.calls, code.values())
        self._findings = Findings(sorted(code), calls, self.controller.watch, self.prelude)
        self._is_heard = False
        self.connect(stage, Graph(stage.clock))
        self._declared: set[str] = set()
        if self._parameters:
            self._listen_for_parameters()
        stage.open_peer = cache(self._open_peer)
        computing = nanos(stage.draws.get(COMPUTING, 0.0))
        on_report = partial(self._on_report, stage)
        self._family = Family(self.graph, entropy_seed(), computing, stage.finish, on_report)
        self._closing.callback(self._family.close)
        self._family.hang_s = self.hang_s + self.controller.startup
        stage.clock.call_at(1, partial(setattr, self._family, "hang_s", self.hang_s))
        env = self._environment() | self._findings.environment() | self.counters.environment()
        for command, server in zip(self._commands, self._servers, strict=True):
            self._family.start(command, self.controller.folder, env, server)

    def settle(self, stage: Stage) -> None:
        self._family.conclude()
        if self._findings.wants_watching and not self._is_heard:
            stage.finish(ControllerError(BLIND))

    def subscribed(self) -> Collection[str]:
        self._parameters.check_announced(self._declared, self._family.node_names)
        return self.matched

    def stop(self, stage: Stage) -> None:
        with self._closing:
            super().stop(stage)

    def coverage(self) -> Arcs | None:
        return self._findings.arcs

    def prelude_reports(self) -> Sequence[Mapping[str, Any]]:
        return self._findings.prelude_reports

    def states(self) -> Machines:
        return self._findings.machines

    def close(self) -> None:
        for server in filter(None, vars(self).pop("_servers", ())):
            server.close()

    @cached_property
    def _servers(self) -> list[ForkServer | None]:
        types, env = sorted({channel.type for channel in self.channels}), self._environment()
        return [server_for(words, types, self.controller.folder, env) for words in self._commands]

    def _environment(self) -> dict[str, str]:
        preloads = filter(None, [os.environ.get("LD_PRELOAD"), str(self._library)])
        return {**os.environ, **_VARIABLES, "LD_PRELOAD": ":".join(preloads)}

    def _listen_for_parameters(self) -> None:
        def note(event: ParameterEvent) -> None:
            self._declared.update(parameter.name for parameter in event.new_parameters)

        qos = profile(Qos(reliable=False))
        self.graph.add(
            Endpoint("subscription", "/parameter_events", ParameterEvent, qos, None, note)
        )

    def _open_peer(self) -> Any:
        """Only now is rclpy patched, so a bench with no peer runs on any release of it."""
        from cdv_bench.ros.lockstep.simulation import Simulation

        return self._closing.enter_context(Simulation(self.graph.clock, graph=self.graph)).peer

    def _on_report(self, stage: Stage, line: bytes) -> None:
        _, kind, value = json.loads(line)
        self._is_heard = True
        if kind == FINDINGS:
            self._findings.merge(**value)
        elif kind == CRASHED:
            stage.finish(Death(*value).as_error())
        elif self._family.is_over:
            return
        elif kind == WATCHED:
            record_attribute(stage, *value)
        else:
            stage.record(kind, value, CONTROLLER)
