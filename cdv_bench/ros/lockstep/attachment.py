"""`--attach rclpy`: a user's unmodified nodes, in this process and in lockstep with the world."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from functools import partial

from cdv_bench.attach.attachment import Calls, record_attribute
from cdv_bench.attach.controller import Controller
from cdv_bench.attach.interpreter_state import InterpreterState
from cdv_bench.attach.source import Source
from cdv_bench.core.channel import Channel
from cdv_bench.core.errors import unknown
from cdv_bench.core.trace import CONTROLLER
from cdv_bench.ros.arguments import ros_arguments
from cdv_bench.ros.given_parameters import GivenParameters
from cdv_bench.ros.lockstep.channels import GraphAttachment
from cdv_bench.ros.lockstep.nodes import check_arguments
from cdv_bench.ros.lockstep.process import running
from cdv_bench.ros.lockstep.simulation import Simulation
from cdv_bench.ros.programs import NodeAttributes
from cdv_bench.sim.stage import Stage


class RclpyAttachment(GraphAttachment):
    source: Source
    assumptions = (
        "The controller's own computing takes no simulated time, and its threads take turns only "
        "where one of them waits.",
        *GraphAttachment.assumptions,
    )

    def __init__(self, controller: Controller, channels: Sequence[Channel], calls: Calls) -> None:
        super().__init__(controller, channels, calls)
        self.source = Source(controller.rclpy or (), controller.where, controller.cover)
        self._state = InterpreterState(self.source.modules, lambda file: running().files.add(file))
        self._arguments = ros_arguments(controller)
        check_arguments([CONTROLLER, *self._arguments], controller.where)
        self._parameters = GivenParameters(controller)

    def start(self, stage: Stage) -> None:
        simulation = self._simulation = Simulation(stage.clock)
        self._closing = ExitStack()
        self._closing.enter_context(simulation)
        self._closing.enter_context(self._state.restored())
        self._closing.callback(simulation.halt)
        self.connect(stage, simulation.graph)
        stage.open_peer = lambda: simulation.peer
        stage.plug_keyboard = partial(setattr, simulation.host, "keyboard")
        self._attributes = NodeAttributes(self.controller.watch)
        if self.controller.watch:
            simulation.host.on_wait = partial(self._record_changes, stage)
        for index in range(len(self.source.targets)):
            simulation.launch(partial(self.source.load, index), self._arguments, self.source.files)

    def settle(self, stage: Stage) -> None:
        if stage.clock.failed:
            return
        for process, _ in self._simulation.mains:
            if death := process.escapes.death(has_exited=False):
                stage.finish(death.as_error())

    def subscribed(self) -> Collection[str]:
        for name in self.controller.watch:
            if name not in self._attributes.seen and (nodes := self._simulation.nodes):
                known = {name for node in nodes for name in vars(node) if not name.startswith("_")}
                raise unknown("node attribute", name, known, self.controller.where)
        self._parameters.check(self._simulation.nodes)
        return self.matched

    def hint(self, channel: Channel) -> str:
        places = (process.blame(main) for process, main in self._simulation.mains if not main.dead)
        waits = "".join(f"; it is waiting at {place}" for place in places if place)
        return super().hint(channel) or waits

    def stop(self, stage: Stage) -> None:
        self._simulation.host.on_wait = None
        self._closing.close()
        super().stop(stage)

    def _record_changes(self, stage: Stage) -> None:
        for name, value in self._attributes.changes(self._simulation.nodes):
            record_attribute(stage, name, value)
