import asyncio
import datetime
import importlib
import os
import queue
import random
import select
import signal
import socket
import subprocess
import sys
import threading
import time
import timeit
import uuid
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
import rclpy
from rclpy.executors import MultiThreadedExecutor
from std_srvs.srv import Trigger

from cdv_bench.core.errors import ControllerError
from cdv_bench.ros.lockstep.simulation import Simulation

pytestmark = pytest.mark.ros


@pytest.mark.parametrize(
    "read",
    [
        lambda: time.time(),
        lambda: time.monotonic(),
        lambda: time.perf_counter(),
        lambda: time.time_ns() / 1e9,
        lambda: time.clock_gettime(time.CLOCK_MONOTONIC),
        lambda: time.mktime(time.localtime()),
        lambda: time.mktime(time.strptime(time.ctime())),
        lambda: time.mktime(time.strptime(time.strftime("%c"), "%c")),
        lambda: timeit.default_timer(),
        lambda: datetime.datetime.now().timestamp(),
        lambda: rclpy.clock.Clock().now().nanoseconds / 1e9,
    ],
)
def test_every_clock_follows_simulated_time(run, read):
    def body(node):
        before = read()
        time.sleep(3600)
        return read() - before

    assert run(body, 3600) == 3600


def later(seconds, function):
    threading.Timer(seconds, function).start()


def wait_for_event():
    later(2, (event := threading.Event()).set)
    return event.wait()


def wait_for_queue(kind):
    later(2, lambda: items.put(True))
    return (items := kind()).get()


def wait_for_lock(kind):
    def hold():
        with lock:
            time.sleep(2)

    lock = kind()
    threading.Thread(target=hold).start()
    time.sleep(1)
    return not lock.acquire(timeout=0.5) and lock.acquire()


def wait_for_thread():
    (thread := threading.Thread(target=time.sleep, args=[2])).start()
    thread.join(1)
    alive = thread.is_alive()
    thread.join()
    return alive and not thread.is_alive()


def wait_for_pool():
    with ThreadPoolExecutor(2) as pool:
        return len(list(pool.map(time.sleep, [1, 1, 1, 1]))) == 4


@pytest.mark.parametrize(
    "waits",
    [
        wait_for_event,
        lambda: not threading.Event().wait(2),
        lambda: wait_for_queue(queue.Queue),
        lambda: wait_for_queue(queue.SimpleQueue),
        lambda: wait_for_lock(threading.Lock),
        lambda: wait_for_lock(threading.RLock),
        lambda: wait_for_lock(threading.Semaphore),
        wait_for_thread,
        wait_for_pool,
    ],
)
def test_threads_wait_for_each_other_in_simulated_time(sim, run, waits):
    assert run(lambda node: (waits(), sim.now)) == (True, 2.0)


def test_each_thread_has_its_own_identity_and_locals(run):
    def body(node):
        local, seen = threading.local(), []
        local.value = "main"

        def look():
            seen.append((threading.current_thread().name, threading.get_ident(), vars(local)))

        threading.Thread(target=look, name="other").start()
        time.sleep(1)
        look()
        return seen

    assert run(body) == [("other", 2, {}), ("MainThread", 1, {"value": "main"})]


def test_threads_are_listed_and_their_names_start_afresh(run):
    def body(node):
        later(1, int)
        return [thread.name for thread in threading.enumerate()], threading.active_count()

    assert run(body) == (["MainThread", "Thread-1"], 2)


def test_a_set_of_futures_has_an_order_that_does_not_follow_their_addresses(run):
    def body(node):
        with ThreadPoolExecutor(2) as pool:
            return [each.result() for each in wait([pool.submit(int, n) for n in range(9)]).done]

    assert run(body) == list(range(9))


def test_two_threads_may_each_flood_a_pool(run):
    def flood(_):
        with ThreadPoolExecutor(1) as pool:
            return sum(pool.map(int, range(300)))

    assert run(lambda node: list(ThreadPoolExecutor(2).map(flood, "ab"))) == [44850] * 2


@pytest.mark.parametrize(
    "is_waiting", [lambda items, _: not items.qsize(), lambda _, thread: thread.is_alive()]
)
def test_a_busy_wait_on_another_thread_lets_it_run(sim, run, is_waiting):
    def body(node):
        items = queue.Queue()
        (thread := threading.Timer(0.01, items.put, [1])).start()
        while is_waiting(items, thread):
            pass
        return sim.now

    assert run(body) == pytest.approx(0.01, abs=0.002)


def test_a_rate_sleeps_beside_a_spin_thread(sim, run):
    def body(node):
        threading.Thread(target=rclpy.spin, args=[node], daemon=True).start()
        rate = node.create_rate(4)
        return [rate.sleep() or sim.now for _ in range(3)]

    assert run(body) == [0.25, 0.5, 0.75]


def test_a_busy_wait_on_a_future_lets_the_spin_thread_run(sim, run):
    sim.peer.offer("/s", "std_srvs/Trigger", lambda _: {"message": "here"})

    def body(node):
        threading.Thread(target=rclpy.spin, args=[node], daemon=True).start()
        future = node.create_client(Trigger, "s").call_async(Trigger.Request())
        while not future.done():
            pass
        return future.result().message

    assert run(body) == "here"


