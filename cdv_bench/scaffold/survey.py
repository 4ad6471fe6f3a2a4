"""Finds a node's topics by running it for a moment, in lockstep, with nothing connected."""

from typing import TYPE_CHECKING, Any, NamedTuple

from cdv_bench.attach.controller import Controller
from cdv_bench.bench import Bench
from cdv_bench.check.patterns import always
from cdv_bench.check.requirement import Requirement
from cdv_bench.check.sources import now
from cdv_bench.core.blame import frames_in, users_line
from cdv_bench.core.errors import BenchError, InputError, Where, is_framework
from cdv_bench.core.files import shipped
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.run.loading import complete
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage
from cdv_bench.workers.jobs import Limits
from cdv_bench.workers.pool import LocalPool

if TYPE_CHECKING:
    from cdv_bench.ros.lockstep.graph import Endpoint
    from cdv_bench.run.runner import Runner

_SECONDS, _PERIOD = 3.0, 0.01  # enough for a node that connects late, or only for a moment
_ROS_OWN = ("/clock", "/rosout", "/parameter_events")
_EVERY_NODES = ("rcl_interfaces/", "type_description_interfaces/", "lifecycle_msgs/")
_SEND_GOAL = "/_action/send_goal"
_ROLES = {
    "subscription": "input",
    "publisher": "output",
    "client": "service",
    "service": "served service",
}


class Connection(NamedTuple):
    """`role` is input or output; service or action, which the node calls; or, for those that it
    serves, served service or served action."""

    role: str
    name: str
    type: str
    latched: bool = False
    reliable: bool = True


def survey(node: str) -> list[Connection]:
    """`node` is module:name or an absolute file.py:name. It runs in a worker, under a watchdog."""
    setup = complete(Setup(bench=f"{__name__}:bench", settings={"node": node}))
    try:
        with LocalPool(setup, 1, Limits()) as pool:
            return pool.call(connections)
    except (BenchError, InputError) as error:
        theirs = error.where and error.where.line and not is_framework(str(error.where.file))
        raise InputError(error.cause, error.where if theirs else Where("--node")) from None


def bench(node: str) -> Bench:
    return Bench(
        "survey",
        world=shipped("models/floor/model.sdf"),
        channels=[],
        controllers={"node": Controller(rclpy=node)},
        requirements=[Requirement("R", "Time passes", always(now >= 0))],
        duration=_SECONDS,
    )


def connections(runner: "Runner", _: None) -> list[Connection]:
    """A worker's job. A node that fails after making some connections has still shown them."""
    surveyor = _Surveyor(runner.attachment)
    run = runner.simulate(Scenario(name="survey", setup=runner.setup, steps=[]), [surveyor])
    if surveyor.found:
        return list(surveyor.found.values())
    if run.error:
        cause = f"the node failed before it had any topic: {run.error.message}"
        raise InputError(cause, users_line(place for place, _ in frames_in(run.error.traceback)))
    raise InputError(f"the node made no topic, service or client in its first {_SECONDS:g} s")


class _Surveyor(Part[None]):
    def __init__(self, attachment: Any) -> None:
        self._attachment = attachment
        self.found: dict[tuple[str, str], Connection] = {}

    def start(self, stage: Stage) -> None:
        stage.every(_PERIOD, self._look)

    def _look(self) -> None:
        graph = self._attachment.graph
        for end in graph.all("subscription", "publisher", "client", "service"):
            connection = _connection(end)
            fed_by_itself = end.role != "publisher" and any(peer.node for peer in end.peers)
            if fed_by_itself:
                self.found.pop(connection[:2], None)
            elif end.node and not _is_plumbing(connection):
                self.found.setdefault(connection[:2], connection)


def _is_plumbing(connection: Connection) -> bool:
    built_in = connection.role == "served service" and connection.type.startswith(_EVERY_NODES)
    return built_in or connection.name in _ROS_OWN or "/_action/" in connection.name


def _connection(end: "Endpoint") -> Connection:
    kind = f"{end.type.__module__.partition('.')[0]}/{end.type.__name__}"
    role = _ROLES[end.role]
    if end.name.endswith(_SEND_GOAL):
        action = end.name.removesuffix(_SEND_GOAL), kind.removesuffix("_SendGoal")
        return Connection(role.replace("service", "action"), *action)
    latched = role == "input" and end.qos.durability.name == "TRANSIENT_LOCAL"
    reliable = role != "output" or end.qos.reliability.name != "BEST_EFFORT"
    return Connection(role, end.name, kind, latched, reliable)
