"""A bench's tests, with monitors and coverage on, against bare stepping of the same world.

    python benchmarks/simulation.py table --world gazebo --every 12

After each test the engine's own loop steps the same world for as long, with nothing read or
commanded. Both sides are timed as CPU time on one core.
"""

import argparse
import gc
import resource
from time import process_time

import numpy as np

from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.streams import scenarios
from cdv_bench.run.runner import Runner


def bare_seconds(world, steps):
    _, still = world.reset()
    world.step(still, np.empty((1, len(world.columns))))
    began = process_time()
    world.step_bare(steps)
    return process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bench")
    parser.add_argument("--world", default="mujoco")
    parser.add_argument("--attach", default="plain")
    parser.add_argument("--every", type=int, default=1, help="take every Nth test of the suite")
    options = parser.parse_args()
    runner = Runner(Setup(bench=options.bench, world=options.world, attach=options.attach))
    tests = list(scenarios(runner.bench, runner.setup))[:: options.every]
    gc.freeze()  # as a campaign's worker does
    simulated = ours = bare = 0.0
    for scenario in tests:
        began = process_time()
        result = runner.run(scenario)
        ours += process_time() - began
        simulated += result.simulated_s
        bare += bare_seconds(runner.world, round(result.simulated_s / runner.bench.step))
    runner.close()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{options.bench} on {options.world}: {len(tests)} tests, {simulated:.0f} simulated s")
    print(f"bench {simulated / ours:.0f}x real time, bare {simulated / bare:.0f}x")
    print(f"ratio {bare / ours:.2f}; peak memory {peak:.0f} MB")


if __name__ == "__main__":
    main()