def test_daemon_threads_stop_when_main_returns_and_others_keep_the_program_alive(sim, run):
    def body(node):
        def tick():
            while not time.sleep(1):
                ticks.append(sim.now)

        ticks = []
        threading.Thread(target=tick, daemon=True).start()
        threading.Thread(target=time.sleep, args=[2.5]).start()
        return ticks

    assert run(body) == [1.0, 2.0]
    assert sim.nodes == []


def test_an_exception_in_a_thread_fails_the_program(run):
    with pytest.raises(ZeroDivisionError):
        run(lambda node: threading.Thread(target=lambda: 1 / 0).start())


def draws(seed):
    def main():
        found.extend([uuid.uuid4(), random.Random().random(), np.random.default_rng().random()])

    found = []
    with Simulation(seed=seed) as sim:
        sim.start(main)
        sim.advance()
    return found


def test_unseeded_randomness_comes_from_the_simulations_seed():
    assert draws(1) == draws(1)
    assert not set(draws(1)) & set(draws(2))


def receive():
    ours, theirs = socket.socketpair()
    with ours, theirs:
        ours.recv(1)


@pytest.mark.parametrize(
    "block",
    [
        lambda: receive(),
        lambda: select.select([], [], [], 1),
        lambda: subprocess.run([sys.executable, "-c", ""], check=True),
        lambda: input(),
        lambda: (loop := asyncio.new_event_loop()).run_until_complete(loop.create_future()),
        lambda: os.kill(os.getpid(), 0),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_what_cannot_be_simulated_is_refused_at_its_line_even_if_the_node_catches_all(run, block):
    def body(node):
        try:
            block()
        except BaseException:
            return "carried on"

    with pytest.raises(ControllerError, match="--attach process") as raised:
        run(body)
    lines = (block.__code__.co_firstlineno, receive.__code__.co_firstlineno + 3)
    assert raised.value.where in [(__file__, line) for line in lines]


def test_a_node_cannot_take_the_workers_signals_or_end_it(run):
    before = signal.getsignal(signal.SIGTERM)

    def body(node):
        signal.signal(signal.SIGTERM, print)
        os._exit(3)

    with pytest.raises(ControllerError, match="status 3"):
        run(body)
    assert signal.getsignal(signal.SIGTERM) is before


def test_an_exit_from_any_thread_ends_the_whole_program_at_once(sim):
    def leave():
        try:
            os._exit(0)
        finally:
            seen.append("finally")

    def main():
        later(1, leave)
        later(2, lambda: seen.append("timer"))
        signal.pause()

    seen = []
    sim.start(main)
    sim.advance(3)
    assert seen == []


def test_a_nodes_own_keyboard_interrupt_is_its_crash(run):
    def own(node):
        raise KeyboardInterrupt

    with pytest.raises(RuntimeError, match="raised KeyboardInterrupt"):
        run(own)


def test_ctrl_c_passes_through_a_node(run):
    with pytest.raises(KeyboardInterrupt):
        run(lambda node: signal.default_int_handler(signal.SIGINT, None))


def test_closing_leaves_no_task_no_thread_and_no_patch():
    def snapshot():
        owners = (
            time,
            threading,
            threading.Thread,
            datetime.datetime,
            rclpy.clock.Clock,
            socket.socket,
        )
        return [dict(vars(owner)) for owner in owners], list(sys.argv), threading.enumerate()

    def main():
        rclpy.init()
        node = rclpy.create_node("stubborn")
        node.create_timer(0.1, lambda: time.sleep(100))
        try:
            rclpy.spin(node, MultiThreadedExecutor())
        finally:
            time.sleep(1)
            raise RuntimeError("in teardown")

    before = snapshot()
    with Simulation() as sim:
        sim.start(main)
        sim.advance(1)
    assert len(sim.clock.tasks) > 1
    assert all(task.dead for task in sim.clock.tasks)
    assert sim.clock.failed is None
    assert snapshot() == before
    assert not rclpy.ok()


def test_a_real_thread_keeps_real_time_while_a_simulation_is_open(sim):
    seen = []
    thread = threading.Thread(target=lambda: seen.append(time.time()))
    thread.start()
    thread.join()
    assert seen[0] == pytest.approx(time.clock_gettime(time.CLOCK_REALTIME), abs=600)


def test_the_one_test_that_imports_a_library_is_like_any_other(tmp_path, monkeypatch):
    (tmp_path / "slow_library.py").write_text(
        "import random, subprocess, time, uuid\n"
        "time.sleep(0.001), random.random(), uuid.uuid4(), subprocess.run('true')\n"
    )
    monkeypatch.syspath_prepend(tmp_path)

    def main():
        importlib.import_module("slow_library")
        found.append((time.time(), random.random(), uuid.uuid4()))

    found = []
    for _ in range(2):
        with Simulation() as sim:
            random.seed(0)
            sim.start(main)
            sim.advance(1)
    assert found[0] == found[1]
