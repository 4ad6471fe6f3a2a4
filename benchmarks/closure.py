"""How many tests `--generator directed` needs for closure, against `bdi` and `random`.

    python benchmarks/closure.py tuples      # the paper's 13 tuples and the suite's requirements
    python benchmarks/closure.py wide        # the table's wide model
    python benchmarks/closure.py corridor

`directed` runs once for each seed. The tests of `bdi` and `random` are independent of each other,
so each is run once, up to a cap, and that pool is shuffled for each seed. Where the whole pool
leaves bins open, the figure is a lower bound, printed with `>`.
"""

import argparse
import time
from random import Random
from statistics import median

from cdv_bench.explore.directed.goals import Goals
from cdv_bench.explore.directed.loop import Director
from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.streams import scenarios
from cdv_bench.generate.variation import variation_of
from cdv_bench.run.loading import complete
from cdv_bench.run.runner import Runner
from cdv_bench.store.description import describe_simulation

# The setup, and the cap for each generator.
MODELS = {
    "tuples": (Setup(bench="table"), {"directed": 60}),
    "wide": (
        Setup(bench="table", settings={"coverage": "wide"}),
        {"directed": 300, "bdi": 800, "random": 3000},
    ),
    "corridor": (Setup(bench="corridor"), {"directed": 300, "random": 800}),
}


class Closing:
    def __init__(self, model):
        self.setup = complete(MODELS[model][0])
        self.runner = Runner(self.setup)
        self.description = describe_simulation(self.runner)
        self.goals = Goals(self.description)
        self.wanted = {goal for goal in self.goals.open if goal.kind == "bin"}
        if model == "tuples":
            suite = set().union(*self.pool("suite", None))
            self.wanted = {goal for goal in self.wanted if goal.group == "human_robot"}
            self.wanted |= {goal for goal in suite if goal.kind == "requirement"}

    def reached(self, result):
        return set(self.goals.reached(result))

    def pool(self, generator, cap):
        tests = scenarios(self.runner.bench, self.setup, generator=generator, tests=cap)
        return [self.reached(self.runner.run(scenario)) for scenario in tests]

    def directed(self, seed, cap):
        bench, reached = self.runner.bench, []
        director = Director(variation_of(bench, self.setup), bench.coverage, self.description, seed)

        def evaluate(batch):
            results = [self.runner.run(scenario) for scenario in batch]
            reached.extend(map(self.reached, results))
            return results

        while len(reached) < cap and self.needed(reached)[1]:
            director.run_batch(evaluate)
        return reached

    def needed(self, reached):
        """The tests until closure or the end, and the goals still open then."""
        left = set(self.wanted)
        for count, goals in enumerate(reached, 1):
            if not (left := left - goals):
                return count, left
        return len(reached), left


def summary(name, runs):
    counts = [count for count, _ in runs]
    unfinished = [left for _, left in runs if left]
    bound = ">" if 2 * len(unfinished) >= len(runs) else ""
    note = (
        f"; {len(unfinished)} capped, with {max(map(len, unfinished))} open at most"
        if unfinished
        else ""
    )
    print(f"{name}: median {bound}{median(counts):g} tests ({min(counts)} to {max(counts)}){note}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=100, help="0 to 99 were used for tuning")
    parser.add_argument("--only", choices=["directed", "bdi", "random"])
    options = parser.parse_args()
    closing = Closing(options.model)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(f"{options.model}: {len(closing.wanted)} goals, seeds {seeds[0]} to {seeds[-1]}")
    for generator, cap in MODELS[options.model][1].items():
        if options.only not in (None, generator):
            continue
        pool = [] if generator == "directed" else closing.pool(generator, cap)
        runs = []
        for seed in seeds:
            reached = Random(seed).sample(pool, len(pool)) or closing.directed(seed, cap)
            count, left = closing.needed(reached)
            runs.append((count, left))
            if not pool:
                print(
                    f"  seed {seed}: {count}",
                    *sorted(f"{g.group}/{g.name}" for g in left)[:8],
                    flush=True,
                )
        summary(generator, runs)
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
