"""Finds a node's topics by running it for a moment, in lockstep, with nothing connected."""

from typing import TYPE_CHECKING, Any, NamedTuple

from cdv_bench.bench import Bench
from cdv_bench.campaign.jobs import Limits
from cdv_bench.campaign.loading import complete
from cdv_bench.campaign.pool import LocalPool
from cdv_bench.check.patterns import always
from cdv_bench.check.requirement import Requirement
from cdv_bench.check.sources import now
from cdv_bench.core.errors import BenchError, InputError, Where
from cdv_bench.core.files import shipped
from cdv_bench.drive.controller import Controller
from cdv_bench.drive.part import Part
from cdv_bench.drive.stage import Stage
from cdv_bench.generate.scenario import Scenario, Setup

if TYPE_CHECKING:
    from cdv_bench.campaign.runner import Runner

_SECONDS, _PERIOD = 3.0, 0.01
_ROS_OWN = ("/clock", "/rosout", "/parameter_events")
_SEND_GOAL = "/_action/send_goal"


class Connection(NamedTuple):
    """`role` is input, output, service or action; the node is the client of the last two."""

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
        ours = error.where is None or "cdv_bench" in str(error.where.file)
        raise InputError(error.cause, Where("--node") if ours else error.where) from None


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
    watcher = _Watcher(runner.attachment)
    run = runner.simulate(Scenario(name="survey", setup=runner.setup, steps=[]), [watcher])
    if not watcher.found:
        why = f": {run.error.message}" if run.error else f" in its first {_SECONDS:g} s"
        raise InputError(f"the node made no publisher, subscription or client{why}")
    return list(watcher.found.values())


class _Watcher(Part[None]):
    def __init__(self, attachment: Any) -> None:
        self._attachment = attachment
        self.found: dict[tuple[str, str], Connection] = {}

    def start(self, stage: Stage) -> None:
        stage.every(_PERIOD, self._look)

    def _look(self) -> None:
        graph = self._attachment.graph
        for end in graph.all("subscription", "publisher", "client"):
            connection = _connection(end)
            fed_by_itself = end.role != "publisher" and any(peer.node for peer in end.peers)
            if fed_by_itself:
                self.found.pop(connection[:2], None)
            elif connection.name not in _ROS_OWN and "/_action/" not in connection.name:
                self.found.setdefault(connection[:2], connection)


def _connection(end: Any) -> Connection:
    kind = f"{end.type.__module__.partition('.')[0]}/{end.type.__name__}"
    if end.name.endswith(_SEND_GOAL):
        return Connection(
            "action", end.name.removesuffix(_SEND_GOAL), kind.removesuffix("_SendGoal")
        )
    role = {"subscription": "input", "publisher": "output", "client": "service"}[end.role]
    latched = role == "input" and end.qos.durability.name == "TRANSIENT_LOCAL"
    reliable = role != "output" or end.qos.reliability.name != "BEST_EFFORT"
    return Connection(role, end.name, kind, latched, reliable)
