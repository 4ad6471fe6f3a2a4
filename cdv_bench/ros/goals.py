"""ROS actions for the bench's peer: goals that it sends, and goals that it serves."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from rclpy.action.server import ActionServer, CancelResponse, GoalResponse
from unique_identifier_msgs.msg import UUID

from cdv_bench.core.clock import Wakeup, nanos
from cdv_bench.core.errors import ControllerError, caller
from cdv_bench.ros.messages import encoder, to_plain

if TYPE_CHECKING:
    from cdv_bench.ros.peer import Peer

_STATUSES = ("unknown", "accepted", "executing", "canceling", "succeeded", "canceled", "aborted")


class SentGoal:
    """A goal that a server has answered.

    `status` is `accepted` or `rejected`, and after `result` it is `succeeded`, `canceled` or
    `aborted`. `feedback` holds all that has come so far.
    """

    def __init__(self, peer: "Peer", client: Any, goal: Any, listener: Any, name: str) -> None:
        self._peer, self._what, self._listener = peer, f"the action {name}", listener
        self.feedback: list[Any] = []
        number = next(peer.serials)  # a random id would make two runs differ
        sent = client.send_goal_async(goal, self._hear, UUID(uuid=list(number.to_bytes(16))))
        self._handle = peer.result(sent, self._what)
        self.status = "accepted" if self._handle.accepted else "rejected"
        self._outcome = self._handle.get_result_async() if self._handle.accepted else None

    def _hear(self, message: Any) -> None:
        self.feedback.append(to_plain(message.feedback))
        if self._listener:
            self._listener(self.feedback[-1])
        self._peer.stirred.notify()

    def wait(self, timeout: float) -> bool:
        """Whether it is over within `timeout` seconds."""
        return self._outcome is None or self._peer.finishes(self._outcome, timeout)

    def result(self, timeout: float = 60.0) -> Any:
        if self._outcome is None:
            raise ControllerError(f"{self._what} rejected the goal", caller())
        outcome = self._peer.result(self._outcome, self._what, timeout)
        self.status = _STATUSES[outcome.status]
        return to_plain(outcome.result)

    def cancel(self) -> bool:
        """Whether the server agrees to cancel it."""
        reply = self._peer.result(self._handle.cancel_goal_async(), self._what)
        return bool(reply.goals_canceling)


class ServedGoal:
    """One goal, as the function that executes it sees it."""

    def __init__(self, peer: "Peer", handle: Any, cls: Any) -> None:
        self.request = to_plain(handle.request)
        self.aborted = False
        self.stirred = Wakeup()
        self._clock, self._handle = peer.clock, handle
        self._encode = encoder(cls.Feedback)

    @property
    def stopped(self) -> bool:
        """Whether it has been cancelled or aborted, so that work on it should end."""
        return self.aborted or self._handle.is_cancel_requested

    def sleep(self, seconds: float) -> bool:
        """Let time pass, or less if the goal is stopped. True if it is still wanted."""
        if not self.stopped:
            self._clock.wait(self.stirred, timeout=nanos(seconds))
        return not self.stopped

    def feedback(self, value: Any) -> None:
        self._handle.publish_feedback(self._encode(value, self._clock.now))

    def abort(self) -> None:
        self.aborted = True
        self.stirred.notify()


def serve(peer: "Peer", name: str, cls: Any, execute: Any, accept: Callable[[Any], bool]) -> None:
    encode = encoder(cls.Result, where=caller())
    active: dict[bytes, ServedGoal] = {}

    async def run(handle: Any) -> Any:
        goal = active[key := bytes(handle.goal_id.uuid)] = ServedGoal(peer, handle, cls)
        result = await peer.in_task(lambda: encode(execute(goal) or {}, peer.clock.now))
        del active[key]
        ending = handle.abort if goal.aborted else handle.succeed
        (handle.canceled if handle.is_cancel_requested else ending)()
        return result

    def cancel(handle: Any) -> Any:
        if goal := active.get(bytes(handle.goal_id.uuid)):
            goal.stirred.notify()
        return CancelResponse.ACCEPT

    def decide(request: Any) -> Any:
        return GoalResponse.ACCEPT if accept(to_plain(request)) else GoalResponse.REJECT

    callbacks: Any = {"goal_callback": decide, "cancel_callback": cancel}
    ActionServer(peer.node, cls, name, run, callback_group=peer.group, **callbacks)
