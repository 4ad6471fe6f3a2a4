"""A node of the bench's own on real DDS, read by polling."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import rclpy
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription

from cdv_bench.ros.interfaces import RosMessage, RosType

Subscriber: TypeAlias = "Subscription[RosMessage]"  # only later releases can subscript it

# Subscriptions are read in bursts, and must not lose the start of one.
DEPTH = 1000


def open_node(name: str) -> Node:
    """A node with a DDS participant of its own, which knows nothing of earlier tests' nodes."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    return rclpy.create_node(
        name, context=context, enable_rosout=False, start_parameter_services=False
    )


def close_node(node: Node) -> None:
    node.destroy_node()
    node.context.try_shutdown()
    node.context.destroy()


def subscribe(node: Node, cls: RosType, topic: str, qos: QoSProfile) -> Subscriber:
    """A subscription to `drain`. An executor would cost more than the messages do."""
    quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
    qos.depth = DEPTH
    subscription = node.create_subscription(cls, topic, lambda _: None, qos, event_callbacks=quiet)
    subscription._executor_event = True  # so that no executor takes from it
    return subscription


def drain(
    subscription: Subscriber, raw: bool = False
) -> Iterator[tuple[RosMessage, Mapping[str, Any]]]:
    """Each waiting message, with its `source_timestamp` and `received_timestamp`."""
    while taken := subscription.handle.take_message(subscription.msg_type, raw):
        yield taken
