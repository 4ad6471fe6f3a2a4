import asyncio
import json
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import doorbells
import psutil
import pytest
from outcomes import eventually
from ros.lockstep.echo import echo_bench
from ros.stepped.conftest import compiled

from cdv_bench.campaign.campaign import run_test
from cdv_bench.core.errors import InputError
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.loading import complete
from cdv_bench.store.store import Store
from cdv_bench.workers.dask_plugin import BenchArchive
from cdv_bench.workers.jobs import Job, Limits
from cdv_bench.workers.pool import LocalPool

pytest.importorskip("distributed")
from distributed import Reschedule

from cdv_bench.workers.cluster import ClusterPool
from cdv_bench.workers.dask_plugin import CampaignPlugin

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    """A real `dask scheduler` and two `dask worker`s."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start(self):
        file = self.folder / "scheduler.json"
        self.dask("scheduler", "--port", "0", "--scheduler-file", file)
        eventually(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]
        options = ("--nthreads", "1", "--no-nanny", "--local-directory", self.folder)
        self.workers = [self.dask("worker", self.address, *options) for _ in range(2)]

    def dask(self, *args):
        command = [Path(sys.executable).with_name("dask"), *args, *LOOPBACK]
        quiet = {**os.environ, "DASK_LOGGING__DISTRIBUTED": "error"}
        self.processes.append(psutil.Popen(command, cwd=self.folder, env=quiet))
        return self.processes[-1]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("dask"))
    try:
        cluster.start()
        yield cluster
    finally:
        for process in cluster.processes:
            if process.poll() is None:
                process.kill()
            process.wait()


def results(folder):
    with Store(folder) as store:
        return list(store.results())


def test_a_cluster_gives_the_local_results_with_a_worker_killed_midway(cluster, tmp_path):
    setup = doorbells.setup("tired")
    local = results(doorbells.run(setup, tmp_path / "local", tests=240))
    with doorbells.opened(setup, tmp_path / "remote", cluster=cluster.address) as campaign:
        with Store(tmp_path / "local") as store:
            tests = [test.scenario for test in store.tests()]
        victim = cluster.workers[0]

        def with_a_kill():
            yield from tests[:220]
            victim.kill()
            yield from tests[220:]

        while not all(worker.children() for worker in cluster.workers):
            list(campaign.pool.map(run_test, tests[:8]))
        orphans = victim.children()
        assert campaign.evaluate(with_a_kill()) == local
    eventually(lambda: all(map(doorbells.is_gone, orphans)))
    eventually(lambda: not cluster.workers[1].children())


def test_a_worker_without_the_bench_is_sent_it_and_has_a_watchdog(cluster, tmp_path, monkeypatch):
    bench = doorbells.copied(tmp_path / "only_here")
    setup = doorbells.setup("obedient", bench)
    tests = [doorbells.scenario(setup, action) for action in ("ask segfault", "wait")]
    archive = BenchArchive.pack(setup)
    monkeypatch.setattr(BenchArchive, "pack", lambda setup: archive)
    shutil.rmtree(bench.parent)
    with ClusterPool(cluster.address, setup, Limits()) as pool:
        replies = dict(pool.map(run_test, tests))
    assert replies[0].value.message.startswith(f"{bench.parent}/porter.py:")
    assert list(replies[1].value.code) == [f"{bench.parent}/porter.py"]


@pytest.mark.ros
def test_a_compiled_node_is_sent_too_and_gives_the_local_digests(cluster, tmp_path, monkeypatch):
    (folder := tmp_path / "only_here").mkdir()
    compiled("gcc", "node.c", folder)
    parts = "ComputingTime(Range(0.1, 0.9))"
    bench = echo_bench(folder, controller="process='./node echo'", parts=parts)
    setup = complete(Setup(bench=str(bench), attach="stepped"))
    tests = [doorbells.scenario(setup, "ask", seed=seed) for seed in range(3)]
    with LocalPool(setup, 1) as pool:
        local = {at: reply.value.digest for at, reply in pool.map(run_test, tests)}
    archive = BenchArchive.pack(setup)
    monkeypatch.setattr(BenchArchive, "pack", lambda setup: archive)
    shutil.rmtree(folder)
    with ClusterPool(cluster.address, setup, Limits()) as pool:
        remote = {at: reply.value for at, reply in pool.map(run_test, tests)}
    assert {result.status for result in remote.values()} == {"passed"}
    assert {at: result.digest for at, result in remote.items()} == local
    assert len(set(local.values())) == len(tests)


def test_a_worker_whose_own_controller_differs_is_an_error(cluster, tmp_path, monkeypatch):
    bench = doorbells.copied(tmp_path / "bench")
    setup = doorbells.setup(bench=bench)
    archive = BenchArchive.pack(setup)._replace(files={})  # as for an installed package
    monkeypatch.setattr(BenchArchive, "pack", lambda setup: archive)
    with bench.with_name("porter.py").open("a") as file:
        file.write("# an older version\n")
    with (
        ClusterPool(cluster.address, setup, Limits()) as pool,
        pytest.raises(InputError, match=r"on the worker at .*porter\.py is not the same"),
    ):
        pool.call(run_test, doorbells.scenario(setup))


def test_a_worker_that_is_shutting_down_gives_jobs_back_and_removes_its_copies(tmp_path):
    bench = doorbells.copied(tmp_path / "bench")
    plugin = CampaignPlugin(BenchArchive.pack(doorbells.setup(bench=bench)), Limits())
    shutil.rmtree(bench.parent)

    async def come_and_go(worker):
        plugin.setup(worker)
        assert list(tmp_path.rglob("porter.py"))
        plugin.teardown(worker)

    threads = SimpleNamespace(nthreads=1)
    asyncio.run(come_and_go(SimpleNamespace(local_directory=tmp_path, state=threads)))
    with pytest.raises(Reschedule):
        plugin.run(Job(doorbells.pid, None))
    assert not list(tmp_path.iterdir())


def test_an_address_that_is_none_is_refused_before_connecting():
    with pytest.raises(InputError, match="--cluster"):
        ClusterPool("nonsense://", doorbells.setup(), Limits())
