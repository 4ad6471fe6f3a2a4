import time
from functools import partial
from itertools import cycle

import pytest
import rclpy
from hypothesis import example, given, settings, strategies as st
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup, ReentrantCallbackGroup
from rclpy.duration import Duration
from rclpy.executors import Executor, MultiThreadedExecutor, SingleThreadedExecutor
from std_msgs.msg import Int32
from std_srvs.srv import Trigger

from cdv_bench.core.clock import nanos
from cdv_bench.ros.lockstep.executors import rclpy_round
from cdv_bench.ros.lockstep.simulation import Simulation

pytestmark = pytest.mark.ros


def test_a_timer_keeps_to_its_grid_and_skips_what_it_missed(sim, run, spin):
    def body(node):
        times = []

        def tick():
            times.append(sim.now)
            time.sleep(0.25 if len(times) == 2 else 0)

        node.create_timer(0.1, tick)
        spin(node, 0.65)
        return times

    assert run(body) == [0.1, 0.2, 0.45, 0.5, 0.6]


def test_a_timer_can_be_cancelled_and_reset(sim, run, spin):
    def body(node):
        times = []
        timer = node.create_timer(1, lambda: (times.append(sim.now), timer.cancel()))
        spin(node, 3.5)
        timer.reset()
        left = timer.time_until_next_call()
        spin(node, 3)
        return times, left, timer.is_canceled()

    assert run(body) == ([1.0, 4.5], nanos(1), True)


def test_sleep_for_takes_simulated_time_on_every_kind_of_clock(sim, run):
    def body(node):
        clocks = [node.get_clock(), rclpy.clock.Clock()]
        return [(clock.sleep_for(Duration(seconds=2)), sim.now) for clock in clocks]

    assert run(body) == [(True, 2.0), (True, 4.0)]


@pytest.mark.parametrize(
    ("executor", "group", "expected"),
    [
        (SingleThreadedExecutor, ReentrantCallbackGroup, [0.0, 1.0, 2.0]),
        (MultiThreadedExecutor, MutuallyExclusiveCallbackGroup, [0.0, 1.0, 2.0]),
        (MultiThreadedExecutor, ReentrantCallbackGroup, [0.0, 0.0, 0.0]),
    ],
)
def test_callbacks_overlap_only_on_threads_and_in_a_reentrant_group(
    sim, run, spin, executor, group, expected
):
    def body(node):
        began = []

        def slow(_):
            began.append(sim.now)
            time.sleep(1)

        node.create_subscription(Int32, "t", slow, 10, callback_group=group())
        publisher = node.create_publisher(Int32, "t", 10)
        for _ in range(3):
            publisher.publish(Int32())
        spin(node, 5, executor())
        return began

    assert run(body) == expected


@pytest.mark.parametrize(
    ("executor", "answers"), [(SingleThreadedExecutor, 0), (MultiThreadedExecutor, 1)]
)
def test_a_blocking_call_in_a_callback_deadlocks_where_it_would_on_the_robot(
    sim, executor, answers
):
    got = []

    def main():
        rclpy.init()
        node = rclpy.create_node("node")
        client = node.create_client(Trigger, "s", callback_group=ReentrantCallbackGroup())
        node.create_timer(1, lambda: got.append(client.call(Trigger.Request())))
        rclpy.spin(node, executor())

    sim.peer.offer("/s", "std_srvs/Trigger", lambda _: {})
    sim.start(main)
    sim.advance(1.5)
    assert len(got) == answers


@pytest.mark.parametrize("executor", [SingleThreadedExecutor, MultiThreadedExecutor])
def test_an_exception_in_even_the_last_callback_ends_the_program(run, executor):
    def body(node):
        timer = node.create_timer(1, lambda: (timer.cancel(), 1 / 0))
        rclpy.spin(node, executor())

    with pytest.raises(ZeroDivisionError):
        run(body)


def test_guard_conditions_and_tasks_are_served(run, spin):
    def body(node):
        done = []
        executor = SingleThreadedExecutor()
        guard = node.create_guard_condition(lambda: executor.create_task(done.append, "task"))
        node.create_timer(1, guard.trigger)
        spin(node, 2.5, executor)
        return done

    assert run(body) == ["task", "task"]


