"""What C and C++ coverage adds to a test under `stepped`.

    python benchmarks/compiled_coverage.py [COMMAND COVERED_COMMAND]

The commands are one corridor controller, built as usual and built with the flags for coverage; by
default it is `courier.c`. Each test is run with one and then the other, by the wall clock, since
the work is in several processes. The first test, in which the compiler's notes are read, is timed
apart.
"""

import sys
import time
from contextlib import closing
from statistics import median
from tempfile import TemporaryDirectory

from stepped import compiled

from cdv_bench.cover.gcov.counters import FLAGS
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner

TESTS = 20


def seconds(runner: Runner, seed: int, is_covered: bool) -> float:
    scenario = runner.bench.space.concretise(AbstractTest("timed", ()), seed, runner.setup)
    start = time.perf_counter()
    result = runner.run(scenario)
    took = time.perf_counter() - start
    assert not result.error, result.error
    assert bool(result.compiled) == is_covered
    return took


def main(usual: str, covered: str) -> None:
    one, other = (Setup(bench="corridor", controller=c, attach="stepped") for c in (usual, covered))
    with closing(Runner(one)) as plain, closing(Runner(other)) as measured:
        first, *rest = [
            (seconds(plain, seed, False), seconds(measured, seed, True))
            for seed in range(TESTS + 1)
        ]
    before, after = map(median, zip(*rest, strict=True))
    print(f"first test: {first[0]:.3f} s, and {first[1]:.3f} s with coverage")
    print(f"median of {TESTS}: {before:.3f} s and {after:.3f} s, or {after / before:.2f} times")


if __name__ == "__main__":
    with TemporaryDirectory() as usual, TemporaryDirectory() as covered:
        main(*sys.argv[1:] or (compiled(usual), compiled(covered, *FLAGS.split())))
