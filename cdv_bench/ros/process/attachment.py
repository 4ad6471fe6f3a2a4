"""`--attach process`: any executable or launch file, over real DDS and paced by the wall clock."""

import sys
from collections.abc import Collection, Mapping, Sequence

from cdv_bench.attach.attachment import Arcs, Attachment, Calls
from cdv_bench.attach.controller import Controller
from cdv_bench.core.channel import Channel
from cdv_bench.core.errors import InputError
from cdv_bench.cover.calls import resolve_calls
from cdv_bench.cover.states import Machines
from cdv_bench.ros.given_parameters import GivenParameters
from cdv_bench.ros.interfaces import channel_type
from cdv_bench.ros.isolation import isolate
from cdv_bench.ros.process.commands import program_of
from cdv_bench.ros.process.declarations import Declarations
from cdv_bench.ros.process.pacing import MOST_LAG
from cdv_bench.ros.process.reports import Reports
from cdv_bench.ros.process.session import Session
from cdv_bench.sim.stage import Stage


class ProcessAttachment(Attachment):
    """Starts the controller's programs afresh for each test."""

    def __init__(self, controller: Controller, channels: Sequence[Channel], calls: Calls) -> None:
        super().__init__(controller, channels, calls)
        if sys.platform != "linux":
            raise InputError("--attach process needs Linux")
        for channel in channels:
            channel_type(channel)
        self._commands, self.source = program_of(controller)
        self._parameters = GivenParameters(controller)
        self._session: Session | None = None
        self.signals = self.events = controller.watched
        self.assumptions = (
            f"The controller runs over real DDS at up to {controller.speed:g}× real time, so a "
            "test is not repeatable bit for bit: its digest and timing differ from run to run.",
            "The controller's own computing takes simulated time, or less on a crowded machine; "
            "waiting for a core does not. Its messages take effect at the next tick of /clock.",
            "A controller that goes by wall time runs only at speed 1, with the bench at most "
            f"{MOST_LAG * 1000:g} ms behind it.",
        )
        isolate()

    def start(self, stage: Stage) -> None:
        if not self._commands and hasattr(self, "_reports"):
            raise InputError("nodes that a launch test has started can serve only one test")
        code = self.source.code if self.source else {}
        calls = resolve_calls(self.calls, code.values())
        self._reports = Reports(sorted(code), calls, self.controller.watch)
        variables = self.counters.environment()
        self._session = Session(
            stage, self.controller, self.channels, self._commands, self._reports, variables
        )
        self._declared = Declarations(self._session.graph.node)

    def wait_ready(self, stage: Stage) -> None:
        if self._session:
            self._session.wait_ready(self._ask_for_parameters)

    def settle(self, stage: Stage) -> None:
        if self._session:
            self._session.settle()
            if not stage.error:
                self._ask_for_parameters()

    def subscribed(self) -> Collection[str]:
        self._parameters.check_announced(self._declared.parameters, self._declared.nodes)
        return self._session.matched if self._session else ()

    def published(self) -> Mapping[str, str]:
        return self._session.graph.published() if self._session else {}

    def stop(self, stage: Stage) -> None:
        session, self._session = self._session, None
        try:
            super().stop(stage)
        finally:
            if session:
                session.stop()

    def coverage(self) -> Arcs | None:
        return self._reports.arcs

    def states(self) -> Machines:
        return self._reports.machines

    def _ask_for_parameters(self) -> None:
        """Before the scenario, since a node may end early, and after, since it may declare late."""
        if self._parameters:
            self._declared.ask()
