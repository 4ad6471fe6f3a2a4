"""Whether each planted fault's failures shrink to the fewest attempts, in 100 simulations.

    python benchmarks/shrinking.py [--failures 5] [--seed 0] [--keep DIR] [FAULT...]

The failures are the first that `bdi` finds among tests of four legs, each shrunk for the
fault's own requirement. Finding them takes most of the time; `--keep` saves them for the next run.
"""

import argparse
from itertools import islice
from pathlib import Path
from statistics import median

from numpy import nanmax

from cdv_bench.benches.table import truth
from cdv_bench.explore.shrink.loop import Shrinking
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.generate.streams import scenarios
from cdv_bench.run.runner import Runner
from cdv_bench.store.causes import causes

BUDGET = 100
MOST_TESTS = 600
# The requirement that each fault breaks, and the fewest attempts in which it can.
FAULTS = {
    "unguarded": ("R3", 1),
    "late_release": ("R1", 1),
    "stale_reading": ("R2", 2),
    "one_reading": ("R9", 1),
    "ignores_gaze": ("R2", 1),
    "no_timeout": ("R6", 1),
    "fast_put_back": ("R4", 1),
    "miscount": ("R10", 3),
    "voice_race": ("R9", 1),
    "narrow_guard": ("R3", 1),
    "hurry": ("R4", 4),
    "starts_over": ("R1", 1),
    "backlog": ("R1", 1),
}
# Causes that take more than their fault's fewest. A report can be missed only after the last leg.
LATER_CAUSES = {"expected robot_voice 'table_done'": 4}
# What makes the person show a rare fault sooner.
BELIEFS = {
    "miscount": ["attentive", "not bored(*)"],
    "starts_over": ["attentive"],
    "backlog": ["attentive"],
    "hurry": ["bored(*)", "not walks_away"],
}


def cause_in(result, requirement):
    return next((cause for cause in causes(result) if cause.subject == requirement), None)


def failures(runner, requirement, options):
    folder = options.keep and options.keep / f"{runner.setup.controller}-{options.seed}"
    if folder and folder.is_dir():
        return [Scenario.load(file) for file in sorted(folder.glob("*.json"))][: options.failures]
    beliefs = ["legs=4", *BELIEFS.get(runner.setup.controller, [])]
    choice = {"tests": MOST_TESTS, "seed": options.seed, "beliefs": beliefs}
    tests = scenarios(runner.bench, runner.setup, generator="bdi", **choice)
    failing = (test for test in tests if cause_in(runner.run(test), requirement))
    found = list(islice(failing, options.failures))
    for test in found if folder else ():
        folder.mkdir(parents=True, exist_ok=True)
        test.save(folder / f"{test.name}.json")
    return found


def shrunk(runner, test, requirement, fewest):
    """The attempts, whether they are the fewest, the actions and the simulations."""
    case = Shrinking(cause_in(runner.run(test), requirement), test, runner.bench.space, BUDGET)
    while case.proposal:
        case.tell(runner.run(case.proposal, case.stop_on))
    small, _ = case.seen
    attempts = int(nanmax(truth.attempt.evaluate(runner.simulate(small).trace)))
    later = (count for text, count in LATER_CAUSES.items() if case.cause.text.startswith(text))
    return attempts, attempts <= next(later, fewest), len(small.steps), case.shrinker.simulations


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("faults", nargs="*", default=list(FAULTS))
    parser.add_argument("--failures", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    print(f"{'fault':14} fewest  reached  attempts  actions (median)  simulations (median, most)")
    for fault in options.faults:
        requirement, fewest = FAULTS[fault]
        runner = Runner(Setup(bench="table", controller=fault))
        if not (tests := failures(runner, requirement, options)):
            print(f"{fault:14} no failure in {MOST_TESTS} tests")
            continue
        attempts, are_fewest, actions, spent = zip(
            *(shrunk(runner, t, requirement, fewest) for t in tests), strict=True
        )
        reached = f"{sum(are_fewest)}/{len(tests)}"
        length = f"{median(len(test.steps) for test in tests):g} -> {median(actions):g}"
        digits = "".join(map(str, attempts))
        row = f"{fault:14} {fewest:6}  {reached:7}  {digits:8}  {length:16}"
        print(f"{row}  {median(spent):g}, {max(spent)}", flush=True)


if __name__ == "__main__":
    main()
