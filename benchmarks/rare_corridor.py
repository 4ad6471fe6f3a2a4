"""A rare fault in the corridor: `estimate --method rare` beside brute force.

    python benchmarks/rare_corridor.py rare --tests 2000 --seeds 6
    python benchmarks/rare_corridor.py plain --tests 4000 --seeds 3 --outages 1

The controller is the corridor's reference, except that it drives on by its last scan through a
short outage. That breaks the separation distance only if the scanner fails just as someone comes
out fast. So that brute force is affordable, a test is the 2.5 s around the first doorway. Every
test is simulated, in this process, and nothing is stored. With `--outages 1` the scanner fails in
every test, so that brute force gives ten times the probability for a tenth of the tests.
"""

import argparse
import time
from types import SimpleNamespace

import cdv_bench as cdv
from cdv_bench.benches.corridor import bench as corridor, layout, truth
from cdv_bench.benches.corridor.channels import CHANNELS
from cdv_bench.benches.corridor.courier import Courier
from cdv_bench.benches.corridor.crowd import Crowd
from cdv_bench.benches.corridor.localisation import Localised
from cdv_bench.benches.corridor.reference import assess
from cdv_bench.explore.estimate.command import METHODS
from cdv_bench.explore.estimate.population import Population
from cdv_bench.explore.estimate.question import Question
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.loading import complete
from cdv_bench.run.runner import Runner
from cdv_bench.store.description import describe
from cdv_bench.store.store import StoredTest

PATIENCE = 0.4  # seconds without a scan
OUTAGES = 0.1  # the share of tests in which the scanner fails


def trusting(port):
    robot, speed, seen = Courier(port), 0.0, 0.0
    while True:
        situation, allowed = assess(robot)
        if situation != "blind":
            speed, seen = allowed, port.now()
        robot.drive(speed if port.now() - seen < PATIENCE else 0.0)


def bench(outages: float = OUTAGES) -> cdv.Bench:
    voice = cdv.Voice("voice")
    crowd = Crowd(voice)
    outage = cdv.Failure(
        ["silent", "stale"], chance=outages, at=cdv.Range(0, 2.5), lasts=cdv.Range(0.1, 1.0)
    )
    faults = [cdv.RangeNoise(cdv.Range(0.0, 0.02)), outage]
    scanner = cdv.LaserScan("scan", "laser", beams=180, range_max=25.0, faults=faults)
    odometry = Localised("odom", corridor.BASE, rate=10.0, faults=[])
    odometry.draws |= {
        "start.x": cdv.Choice([layout.DOORS[0] - 1.6]),
        "start.y": cdv.Range(-0.3, 0.3),
        "start.yaw": cdv.Range(-0.2, 0.2),
    }
    controller = cdv.Controller(plain="rare_corridor.py:trusting")
    separation = cdv.speed_and_separation(
        "C3",
        truth.distance,
        truth.robot,
        human_speed=layout.HURRYING,
        reaction_time=0.25,
        deceleration=layout.BRAKING,
    )
    return cdv.Bench(
        "doorway",
        world=cdv.shipped("worlds/corridor.sdf"),
        channels=CHANNELS,
        parts=[corridor.BASE, odometry, scanner, voice, *crowd.people, crowd],
        actions=[action for action in crowd.actions() if action.template in ("cross", "step out")],
        controllers={"trusting": controller},
        requirements=[separation],
        random=cdv.RandomSequences(1),
        until=cdv.now >= 2.5,
        duration=2.5,
    )


def estimate(runner, method, tests, seed):
    stored = []

    def evaluate(scenarios):
        first = len(stored)
        for test in scenarios:
            result = runner.judge(test.name, runner.simulate(test, measure_code=False))
            stored.append(StoredTest(len(stored), "", test, result))
        return [test.result for test in stored[first:]]

    population = Population(runner.bench, runner.setup)
    estimator = METHODS[method](Question(["C3"], tests=tests, seed=seed), population)
    estimator.run(SimpleNamespace(run=evaluate, evaluate=evaluate))
    store = SimpleNamespace(description=describe(runner.bench), tests=stored.copy)
    return estimator.estimates(store)["C3"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("method", choices=METHODS)
    parser.add_argument("--tests", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--outages", default=str(OUTAGES))
    options = parser.parse_args()
    runner = Runner(complete(Setup(bench=__file__, settings={"outages": options.outages})))
    for seed in range(options.first, options.first + options.seeds):
        began = time.process_time()
        found = estimate(runner, options.method, options.tests, seed)
        print(
            f"seed {seed}: {found.probability:.3g} ({found.lower:.3g} to {found.upper:.3g}), "
            f"{found.failures} of {found.simulations} failed, {found.errors} errors, "
            f"{time.process_time() - began:.0f} CPU s; {found.steering}",
            flush=True,
        )


if __name__ == "__main__":
    main()
