"""A bench's tests, with monitors and coverage on, against bare stepping of the same world.

    python benchmarks/simulation.py table --world gazebo --every 12
    python benchmarks/simulation.py cobot --people 1 4 --every 4

After each test the engine's own loop steps the same world for as long, with nothing read or
commanded. A test skips the physics while everything rests, and that loop does not, so the share of
steps skipped is printed too. Both sides are timed as CPU time on one core. `--people` runs
`cobot`'s tests with each of those head counts in turn: a fitter, and porters who all run every
errand.
"""

import argparse
import gc
import resource
from dataclasses import dataclass
from math import atan2
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from xml.etree import ElementTree

import numpy as np

from cdv_bench import shipped
from cdv_bench.benches.cobot.cell import OWN_CELL
from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.streams import scenarios
from cdv_bench.run.runner import Runner

PORTERS_PLACES = [(1.9, 1.9), (-1.9, 1.9), (0.0, -2.7)]  # m, all as far from the arm


@dataclass
class Timing:
    """Seconds over one runner's tests: simulated, and of CPU with the bench and without."""

    label: str
    runner: Runner
    simulated: float = 0.0
    ours: float = 0.0
    bare: float = 0.0
    steps: int = 0
    solved: int = 0  # steps in which the physics ran

    def __post_init__(self):
        engine = self.runner.world._engine
        step = engine.step

        def counted(commands, readings):
            self.solved += len(readings)
            step(commands, readings)

        engine.step = counted

    def add(self, scenario):
        began = process_time()
        result = self.runner.run(scenario)
        self.ours += process_time() - began
        if result.error:
            raise SystemExit(f"{scenario.name}: {result.error.message}")
        self.simulated += result.simulated_s
        steps = round(result.simulated_s / self.runner.bench.step)
        self.steps, solved = self.steps + steps, self.solved
        self.bare += bare_seconds(self.runner.world, steps)
        self.solved = solved


def bare_seconds(world, steps):
    _, still = world.reset()
    world.step(still, np.empty((1, len(world.columns))))
    began = process_time()
    world.step_bare(steps)
    return process_time() - began


def cell_with(people, folder):
    """Write the cobot's cell and world for that many people, and give the cell's file."""
    places = {f"porter{number}": PORTERS_PLACES[number] for number in range(people - 1)}
    sdf = ElementTree.parse(shipped("worlds/cobot.sdf"))
    world = sdf.find("world")
    world.remove(world.find("include[name='porter']"))
    for name, (x, y) in places.items():
        include = ElementTree.SubElement(world, "include")
        pose = f"{x} {y} 0 0 0 {atan2(-y, -x)}"
        for tag, text in {"uri": "model://person", "name": name, "pose": pose}.items():
            ElementTree.SubElement(include, tag).text = text
    sdf.write(folder / f"{people}.sdf")
    cell = Path(OWN_CELL).read_text().replace('["porter"]', str(list(places)))
    (file := folder / f"{people}.toml").write_text(f'world = "{people}.sdf"\n{cell}')
    return str(file)


def measure(options, variants):
    """Variants take turns test by test, so that a change in the machine's load hits all alike."""
    shared = {"bench": options.bench, "world": options.world, "attach": options.attach}
    timings = [Timing(label, Runner(Setup(**shared, settings=s))) for label, s in variants.items()]
    suites = [list(scenarios(t.runner.bench, t.runner.setup))[:: options.every] for t in timings]
    gc.freeze()  # as a campaign's worker does
    for turn in zip(*suites, strict=True):
        for timing, scenario in zip(timings, turn, strict=True):
            timing.add(scenario)
    for timing in timings:
        timing.runner.close()
        simulated, ours, bare = timing.simulated, timing.ours, timing.bare
        print(f"{timing.label}: {len(suites[0])} tests, {simulated:.0f} simulated s")
        print(f"bench {simulated / ours:.0f}x real time, bare {simulated / bare:.0f}x")
        print(f"ratio {bare / ours:.3f}, with {1 - timing.solved / timing.steps:.0%} at rest")
        if timing is not (first := timings[0]):
            cost = ours / simulated / (first.ours / first.simulated)
            print(f"a simulated second costs {cost:.2f} times the first's")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bench")
    parser.add_argument("--world", default="mujoco")
    parser.add_argument("--attach", default="plain")
    parser.add_argument("--every", type=int, default=1, help="take every Nth test of the suite")
    parser.add_argument("--people", type=int, nargs="+", choices=range(1, 5), default=[])
    options = parser.parse_args()
    label = f"{options.bench} on {options.world}"
    with TemporaryDirectory() as folder:
        variants = {
            f"{label} with {people}": {"cell": cell_with(people, Path(folder))}
            for people in options.people
        }
        measure(options, variants or {label: {}})
    print(f"peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
