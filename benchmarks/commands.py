"""Every command, through the real command line, on a small input and on a large one.

    python benchmarks/commands.py [CASE ...] [--keep DIR]

A time is the CPU time of all the command's processes, from start-up to the reports. Memory is
the peak of the largest process. Python's bytecode is cached first, as pip does when it installs.
A case is a function below, which makes its inputs in the current folder and yields its commands.
"""

import argparse
import ctypes
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir, suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

import command_inputs as inputs

from cdv_bench.ros.isolation import isolate

COMMAND = [sys.executable, "-P", "-m", "cdv_bench"]
RANDOM = "--generator random --jobs 1"
SET_CHILD_SUBREAPER = 36  # Linux's prctl, by which orphans become our children


class Cost(NamedTuple):
    seconds: float
    megabytes: float


@cache
def call(line):
    """Run `cdv-bench LINE`, once however many cases need what it writes."""
    with TemporaryFile("w+") as said:
        process = subprocess.Popen(
            [*COMMAND, *line.split()], stdout=said, stderr=said, process_group=0
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in (0, 1):
            said.seek(0)
            sys.exit(f"cdv-bench {line}\n{said.read()}")
    usages = [usage]
    with suppress(ChildProcessError):  # a fork server outlives its command by a moment
        while True:
            usages.append(os.wait4(-process.pid, 0)[2])
    seconds = sum(used.ru_utime + used.ru_stime for used in usages)
    return Cost(seconds, max(used.ru_maxrss for used in usages) / 1024)


def running(tests, options=""):
    """The command for a campaign of the hoist, and the folder that it writes."""
    out = re.sub(r"\W+", "_", f"run {tests} {options}")
    return f"run {inputs.hoist('hoist')} {RANDOM} --tests {tests} {options} --out {out}", out


def results(tests, options=""):
    line, out = running(tests, options)
    call(line)
    return out


def failure(trips):
    """A saved test that fails."""
    folder = results(2 + 400 // trips, f"--set trips={trips} --shrink 0")
    return min(Path(folder, "failures").glob("*.json"))


def recording(trips):
    call(f"replay {failure(trips)} --record trips_{trips}.mcap --out recorded_{trips}")
    return f"trips_{trips}.mcap"


def doctor():
    yield "", "doctor"


def init():
    yield "The house", "init house --world house"
    yield "1,900 crates", f"init store --world {inputs.warehouse(1900)}"


def run():
    yield "1 test", running(1)[0]
    yield "5,000 tests", running(5000)[0]
    bench = inputs.hoist("specified", rows=10_000)
    yield "1 test, 10,000 specified rows", f"run {bench} {RANDOM} --tests 1 --out specified/out"


def run_in_world():
    for _, line in init():
        call(line)
    wide = inputs.widened("house/bench.py", requirements=300, side=20)
    for size, bench, tests in [
        ("The house, 1 test", "house/bench.py", 1),
        ("The house, 10 tests, 300 requirements, 8,000 bins", wide, 10),
        ("1,900 crates, 1 test", "store/bench.py", 1),
    ]:
        out = Path(bench).with_suffix("")
        yield size, f"run {bench} --tests {tests} --jobs 1 --shrink 0 --out {out}"


def report():
    for tests in (1, 5000):
        yield f"{tests:,} tests", f"report {results(tests)}"


def diff():
    for tests in (1, 5000):
        after = shutil.copytree(results(tests), f"after_{tests}")
        yield f"{tests:,} tests", f"diff {results(tests)} {after}"


def regression():
    for tests in (1, 5000):
        yield f"{tests:,} tests", f"regression {results(tests)} --out kept_{tests}"


def merge():
    for shards, tests in ((2, 2), (16, 4000)):
        folders = [results(tests, f"--shard {n + 1}/{shards} --shrink 0") for n in range(shards)]
        yield f"{tests:,} tests in {shards} shards", f"merge {' '.join(folders)} --out all_{tests}"


def replay():
    for trips in (4, 3000):
        yield f"Up to {trips:,} actions", f"replay {failure(trips)} --out replayed_{trips}"


def shrink():
    for trips in (4, 3000):
        yield f"Up to {trips:,} actions", f"shrink {failure(trips)} --jobs 1 --out shrunk_{trips}"


def check():
    bench = inputs.hoist("hoist")
    yield "1 short bag", f"check {bench} {recording(4)} --out checked_short"
    yield "1 long bag", f"check {bench} {recording(3000)} --out checked_long"
    Path("bags").mkdir()
    for number in range(500):
        shutil.copy(recording(4), f"bags/shift{number}a.mcap")
    yield "500 short bags", f"check {bench} bags --out checked_many"


def monitor():
    bench = inputs.hoist("hoist")
    for rate in (10, 500):
        with subprocess.Popen([sys.executable, "-c", inputs.PUBLISHER, str(rate)]) as publisher:
            try:
                yield (
                    f"3 topics at up to {rate} Hz, 5 s",
                    f"monitor {bench} --duration 5 --out live{rate}",
                )
            finally:
                publisher.kill()


def estimate():
    for method, tests in (("plain", 10), ("plain", 3000), ("rare", 3000)):
        options = f"--method {method} --requirement R1 --tests {tests} --out {method}_{tests}"
        yield f"{tests:,} tests, {method}", f"estimate {inputs.hoist('hoist')} {RANDOM} {options}"


def search():
    for tests in (10, 1000):
        options = f"--tests {tests} --jobs 1 --out searched_{tests}"
        yield f"{tests:,} tests", f"search {inputs.hoist('hoist')} {options}"


def mutate():
    for rules, tests in ((1, 5), (20, 20)):
        bench = inputs.hoist(f"rules_{rules}", rules, is_late=False)
        options = f"{RANDOM} --tests {tests} --set trips=2 --out mutated_{rules}"
        yield f"{rules} branches, {tests} tests", f"mutate {bench} {options}"


def mutate_pytest():
    for rules in (1, 10):
        folder = Path(inputs.hoist(f"units_{rules}", rules)).parent
        options = f"--pytest {folder}/test_controller.py --jobs 1"
        yield f"{rules} branches", f"mutate-pytest {folder}/controller.py {options}"


def script():
    for files, trips in ((1, 2), (200, 50)):
        options = f"--bench {inputs.hoist('hoist')} --set trips=100 --jobs 1 --out scripted_{files}"
        yield (
            f"{files} scripts of {trips} trips",
            f"script {inputs.scripts(files, trips)} {options}",
        )


def agents_check():
    for items in (3, 5000):
        yield f"{items:,} plans", f"agents check {inputs.stock_agent(items)}"


def agents_run():
    for items in (3, 5000):
        yield f"{items:,} plans", f"agents run {inputs.stock_agent(items)}"


def agents_derive():
    for states in (3, 1000):
        yield f"{states:,} states", f"agents derive --machine {inputs.machine(states)}"


def protocol_check():
    for doors, rounds in ((2, 2), (100, 500)):
        files = f"{inputs.doors_protocol(doors)} {inputs.doors_trace(doors, rounds)}"
        yield f"{doors} parties, {2 * doors * rounds:,} events", f"protocol check {files}"


def protocol_project():
    for doors in (2, 100):
        yield f"{doors} parties", f"protocol project {inputs.doors_protocol(doors)} door0 door1"


CASES = {
    case.__name__: case
    for case in (
        *(doctor, init, run, run_in_world, report, diff, regression, merge, replay, shrink, check),
        *(monitor, estimate, search, mutate, mutate_pytest, script, agents_check, agents_run),
        *(agents_derive, protocol_check, protocol_project),
    )
}


def untimed_commands():
    said = subprocess.run([*COMMAND, "--help"], capture_output=True, text=True, check=True).stdout
    listed = re.findall(r"^  (\S+)", said.partition("Commands:")[2].partition("\n\n")[0], re.M)
    timed = {word for name in CASES for word in (name.replace("_", "-"), name.partition("_")[0])}
    return set(listed) - timed


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--keep", type=Path, help="A new folder in which to leave the inputs.")
    options = parser.parse_args()
    if missing := untimed_commands():
        sys.exit(f"there is no case for {', '.join(sorted(missing))}")
    ctypes.CDLL(None).prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    isolate()  # `monitor` joins whatever ROS network its environment names
    with TemporaryDirectory() as scratch:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{scratch}/bytecode")
        folder = options.keep or Path(scratch, "inputs")
        folder.mkdir()
        with chdir(folder):
            call("init first --world house")
            call("run first/bench.py --tests 1 --shrink 0")
            for name in options.cases or CASES:
                for size, line in CASES[name]():
                    cost = call(line)
                    figures = f"{cost.seconds:6.2f} s {cost.megabytes:5.0f} MB"
                    print(f"{name:<17}{size:<52}{figures}", flush=True)


if __name__ == "__main__":
    main()
