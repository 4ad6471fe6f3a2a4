"""Simulations until `search` first shows a planted fault, against Optuna's TPE and sampling.

    python benchmarks/fault_search.py                   # the rare faults
    python benchmarks/fault_search.py --every --only search --seeds 3

Optuna is not a dependency: `pip install --target /tmp/peer optuna`, and put that on PYTHONPATH.

`search` and TPE minimise the margin of the requirement that the fault breaks. TPE, with its
defaults, chooses the agents' beliefs and then every draw of the test that they make; it learns
after each simulation, and `search` after every four. Both count up to the first test that fails,
though `search` would finish that generation. `random` and `bdi` learn nothing, so each runs one
pool, and its median follows from the share that failed. `>` marks a capped figure.
"""

import argparse
import math
import time
from collections import Counter
from random import Random
from statistics import median

from cdv_bench import Choice, Seed
from cdv_bench.explore.directed.goals import Goals
from cdv_bench.explore.search.command import BenchSearch
from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.streams import scenarios
from cdv_bench.generate.variation import variation_of
from cdv_bench.run.loading import complete
from cdv_bench.run.runner import Runner
from cdv_bench.store.description import describe_simulation

TUNED_ON = {"narrow_guard": "R3", "hurry": "R4", "backlog": "R1"}
HELD_OUT = {"starts_over": "R1", "voice_race": "R9"}
COMMON = {
    **{"unguarded": "R3", "late_release": "R1", "stale_reading": "R2", "one_reading": "R9"},
    **{"ignores_gaze": "R2", "no_timeout": "R6", "fast_put_back": "R4", "miscount": "R10"},
}
BROKEN = TUNED_ON | HELD_OUT | COMMON
POOLS = {"random": 600, "bdi": 200}
UNTRIGGERED = 1e3


class Hunt:
    def __init__(self, fault, cap):
        self.setup = complete(Setup(bench="table", controller=fault))
        self.runner = Runner(self.setup)
        self.requirement, self.cap = BROKEN[fault], cap

    def judge(self, scenario):
        return self.runner.run(scenario).judgements[self.requirement]

    def search(self, seed, strategy="guided"):
        planned = BenchSearch.of(
            self.setup,
            seed,
            requirement=[self.requirement],
            strategy=strategy,
            tests=self.cap,
            stop_at_first=True,
        )
        goals = Goals(describe_simulation(self.runner))
        planned.search.run(
            lambda batch: [planned.outcome(test, self.runner.run(test), goals) for test in batch],
            seed,
        )
        return planned.search.report().first_missed.get(self.requirement, math.inf)

    def genetic(self, seed):
        return self.search(seed, "genetic")

    def tpe(self, seed):
        import optuna

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=seed))
        random = Random(seed)
        for count in range(1, self.cap + 1):
            trial = study.ask()
            judgement = self.judge(self.suggested(trial, random))
            if judgement.verdict == "failed":
                return count
            study.tell(trial, UNTRIGGERED if judgement.margin is None else judgement.margin)
        return math.inf

    def suggested(self, trial, random):
        variation = variation_of(self.runner.bench, self.setup)
        agents = variation.agents
        beliefs = {
            name: suggest(trial, name, domain) for name, domain in agents.beliefs.domains.items()
        }
        test = agents.run(beliefs, variation.space.alphabet, 0)
        seen, values = Counter(), {}
        for at, name, domain in variation.slots(test.actions):
            key = f"{test.actions[at] if at >= 0 else ''}/{name}"
            seen[key] += 1
            if not isinstance(domain, Seed):
                values[at, name] = suggest(trial, f"{key}/{seen[key]}", domain)
        return variation.assign(variation.concretise(test, random), values)

    def sampled(self, generator):
        size = POOLS[generator]
        tests = scenarios(self.runner.bench, self.setup, generator=generator, tests=size)
        failed = sum(self.judge(scenario).verdict == "failed" for scenario in tests)
        share = min(max(failed, 1) / size, 0.5)
        typical = math.ceil(math.log(0.5) / math.log(1 - share))
        return f"median {'' if failed else '>'}{typical} ({failed} of {size} failed)"


def suggest(trial, name, domain):
    if isinstance(domain, Choice) and all(isinstance(label, int | str) for label in domain.classes):
        return trial.suggest_categorical(name, domain.classes)
    return domain.at(trial.suggest_float(name, 0, 1))


def main():
    methods = ["search", "tpe", *POOLS]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("faults", nargs="*", default=[*TUNED_ON, *HELD_OUT])
    parser.add_argument("--every", action="store_true", help="all the planted faults")
    parser.add_argument("--only", nargs="+", choices=[*methods, "genetic"], default=methods)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=100, help="0 to 99 were used for tuning")
    parser.add_argument("--cap", type=int, default=100)
    options = parser.parse_args()
    for fault in BROKEN if options.every else options.faults:
        hunt = Hunt(fault, options.cap)
        for method in options.only:
            if method in POOLS:
                figure = hunt.sampled(method)
            else:
                seeds = range(options.first_seed, options.first_seed + options.seeds)
                counts = [getattr(hunt, method)(seed) for seed in seeds]
                figure = f"median {median(counts):g} of {counts}".replace("inf", f">{options.cap}")
            kind = "tuned on" if fault in TUNED_ON else "held out"
            print(f"{fault} ({kind}), {method}: {figure}", flush=True)
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
