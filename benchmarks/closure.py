"""How many tests `--generator directed` needs for closure, against `bdi` and `random`.

    python benchmarks/closure.py tuples      # the paper's 13 tuples and the suite's requirements
    python benchmarks/closure.py wide        # the table's wide model
    python benchmarks/closure.py corridor

`directed` runs once for each seed, and chooses its tests just as it does in a campaign. The tests
of `bdi` and `random` are independent of each other, so each is run once, up to a cap, and that pool
is shuffled for each seed. Where the whole pool leaves bins open, the figure is a lower bound,
printed with `>`.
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
        {"directed": 300, "bdi": 300, "random": 300},
    ),
    "corridor": (Setup(bench="corridor"), {"directed": 300, "random": 300}),
    "cobot": (Setup(bench="cobot"), {"directed": 100}),
}


class Closing:
    def __init__(self, model):
        self.setup = complete(MODELS[model][0])
        self.runner = Runner(self.setup)
        self.description = describe_simulation(self.runner)
        self.goals = Goals(self.description)
        self.wanted = {goal for goal in self.goals.open if goal.kind == "bin"}
        self.simulations, self.simulating = 0, 0.0  # so far, and their CPU seconds
        if model == "tuples":
            suite = set().union(*self.pool("suite", None))
            self.wanted = {goal for goal in self.wanted if goal.group == "human_robot"}
            self.wanted |= {goal for goal in suite if goal.kind == "requirement"}

    def simulate(self, scenario):
        began = time.process_time()
        result = self.runner.run(scenario)
        self.simulations += 1
        self.simulating += time.process_time() - began
        return result

    def pool(self, generator, cap):
        tests = scenarios(self.runner.bench, self.setup, generator=generator, tests=cap)
        return [set(self.goals.reached(self.simulate(scenario))) for scenario in tests]

    def directed(self, seed, cap):
        """A test is simulated only as its result is read, so none runs beyond closure."""
        bench = self.runner.bench
        director = Director(variation_of(bench, self.setup), bench.coverage, self.description, seed)
        for _ in director.results(lambda tests: map(self.simulate, tests), cap):
            yield set(director.goals.hits)

    def needed(self, reached):
        """The tests until closure or the end, and the goals still open then."""
        count, left = 0, set(self.wanted)
        for goals in reached:
            count, left = count + 1, left - goals
            if not left:
                break
        return count, left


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
    parser.add_argument("--first-seed", type=int, default=200, help="0 to 99 were used for tuning")
    parser.add_argument("--only", choices=["directed", "bdi", "random"])
    parser.add_argument("--cap", type=int, help="the most tests, in place of the model's own")
    options = parser.parse_args()
    closing = Closing(options.model)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    print(f"{options.model}: {len(closing.wanted)} goals, seeds {seeds[0]} to {seeds[-1]}")
    for generator, usual_cap in MODELS[options.model][1].items():
        if options.only not in (None, generator):
            continue
        closing.simulations, closing.simulating, began = 0, 0.0, time.process_time()
        cap = options.cap or usual_cap
        pool = [] if generator == "directed" else closing.pool(generator, cap)
        runs = []
        for seed in seeds:
            reached = Random(seed).sample(pool, len(pool)) or closing.directed(seed, cap)
            count, left = closing.needed(reached)
            runs.append((count, left))
            if not pool:
                holes = sorted(f"{goal.group}/{goal.name}" for goal in left)
                print(f"  seed {seed}: {count}", *holes[:8], flush=True)
        summary(generator, runs)
        choosing = time.process_time() - began - closing.simulating
        print(
            f"  CPU for each test: {1000 * closing.simulating / closing.simulations:.0f} ms to "
            f"simulate, {1000 * choosing / closing.simulations:.0f} ms for all else",
            flush=True,
        )


if __name__ == "__main__":
    main()
