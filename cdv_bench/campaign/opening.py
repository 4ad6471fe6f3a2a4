"""From options to an open campaign. The workers load the bench before any folder is made."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from cdv_bench.campaign.campaign import Campaign, Progress
from cdv_bench.campaign.fingerprint import changed_files, fingerprint
from cdv_bench.campaign.loading import load_bench
from cdv_bench.campaign.storage.creation import created
from cdv_bench.campaign.storage.description import describe, describe_simulation
from cdv_bench.campaign.storage.folder import DATABASE, lock
from cdv_bench.campaign.storage.header import Header, differences
from cdv_bench.campaign.storage.store import Store
from cdv_bench.campaign.workers.jobs import NOT_THE_CONTROLLERS, Limits, Pool
from cdv_bench.campaign.workers.pool import LocalPool, usable_cores
from cdv_bench.core.errors import InputError, Where


class Workers(NamedTuple):
    """`jobs` local workers, or those of the Dask scheduler at `cluster`."""

    jobs: int | None = None
    cluster: str | None = None
    limits: Limits = Limits()


@contextmanager
def open_campaign(
    header: Header,
    out: Path | None = None,
    resume: bool = False,
    workers: Workers | None = None,
    progress: Progress | None = None,
) -> Iterator[Campaign]:
    """With no `workers`, the campaign takes only results that are made elsewhere."""
    if resume and out is None:
        raise InputError("--resume needs --out, to name the folder to finish")
    with ExitStack() as stack:
        pool = stack.enter_context(_pool(header, workers)) if workers else None
        bench = load_bench(header.setup)
        header = header.model_copy(update={"sources": fingerprint(header.setup, bool(pool))})
        if pool:
            pool.fingerprint = header.sources
        description = pool.call(describe_simulation) if pool else describe(bench)
        if resume and out and (out / DATABASE).exists():
            store = stack.enter_context(_resumed(out, header))
        else:
            store = stack.enter_context(created(out, header, description))
        yield Campaign(bench, store, pool, progress)


def _pool(header: Header, workers: Workers) -> Pool:
    if workers.cluster is None:
        size = workers.jobs or usable_cores()
        if header.command in ("run", "replay") and header.planned:
            size = min(size, header.planned)
        return LocalPool(header.setup, size, workers.limits)
    if workers.jobs:
        raise InputError("give --jobs or --cluster, not both: a cluster uses all its workers")
    from cdv_bench.campaign.workers.cluster import ClusterPool

    return ClusterPool(workers.cluster, header.setup, workers.limits)


def _changes(before: Header, after: Header) -> list[str]:
    """Only the first kind that there is, since the others would follow from it."""
    return (
        differences(before.identity(), after.identity())
        or changed_files(before.sources, after.sources)
        or differences(*({"the number of tests": each.planned} for each in (before, after)))
    )


@contextmanager
def _resumed(folder: Path, header: Header) -> Iterator[Store]:
    with lock(folder) as held, Store(folder, held) as store:
        if changes := _changes(store.header, header):
            raise InputError(f"cannot be resumed: {'; '.join(changes)}", Where(folder))
        store.put_header(header)
        store.mark(finished=False)
        if header.planned:  # a loop that learns has built on its results as they are
            _forget_lost(store)
        yield store


def _forget_lost(store: Store) -> None:
    """A test that the bench could not finish, as for want of disk, is run again."""
    failing = store.results(only_failing=True)
    for name in [r.name for r in failing if r.error and r.error.kind in NOT_THE_CONTROLLERS]:
        store.remove(name)
