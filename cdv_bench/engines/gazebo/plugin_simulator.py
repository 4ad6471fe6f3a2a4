"""A Gazebo server that runs the user's plugins. Like simulator.py, it needs only Gazebo."""

import atexit
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from tempfile import TemporaryFile
from typing import Any, ClassVar, NamedTuple

from cdv_bench.core.errors import BenchError
from cdv_bench.engines.gazebo.conversions import PAIRINGS, Fields, Message
from cdv_bench.engines.gazebo.mailbox import Mailbox, Route
from cdv_bench.engines.gazebo.server import Server, installed_release
from cdv_bench.engines.gazebo.simulator import Numbers, Simulator

# Each release's modules. conda-forge has only Jetty's.
_BINDINGS = {
    "Jetty": ("gz.msgs", "gz.transport"),
    "Harmonic": ("gz.msgs10", "gz.transport13"),
}
_HOW_TO_INSTALL = (
    "Run `micromamba create -p DIR -c conda-forge python=3.11 gz-sim-python=10.1 gz-math-python "
    "gz-msgs-python gz-transport-python` and set CDV_GAZEBO_PYTHON=DIR/bin/python"
)
_REQUEST_MS = 10_000  # within a process, a service answers before the request returns
_COLOURS = re.compile(r"\x1b\[[\d;]*m")
_ERROR = re.compile(r"\[(?:error|Err)\] (?:\[[^\]]*\] )?(.*)")

Mail = list[tuple[int, Fields]]


class Staging(NamedTuple):
    """One test: the world's name, each model's SDF and starting pose, and the topics."""

    world: str
    models: dict[str, str]
    starts: dict[str, Numbers]
    routes: list[Route]


class PluginServer(Server):
    """Each test has a new server, because plugins and sensors keep state over a reset."""

    staging: Staging
    _running: ClassVar["PluginServer | None"] = None  # a process can have only one renderer

    def __init__(self, partition: str | None, before_step: Callable[[], None]) -> None:
        self.mailbox: Mailbox | None = None
        super().__init__(partition, before_step)
        self._msgs, transport = _BINDINGS[str(installed_release())]
        try:
            self._nodes = import_module(transport).Node
            self.kind("clock", "Clock")
        except ImportError:
            cause = f"GazeboTopics needs {self._msgs} and {transport}, which {sys.prefix} lacks"
            raise BenchError(f"{cause}. {_HOW_TO_INSTALL}") from None

    def kind(self, module: str, name: str) -> Message:
        return getattr(import_module(f"{self._msgs}.{module}_pb2"), name)

    def start(self, path: str) -> None:
        if self._running:
            self._running.stop()
        self._load(path)
        PluginServer._running = self
        atexit.register(self.stop)  # or its threads hold up the exit for ever
        self.steps, self.node = 0, self._nodes()
        self.mailbox = Mailbox(self._transport, self.kind, self.staging.world, self.staging.routes)

    def stop(self) -> None:
        if self.mailbox:
            self.mailbox.close()
            atexit.unregister(self.stop)
        self.mailbox = None
        super().stop()

    def run(self, steps: int) -> None:
        super().run(steps)
        self.steps += steps

    def spawn(self, model: str) -> None:
        """Breadcrumbs would rename it, and its plugins' topics are named after it."""
        request = self.kind("entity_factory", "EntityFactory")(sdf=self.staging.models[model])
        if start := self.staging.starts.get(model):
            place, turn = request.pose.position, request.pose.orientation
            place.x, place.y, place.z, turn.w, turn.x, turn.y, turn.z = start
        self._request("create", request)
        self.run(1)

    def await_rendering(self) -> None:
        """Takes one step, once the renderer has started. That takes a while of the wall clock, so
        the world is paused meanwhile, and only another thread can end a paused run."""

        def resume() -> None:
            try:
                assert self.mailbox
                self.mailbox.await_pictures(self.is_offered)
            finally:
                self._request("control", self.kind("world_control", "WorldControl")(pause=False))

        with ThreadPoolExecutor(1) as pool:
            resumed = pool.submit(resume)
            self._run(True, 1, True)
            resumed.result()
        self.steps += 1

    def is_offered(self, at: int) -> bool:
        """Whether anything could publish on a route. It may wait two seconds for discovery."""
        return bool(self.node.topic_info(self.staging.routes[at].name)[0])

    def _request(self, service: str, request: Message) -> None:
        name, answer = f"/world/{self.staging.world}/{service}", self.kind("boolean", "Boolean")
        if not self.node.request(name, request, type(request), answer, _REQUEST_MS)[0]:
            raise BenchError(f"Gazebo did not answer {name}")


class PluginSimulator(Simulator):
    _server: PluginServer
    _server_kind = PluginServer

    def stage(self, staging: Staging, *arguments: Any) -> None:
        """As `load`, with its `arguments`. Gazebo runs on whatever it fails to load, so anything
        that it logs as an error meanwhile is raised."""
        server = self._server
        server.staging, self._publishers = staging, {}
        with _raising_errors():
            self.load(*arguments)
        for at, route in enumerate(staging.routes):
            if route.to_gazebo:
                kind = server.kind(PAIRINGS[route.types].module, route.types[1])
                self._publishers[at] = server.node.advertise(route.name, kind), kind
        self._nanos, self._first = round(self._step * 1e9), server.steps

    def unheard(self) -> list[int]:
        """The routes into Gazebo that no plugin listens to."""
        return [at for at, (out, _) in self._publishers.items() if not out.has_connections()]

    def is_offered(self, at: int) -> bool:
        return self._server.is_offered(at)

    def exchange(
        self, targets: Numbers, commands: Mail, poses: dict[str, Numbers]
    ) -> tuple[list[float], Mail]:
        """One step, after sending `commands` and moving the models that are only seen.

        Gives the state, and what was published in the step before."""
        for at, fields in commands:  # a raw message reaches its subscribers before this returns
            publisher, kind = self._publishers[at]
            publisher.publish(kind(**fields))
        self.show(poses)
        (state,) = self.step([targets])
        before, nanos = self._server.steps - 1, self._nanos
        # The first step puts free models back at their start, which an IMU would feel.
        if before <= self._first + 1:
            return state, []
        assert self._server.mailbox
        return state, self._server.mailbox.take(before * nanos, nanos, self._first * nanos)

    def start_time(self) -> int:
        """Gazebo's clock when the test begins, in nanoseconds."""
        return self._first * self._nanos

    def _populate(self, models: Sequence[str]) -> None:
        staging = self._server.staging
        super()._populate([*dict.fromkeys([*models, *staging.models])])
        if any(route.periods for route in staging.routes):
            self._server.await_rendering()


@contextmanager
def _raising_errors() -> Iterator[None]:
    """Gazebo's bindings give no other sign of a plugin or a file that failed to load."""
    sys.stderr.flush()
    with TemporaryFile() as log:
        kept = {number: os.dup(number) for number in (1, 2)}
        for number in kept:
            os.dup2(log.fileno(), number)
        try:
            yield
        finally:
            for number, original in kept.items():
                os.dup2(original, number)
                os.close(original)
            log.seek(0)
            text = _COLOURS.sub("", log.read().decode(errors="replace"))
            if errors := dict.fromkeys(_ERROR.findall(text)):
                raise BenchError(f"Gazebo could not load the world: {' '.join([*errors][:3])}")
