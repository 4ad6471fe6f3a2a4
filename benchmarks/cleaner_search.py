"""The cleaner example: each strategy against sampling, at the cost of the paper's search.

    python benchmarks/cleaner_search.py [SEEDS]

The best of many noisy means flatters a search, so each worst case is played again on new seeds.
"""

import runpy
import sys
from pathlib import Path
from statistics import fmean, median

from cdv_bench import Guided, Sampling

CLEANER = runpy.run_path(str(Path(__file__).parents[1] / "examples/cleaner/cleaner.py"))
PAPER = CLEANER["PAPER"]
STRATEGIES = {"sampling": Sampling(), "genetic": PAPER["strategy"], "guided": Guided()}
REPLAYS = 50


def replayed(task, case):
    runs = [task.play(case, seed).values for seed in range(REPLAYS)]
    return fmean(sum(task.weights[name] * value for name, value in run.items()) for run in runs)


def main(seeds):
    for name, agent in CLEANER["AGENTS"].items():
        task = CLEANER["task"](agent)
        cost = task.search(**PAPER).simulations
        for label, strategy in STRATEGIES.items():
            worst = [
                task.search(cost, runs=PAPER["runs"], strategy=strategy, seed=seed).worst[0]
                for seed in range(100, 100 + seeds)
            ]
            reported = median(case.utility for case in worst)
            again = median(replayed(task, case.draws) for case in worst)
            print(f"{name}, {label}, {cost} runs: utility {reported:.1f}, replayed {again:.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
