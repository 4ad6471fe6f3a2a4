import resource
import signal
import time
from contextlib import suppress
from random import Random

import doorbells
import psutil
import pytest
from outcomes import eventually

from cdv_bench.store.store import Store

TESTS = 600
RUN = ("run", doorbells.BENCH, "--controller", "tired", "--generator", "random", "--tests", TESTS)


def stored(folder):
    if not (folder / "campaign.db").exists():
        return {}
    with Store(folder) as store:
        return {result.name: result.digest for result in store.results()}


def count(folder):
    if not (folder / "campaign.db").exists():
        return 0
    with Store(folder) as store:
        return len(store)


@pytest.fixture(scope="module")
def unbroken(cli, tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    assert cli(*RUN, "--jobs", 1, "--out", out).returncode == 1
    return doorbells.summary(out)


def strike(victim):
    """Whether the kill landed."""
    with suppress(psutil.NoSuchProcess):
        if not doorbells.is_gone(victim):
            victim.kill()
            return True
    return False


def cut_down(out, tests, random):
    """Kill some workers and then the main process, once `tests` are stored. Counts the kills."""
    main, kills = doorbells.started(*RUN, "--jobs", 2, "--out", out, "--resume"), 0
    eventually(lambda: doorbells.is_gone(main) or (main.children() and count(out) >= tests))
    for _ in range(random.randint(2, 6)):
        time.sleep(random.uniform(0, 0.08))
        workers = main.children()
        kills += bool(workers) and strike(random.choice(workers))
    time.sleep(random.uniform(0, 0.5))
    workers = main.children()
    kills += strike(main)
    printed = main.communicate()[0]
    assert main.returncode in (1, -signal.SIGKILL), printed
    assert "Traceback" not in printed
    eventually(lambda: all(map(doorbells.is_gone, workers)))
    return kills


def test_fifty_kills_at_random_moments_lose_and_double_nothing(unbroken, cli, tmp_path_factory):
    """A fast machine finishes a campaign in fewer kills, and goes on to another."""
    random, kills = Random(0), 0
    while kills < 50:
        out, finished = tmp_path_factory.mktemp("broken"), {}
        while kills < 50 and len(finished) < TESTS:
            # Most sittings get as far as new tests; the others are cut down while they start.
            target = len(finished) + random.randint(1, 20) if random.random() < 0.7 else 0
            kills += cut_down(out, min(target, TESTS), random)
            before, finished = finished, stored(out)
            assert before.items() <= finished.items()
        assert cli(*RUN, "--jobs", 2, "--out", out, "--resume").returncode == 1
        assert doorbells.summary(out) == unbroken


def test_a_campaign_that_ran_out_of_disk_is_finished_by_resuming(unbroken, cli, tmp_path):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    main = doorbells.started(*RUN, "--jobs", 1, "--out", tmp_path, preexec_fn=little_room)
    printed = main.communicate()[0]
    assert (main.returncode, "Traceback" in printed, "--resume" in printed) == (3, False, True)
    assert 0 < count(tmp_path) < TESTS
    assert cli(*RUN, "--jobs", 1, "--out", tmp_path, "--resume").returncode == 1
    assert doorbells.summary(tmp_path) == unbroken


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_a_worker_that_is_stuck_in_native_code(tmp_path, number):
    (tmp_path / "a.txt").write_text("wait")
    (tmp_path / "b.txt").write_text("ask native")
    out = tmp_path / "out"
    options = ("--controller", "obedient", "--abstract", tmp_path, "--hang-timeout", 1000)
    main = doorbells.started("run", doorbells.BENCH, *options, "--jobs", 1, "--out", out)
    eventually(lambda: count(out) == 1)
    (worker,) = main.children()
    busy = sum(worker.cpu_times()[:2]) + 0.1
    eventually(lambda: sum(worker.cpu_times()[:2]) > busy)
    main.send_signal(number)
    printed = main.communicate()[0]
    eventually(lambda: doorbells.is_gone(worker))
    if number != signal.SIGKILL:
        assert (main.returncode, "Traceback" in printed) == (130, False)
        assert "partial" in (out / "report.html").read_text()
        assert [test["name"] for test in doorbells.summary(out)["tests"]] == ["a"]


@pytest.mark.parametrize(
    "command",
    [("run", "--generator", "directed", "--set", "most_rings=40"), ("search",)],
    ids=["directed", "search"],
)
def test_a_loop_that_learns_resumes_to_the_same_results_on_other_workers(cli, tmp_path, command):
    options = (command[0], doorbells.BENCH, *command[1:], "--tests", 100, "--out")
    expected = cli(*options, tmp_path / "whole", "--jobs", 1)
    main = doorbells.started(*options, tmp_path / "broken", "--jobs", 1)
    eventually(lambda: count(tmp_path / "broken") > 10)
    main.kill()
    main.communicate()
    resumed = cli(*options, tmp_path / "broken", "--jobs", 2, "--resume")
    assert resumed.returncode == expected.returncode == 0
    assert doorbells.summary(tmp_path / "broken") == doorbells.summary(tmp_path / "whole")
