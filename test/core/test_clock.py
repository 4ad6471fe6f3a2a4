import sys

import pytest
from hypothesis import given, strategies as st

from cdv_bench.core.clock import NEVER, SECOND, THE_CONTROLLER, Clock, Phase, Wakeup, nanos


@given(st.lists(st.tuples(st.integers(0, 5), st.sampled_from(Phase))))
def test_callbacks_run_by_time_then_phase_then_scheduling_order(entries):
    clock, ran = Clock(), []
    for index, (time, phase) in enumerate(entries):
        clock.call_at(time, lambda index=index: ran.append(index), phase)
    clock.run_before(NEVER)
    assert ran == sorted(range(len(entries)), key=entries.__getitem__)


def test_a_task_sleeps_in_simulated_time():
    clock, woke = Clock(), []
    clock.spawn(lambda: (clock.sleep(nanos(3600)), woke.append(clock.now)), "sleeper")
    clock.run_before(NEVER)
    assert woke == [3600 * SECOND]


@pytest.mark.parametrize(("notified_at", "outcome"), [(4, (True, 4)), (20, (False, 10))])
def test_a_wait_ends_once_by_wakeup_or_timeout(notified_at, outcome):
    clock, wakeup, seen = Clock(), Wakeup(), []

    def waiter():
        seen.append((clock.wait(wakeup, timeout=10), clock.now))
        clock.sleep(100)
        seen.append(clock.now)

    clock.spawn(waiter, "waiter")
    clock.call_at(notified_at, wakeup.notify)
    clock.run_before(NEVER)
    assert seen == [outcome, outcome[1] + 100]


def test_a_failing_task_stops_the_clock_and_keeps_its_error():
    clock, ran = Clock(), []
    task = clock.spawn(lambda: 1 / 0, "faulty")
    clock.call_at(1, lambda: ran.append(True))
    clock.run_before(NEVER)
    assert clock.failed
    assert (clock.failed is task, type(task.error), ran) == (True, ZeroDivisionError, [])


def test_halting_unwinds_a_task_that_swallows_everything():
    clock = Clock()

    def stubborn():
        for _ in range(3):
            try:
                clock.sleep(10)
            except BaseException:
                continue
        raise ValueError("in teardown")

    task = clock.spawn(stubborn, "stubborn")
    clock.run_before(5)
    clock.halt()
    assert task.dead
    assert clock.failed is None


def test_the_tracer_is_on_only_inside_the_controllers_tasks():
    class Tracer:
        on = False

        def resume(self):
            self.on = True

        def pause(self):
            self.on = False

    tracer, seen = Tracer(), {}
    clock = Clock(tracer)
    clock.spawn(lambda: seen.update(controller=tracer.on), "controller", owner=THE_CONTROLLER)
    clock.spawn(lambda: seen.update(bench=tracer.on), "bench")
    clock.run_before(NEVER)
    assert seen == {"controller": True, "bench": False}


def test_a_task_that_swallows_every_halt_is_ended_too():
    clock, tracer = Clock(), sys.gettrace()

    def deaf():
        while True:
            try:  # noqa: SIM105
                clock.sleep(10)
            except BaseException:
                pass

    task = clock.spawn(deaf, "deaf")
    clock.run_before(100)
    clock.halt()
    assert task.dead
    assert sys.gettrace() is tracer
