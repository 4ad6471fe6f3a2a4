"""A Gazebo server in this process, Jetty's or Harmonic's.

Like simulator.py, it needs no library but Gazebo: the helper process runs both
on another environment's Python.
"""

import ctypes
import os
import signal
import sys
import threading
import uuid
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from cdv_bench.core.errors import BenchError
from cdv_bench.engines.gazebo.gauges import Gauges

# Each release's modules. Math must be imported first.
_RELEASES = {"Jetty": ("gz.math", "gz.sim"), "Harmonic": ("gz.math7", "gz.sim8")}
_NETWORK_SETTINGS = ("RELAY", "TRANSPORT", "DISCOVERY", "IP", "PARTITION")


def installed_release() -> str | None:
    found = (name for name, (_, sim) in _RELEASES.items() if find_spec("gz") and find_spec(sim))
    return next(found, None)


def _confine(partition: str | None) -> None:
    """Whatever the shell has set, Gazebo's traffic stays on the loopback, in its own partition."""
    for name in list(os.environ):
        if name.startswith(("GZ_", "IGN_")) and set(name.split("_")) & set(_NETWORK_SETTINGS):
            del os.environ[name]
    os.environ.update(GZ_IP="127.0.0.1", GZ_PARTITION=partition or f"cdv-{uuid.uuid4().hex}")


class Server:
    """A reset leaves a trace of the last test in whatever it keeps, so all that moves is spawned:
    a reset removes that. Harmonic's server cannot be reset, and is replaced for each test."""

    ecm: Any
    _fixture: Any
    _run: Any
    _path: str | None

    def __init__(self, partition: str | None, before_step: Callable[[], None]) -> None:
        if not (release := installed_release()):
            raise ImportError(f"{sys.executable} has neither gz.sim nor gz.sim8")
        self._partition, self._before_step = partition, before_step
        _confine(partition)
        self.math, self._sim = map(import_module, _RELEASES[release])
        # Not every install has gz-transport's Python bindings, but gz.sim links its C interface.
        self._transport = ctypes.CDLL(self._sim.__file__)
        self._transport.gzTransportNodeCreate.restype = ctypes.c_void_p
        self.stop()

    def start(self, path: str) -> None:
        """The world in this file, with nothing spawned."""
        if path == self._path and hasattr(self._sim.Server, "reset_all"):
            self._fixture.server().reset_all()
            self.run(1)  # the request is read at the end of a step, and met in the next
        else:
            self._load(path)

    def _load(self, path: str) -> None:
        self.stop()
        _confine(self._partition)
        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        self._fixture = self._sim.TestFixture(path)
        self._fixture.on_pre_update(self._pre_update)
        self._fixture.finalize()
        self._path, self._run = path, self._fixture.server().run
        if threading.current_thread() is threading.main_thread():
            for number, handler in handlers.items():  # a server takes them over
                signal.signal(number, handler)

    def stop(self) -> None:
        self._fixture = self._run = self._path = self.ecm = None

    def run(self, steps: int) -> None:
        if not self._run(True, steps, False):
            raise BenchError("Gazebo's server has stopped")

    def spawn(self, model: str) -> None:
        """Triggers the Breadcrumbs system that holds a model, and takes the step that adds it.
        Within a process, publishing calls the subscriber before it returns."""
        node = ctypes.c_void_p(self._transport.gzTransportNodeCreate(None))
        self._transport.gzTransportPublish(node, f"/spawn/{model}".encode(), b"", b"gz.msgs.Empty")
        self._transport.gzTransportNodeDestroy(ctypes.byref(node))
        self.run(1)

    def listen(self, gauges: int) -> Gauges:
        return Gauges(self._transport, gauges)

    def model(self, name: str) -> Any:
        world = self._sim.World(self._sim.world_entity(self.ecm))
        model = self._sim.Model(world.model_by_name(self.ecm, name))
        if not model.valid(self.ecm):
            raise BenchError(f"Gazebo could not load the model {name}")
        return model

    def link(self, model: str) -> Any:
        return self._sim.Link(self.model(model).canonical_link(self.ecm))

    def links(self, model: str) -> list[Any]:
        return [self._sim.Link(entity) for entity in self.model(model).links(self.ecm)]

    def joint(self, model: str, name: str) -> Any:
        return self._sim.Joint(self.model(model).joint_by_name(self.ecm, name))

    def move(self, model: str, pose: Sequence[float]) -> None:
        self.model(model).set_world_pose_cmd(self.ecm, self.math.Pose3d(*pose))

    def push(self, model: str, link: str, *wrench: Sequence[float]) -> None:
        found = self._sim.Link(self.model(model).link_by_name(self.ecm, link))
        found.add_world_wrench(self.ecm, *(self.math.Vector3d(*part) for part in wrench))

    def _pre_update(self, _: object, ecm: Any) -> None:
        """The entity manager outlives the callback, so the state can be read after a step."""
        self.ecm = ecm
        self._before_step()
