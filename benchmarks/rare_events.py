"""How often `estimate`'s intervals hold the truth, and its error beside OpenTURNS's.

    python benchmarks/rare_events.py [--method plain] [--seeds 100] [--tests 1000] PROBLEM...
    python benchmarks/rare_events.py --openturns [--seeds 100] held_out    # pip install openturns
    python benchmarks/rare_events.py --command [--seeds 2] PROBLEM...

The problems are in `rare_problems.py`; `tuning` and `held_out` stand for its lists. The real method
draws from the real domains, but a formula gives each test's margin in place of a simulation.
`--command` runs the whole command too, which agrees within the error: a monitor rounds its margins,
so the same seed gives other tests. An error is the root mean square of the relative errors.

OpenTURNS gets twice the simulations. Each of its methods runs with several settings, sized to spend
that many, and the best for each problem is shown, which flatters it.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections import Counter
from itertools import product
from math import ceil, log
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import rare_problems
from rare_problems import HELD_OUT, PROBLEMS, TUNING, margin_of

import cdv_bench as cdv
from cdv_bench.check.verdict import Failure, Judgement
from cdv_bench.explore.estimate.command import METHODS
from cdv_bench.explore.estimate.population import Population
from cdv_bench.explore.estimate.question import Question
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.loading import complete, load_bench
from cdv_bench.run.result import TestResult
from cdv_bench.store.description import describe
from cdv_bench.store.store import StoredTest

FAILURE = Failure(time=0, cause="the margin is negative")


def estimate(name, method, tests, seed):
    setup = complete(Setup(bench=rare_problems.__file__, settings={"problem": name}))
    bench, stored = load_bench(setup), []

    def evaluate(scenarios):
        first = len(stored)
        for test in scenarios:
            forces = [step.draws["force"] for step in test.steps if step.draws]
            margin = margin_of(PROBLEMS[name], test.draws, forces)
            status, failure = ("failed", FAILURE) if margin < 0 else ("passed", None)
            judgement = Judgement(verdict=status, margin=margin, failure=failure)
            result = TestResult(name=test.name, status=status, judgements={"R1": judgement})
            stored.append(StoredTest(len(stored), "", test, result))
        return [test.result for test in stored[first:]]

    estimator = METHODS[method](Question(["R1"], tests=tests, seed=seed), Population(bench, setup))
    estimator.run(SimpleNamespace(run=evaluate, evaluate=evaluate))
    store = SimpleNamespace(description=describe(bench), tests=stored.copy)
    return estimator.estimates(store)["R1"]


def error(estimates, truth):
    return float(np.sqrt(np.mean((np.divide(estimates, truth) - 1) ** 2)))


def ours(name, options):
    truth, began = PROBLEMS[name].truth, time.process_time()
    seeds = range(options.first, options.first + options.seeds)
    found = [estimate(name, options.method, options.tests, seed) for seed in seeds]
    held = sum(one.lower <= truth <= one.upper for one in found)
    values = [one.probability for one in found]
    fell = Counter(one.steering.fallback for one in found if one.method != options.method)
    print(
        f"{name}: truth {truth:.3g}, held in {held} of {len(found)}, "
        f"error {error(values, truth):.1%}, bias {np.mean(values) / truth - 1:+.1%}, "
        f"median upper {np.median([one.upper for one in found]) / truth:.2f} x truth, "
        f"{np.mean([one.simulations for one in found]):.0f} simulations, "
        f"{(time.process_time() - began) / len(found):.2f} CPU s each, fell back {dict(fell)}",
        flush=True,
    )


def through_the_command(name, options):
    for seed in range(options.seeds):
        with tempfile.TemporaryDirectory() as out:
            command = ["cdv-bench", "estimate", rare_problems.__file__, "--set", f"problem={name}"]
            command += ["--method", options.method, "--tests", options.tests, "--seed", seed]
            command += ["--shrink", 0, "--jobs", 1, "--out", out]
            subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=False)
            whole = json.loads(Path(out, "summary.json").read_text())["estimate"]["R1"]
        direct = estimate(name, options.method, options.tests, seed)
        print(f"{name}: command {whole['probability']:.6g}, formula {direct.probability:.6g}")


def openturns(name, options):
    import openturns as ot

    def marginal(domain):
        if isinstance(domain, cdv.Normal):  # its bounds are too far out to matter
            return ot.Normal(domain.mean, domain.sd)
        if isinstance(domain, cdv.LogNormal):
            return ot.LogNormal(log(domain.median), domain.sigma)
        return ot.Uniform(domain.low, domain.high)

    def margins(sample):
        spent[-1] += len(sample)
        return problem.margin(np.array(sample).T)[:, None]

    def run(algorithm, level, size, seed):
        ot.RandomGenerator.SetSeed(seed)
        spent.append(0)
        function = ot.PythonFunction(len(problem.draws), 1, func_sample=margins)
        inputs = ot.RandomVector(ot.JointDistribution(list(map(marginal, problem.draws))))
        event = ot.ThresholdEvent(ot.CompositeRandomVector(function, inputs), ot.Less(), 0.0)
        method = algorithm(event)
        if algorithm is ot.SubsetSampling:
            method.setConditionalProbability(level)
        else:
            method.setQuantileLevel(level)
        method.setMaximumOuterSampling(size // 20)
        method.setBlockSize(20)
        method.setMaximumCoefficientOfVariation(0)
        method.setStopCallback(lambda: spent[-1] > 10 * budget)
        try:
            method.run()
        except (RuntimeError, TypeError):
            return None
        return method.getResult().getProbabilityEstimate()

    ot.Log.Show(ot.Log.NONE)
    problem, budget, best = PROBLEMS[name], 2 * options.tests, {}
    algorithms = [ot.SubsetSampling, ot.StandardSpaceCrossEntropyImportanceSampling]
    for algorithm, level in product(algorithms, (0.1, 0.2, 0.3)):
        spent = []
        for seed in range(5):
            run(algorithm, level, 400, 1000 + seed)
        size, spent = 20 * ceil(budget / (np.median(spent) / 400) / 20), []
        values = [run(algorithm, level, size, seed) for seed in range(options.seeds)]
        # A run that broke down is left out, and not counted against it.
        kept = [(value, count) for value, count in zip(values, spent, strict=True) if value]
        if len(kept) >= options.seeds / 2:
            values, spent = zip(*kept, strict=True)
            row = (error(values, problem.truth), level, np.mean(spent), len(kept))
            best[algorithm.__name__] = min(row, best.get(algorithm.__name__, row))
    print(f"{name}, by OpenTURNS:")
    for method, (relative, level, spent, runs) in best.items():
        print(
            f"  {method}: error {relative:.1%}, {spent:.0f} simulations, level {level}, {runs} runs"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("problems", nargs="+")
    parser.add_argument("--method", default="rare", choices=[*METHODS, "none"])
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--tests", type=int, default=1000)
    parser.add_argument("--openturns", action="store_true")
    parser.add_argument("--command", action="store_true")
    options = parser.parse_args()
    lists = {"tuning": TUNING, "held_out": HELD_OUT}
    for name in (name for given in options.problems for name in lists.get(given, [given])):
        if options.method != "none":
            (through_the_command if options.command else ours)(name, options)
        if options.openturns:
            openturns(name, options)


if __name__ == "__main__":
    main()
