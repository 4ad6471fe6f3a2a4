"""Abstract actions that call a service, send a goal or set a parameter.

They work whenever the controller is attached over ROS. Each takes a value, or a
function of the action's own `values` and `draws` that gives one.
"""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from cdv_bench.core.channel import Plain
from cdv_bench.core.errors import ControllerError, InputError, Where, caller
from cdv_bench.core.trace import BENCH, CONTROLLER
from cdv_bench.generate.actions import Action
from cdv_bench.sim.stage import Stage

if TYPE_CHECKING:  # a bench must load without ROS
    from cdv_bench.ros.peer import Peer, SentGoal

# The reasons that rclpy and rclcpp give for a name that the node does not know.
_UNDECLARED = re.compile("undeclared parameter|was not declared")


def peer_of(stage: Stage, where: Where | None = None) -> "Peer":
    """The bench's own node in a running test."""
    if stage.open_peer is None:
        cause = "this needs a ROS graph; run with --attach rclpy, stepped or process"
        raise InputError(cause, where or caller())
    return stage.open_peer()


class _PeerAction(Action):
    """`events` are what it records, for requirements to speak of."""

    def __init__(
        self, template: str, value: Plain, events: list[str], options: Mapping[str, Any]
    ) -> None:
        self.events = events
        self._value: Callable[..., Plain] = value if callable(value) else lambda **_: value
        super().__init__(template, self._perform, **options)

    def _perform(self, stage: Stage, **chosen: object) -> None:
        try:
            self._act(stage, peer_of(stage, self.where), self._value(**chosen))
        except InputError as error:
            raise InputError(error.cause, self.where) from None

    def _act(self, stage: Stage, peer: "Peer", value: Plain) -> None:
        raise NotImplementedError


class CallService(_PeerAction):
    """Calls `service` with `request`, and records `NAME.request` and `NAME.response`.

    No answer within `timeout` seconds fails the test.
    """

    def __init__(
        self,
        template: str,
        service: str,
        request: Plain = None,
        *,
        timeout: float = 5.0,
        **options: Any,
    ) -> None:
        self.service, self.timeout = service, timeout
        super().__init__(template, request, _events(service, "request", "response"), options)

    def _act(self, stage: Stage, peer: "Peer", value: Plain) -> None:
        stage.bus.record(self.events[0], value, BENCH, CONTROLLER)
        stage.record(
            self.events[1], peer.call(self.service, value, timeout=self.timeout), CONTROLLER
        )


class SendGoal(_PeerAction):
    """Sends `goal` to `action`. Records `NAME.goal`, then `NAME.status` (`accepted` or `rejected`,
    and later `succeeded`, `canceled` or `aborted`), each `NAME.feedback` and `NAME.result`.

    The action is over when the goal is or, with `wait=False`, once it is accepted. With
    `cancel_after` it is cancelled if it still runs after that many seconds.
    """

    def __init__(
        self,
        template: str,
        action: str,
        goal: Plain = None,
        *,
        wait: bool = True,
        cancel_after: float | None = None,
        **options: Any,
    ) -> None:
        self.action, self.wait, self.cancel_after = action, wait, cancel_after
        events = _events(action, "goal", "status", "feedback", "result")
        super().__init__(template, goal, events, options)

    def _act(self, stage: Stage, peer: "Peer", value: Plain) -> None:
        sent, status, feedback, _ = self.events
        stage.bus.record(sent, value, BENCH, CONTROLLER)
        goal = peer.send_goal(self.action, value, lambda v: stage.record(feedback, v, CONTROLLER))
        stage.record(status, goal.status, CONTROLLER)
        if goal.status == "accepted":
            self._follow(stage, goal) if self.wait else stage.spawn(self._follow, stage, goal)

    def _follow(self, stage: Stage, goal: "SentGoal") -> None:
        if self.cancel_after is not None and not goal.wait(self.cancel_after):
            goal.cancel()
        stage.record(self.events[3], goal.result(timeout=float("inf")), CONTROLLER)
        stage.record(self.events[1], goal.status, CONTROLLER)


class SetParameter(_PeerAction):
    """Sets a parameter. Records `value` as `NODE.NAME`, or a refusal as `NODE.NAME.refused`.

    A parameter that the node has not declared fails the test.
    """

    def __init__(self, template: str, node: str, name: str, value: Plain, **options: Any) -> None:
        self.node, self.name = node, name
        super().__init__(template, value, _events(node, name, f"{name}.refused"), options)

    def _act(self, stage: Stage, peer: "Peer", value: Plain) -> None:
        answer = peer.set_parameter(self.node, self.name, value)
        if answer["successful"]:
            stage.record(self.events[0], value)
        elif _UNDECLARED.search(answer["reason"]):
            raise ControllerError(f"{self.node} has no parameter {self.name!r}", self.where)
        else:
            stage.record(self.events[1], answer["reason"], CONTROLLER)


def _events(name: str, *parts: str) -> list[str]:
    return [f"{name.strip('/')}.{part}" for part in parts]
