import asyncio
import datetime
import importlib
import os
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

import numpy as np
import pytest
import rclpy
from rclpy.executors import MultiThreadedExecutor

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
