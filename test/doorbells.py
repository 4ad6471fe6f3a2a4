"""Running campaigns of the doorbell bench, in this process or as a command."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
from outcomes import summary_of

from cdv_bench.campaign.evidence.gathering import gather
from cdv_bench.campaign.opening import Workers, open_campaign
from cdv_bench.core.errors import InputError
from cdv_bench.explore.selection import select
from cdv_bench.explore.shrink.loop import shrink_in_passing
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.loading import complete, load_bench
from cdv_bench.workers.jobs import Limits

BENCH = Path(__file__).with_name("doorbell") / "bench.py"


def copied(folder):
    return Path(shutil.copytree(BENCH.parent, folder)) / BENCH.name


def setup(controller="prompt", bench=BENCH, **settings):
    return complete(Setup(bench=str(bench), controller=controller, settings=settings))


def scenario(setup, *actions, name="test", seed=1):
    return load_bench(setup).space.concretise(AbstractTest(name, actions), seed, setup)


def opened(setup, out, resume=False, limits=None, cluster=None, **selection):
    workers = Workers(None if cluster else 1, cluster, limits or Limits())
    return open_campaign(select(setup, **selection).header("run"), out, resume, workers)


def run(setup, out, resume=False, cluster=None, **selection):
    with opened(setup, out, resume, cluster=cluster, **selection) as campaign:
        select(setup, **selection).run(campaign)
        shrink_in_passing(campaign, None)
        gather(campaign)
        campaign.store.mark(finished=True)
    return out


def pid(runner, _):
    """A job, which must be importable."""
    return os.getpid()


def refuse(runner, _):
    raise InputError("not like that")


def started(*args, **options):
    """The real command, left running."""
    command = [Path(sys.executable).with_name("cdv-bench"), *map(str, args)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return psutil.Popen(command, text=True, **pipes, **options)


def summary(folder):
    """summary.json, apart from timings and from when and where it ran."""
    data = summary_of(folder)
    del data["wall_s"]
    data.pop("provenance", None)  # the first release wrote none
    return data


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
