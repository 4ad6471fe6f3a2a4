"""How campaigns scale. `start` and `workers` use wall time, so they need an idle machine.

python benchmarks/campaigns.py start        # --help, and a run of one test
python benchmarks/campaigns.py workers      # two workers against one
python benchmarks/campaigns.py coordinator  # results a second that the main process can take
python benchmarks/campaigns.py length       # time and memory, for 2,000 tests and for 20,000
"""

import json
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from statistics import median, median_low
from tempfile import TemporaryDirectory

import psutil

COMMAND = str(Path(sys.executable).with_name("cdv-bench"))
QUICK_BENCH = str(Path(__file__).parents[1] / "test" / "doorbell" / "bench.py")


def seconds(*args):
    with TemporaryDirectory() as folder:
        began = time.perf_counter()
        subprocess.run([COMMAND, *args], cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - began


def start():
    for args in (["--help"], ["run", "table", "--tests", "1"]):
        print(f"cdv-bench {' '.join(args)}: {median(seconds(*args) for _ in range(7)):.2f} s")


def tests_per_second(jobs):
    with TemporaryDirectory() as folder:
        seconds("run", "table", "--jobs", str(jobs), "--out", folder)
        summary = json.loads(Path(folder, "summary.json").read_text())
    return len(summary["tests"]) / summary["wall_s"]


def workers():
    pairs = [(tests_per_second(1), tests_per_second(2)) for _ in range(3)]
    one, two = map(median, zip(*pairs, strict=True))
    print(f"table suite: {one:.1f} tests/s on one worker, {two:.1f} on two: {two / one:.2f}x")


@cache
def _canned(runner, empty):
    from cdv_bench.generate.streams import scenarios
    from cdv_bench.run.result import TestResult

    if empty:
        return TestResult(name="", status="passed")
    *_, four_legs = scenarios(runner.bench, runner.setup, tests=128)
    return runner.run(four_legs)


def answer_at_once(empty, runner, scenario):
    return _canned(runner, empty).model_copy(update={"name": scenario.name})


def coordinator():
    for label, empty, count in (("empty tests", True, 20_000), ("table tests", False, 2_000)):
        wall, cpu = _coordinate(empty, count)
        print(f"{label}: {count / wall:,.0f} a second; {count / cpu:,.0f} a second of main's CPU")


def _coordinate(empty, count):
    """Generate, send, receive and store, with workers that simulate nothing."""
    from campaigns import answer_at_once  # workers cannot import it from __main__

    from cdv_bench.campaign.opening import Workers, open_campaign
    from cdv_bench.explore.selection import select
    from cdv_bench.generate.scenario import Scenario, Setup
    from cdv_bench.generate.streams import scenarios
    from cdv_bench.run.loading import complete

    setup = complete(Setup(bench="table"))
    header = select(setup, generator="bdi", tests=count).header("run")
    with TemporaryDirectory() as out, open_campaign(header, Path(out), False, Workers(2)) as run:
        blank = (Scenario(name=f"t{number}", setup=setup, steps=[]) for number in range(count))
        tests = blank if empty else scenarios(run.bench, setup, generator="bdi", tests=count)
        wall, cpu = time.perf_counter(), time.process_time()
        run.run(tests, simulate=partial(answer_at_once, empty))
        return time.perf_counter() - wall, time.process_time() - cpu


def length(bench=QUICK_BENCH):
    """Start-up is taken off. The short runs stand on both sides of the long one."""
    runs = defaultdict(list)
    for count in (1, 1, 2_000, 1, 2_000, 20_000, 2_000, 1, 2_000, 1):
        runs[count].append(_watched(bench, count))
    overhead = median(cpu for cpu, _, _ in runs.pop(1))
    for count, measured in runs.items():
        cpu, main_mb, worker_mb = map(median_low, zip(*measured, strict=True))
        cost = f"{1000 * (cpu - overhead) / count:.2f} ms of CPU each"
        print(f"{count:6,} tests: {cost}; at most {main_mb} MB in main, {worker_mb} MB in a worker")


def _watched(bench, count):
    """CPU seconds of the whole command, reports included, and the peak memory of its processes."""
    options = ["--generator", "random", "--tests", str(count), "--jobs", "1", "--shrink", "0"]
    before, peaks = psutil.Process().cpu_times(), [0, 0]
    with TemporaryDirectory() as folder:
        main = psutil.Popen(
            [COMMAND, "run", bench, *options], cwd=folder, stdout=subprocess.DEVNULL
        )
        while main.poll() is None:
            with suppress(psutil.NoSuchProcess):
                for index, process in enumerate([main, *main.children()[:1]]):
                    peaks[index] = max(peaks[index], process.memory_info().rss // 2**20)
            time.sleep(0.05)
    assert main.returncode in (0, 1)
    return sum(psutil.Process().cpu_times()[2:4]) - sum(before[2:4]), *peaks


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, workers, coordinator, length)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    parts[sys.argv[1]](*sys.argv[2:])
