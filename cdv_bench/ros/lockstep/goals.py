"""Handles for action clients and servers: three services and two topics each, as in rcl_action."""

from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from action_msgs.srv import CancelGoal
from rclpy.impl.implementation_singleton import rclpy_implementation as _rclpy

from cdv_bench.core.clock import SECOND
from cdv_bench.ros.interfaces import RosMessage, RosType
from cdv_bench.ros.lockstep.endpoints import Client, Publisher, Service, Subscription
from cdv_bench.ros.lockstep.graph import RequestId
from cdv_bench.ros.lockstep.handles import Handle, Timer, WaitSet
from cdv_bench.ros.lockstep.nodes import Node

_SUCCESS_OR_ABORT = {"SUCCEED": GoalStatus.STATUS_SUCCEEDED, "ABORT": GoalStatus.STATUS_ABORTED}
_CANCEL = {"CANCEL_GOAL": GoalStatus.STATUS_CANCELING}
_TRANSITIONS = {
    GoalStatus.STATUS_ACCEPTED: {"EXECUTE": GoalStatus.STATUS_EXECUTING, **_CANCEL},
    GoalStatus.STATUS_EXECUTING: {**_SUCCESS_OR_ABORT, **_CANCEL},
    GoalStatus.STATUS_CANCELING: {**_SUCCESS_OR_ABORT, "CANCELED": GoalStatus.STATUS_CANCELED},
}


class _Action(Handle):
    """`awaited` are the parts that can be ready, in the order in which rclpy asks about them."""

    awaited: tuple[Handle, ...]

    def __init__(
        self, node: Node, cls: RosType, name: str, qos: tuple[Any, ...], *kinds: Any
    ) -> None:
        super().__init__(node.graph)
        service, topic = kinds
        parts = {
            "send_goal": (service, cls.Impl.SendGoalService),
            "get_result": (service, cls.Impl.GetResultService),
            "cancel_goal": (service, cls.Impl.CancelGoalService),
            "feedback": (topic, cls.Impl.FeedbackMessage),
            "status": (topic, cls.Impl.GoalStatusMessage),
        }
        self._parts = [
            kind(node, part_type, f"{node.resolve(name, False)}/_action/{part}", profile)
            for (part, (kind, part_type)), profile in zip(parts.items(), qos, strict=True)
        ]
        self._goal, self._result, self._cancel, self._feedback, self._status = self._parts

    def close(self) -> None:
        for part in (*self._parts, *self.awaited):
            part.destroy_when_not_in_use()

    def get_num_entities(self) -> tuple[int, ...]:
        return (0, 0, 0, 0, 0)

    def add_to_waitset(self, wait_set: WaitSet) -> None:
        for part in self.awaited:
            wait_set.add_action(part)

    def is_ready(self, wait_set: WaitSet) -> tuple[bool, ...]:
        return tuple(part in wait_set.fired for part in self.awaited)

    def configure_introspection(self, *_: object) -> None:
        pass


class ActionClient(_Action):
    def __init__(self, node: Node, cls: RosType, name: str, *qos: Any, **_: bool) -> None:
        """After the five profiles, Lyrical may ask for the feedback of others to be filtered."""
        super().__init__(node, cls, name, qos[:5], Client, Subscription)
        self.awaited = (self._feedback, self._status, self._goal, self._cancel, self._result)
        self.send_goal_request = self._goal.send_request
        self.send_cancel_request = self._cancel.send_request
        self.send_result_request = self._result.send_request

    def configure_feedback_subscription_filter_add_goal_id(self, _goal: bytes) -> bool:
        """The filter only saves work: rclpy drops the feedback of other goals in any case."""
        return True

    configure_feedback_subscription_filter_remove_goal_id = (
        configure_feedback_subscription_filter_add_goal_id
    )

    def is_action_server_available(self) -> bool:
        return all(part.peer_count() for part in self._parts)

    def take_goal_response(self, cls: RosType) -> tuple[int | None, RosMessage]:
        return _numbered(*self._goal.take_response(cls))

    def take_cancel_response(self, cls: RosType) -> tuple[int | None, RosMessage]:
        return _numbered(*self._cancel.take_response(cls))

    def take_result_response(self, cls: RosType) -> tuple[int | None, RosMessage]:
        return _numbered(*self._result.take_response(cls))

    def take_feedback(self, _cls: RosType) -> RosMessage:
        return self._feedback.queue.popleft() if self._feedback.queue else None

    def take_status(self, _cls: RosType) -> RosMessage:
        return self._status.queue.popleft() if self._status.queue else None


