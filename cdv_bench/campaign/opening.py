"""From options to an open campaign. The workers load the bench before any folder is made."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from cdv_bench.attach.kinds import attachment_kind
from cdv_bench.campaign.campaign import Campaign, Progress, was_lost
from cdv_bench.core.errors import InputError, Where
from cdv_bench.run.input_states import UNSEEN, Inputs, doubt
from cdv_bench.run.inputs import changed
from cdv_bench.run.loading import bench_inputs, controller_files, load_bench, sources
from cdv_bench.store.description import Description, describe, describe_simulation
from cdv_bench.store.fingerprint import changed_files, fingerprint_of
from cdv_bench.store.folder import DATABASE, lock
from cdv_bench.store.header import Header, differences
from cdv_bench.store.provenance import provenance
from cdv_bench.store.store import Store, created
from cdv_bench.workers.jobs import Limits, Pool
from cdv_bench.workers.pool import LocalPool, usable_cores

_log = logging.getLogger(__name__)
_CHANGES_NAMED = 5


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
        files = sources(header.setup, bool(pool))
        controller = list(controller_files(bench, header.setup)) if pool else []
        run = provenance(bench.folder, files, controller)
        header = header.model_copy(update={"sources": fingerprint_of(files), "provenance": [run]})
        if pool:
            pool.hold_to(header.sources)
        description = pool.call(describe_simulation) if pool else describe(bench)
        if resume and out and (out / DATABASE).exists():
            store = stack.enter_context(_resumed(out, header, description, pool))
        else:
            store = stack.enter_context(created(out, header, description))
        _record_inputs(store, pool)
        yield Campaign(bench, store, pool, progress)


def _record_inputs(store: Store, pool: Pool | None) -> None:
    setup = store.header.setup
    if pool is None:
        store.add_inputs(bench_inputs(setup))
        return
    if not attachment_kind(setup.attach).in_process:
        store.add_inputs({f"{UNSEEN}:a controller in its own process": ""})
    pool.report_inputs(store.add_inputs)


def _pool(header: Header, workers: Workers) -> Pool:
    if workers.cluster is None:
        size = workers.jobs or usable_cores()
        if header.command in ("run", "replay") and header.planned:
            size = min(size, header.planned)
        return LocalPool(header.setup, size, workers.limits)
    if workers.jobs:
        raise InputError("give --jobs or --cluster, not both: a cluster uses all its workers")
    from cdv_bench.workers.cluster import ClusterPool

    return ClusterPool(workers.cluster, header.setup, workers.limits)


def _changes(before: Header, after: Header) -> list[str]:
    """Only the first kind that there is, since the others would follow from it."""
    return (
        differences(before.identity(), after.identity())
        or changed_files(before.sources, after.sources)
        or differences(*({"the number of tests": header.planned} for header in (before, after)))
    )


def changed_inputs(inputs: Inputs, pool: Pool | None) -> list[str]:
    """A phrase for each of the first few that are no longer as stored."""
    changes: list[str] = pool.call(changed, inputs) if pool else changed(None, inputs)
    return changes[:_CHANGES_NAMED]


@contextmanager
def _resumed(
    folder: Path, header: Header, description: Description, pool: Pool | None
) -> Iterator[Store]:
    with lock(folder) as held, Store(folder, held) as store:
        changes, reason = _changes(store.header, header), doubt(store.inputs)
        if not changes and not reason:
            changes = changed_inputs(store.inputs or {}, pool)
        if changes:
            raise InputError(f"cannot be resumed: {'; '.join(changes)}", Where(folder))
        earlier = [] if reason else store.header.provenance  # with a reason, all tests run again
        store.put_header(header.model_copy(update={"provenance": earlier + header.provenance}))
        store.mark(finished=False)
        if reason:
            copy = store.set_aside()
            store.put_description(description)
            text = (
                "The stored results may be stale, since %s. All tests run again; the old are in %s."
            )
            _log.warning(text, reason, copy)
        _forget_lost(store)
        yield store


def _forget_lost(store: Store) -> None:
    """A test that the bench could not finish, as for want of disk, is run again."""
    lost = [test for test in store.tests(only_failing=True) if was_lost(test.result)]
    if store.header.planned:
        for test in lost:
            store.remove(test.result.name)
    elif lost:  # a loop that learns chose the later tests by this one's result
        copy = store.set_aside(lost[0].position)
        text = "The bench lost %s, so the campaign goes on from there. The old results are in %s."
        _log.warning(text, lost[0].result.name, copy)
