import os
import queue
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import rclpy
from std_srvs.srv import Trigger

pytestmark = pytest.mark.ros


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
            return [
                future.result() for future in wait([pool.submit(int, n) for n in range(9)]).done
            ]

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
