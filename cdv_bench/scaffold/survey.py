"""Finds what a node connects to and does, by running it for a moment in a draft of its bench."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cdv_bench.attach.wall_time import WALL_START
from cdv_bench.core.blame import frames_in, users_line
from cdv_bench.core.channel import Channel, Plain
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import BenchError, InputError, Where, is_framework
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.ros.interfaces import BENCH_NODE, SEND_GOAL, RosType, fields, interface
from cdv_bench.ros.keyboard import Keyboard, Typist
from cdv_bench.run.loading import complete
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage
from cdv_bench.workers.jobs import Limits
from cdv_bench.workers.pool import LocalPool

if TYPE_CHECKING:
    from cdv_bench.ros.lockstep.graph import Endpoint, Graph, Role
    from cdv_bench.run.runner import Runner

SECONDS = 8.0  # enough for a node that connects late, or waits some seconds before it moves
_ROS_OWN = ("/clock", "/rosout", "/parameter_events")
_EVERY_NODES = (
    *("rcl_interfaces/", "type_description_interfaces/", "lifecycle_msgs/"),
    "composition_interfaces/",
)
_CHANGE_STATE = "lifecycle_msgs/ChangeState"
_ROLES: dict["Role", str] = {
    "subscription": "input",
    "publisher": "output",
    "client": "service",
    "service": "served service",
}
_ABOUT_PARAMETERS = re.compile("parameter", re.IGNORECASE)


class Connection(NamedTuple):
    """`role` is input or output; service or action, which the node calls; or, for those that it
    serves, served service or served action.

    `fields` are the dotted paths and ROS types of the single values in what the node is sent.
    """

    role: str
    name: str
    type: str
    latched: bool = False
    reliable: bool = True
    fields: tuple[tuple[str, str], ...] = ()


@dataclass
class Survey:
    """`managed` are the lifecycle nodes that nothing of the controller's own brings up.

    `sent` has, by topic, the first message that was not all zeros. `files` are the node's Python.
    `on_system_time` are the topics that are stamped by the system clock, and not ROS's.
    `failure` is what went wrong in the run, if anything, and `failed_at` the node's line.
    """

    connections: list[Connection] = field(default_factory=list)
    managed: list[str] = field(default_factory=list)
    sent: dict[str, Plain] = field(default_factory=dict)
    on_system_time: set[str] = field(default_factory=set)
    reads_keyboard: bool = False
    files: list[Path] = field(default_factory=list)
    failure: str | None = None
    failed_at: Where | None = None


def survey(draft: Path, option: str) -> Survey:
    """Runs a bench in a worker, under a watchdog. What is not the node's own line is blamed on the
    command's `option`. A node that fails after making some connections has still shown them."""
    try:
        with LocalPool(complete(Setup(bench=str(draft))), 1, Limits()) as pool:
            found = pool.call(observe)
    except (BenchError, InputError) as error:
        file = str(error.where.file) if error.where else ""
        is_theirs = file and not (is_framework(file) or Path(file).parent == draft.parent)
        raise InputError(error.cause, error.where if is_theirs else Where(option)) from None
    where = found.failed_at or Where(option)
    if found.failure and _ABOUT_PARAMETERS.search(found.failure):
        advice = "Give its parameters with --params-file FILE"
        raise InputError(f"the node failed: {found.failure.rstrip('.')}. {advice}", where)
    if found.connections or found.managed:
        return found
    if found.failure:
        raise InputError(f"the node failed before it had any topic: {found.failure}", where)
    raise InputError(f"the node made no topic, service or client in its first {SECONDS:g} s", where)


def observe(runner: "Runner", _: None) -> Survey:
    """A worker's job."""
    surveyor = _Surveyor(runner)
    idle = runner.bench.space.repair(Scenario(name="survey", setup=runner.setup, steps=[]))
    run = runner.simulate(idle, [surveyor])
    found = surveyor.conclude()
    if source := runner.attachment.source:
        found.files = source.files
    if run.error and run.error.kind != "miswired":
        found.failure = run.error.message
        found.failed_at = users_line(place for place, _ in frames_in(run.error.traceback))
    return found


