"""A compiled controller attached as `stepped`, against its `plain` twin and against DDS.

    python benchmarks/stepped.py --every 4

`courier.c` is the corridor's reference controller in C. Each test runs as `plain` and then as
`stepped`, and both must give the same verdicts. Only `plain` has its code measured. They round
differently, which can tip a person's choice, so it is only counted how often they also say the same
words at the same times. The longest test then runs over DDS at several speeds, and the best counts.

A start is a test that ends as soon as the node has subscribed, less the same test as `plain`.
A worker's first test, which loads the program and the bench's modules, is left out of all figures.

Every time is taken twice: as the CPU time of this process and all its descendants, and by the wall
clock. All run on one core, as a worker does in a campaign that has one worker to a core.
"""

import argparse
import os
import resource
import subprocess
import sys
import sysconfig
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import NamedTuple

import numpy as np
import psutil

from cdv_bench import now
from cdv_bench.benches.corridor.bench import bench
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.streams import scenarios
from cdv_bench.run.runner import Runner

PACKAGES = ("std_msgs", "sensor_msgs", "nav_msgs", "geometry_msgs", "rosgraph_msgs")
DDS_SPEEDS = (30, 100, 1000)
AROUND = 3  # runs as `stepped` on each side of one over DDS
STARTS = 30  # enough to average out the kernel's ticks of 10 ms


def compiled(folder, *options):
    """For the ROS wheels, whose libraries need libpython."""
    prefix, program = Path(sys.prefix), Path(folder, "courier")
    headers = (path for path in (prefix / "include").iterdir() if (path / path.name).is_dir())
    libraries = ["m", "rcl", "rcutils", f"python{sysconfig.get_python_version()}"]
    for part in ("generator", "typesupport"):
        libraries += [f"{package}__rosidl_{part}_c" for package in PACKAGES]
    flags = [*(f"-I{path}" for path in headers), f"-L{prefix}/lib", "-Wl,--no-as-needed"]
    flags += ["-Wl,--allow-shlib-undefined", *(f"-l{name}" for name in libraries)]
    source = Path(__file__).with_name("courier.c")
    subprocess.run(["gcc", "-O2", *options, source, *flags, "-o", program], check=True)
    return str(program)


def only_starting():
    """The corridor, in which a test is over once the controller is ready."""
    return replace(bench(), until=now >= 0, requirements=bench().requirements[:1], coverage=[])


def own_clocks():
    return np.array([process_time(), perf_counter()])


def others_cpu_s():
    """Of every descendant, whether it has been waited for or lives on, as a fork server does."""
    ended = resource.getrusage(resource.RUSAGE_CHILDREN)
    living = (sum(child.cpu_times()[:4]) for child in psutil.Process().children(recursive=True))
    return ended.ru_utime + ended.ru_stime + sum(living)


class Timing(NamedTuple):
    simulated_s: float
    taken: np.ndarray  # CPU and wall seconds
    said: list
    verdicts: dict


def timed(runner, scenario):
    others, began = others_cpu_s(), own_clocks()
    run = runner.simulate(scenario)
    result = runner.judge(scenario.name, run)
    taken = own_clocks() - began
    taken[0] += others_cpu_s() - others
    if result.error:
        raise SystemExit(f"{scenario.name}, as {runner.setup.attach}: {result.error.message}")
    said = [(event.time, event.value) for event in run.trace.events if event.name == "robot_voice"]
    verdicts = {name: judged.verdict for name, judged in result.judgements.items()}
    return Timing(result.simulated_s, taken, said, verdicts)


def speed(timings):
    return sum(timing.simulated_s for timing in timings) / sum(timing.taken for timing in timings)


def opened(attach, program, bench="corridor", **options):
    controller = None if attach == "plain" else program
    return closing(Runner(Setup(bench=bench, attach=attach, controller=controller, **options)))


def show(label, figures, form=".1f"):
    print(f"{label:<40}" + "".join(f"{figure:>10{form}}" for figure in figures), flush=True)


def compare_with_plain(program, every):
    """Gives the longest test."""
    with opened("plain", program) as plain, opened("stepped", program) as stepped:
        tests = list(scenarios(plain.bench, plain.setup))[::every]
        for runner in (plain, stepped):
            runner.run(tests[0])  # the first test of a worker also pays for its imports
        pairs = [(timed(plain, test), timed(stepped, test)) for test in tests]
    for test, (one, other) in zip(tests, pairs, strict=True):
        if one.verdicts != other.verdicts:
            raise SystemExit(f"{test.name}: the two controllers differ:\n{one}\n{other}")
    alike = sum(one.said == other.said for one, other in pairs)
    print(f"{len(tests)} tests with the same verdicts, {alike} with the same words and times")
    show("", ("CPU", "wall"), "")
    as_plain, as_stepped = map(speed, zip(*pairs, strict=True))
    show("plain, x real time", as_plain)
    show("stepped", as_stepped)
    show("stepped / plain", as_stepped / as_plain, ".2f")
    return tests[max(range(len(tests)), key=lambda at: pairs[at][0].simulated_s)]


def compare_with_dds(program, test):
    """Each run over DDS lies between runs as `stepped`, since a busy machine's pace drifts."""
    ratios = []
    with opened("stepped", program) as stepped:
        stepped.run(test)
        for ceiling in DDS_SPEEDS:
            with opened("process", program, speed=ceiling) as paced:
                if not ratios:
                    paced.run(test)  # for the imports
                order = [*[stepped] * AROUND, paced, *[stepped] * AROUND]
                timings = [timed(runner, test) for runner in order]
            over_dds, in_lockstep = speed([timings.pop(AROUND)]), speed(timings)
            show(f"DDS at speed {ceiling}, x real time", over_dds)
            show("stepped, before and after", in_lockstep)
            ratios.append(in_lockstep / over_dds)
    show("stepped / DDS, at the least", np.min(ratios, axis=0))


def start_cost(attach, program):
    with opened(attach, program, f"{__file__}:only_starting") as runner:
        test = runner.bench.space.concretise(AbstractTest("start", ()), 0, runner.setup)
        runner.run(test)
        return np.mean([timed(runner, test).taken for _ in range(STARTS)], axis=0)


def compare_starts(program):
    plain, stepped, dds = (start_cost(kind, program) for kind in ("plain", "stepped", "process"))
    show("a start as stepped, ms", (stepped - plain) * 1000)
    show("a start over DDS, ms", (dds - plain) * 1000)
    show("stepped / DDS", (stepped - plain) / (dds - plain), ".3f")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--every", type=int, default=1, help="take every Nth test of the suite")
    options = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    with TemporaryDirectory() as folder:
        program = compiled(folder)
        compare_with_dds(program, compare_with_plain(program, options.every))
        compare_starts(program)


if __name__ == "__main__":
    main()
