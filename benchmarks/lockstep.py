"""One controller attached as `rclpy`, against itself as `plain` and as a process in real time.

    python benchmarks/lockstep.py table --every 4

Each test runs as `plain` and then as `rclpy`, with monitors and coverage on, and both are timed as
CPU time on one core. The shortest test then runs over real DDS at 1x, timed by the wall clock.
"""

import argparse
from contextlib import closing
from time import perf_counter, process_time

from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.streams import scenarios
from cdv_bench.run.runner import Runner


def timed(runner, scenario, clock):
    began = clock()
    result = runner.run(scenario)
    if result.error:
        raise SystemExit(f"{scenario.name}: {result.error.message}")
    return result.simulated_s, clock() - began


def speed(timings):
    return sum(simulated for simulated, _ in timings) / sum(taken for _, taken in timings)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bench")
    parser.add_argument("--every", type=int, default=1, help="take every Nth test of the suite")
    parser.add_argument("--no-dds", action="store_true", help="leave out the run in real time")
    options = parser.parse_args()
    runners = [Runner(Setup(bench=options.bench, attach=name)) for name in ("plain", "rclpy")]
    tests = list(scenarios(runners[0].bench, runners[0].setup))[:: options.every]
    for runner in runners:
        runner.run(tests[0])  # the first test of a worker also pays for its imports
    pairs = [[timed(runner, test, process_time) for runner in runners] for test in tests]
    plain, lockstep = map(speed, zip(*pairs, strict=True))
    print(f"{options.bench}: {len(tests)} tests")
    print(f"plain {plain:.0f}x real time, rclpy {lockstep:.0f}x: ratio {lockstep / plain:.2f}")
    if not options.no_dds:
        shortest = tests[min(range(len(tests)), key=lambda at: pairs[at][0][0])]
        with closing(Runner(Setup(bench=options.bench, attach="process", speed=1))) as runner:
            paced = speed([timed(runner, shortest, perf_counter)])
        print(f"over DDS {paced:.2f}x real time: rclpy is {lockstep / paced:.0f} times as fast")


if __name__ == "__main__":
    main()
