"""Simulations until a search first shows a fault that it has not been told of, against two peers.

    python benchmarks/fault_search.py --half tuning --seeds 1
    python benchmarks/fault_search.py --only search table:hurry cobot:one_body --seeds 3

The peers are no dependency: `pip install --target /tmp/peer optuna cmaes`, and put that on
PYTHONPATH. A fault is a module of `benchmarks/faults/HALF/`, or `BENCH:CONTROLLER`.

No method is told which requirement a fault breaks, and a fault is found at the first simulation
that fails anything which the reference controller does not fail too. Optuna's TPE and CMA-ES get
what `search` has before any feedback from the controller. They choose the genes of its prior, so
their tests are as long and as stressed, and they begin with its very opening. They minimise the
least of the margins, each over its usual size, which is also how `search` weighs margins. TPE
learns after every simulation and CMA-ES after every 16, while `search` proposes each test without
the results of the 15 before it. For scale, `prior` goes on drawing from the prior, and `random` is
the generator of that name.

Each finished hunt is appended to `--log`, and is not run again unless it gave up below its cap.
`--peer-cap` stops the peers sooner, which is enough to compare medians that lie below it.
"""

import argparse
import json
import math
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import numpy as np

from cdv_bench.campaign.campaign import run_with_feedback
from cdv_bench.explore.search.command import BenchSearch
from cdv_bench.explore.search.guided import OPENING
from cdv_bench.explore.search.prior import Prior
from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.seeds import stream
from cdv_bench.generate.streams import scenarios
from cdv_bench.generate.variation import variation_of
from cdv_bench.run.loading import complete
from cdv_bench.run.runner import Runner

FAULTS = Path(__file__).with_name("faults")
METHODS = ["search", "tpe", "cma"]
SIGMA = 0.3  # the standard deviation of a uniform gene, so that CMA-ES starts as wide as the prior


class FoundError(Exception):
    """Ends a hunt."""


class Hunt:
    """One fault and one seed. Each method runs until `judge` raises, or the cap is reached."""

    def __init__(self, runner, reference, seed):
        self.runner, self.reference, self.seed = runner, reference, seed
        self.variation = variation_of(runner.bench, runner.setup)
        self._opened = {}

    def run(self, method, cap):
        self.simulations, self.cap, self.shared, began = 0, cap, [], time.process_time()
        self.random = stream(self.seed, "search")
        self.genome = Prior(self.variation, self.random)
        self.opening = self.genome.opening(OPENING, self.random)
        found, failed = None, []
        try:
            getattr(self, method.replace("random", "sequences"))()
        except FoundError as error:
            found, failed = self.simulations, error.args[0]
        seconds = round(time.process_time() - began, 1)
        return {"found": found, "failed": failed, "reference_fails": self.shared, "cpu_s": seconds}

    def judge(self, scenario, feedback=False):
        """The opening is simulated once for all methods, and the peers' tests with no tracer."""
        self.simulations += 1
        key, runner = (scenario.seed, scenario.content), self.runner
        if self.simulations <= OPENING:
            result = self._opened[key] = self._opened.get(key) or run_with_feedback(
                runner, scenario
            )
        elif feedback:
            result = run_with_feedback(runner, scenario)
        else:
            result = runner.judge(scenario.name, runner.simulate(scenario, measure_code=False))
        if failed := _failed(result):
            if own := failed - _failed(self.reference().run(scenario)):
                raise FoundError(sorted(own))
            self.shared.append(self.simulations)
        return result

    def search(self):
        planned = BenchSearch.of(self.runner.setup, self.seed, tests=self.cap)
        planned.search.run(
            lambda tests: (planned.outcome(test, self.judge(test, True)) for test in tests),
            self.seed,
        )

    def tpe(self):
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.TPESampler(seed=self.seed, multivariate=True)
        study = optuna.create_study(sampler=sampler)
        space = dict.fromkeys(self.genome.genes, optuna.distributions.FloatDistribution(0, 1))
        for genes, score in self._open():
            study.add_trial(optuna.create_trial(params=genes, distributions=space, value=score))
        while self.simulations < self.cap:
            trial = study.ask(space)
            study.tell(trial, self._try(trial.params))

    def cma(self):
        from cmaes import CMA

        names = self.genome.genes
        bounds, middle = np.tile([0.0, 1.0], (len(names), 1)), np.full(len(names), 0.5)
        # Resampling until all genes are within bounds seldom ends, so they are clipped at once.
        optimiser = CMA(middle, SIGMA, bounds, 1, self.seed, population_size=OPENING)
        optimiser.tell([(np.array([*genes.values()]), score) for genes, score in self._open()])
        while (left := self.cap - self.simulations) > 0:
            points = [optimiser.ask() for _ in range(min(OPENING, left))]
            scored = [(x, self._try(dict(zip(names, x.tolist(), strict=True)))) for x in points]
            if len(scored) == OPENING:
                optimiser.tell(scored)

    def prior(self):
        self._open()
        while self.simulations < self.cap:
            self._try(self.genome.sample(self.random))

    def sequences(self):
        runner, options = self.runner, {"generator": "random", "tests": self.cap, "seed": self.seed}
        for scenario in scenarios(runner.bench, runner.setup, **options):
            self.judge(scenario)

    def _open(self):
        margins = [_margins(self.judge(scenario)) for _, scenario in self.opening]
        self._margins = margins
        return [
            (pair[0], self._score(own)) for pair, own in zip(self.opening, margins, strict=True)
        ]

    def _try(self, genes):
        self._margins.append(_margins(self.judge(self.genome.scenario(genes, self.random))))
        return self._score(self._margins[-1])

    def _score(self, margins):
        """A margin that is usually 0 has no scale, and says nothing."""
        usual = {id: median(own[id] for own in self._margins if id in own) for id in margins}
        return min((margins[id] / size for id, size in usual.items() if size > 0), default=2.0)


