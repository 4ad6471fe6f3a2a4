"""Two rare faults in the corridor: `estimate --method rare` beside brute force.

    python benchmarks/rare_corridor.py latency rare --tests 500 --seeds 8 --first 100
    python benchmarks/rare_corridor.py latency plain --tests 10000 --seeds 2 --first 200
    python benchmarks/rare_corridor.py outage rare --tests 2000 --seeds 6
    python benchmarks/rare_corridor.py outage plain --tests 4000 --seeds 3 --outages 1

Each breaks the separation distance only if someone comes out fast at a bad moment. With `latency`,
the reference's commands take a log-normal time to reach the base, which it does not allow for.
With `outage`, it drives on by its last scan through a short outage of the scanner.

So that brute force is affordable, a test is the 2.5 s around the first doorway. Every test is
simulated, in this process, and nothing is stored. With `--outages 1` the scanner fails in every
test, so that brute force gives ten times the probability for a tenth of the tests.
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
LATENCY = cdv.LogNormal(0.06, 0.6, 0.0, 1.0)  # seconds


def trusting(port):
    robot, speed, seen = Courier(port), 0.0, 0.0
    while True:
        situation, allowed = assess(robot)
        if situation != "blind":
            speed, seen = allowed, port.now()
        robot.drive(speed if port.now() - seen < PATIENCE else 0.0)


def bench(fault: str, outages: float = OUTAGES) -> cdv.Bench:
    voice = cdv.Voice("voice")
    crowd = Crowd(voice)
    outage = cdv.Failure(
        ["silent", "stale"], chance=outages, at=cdv.Range(0, 2.5), lasts=cdv.Range(0.1, 1.0)
    )
    faults = [cdv.RangeNoise(cdv.Range(0.0, 0.02)), *[outage] * (fault == "outage")]
    link = [cdv.Latency("cmd_vel", LATENCY)] * (fault == "latency")
    scanner = cdv.LaserScan("scan", "laser", beams=180, range_max=25.0, faults=faults)
    odometry = Localised("odom", corridor.BASE, rate=10.0, faults=[])
    odometry.draws |= {
        "start.x": cdv.Choice([layout.DOORS[0] - 1.6]),
        "start.y": cdv.Range(-0.3, 0.3),
        "start.yaw": cdv.Range(-0.2, 0.2),
    }
    plain = "rare_corridor.py:trusting" if fault == "outage" else f"{assess.__module__}:reference"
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
        parts=[*link, corridor.BASE, odometry, scanner, voice, *crowd.people, crowd],
        actions=[action for action in crowd.actions() if action.template in ("cross", "step out")],
        controllers={fault: cdv.Controller(plain=plain)},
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
    parser.add_argument("fault", choices=["latency", "outage"])
    parser.add_argument("method", choices=METHODS)
    parser.add_argument("--tests", type=int, default=1000)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--outages", default=str(OUTAGES))
    options = parser.parse_args()
    settings = {"fault": options.fault, "outages": options.outages}
    runner = Runner(complete(Setup(bench=__file__, settings=settings)))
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
