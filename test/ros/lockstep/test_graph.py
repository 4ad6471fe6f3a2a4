from contextlib import suppress

import numpy as np
import pytest
import rclpy
from geometry_msgs.msg import Twist
from rclpy.duration import Duration
from rclpy.event_handler import PublisherEventCallbacks, SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from rclpy.wait_for_message import wait_for_message
from std_msgs.msg import Float32, Float64MultiArray, Int32, String

from cdv_bench.attach.wall_time import WALL_START
from cdv_bench.core.clock import nanos
from cdv_bench.core.errors import ControllerError
from cdv_bench.ros.arguments import command_line

pytestmark = pytest.mark.ros

LATCHED = QoSProfile(depth=2, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def listen(node, qos, topic="t", cls=Int32, **options):
    heard = []
    node.create_subscription(cls, topic, lambda m: heard.append(m.data), qos, **options)
    return heard


def send(publisher, count):
    for number in range(count):
        publisher.publish(Int32(data=number))


@pytest.mark.parametrize(
    ("qos", "expected"),
    [(1, [4]), (3, [2, 3, 4]), (QoSProfile(history=HistoryPolicy.KEEP_ALL), [0, 1, 2, 3, 4])],
)
def test_a_subscription_keeps_only_as_many_as_its_depth(run, spin, qos, expected):
    def body(node):
        heard = listen(node, qos)
        send(node.create_publisher(Int32, "t", 10), 5)
        spin(node, 1)
        return heard

    assert run(body) == expected


@pytest.mark.parametrize(
    ("offered", "requested", "expected"),
    [(LATCHED, LATCHED, [3, 4]), (LATCHED, 10, []), (10, 10, [])],
)
def test_a_late_subscription_catches_up_only_if_both_ends_are_latched(
    run, spin, offered, requested, expected
):
    def body(node):
        send(node.create_publisher(Int32, "t", offered), 5)
        heard = listen(node, requested)
        spin(node, 1)
        return heard

    assert run(body) == expected


@pytest.mark.parametrize(("delay", "expected"), [(0.4, [0, 1]), (0.6, [])])
def test_a_message_past_its_lifespan_is_neither_read_nor_latched(run, spin, delay, expected):
    def body(node):
        brief = QoSProfile(depth=2, durability=LATCHED.durability, lifespan=Duration(seconds=0.5))
        early = listen(node, 10)
        send(node.create_publisher(Int32, "t", brief), 2)
        node.get_clock().sleep_for(Duration(seconds=delay))
        late = listen(node, LATCHED)
        spin(node, 1)
        return early, late

    assert run(body) == (expected, expected)


@pytest.mark.parametrize(
    ("offered", "requested", "policy"),
    [(qos_profile_sensor_data, 10, "RELIABILITY"), (10, LATCHED, "DURABILITY")],
)
def test_a_qos_mismatch_delivers_nothing_and_warns_as_rclpy_does(
    sim, run, spin, offered, requested, policy
):
    def body(node):
        heard, publisher = listen(node, requested), node.create_publisher(Int32, "t", offered)
        send(publisher, 1)
        spin(node, 1)
        return heard, publisher.get_subscription_count()

    assert run(body) == ([], 0)
    assert [policy in line.text for line in sim.logs] == [True, True]


def test_no_message_is_shared_between_sender_and_receivers(run, spin):
    def body(node):
        got = []
        for _ in range(2):
            node.create_subscription(Float64MultiArray, "t", got.append, 1)
        sent = Float64MultiArray(data=[1.0])
        node.create_publisher(Float64MultiArray, "t", 1).publish(sent)
        sent.data[0] = 2.0
        spin(node, 1)
        got[0].data[0] = 3.0
        return got[1].data.tolist()

    assert run(body) == [1.0]


def test_a_float32_is_rounded_as_on_the_wire(run, spin):
    def body(node):
        heard = listen(node, 1, cls=Float32)
        node.create_publisher(Float32, "t", 1).publish(Float32(data=0.1))
        spin(node, 1)
        return heard

    assert run(body) == [0.10000000149011612]


@pytest.mark.parametrize("topic", ["t", "another"])
def test_an_int_in_a_float_field_is_an_error_that_no_node_can_catch(run, topic):
    def body(node):
        node.create_subscription(Twist, topic, print, 1)
        command = Twist()
        command.linear.x = 1
        with suppress(Exception):
            node.create_publisher(Twist, "t", 1).publish(command)

    with pytest.raises(ControllerError, match=r"Vector3\.x takes a float, not the int 1"):
        run(body)


def test_a_numpy_scalar_that_ros_would_garble_is_named_as_one(run):
    message = Float32()
    message.data = np.float32(1.5)
    with pytest.raises(ControllerError, match=r"takes a float, not the numpy\.float32"):
        run(lambda node: node.create_publisher(Float32, "t", 1).publish(message))


def test_raw_subscriptions_and_message_info(run, spin):
    def body(node):
        raw, stamps = [], []
        node.create_subscription(Int32, "t", raw.append, 1, raw=True)
        node.create_subscription(
            Int32, "t", lambda _, info: stamps.append(info["source_timestamp"]), 1
        )
        spin(node, 2)
        node.create_publisher(Int32, "t", 1).publish(Int32(data=7))
        spin(node, 1)
        return deserialize_message(raw[0], Int32).data, stamps

    assert run(body) == (7, [WALL_START + nanos(2)])


@pytest.mark.parametrize(
    ("qos", "expected"), [(10, [(1.0, 0)]), (LATCHED, [(0.5, 1), (0.5, 2), (1.0, 0)])]
)
def test_what_is_published_before_discovery_is_lost_unless_latched(sim, run, spin, qos, expected):
    sim.graph.discovery = nanos(0.5)

    def body(node):
        heard = []
        node.create_subscription(Int32, "t", lambda m: heard.append((sim.now, m.data)), qos)
        send(publisher := node.create_publisher(Int32, "t", qos), 3)
        assert publisher.get_subscription_count() == 0
        spin(node, 1)
        send(publisher, 1)
        spin(node, 1)
        return heard

    assert run(body) == expected


def test_matched_events_count_up_and_down(run, spin):
    def body(node):
        counts = []
        events = PublisherEventCallbacks(matched=lambda info: counts.append(info.current_count))
        node.create_publisher(Int32, "t", 1, event_callbacks=events)
        subscription = node.create_subscription(Int32, "t", print, 1)
        spin(node, 1)
        node.destroy_subscription(subscription)
        spin(node, 1)
        return counts

    assert run(body) == [1, 0]


def test_a_deadline_callback_is_refused_rather_than_never_called(run):
    with pytest.raises(Exception, match=r"QoS deadline.*--attach process"):
        run(
            lambda node: listen(node, 1, event_callbacks=SubscriptionEventCallbacks(deadline=print))
        )


def test_wait_for_message_blocks_in_simulated_time(sim, run):
    send = sim.peer.advertise("/t", "std_msgs/String")
    sim.clock.call_at(nanos(3), lambda: send({"data": "late"}))

    def body(node):
        missed = wait_for_message(String, node, "t", time_to_wait=1)
        return missed, wait_for_message(String, node, "t")[1].data, sim.now

    assert run(body) == ((False, None), "late", 3.0)


def test_names_are_remapped_and_namespaced_by_rcl(run):
    def body(node):
        topics = [node.create_publisher(Int32, name, 1).topic_name for name in ("a", "b", "~/c")]
        return node.get_fully_qualified_name(), topics

    arguments = command_line(remap={"a": "/elsewhere", "__ns": "/cell", "__node": "press"})
    assert run(body, 1, arguments) == ("/cell/press", ["/elsewhere", "/cell/b", "/cell/press/c"])


def test_a_bad_name_raises_rclpys_own_error(run):
    with pytest.raises(rclpy.exceptions.InvalidTopicNameException):
        run(lambda node: node.create_publisher(Int32, "no spaces", 1))


def test_a_node_sees_the_simulated_graph(run):
    def body(node):
        other = rclpy.create_node("other")
        other.create_publisher(Int32, "t", LATCHED)
        info = node.get_publishers_info_by_topic("t")[0]
        return (
            node.get_node_names(),
            node.count_publishers("t"),
            dict(node.get_topic_names_and_types())["/t"],
            (info.node_name, info.qos_profile.depth),
            "/t" in dict(node.get_publisher_names_and_types_by_node("node", "/")),
        )

    assert run(body) == (["node", "other"], 1, ["std_msgs/msg/Int32"], ("other", 2), False)


def test_ends_of_different_types_are_not_matched_and_say_so(sim, run):
    def body(node):
        listen(node, 1, cls=String)
        return node.create_publisher(Int32, "t", 1).get_subscription_count()

    assert run(body) == 0
    assert [line.text for line in sim.logs] == ["Incompatible type on '/t'"] * 2
