"""Worker processes on this machine, replaced when they die or the watchdog gives up on them."""

import os
import selectors
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from cdv_bench.attach.kinds import attachment_kind
from cdv_bench.core.errors import BenchError, CdvError, ControllerError
from cdv_bench.run.input_states import Inputs, add_inputs
from cdv_bench.workers.child import Child, take_or_start
from cdv_bench.workers.jobs import NOT_THE_CONTROLLERS, Job, Limits, Lost, Met, Pool, Reply
from cdv_bench.workers.watchdog import TICK_S, Watchdog, cause_of_death, memory_share_mb

if TYPE_CHECKING:
    from cdv_bench.generate.scenario import Setup

# A kill from outside says nothing about the test, so the test gets another worker. A crash gets
# none: one that did not come again would turn into a pass.
_ATTEMPTS = 4
_FAILED_STARTS = 20  # in a row; by then the kills are no accident
_LOADING_S = 120.0  # a user's imports may be slow, and no simulated time passes in them
_LAUNCHING_S = 30.0  # a controller in its own process is started anew for each test
_CLOSING_S = 0.5  # for idle workers to tidy up, without holding up the reports


class _Task(NamedTuple):
    ticket: int
    job: Job
    attempt: int = 1


@dataclass(eq=False)
class _Worker:
    child: Child
    watchdog: Watchdog
    loading: bool = True
    task: _Task | None = None
    inputs: Inputs = field(default_factory=dict)

    def reply(self, value: object, output: str) -> Reply:
        inputs, self.inputs = self.inputs, {}
        return Reply(value, output, inputs)

    @property
    def idle(self) -> bool:
        return not self.loading and self.task is None


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalPool(Pool):
    """A worker has one job at a time, so a crash and a print belong to exactly that job.

    A `fingerprint` is as for `hold_to`, but binds the first workers too.
    """

    def __init__(
        self,
        setup: "Setup",
        size: int,
        limits: Limits | None = None,
        fingerprint: dict[str, str] | None = None,
    ) -> None:
        super().__init__()
        self._fingerprint = fingerprint
        limits = limits or Limits()
        self._setup = setup
        self._launches = bool(setup.attach) and not attachment_kind(setup.attach).in_process
        self._hang_s = limits.hang_s
        self._patience_s = limits.hang_s + (_LAUNCHING_S if self._launches else 0)
        self._memory_mb = limits.memory_mb or memory_share_mb(size)
        self._selector = selectors.DefaultSelector()
        self._queue: deque[_Task] = deque()
        self._done: list[tuple[int, Reply]] = []
        self._failed_starts = 0
        self._next_round = 0.0
        self._workers = [self._start() for _ in range(size)]

    @property
    def capacity(self) -> int:
        return 2 * len(self._workers)

    def hold_to(self, fingerprint: dict[str, str]) -> None:
        self._fingerprint = fingerprint

    def submit(self, ticket: int, job: Job) -> None:
        self._queue.append(_Task(ticket, job))
        self._hand_out()

    def collect(self) -> list[tuple[int, Reply]]:
        self._turn()
        done, self._done = self._done, []
        return done

    def close(self) -> None:
        workers, self._workers = self._workers, []
        deadline = time.monotonic() + _CLOSING_S
        for worker in workers:
            worker.child.send(None)
        for worker in workers:
            worker.child.wait(deadline - time.monotonic() if worker.idle else 0)
            worker.child.kill()
        self._selector.close()

    def _start(self) -> _Worker:
        child = take_or_start(confine=self._launches)
        worker = _Worker(child, Watchdog(child, self._memory_mb))
        worker.watchdog.start(max(_LOADING_S, self._patience_s))
        child.send((self._setup, self._fingerprint, self._hang_s))
        self._selector.register(child.connection, selectors.EVENT_READ, worker)
        self._selector.register(child.output, selectors.EVENT_READ, worker)
        return worker

    def _turn(self) -> None:
        for key, _ in self._selector.select(TICK_S):
            worker = key.data
            if worker not in self._workers:  # replaced earlier in this turn
                continue
            if key.fileobj is worker.child.connection:
                self._receive(worker)
            elif not worker.child.drain():
                self._selector.unregister(key.fd)
        self._hand_out()
        if time.monotonic() >= self._next_round:
            self._next_round = time.monotonic() + TICK_S
            self._make_round()

    def _make_round(self) -> None:
        for worker in self._workers:
            # A worker's own child may hold the channel open after the worker has died.
            dead = worker.child.process.poll() is not None
            if worker.child.connection.poll():
                continue
            if dead:
                self._replace(worker, cause_of_death(worker.child))
            elif not worker.idle and (lost := worker.watchdog.check()):
                self._replace(worker, lost)

    def _hand_out(self) -> None:
        for worker in self._workers:
            if self._queue and worker.idle:
                worker.task = self._queue.popleft()
                worker.watchdog.start(self._patience_s)
                worker.child.send(worker.task.job)

    def _receive(self, worker: _Worker) -> None:
        try:
            value = worker.child.connection.recv()
        except (EOFError, OSError):
            self._replace(worker, cause_of_death(worker.child))
            return
        if isinstance(value, Met):
            add_inputs(worker.inputs, value.inputs)
        elif worker.loading:
            self._loaded(worker, value)
        elif isinstance(value, Lost):
            self._replace(worker, value)
        elif worker.task:
            reply = worker.reply(value, worker.child.take_output())
            self._done.append((worker.task.ticket, reply))
            worker.task = None

    def _loaded(self, worker: _Worker, value: CdvError | Lost | None) -> None:
        output = worker.child.take_output()
        if value is not None:
            raise value if isinstance(value, CdvError) else _unloadable(value, output)
        worker.loading = False
        self._failed_starts = 0

    def _replace(self, worker: _Worker, lost: Lost) -> None:
        output, task = worker.child.take_output(), worker.task
        self._failed_starts += worker.loading
        if worker.loading and (lost.kind != "killed" or self._failed_starts > _FAILED_STARTS):
            raise _unloadable(lost, output)
        if task and lost.kind == "killed" and task.attempt < _ATTEMPTS:
            self._queue.appendleft(task._replace(attempt=task.attempt + 1))
        elif task:
            self._done.append((task.ticket, worker.reply(lost, output)))
        self._selector.unregister(worker.child.connection)
        with suppress(KeyError):
            self._selector.unregister(worker.child.output)
        self._workers[self._workers.index(worker)] = self._start()
        worker.child.kill()


def _unloadable(lost: Lost, output: str) -> CdvError:
    error = BenchError if lost.kind in NOT_THE_CONTROLLERS else ControllerError
    details = lost.traceback or output[-2000:]
    return error(f"a worker could not load the bench: {lost.message}\n{details}".rstrip())
