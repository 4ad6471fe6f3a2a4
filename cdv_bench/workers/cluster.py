"""A pool whose workers are those of a Dask scheduler."""

import logging
import time
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue

from cdv_bench.core.errors import BenchError, InputError
from cdv_bench.generate.scenario import Setup
from cdv_bench.workers.dask_plugin import BenchArchive
from cdv_bench.workers.jobs import Job, Limits, Pool, Reply

try:
    from distributed import Client, Future, KilledWorker
    from distributed.comm.addressing import get_address_host_port

    from cdv_bench.workers.dask_plugin import Batch, CampaignPlugin, run_jobs
except ModuleNotFoundError as error:
    raise InputError("--cluster needs Dask: pip install 'cdv_bench[cluster]'") from error

_log = logging.getLogger(__name__)
_CONNECT_S = 10  # a mistyped address should fail soon
_NO_WORKERS_S = 600.0  # a cluster that scales on demand may take minutes to start one
_RECOUNT_S = 1.0  # each count is a round trip to the scheduler
_TASKS_PER_THREAD = 3  # so that a thread has work while answers travel
_BATCH_S, _LARGEST_BATCH = 1.0, 32  # enough to hide Dask's cost, and little to lose with a worker


class ClusterPool(Pool):
    """Each thread of a Dask worker drives a local pool of one, with the usual watchdog."""

    def __init__(self, address: str, setup: Setup, limits: Limits) -> None:
        super().__init__()
        self._plugin = CampaignPlugin(BenchArchive.pack(setup), limits)
        self._address = address
        self._client = _connect(address)
        self._running: dict[Future[Batch], list[int]] = {}
        self._unsent: list[tuple[int, Job]] = []
        self._batch = 1
        self._ended: SimpleQueue[Future[Batch]] = SimpleQueue()
        self._threads = 0
        self._counted = 0.0
        self._staffed = time.monotonic()
        if not self._client.nthreads():
            _log.warning("Waiting for the scheduler at %s to get a worker", address)
        try:
            self._client.register_plugin(self._plugin)
        except ImportError as error:
            self._client.close()
            cause = f"the scheduler and its workers need cdv_bench installed: {error}"
            raise InputError(cause) from None

    @property
    def capacity(self) -> int:
        return _TASKS_PER_THREAD * max(1, self._threads) * self._batch

    def hold_to(self, fingerprint: dict[str, str]) -> None:
        """Every worker is held to that of the archive already."""

    def submit(self, ticket: int, job: Job) -> None:
        self._unsent.append((ticket, job))

    def collect(self) -> list[tuple[int, Reply]]:
        if self._client.status != "running":
            raise self._lost("went away")
        try:
            self._count_threads()
            self._send()
            ended = [self._ended.get(timeout=0.1)]
            ended += [self._ended.get() for _ in range(self._ended.qsize())]
            return [reply for future in ended for reply in self._replies(future)]
        except Empty:
            return []
        except (OSError, CancelledError):
            raise self._lost("went away") from None

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(Exception):  # tidying up must not cost the reports
                self._client.cancel(list(self._running))
                self._client.unregister_worker_plugin(self._plugin.name)
            self._client.close()

    def _count_threads(self) -> None:
        now = time.monotonic()
        if now - self._counted > _RECOUNT_S:
            self._counted, self._threads = now, sum(self._client.nthreads().values())
        if self._threads:
            self._staffed = now
        elif now - self._staffed > _NO_WORKERS_S:
            raise self._lost(f"has had no workers for {_NO_WORKERS_S:g} s")

    def _send(self) -> None:
        """In batches, as a task costs Dask milliseconds; but a few jobs are spread over all."""
        open_jobs = len(self._unsent) + sum(map(len, self._running.values()))
        size = max(1, min(self._batch, open_jobs // (2 * max(1, self._threads))))
        while batch := self._unsent[:size]:
            del self._unsent[:size]
            # Given as arguments, the jobs would be searched for Dask's own tasks and keys.
            task = partial(run_jobs, self._plugin.name, [job for _, job in batch])
            future = self._client.submit(task, pure=False)
            self._running[future] = [ticket for ticket, _ in batch]
            future.add_done_callback(self._ended.put)

    def _replies(self, future: "Future[Batch]") -> list[tuple[int, Reply]]:
        tickets = self._running.pop(future)
        try:
            replies, seconds = future.result()
        except KilledWorker as error:
            raise self._lost(f"lost {error.allowed_failures + 1} workers on one task") from None
        fitting = int(_BATCH_S * len(tickets) / max(seconds, 1e-3))
        self._batch = max(1, min(fitting, 2 * self._batch, _LARGEST_BATCH))
        return list(zip(tickets, replies, strict=True))

    def _lost(self, what: str) -> BenchError:
        advice = "Finished tests are kept: add --resume to go on"
        return BenchError(f"the Dask scheduler at {self._address} {what}. {advice}")


def _connect(address: str) -> Client:
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        get_address_host_port(address)  # a Client that is given a bad one never closes
        return Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--cluster: no Dask scheduler answers at {address}: {error}") from None
