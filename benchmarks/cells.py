"""How fast one bench runs under each attachment that its controller has.

    python benchmarks/cells.py benchmarks/home/bench.py --set sees=true --tests 3

Each of the suite's first tests runs under each attachment in turn, with monitors and coverage on.
Times are the CPU time of all processes. A worker's first test also pays for its imports, so that
is run beforehand. `process` is left out, since it is paced by the wall clock.
"""

import argparse
from contextlib import ExitStack, closing
from itertools import islice

from stepped import timed

from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.streams import scenarios
from cdv_bench.run.loading import controller_of, load_bench
from cdv_bench.run.runner import Runner


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bench")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--tests", type=int, default=3)
    options = parser.parse_args()
    setup = Setup(bench=options.bench, settings=dict(text.split("=", 1) for text in options.set))
    names = [n for n in controller_of(load_bench(setup), setup).attachments if n != "process"]
    with ExitStack() as stack:
        setups = (setup.model_copy(update={"attach": name}) for name in names)
        runners = [stack.enter_context(closing(Runner(attached))) for attached in setups]
        tests = list(islice(scenarios(runners[0].bench, runners[0].setup), options.tests))
        _, *turns = [[timed(runner, test) for runner in runners] for test in [tests[0], *tests]]
    for name, timings in zip(names, zip(*turns, strict=True), strict=True):
        simulated = sum(timing.simulated_s for timing in timings)
        seconds = sum(timing.taken[0] for timing in timings)
        print(f"{name:<8}{simulated / seconds:6.1f}x real time, over {simulated:.0f} simulated s")


if __name__ == "__main__":
    main()