def _numbered(header: RequestId | None, response: RosMessage) -> tuple[int | None, RosMessage]:
    return header.sequence_number if header else None, response


class ActionGoalHandle(Handle):
    def __init__(self, server: "ActionServer", info: RosMessage) -> None:
        super().__init__(server.graph)
        self.info = info
        self.status = GoalStatus.STATUS_ACCEPTED
        self.changed = self.graph.clock.now
        server.goals[_key(info)] = self

    def get_status(self) -> int:
        return self.status

    def is_active(self) -> bool:
        return self.status in _TRANSITIONS

    def allows(self, event: str) -> bool:
        return event in _TRANSITIONS.get(self.status, {})

    def update_goal_state(self, event: Any) -> None:
        if not self.allows(event.name):
            cause = f"invalid transition from status {self.status} with event {event.name}"
            raise _rclpy.RCLError(f"Failed to update goal state: {cause}")
        self.status, self.changed = _TRANSITIONS[self.status][event.name], self.graph.clock.now


def _key(info: RosMessage) -> bytes:
    return bytes(info.goal_id.uuid)


def _stamp(info: RosMessage) -> tuple[int, int]:
    return info.stamp.sec, info.stamp.nanosec


class ActionServer(_Action):
    def __init__(
        self, node: Node, clock: object, cls: RosType, name: str, *qos_and_timeout: Any
    ) -> None:
        super().__init__(node, cls, name, qos_and_timeout[:-1], Service, Publisher)
        self.goals: dict[bytes, ActionGoalHandle] = {}
        self._expiry = Timer(clock, node, round(qos_and_timeout[-1] * SECOND), autostart=False)
        self.awaited = (self._goal, self._cancel, self._result, self._expiry)
        self.publish_feedback = self._feedback.publish

    def take_goal_request(self, cls: RosType) -> tuple[RequestId | None, RosMessage]:
        return self._goal.service_take_request(cls)[::-1]

    def take_cancel_request(self, cls: RosType) -> tuple[RequestId | None, RosMessage]:
        return self._cancel.service_take_request(cls)[::-1]

    def take_result_request(self, cls: RosType) -> tuple[RequestId | None, RosMessage]:
        return self._result.service_take_request(cls)[::-1]

    def send_goal_response(self, header: RequestId, response: RosMessage) -> None:
        self._goal.service_send_response(response, header)

    send_cancel_response = send_result_response = send_goal_response

    def goal_exists(self, info: RosMessage) -> bool:
        return _key(info) in self.goals

    def publish_status(self) -> None:
        goals = [
            GoalStatus(goal_info=goal.info, status=goal.status) for goal in self.goals.values()
        ]
        self._status.publish(GoalStatusArray(status_list=goals))

    def process_cancel_request(self, request: RosMessage, _cls: RosType) -> RosMessage:
        """An id names one goal, a stamp all those accepted by then, and neither means all."""
        key, stamp = _key(request.goal_info), _stamp(request.goal_info)
        only_one, everything = any(key) and not any(stamp), not any(key) and not any(stamp)
        chosen = [
            goal.info
            for goal_id, goal in self.goals.items()
            if goal.allows("CANCEL_GOAL")
            and (everything or goal_id == key or (not only_one and _stamp(goal.info) <= stamp))
        ]
        reply = CancelGoal.Response(goals_canceling=chosen)
        if only_one and not chosen:
            known = key in self.goals
            reply.return_code = (
                reply.ERROR_GOAL_TERMINATED if known else reply.ERROR_UNKNOWN_GOAL_ID
            )
        return reply

    def notify_goal_done(self) -> None:
        if self._expiry.is_timer_canceled():
            self._expiry.reset_timer()

    def expire_goals(self, _limit: int) -> tuple[RosMessage, ...]:
        cutoff = self.graph.clock.now - self._expiry.get_timer_period()
        done = [goal for goal in self.goals.values() if not goal.is_active()]
        expired = [self.goals.pop(_key(goal.info)).info for goal in done if goal.changed <= cutoff]
        self._expiry.cancel_timer()
        if len(expired) < len(done):
            self._expiry.reset_timer()
        return tuple(expired)
