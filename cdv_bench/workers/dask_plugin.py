"""What a campaign keeps on each Dask worker: the bench's files, and worker processes."""

import os
import shutil
import socket
import time
from pathlib import Path
from threading import Lock
from typing import NamedTuple, Self, cast
from uuid import uuid4

from distributed import Reschedule, Worker, WorkerPlugin, get_worker
from tornado.ioloop import PeriodicCallback

from cdv_bench.core.errors import CdvError
from cdv_bench.core.files import shipped
from cdv_bench.generate.scenario import Setup
from cdv_bench.store.fingerprint import fingerprint
from cdv_bench.store.relocation import Relocation
from cdv_bench.workers.jobs import Job, Limits, Reply
from cdv_bench.workers.pool import LocalPool
from cdv_bench.workers.watchdog import memory_share_mb

# A campaign that was killed cannot say so. Its processes go once they have had no work this long.
_IDLE_S = 120.0

Batch = tuple[list[Reply], float]  # with the seconds that its jobs took
MAX_BYTES = 64 * 2**20  # the scheduler keeps the archive in memory, and sends it to every worker


class BenchArchive(NamedTuple):
    """`files` are the user's, by absolute path, and `programs` those that can be run.

    `install` is where cdv_bench's own files lie.
    """

    setup: Setup
    fingerprint: dict[str, str]
    files: dict[str, bytes]
    programs: set[str]
    install: tuple[str, ...]

    @classmethod
    def pack(cls, setup: Setup) -> Self:
        from cdv_bench.run.loading import sources

        install = _install()
        named = ".py" in setup.bench or ".py" in (setup.controller or "")
        users = [f for f in sources(setup) if named and not any(map(f.is_relative_to, install))]
        if sum(file.stat().st_size for file in users) > MAX_BYTES:
            users = []  # they must be there already, which the fingerprint checks
        files = {str(file): file.read_bytes() for file in users}
        programs = {name for name in files if os.access(name, os.X_OK)}
        return cls(setup, fingerprint(setup), files, programs, install)

    def unpack(self, folder: Path) -> Relocation:
        """Copy the files into a folder, unless they are here already; and say where all went."""
        moves = dict(zip(self.install, _install(), strict=True))
        if not all(_holds(Path(name), content) for name, content in self.files.items()):
            for name, content in self.files.items():
                copy = folder / name.lstrip("/")
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
                if name in self.programs:
                    copy.chmod(0o700)
                moves[name] = str(copy)
        return Relocation(moves)


def _install() -> tuple[str, ...]:
    data = (shipped(name) for name in ("agents", "models", "worlds"))
    return tuple(map(str, (Path(__file__).resolve().parents[1], *data)))


def _holds(file: Path, content: bytes) -> bool:
    return file.is_file() and file.read_bytes() == content


class CampaignPlugin(WorkerPlugin):
    """The scheduler hands it to every worker, those that join later too."""

    def __init__(self, archive: BenchArchive, limits: Limits) -> None:
        self.name = f"cdv-bench-{uuid4().hex}"
        self._archive = archive
        self._limits = limits

    def setup(self, worker: Worker) -> None:
        self._folder = Path(worker.local_directory, self.name)
        self._here = self._archive.unpack(self._folder)
        self._there = self._here.back()
        share = self._limits.memory_mb or memory_share_mb(worker.state.nthreads)
        self._limits = self._limits._replace(memory_mb=share)
        self._idle: list[LocalPool] = []
        self._lock = Lock()
        self._used = time.monotonic()
        self._closed = False
        self._sweeper = PeriodicCallback(self._sweep, 10_000)
        self._sweeper.start()

    def teardown(self, worker: Worker) -> None:
        self._closed = True
        self._sweeper.stop()
        self._sweep()
        shutil.rmtree(self._folder, ignore_errors=True)

    def run(self, job: Job) -> Reply:
        """A Dask worker that is shutting down gives its jobs back, for another to run."""
        if self._closed:
            raise Reschedule
        with self._lock:
            pool = self._idle.pop() if self._idle else None
        try:
            return self._there(self._run_on(pool or self._new_pool(), self._here(job)))
        except CdvError as error:
            cause = f"on the worker at {socket.gethostname()}: {self._there(str(error))}"
            return Reply(type(error)(cause))

    def _run_on(self, pool: LocalPool, job: Job) -> Reply:
        pool.submit(0, job)
        done: list[tuple[int, Reply]] = []
        try:
            while not done and not self._closed:
                done = pool.collect()
        finally:
            self._release(pool, reusable=bool(done))
        if not done:
            raise Reschedule
        return done[0][1]

    def _release(self, pool: LocalPool, reusable: bool) -> None:
        with self._lock:
            self._used = time.monotonic()
            if reusable and not self._closed:
                self._idle.append(pool)
                return
        pool.close()

    def _new_pool(self) -> LocalPool:
        setup = self._here(self._archive.setup)
        return LocalPool(setup, 1, self._limits, self._archive.fingerprint)

    def _sweep(self) -> None:
        with self._lock:
            while self._idle and (self._closed or time.monotonic() - self._used > _IDLE_S):
                self._idle.pop().close()


def run_jobs(name: str, jobs: list[Job]) -> Batch:
    """A Dask task."""
    plugin, began = cast(CampaignPlugin, get_worker().plugins[name]), time.monotonic()
    return [plugin.run(job) for job in jobs], time.monotonic() - began
