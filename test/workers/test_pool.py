import os
import signal
import time

import doorbells
import psutil
import pytest
from doorbells import pid, refuse
from outcomes import eventually

from cdv_bench.campaign.campaign import run_test
from cdv_bench.core.errors import InputError
from cdv_bench.store.store import Store
from cdv_bench.workers.child import OUTPUT_BYTES
from cdv_bench.workers.jobs import Job, Limits
from cdv_bench.workers.pool import LocalPool

HANGS = ("spin", "sleep", "native")
MISDEEDS = {
    "spin": ("hang", "do_spin"),
    "sleep": ("hang", "os.read("),
    "native": ("hang", "re.fullmatch("),
    "segfault": ("crash", "ctypes.string_at(0)"),
    "raise": ("exception", "raise ValueError"),
    "hog": ("memory", "do_hog"),
    "exit": ("crash", ""),
    "die": ("killed", ""),
}


def tricks(out, names, limits):
    """One campaign on one worker, in which a good test follows every bad one."""
    setup = doorbells.setup("obedient")
    tests = [
        test
        for trick in names
        for test in (
            doorbells.scenario(setup, f"ask {trick}", "ring", name=trick),
            doorbells.scenario(setup, "wait", name=f"after_{trick}"),
        )
    ]
    with doorbells.opened(setup, out, limits=limits) as campaign:
        campaign.run(tests)
    return Store(out)


@pytest.fixture(scope="module")
def hasty(tmp_path_factory):
    with tricks(tmp_path_factory.mktemp("hasty"), (*HANGS, "toil"), Limits(hang_s=0.8)) as store:
        yield store


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    """However slowly the machine allocates, prints or dumps core, none of these is a hang."""
    names = [*(trick for trick in MISDEEDS if trick not in HANGS), "shout"]
    with tricks(tmp_path_factory.mktemp("patient"), names, Limits(300, memory_mb=300)) as store:
        yield store


@pytest.mark.parametrize("trick", MISDEEDS)
def test_a_misbehaving_controller_costs_one_test_which_says_where_it_was(request, trick):
    results = request.getfixturevalue("hasty" if trick in HANGS else "patient")
    kind, line = MISDEEDS[trick]
    result = results.test(trick).result
    assert (result.status, result.error.kind) == ("error", kind)
    assert line in result.error.traceback
    assert results.failure_path(trick).is_file()
    assert results.test(f"after_{trick}").result.status == "passed"


def test_a_hang_is_blamed_on_the_controllers_own_line(hasty):
    assert "porter.py:" in hasty.test("native").result.error.message


def test_a_slow_test_whose_clock_moves_is_no_hang(hasty):
    assert hasty.test("toil").result.error is None


def test_only_the_end_of_a_failing_tests_prints_is_kept_and_with_that_test(hasty, patient):
    log = patient.failure_path("shout", ".log").read_text()
    assert "loud loud" in log
    assert len(log) <= OUTPUT_BYTES
    assert "still here" in hasty.failure_path("spin", ".log").read_text()
    assert not hasty.failure_path("sleep", ".log").exists()
    assert patient.test("after_shout").result.status == "passed"


def test_a_test_whose_worker_is_killed_from_outside_runs_again():
    setup = doorbells.setup()
    test = doorbells.scenario(setup, "ring")
    with LocalPool(setup, 1) as pool:
        expected, worker = pool.call(run_test, test), pool.call(pid)
        os.kill(worker, signal.SIGSTOP)
        pool.submit(7, Job(run_test, test))
        os.kill(worker, signal.SIGKILL)
        ((ticket, reply),) = eventually(pool.collect)
        assert (ticket, reply.value) == (7, expected)
        assert pool.call(pid) != worker


def test_time_in_which_the_whole_campaign_is_suspended_is_no_hang():
    setup = doorbells.setup("obedient")
    with LocalPool(setup, 1, Limits(hang_s=1.0)) as pool:
        worker = pool.call(pid)
        os.kill(worker, signal.SIGSTOP)
        pool.submit(0, Job(run_test, doorbells.scenario(setup, "wait")))
        time.sleep(1.5)
        assert not pool.collect()
        os.kill(worker, signal.SIGCONT)
        assert eventually(pool.collect)[0][1].value.status == "passed"


def test_a_users_mistake_in_a_job_ends_the_campaign_and_its_workers():
    with LocalPool(doorbells.setup(), 1) as pool:
        worker = psutil.Process(pool.call(pid))
        with pytest.raises(InputError, match="not like that"):
            pool.call(refuse)
    assert doorbells.is_gone(worker)