def _failed(result):
    failed = {id for id, own in result.judgements.items() if own.verdict == "failed"}
    return failed | ({f"error: {result.error.kind}"} if result.error else set())


def _margins(result):
    return {id: own.margin for id, own in result.judgements.items() if own.margin is not None}


def hunt(fault, wanted, caps, log):
    """Run one fault's hunts, each a seed and a method."""
    bench, _, controller = fault.partition(":")
    setup = Setup(bench=str(FAULTS / "bench.py"), settings={"fault": fault})
    runner = Runner(complete(Setup(bench=bench, controller=controller) if controller else setup))
    reference = cache(lambda: Runner(Setup(bench=runner.bench.name)))
    hunts = {seed: Hunt(runner, reference, seed) for seed, _ in wanted}
    for seed, method in wanted:
        line = {"fault": fault, "method": method, "seed": seed, "cap": caps[method]}
        line |= hunts[seed].run(method, caps[method])
        with log.open("a") as file:
            print(json.dumps(line), file=file)
        print(*line.values(), flush=True)
    runner.close()


def logged(log, caps):
    """The hunts that settle the count up to their method's cap."""
    lines = map(json.loads, log.read_text().splitlines() if log.exists() else ())
    settled = (own for own in lines if own["found"] or own["cap"] >= caps.get(own["method"], 0))
    return {(own["fault"], own["seed"], own["method"]): own for own in settled}


def report(done, faults, seeds, caps):
    """A fault counts as found if its median over the seeds is within the cap."""
    methods = list(caps)

    def shown(method, *numbers):
        return ", ".join(f"{n:g}" if n <= caps[method] else f">{caps[method]}" for n in numbers)

    def counts(fault, method):
        found = (done[fault, seed, method]["found"] or math.inf for seed in seeds)
        return [number if number <= caps[method] else math.inf for number in found]

    def row(*cells):
        print("|", " | ".join(cells), "|")

    medians = {method: [median(counts(fault, method)) for fault in faults] for method in methods}
    row("Fault", *methods)
    row(*["---"] * (1 + len(methods)))
    for fault in faults:
        row(fault, *(shown(method, *counts(fault, method)) for method in methods))
    found = {method: sum(number < math.inf for number in own) for method, own in medians.items()}
    row("Found", *(f"{found[method]} of {len(faults)} within {caps[method]}" for method in methods))
    row("Median", *(shown(method, median(own)) for method, own in medians.items()))
    cpu = (sum(done[f, s, method]["cpu_s"] for f in faults for s in seeds) for method in methods)
    row("CPU seconds", *(f"{seconds:.0f}" for seconds in cpu))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faults", nargs="*", help="such as tuning/NAME; by default the whole half")
    parser.add_argument("--half", choices=["tuning", "held_out"], default="tuning")
    parser.add_argument("--only", action="append", choices=[*METHODS, "prior", "random"])
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--first-seed", type=int, default=100, help="those below were tuned on")
    parser.add_argument("--cap", type=int, default=200)
    parser.add_argument("--peer-cap", type=int)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--log", type=Path, default=Path("results/fault_search.jsonl"))
    options = parser.parse_args()
    modules = sorted((FAULTS / options.half).glob("[!_]*.py"))
    faults = options.faults or [f"{options.half}/{module.stem}" for module in modules]
    if not faults:
        parser.error(f"{FAULTS / options.half} has no faults")
    methods, log = options.only or METHODS, options.log
    caps = {m: options.cap if m == "search" else options.peer_cap or options.cap for m in methods}
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    log.parent.mkdir(parents=True, exist_ok=True)
    done = logged(log, caps)
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        left = {
            fault: [(s, m) for s in seeds for m in methods if (fault, s, m) not in done]
            for fault in faults
        }
        running = [pool.submit(hunt, fault, own, caps, log) for fault, own in left.items() if own]
        for future in running:
            future.result()
    report(logged(log, caps), faults, seeds, caps)


if __name__ == "__main__":
    main()