class _Surveyor(Part[None]):
    def __init__(self, runner: "Runner") -> None:
        self._runner = runner
        self._seen: dict[Endpoint, None] = {}  # in the order of their making
        self._internal: set[tuple[str, str]] = set()
        self._sent: dict[str, Plain] = {}
        self._on_system_time: set[str] = set()

    def start(self, stage: Stage) -> None:
        graph: Graph = self._runner.attachment.graph  # type: ignore[attr-defined]
        others = graph.on_change

        def on_change() -> None:
            others()
            self._look(graph)

        graph.on_change = on_change
        for channel in self._runner.bench.channels:
            if channel.direction == "output":
                stage.subscribe(channel.name, partial(self._hear, channel))
        keyboards = [part for part in self._runner.bench.parts if isinstance(part, Keyboard)]
        self._typists: list[Typist] = []
        stage.clock.call_at(0, lambda: self._typists.extend(stage[part] for part in keyboards))

    def _look(self, graph: "Graph") -> None:
        for end in filter(_is_the_nodes, graph.all(*_ROLES)):
            self._seen[end] = None
            # The robot's own transforms are wanted whoever else publishes some.
            if end.role != "publisher" and end.name != "/tf" and any(map(_is_the_nodes, end.peers)):
                self._internal.add((end.role, end.name))

    def _hear(self, channel: Channel, message: Plain) -> None:
        is_stamped = channel.type.endswith("Stamped") and not channel.field
        if is_stamped and message["header"]["stamp"] >= WALL_START / SECOND:
            self._on_system_time.add(channel.topic)
        if "Twist" not in channel.type or _has_motion(message):
            self._sent.setdefault(channel.topic, message)

    def conclude(self) -> Survey:
        found: dict[tuple[str, str], Connection] = {}
        for end in self._seen:
            if (end.role, end.name) not in self._internal:
                connection = _connection(end)
                found.setdefault(connection[:2], connection)
        return Survey(
            [connection for connection in found.values() if not _is_plumbing(connection)],
            [
                offer.name.removesuffix("/change_state")
                for offer in found.values()
                if (offer.role, offer.type) == ("served service", _CHANGE_STATE)
            ],
            self._sent,
            self._on_system_time,
            any(typist.was_read for typist in self._typists),
        )


def _is_the_nodes(end: "Endpoint") -> bool:
    return end.owner[0] != BENCH_NODE


def _has_motion(twist: Plain) -> bool:
    twist = twist.get("twist", twist)
    return any(any(twist[part].values()) for part in ("linear", "angular"))


def _is_plumbing(connection: Connection) -> bool:
    is_built_in = connection.type.startswith(_EVERY_NODES) and connection.role != "service"
    return is_built_in or connection.name in _ROS_OWN or "/_action/" in connection.name


def _connection(end: "Endpoint") -> Connection:
    kind = f"{end.type.__module__.partition('.')[0]}/{end.type.__name__}"
    role = _ROLES[end.role]
    if end.name.endswith(SEND_GOAL):
        name, kind = end.name.removesuffix(SEND_GOAL), kind.removesuffix("_SendGoal")
        values = tuple(_single_values(interface(kind, "action").Goal))
        return Connection(role.replace("service", "action"), name, kind, fields=values)
    latched = role == "input" and end.qos.durability.name == "TRANSIENT_LOCAL"
    reliable = role != "output" or end.qos.reliability.name != "BEST_EFFORT"
    values = tuple(_single_values(end.type.Request if "service" in role else end.type))
    return Connection(role, end.name, kind, latched, reliable, values)


def _single_values(message: RosType, prefix: str = "") -> Iterator[tuple[str, str]]:
    """A list is given as the type `list`. Headers are left out, as the bench fills them in."""
    for name, member in fields(message).items():
        if member.many or isinstance(member.item, str):
            yield prefix + name, "list" if member.many else member.item
        elif name != "header":
            yield from _single_values(member.item, f"{prefix}{name}.")
