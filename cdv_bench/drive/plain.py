"""The attachment that needs no ROS: a Python function, given a port in simulated time."""

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from copy import deepcopy
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction, signature
from threading import Thread
from typing import Any

from greenlet import getcurrent

from cdv_bench.core.blame import blaming
from cdv_bench.core.channel import Channel
from cdv_bench.core.errors import ControllerError, InputError, caller
from cdv_bench.drive import wall_time
from cdv_bench.drive.attachment import Attachment
from cdv_bench.drive.bus_port import BusPort
from cdv_bench.drive.controller import Controller
from cdv_bench.drive.patching import applied
from cdv_bench.drive.residue import Residue
from cdv_bench.drive.source import Source
from cdv_bench.drive.stage import Stage

_start_thread = Thread.start


class PlainAttachment(Attachment):
    """Calls the controller with its port and parameters. A smach machine it returns is run."""

    source: Source
    assumptions = ("The controller's own computing takes no simulated time.",)

    def __init__(self, controller: Controller, channels: Sequence[Channel]) -> None:
        super().__init__(controller, channels)
        self.source = Source(str(controller.plain), controller.where, controller.cover)
        self._residue = Residue(self.source.modules)
        self._closing = ExitStack()
        try:
            with blaming(controller.where):
                self._check(self.source.load())
        finally:
            self.source.unload()

    def start(self, stage: Stage) -> None:
        self._closing.enter_context(self._residue.removed())
        self._closing.enter_context(
            applied([*wall_time.patches(), (Thread, "start", _refuse_thread)])
        )
        self._port = BusPort(stage.bus)
        self._port.spawn(self._run)

    def subscribed(self) -> Collection[str]:
        return self._port.listened

    def stop(self, stage: Stage) -> None:
        with self._closing:
            super().stop(stage)

    def _run(self) -> None:
        try:
            machine = self.source.load()(self._port, **deepcopy(self.controller.parameters))
            if hasattr(machine, "execute"):
                machine.execute()
        except SystemExit as ending:
            if ending.code:
                raise

    def _check(self, function: Any) -> None:
        name, where = self.controller.plain, self.controller.where
        lazy = iscoroutinefunction, isgeneratorfunction, isasyncgenfunction
        if not callable(function) or any(is_one(function) for is_one in lazy):
            cause = f"{name} must be an ordinary function, which blocks with port.sleep"
            raise InputError(f"{cause}: not async, and with no yield", where)
        try:
            signature(function).bind(None, **self.controller.parameters)
        except TypeError as error:
            given = ", ".join(["port", *self.controller.parameters])
            raise InputError(f"{name} must be a function of ({given}): {error}", where) from None


def _refuse_thread(thread: Thread) -> None:
    if hasattr(getcurrent(), "port"):
        cause = "a plain controller cannot start a thread, which would run outside simulated time"
        raise ControllerError(f"{cause}; attach it as a node, with rclpy=", caller())
    _start_thread(thread)