def test_a_node_may_move_between_executors(run, spin):
    def body(node):
        ticks, first, second = [], SingleThreadedExecutor(), SingleThreadedExecutor()
        node.create_timer(1, lambda: ticks.append(1))
        for executor in (first, second, first):
            spin(node, 2.1, executor)
        return len(ticks)

    assert run(body) == 6


def test_a_node_that_spins_until_the_clock_has_started_goes_on(sim, run):
    def body(node):
        while not node.get_clock().now().nanoseconds:
            rclpy.spin_once(node)
        return sim.now

    assert run(body) == 0.001


def test_a_partial_callback_gets_its_timers_information(run, spin):
    def body(node):
        def tick(times, info: TimerInfo):
            times.append(info.actual_call_time.nanoseconds)

        node.create_timer(1, partial(tick, times := []))
        spin(node, 1.5)
        return times

    TimerInfo = getattr(rclpy.timer, "TimerInfo", None) or pytest.skip("Jazzy has no TimerInfo")
    assert run(body) == [nanos(1)]


def test_a_loop_that_only_polls_lets_time_pass(sim, run):
    def body(node):
        ticks = []
        node.create_timer(0.05, lambda: ticks.append(1))
        while not ticks:
            rclpy.spin_once(node, timeout_sec=0)
        return sim.now

    assert run(body) == pytest.approx(0.05, abs=0.002)


def test_two_callbacks_that_feed_each_other_do_not_stop_the_clock(sim, run, spin):
    def body(node):
        publisher = node.create_publisher(Int32, "t", 1)
        node.create_subscription(Int32, "t", publisher.publish, 1)
        publisher.publish(Int32())
        spin(node, 0.005)
        return sim.now

    assert run(body, 0.1) == pytest.approx(0.005, abs=0.002)


ENTITIES = st.lists(
    st.tuples(
        st.sampled_from(["timer", "subscription", "coroutine", "service"]),
        st.integers(0, 1),  # its node
        st.integers(1, 3),  # its period in tenths of a second, or its depth
        st.sampled_from([0, 0, 0.125]),  # how long its callback takes
    ),
    min_size=1,
    max_size=6,
)


def order_of_callbacks(entities, timeouts, quick):
    order = []

    def add(node, number, kind, size, seconds):
        def callback(*args):
            order.append((number, sim.now, args and getattr(args[0], "data", None)))
            seconds and time.sleep(seconds)
            return Trigger.Response()

        async def coroutine(message):
            callback(message)

        if kind == "timer":
            node.create_timer(size / 10, lambda: callback())
        elif kind == "service":
            node.create_service(Trigger, "s", callback)
        else:
            node.create_subscription(
                Int32, "t", coroutine if kind == "coroutine" else callback, size
            )

    def main():
        rclpy.init()
        nodes, executor = [rclpy.create_node(name) for name in "ab"], SingleThreadedExecutor()
        for number, (kind, node, *rest) in enumerate(entities):
            add(nodes[node], number, kind, *rest)
        for node in nodes:
            executor.add_node(node)
        for timeout in cycle(timeouts):
            executor.spin_once(timeout_sec=timeout)

    with Simulation() as sim:
        if not quick:
            Executor._wait_for_ready_callbacks = rclpy_round  # until the simulation closes
        send, client = (
            sim.peer.advertise("/t", "std_msgs/Int32"),
            sim.peer.node.create_client(Trigger, "s"),
        )
        sim.start(main)
        for number in range(12):
            sim.advance(0.0701)
            send({"data": number})
            number % 5 or client.call_async(Trigger.Request())
    return order


TIMEOUTS = st.lists(st.sampled_from([None, 0, 0, 0.03125]), min_size=1, max_size=4).filter(
    lambda timeouts: set(timeouts) != {0}
)


@settings(max_examples=60)
@given(ENTITIES, TIMEOUTS)
@example([("timer", 0, 1, 0.125), ("subscription", 0, 1, 0)], [None, 0.03125, 0.03125])
def test_the_quick_lane_calls_back_in_the_order_of_rclpys_own_executor(entities, timeouts):
    expected = order_of_callbacks(entities, timeouts, quick=False)
    assert expected
    assert order_of_callbacks(entities, timeouts, quick=True) == expected
