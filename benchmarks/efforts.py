"""What the efforts that `JointStates` reads add to a step of the cobot's six-axis arm.

    python benchmarks/efforts.py

Every joint swings, and is read at every step. Times are the CPU time of all threads, the best of
three turns.
"""

from contextlib import closing
from time import process_time

import numpy as np

from cdv_bench import JointStates, shipped
from cdv_bench.benches.cobot.cell import OWN_CELL, read_cell
from cdv_bench.check.needs import Needs
from cdv_bench.engines.drives import JointDrive
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene

STEPS, BATCH = 1000, 5


def microseconds(engine, efforts):
    cell = read_cell(OWN_CELL)
    reads = JointStates("joint_states", cell.joints, efforts=efforts).reads
    probes = Needs.union(read.needs for read in reads).probes
    scene = load_scene(shipped("worlds/cobot.sdf"))
    times = []
    with closing(World(scene, engine, probes, [*map(JointDrive, cell.joints)])) as world:
        rows = np.empty((BATCH, len(world.columns)))
        for _ in range(3):
            world.reset()
            began = process_time()
            for step in range(0, STEPS, BATCH):
                world.step(np.add(cell.poses.home, 0.1 * np.sin(step / 100)), rows)
            times.append(process_time() - began)
    return min(times) / STEPS * 1e6


if __name__ == "__main__":
    for engine in "mujoco", "gazebo":
        without, with_them = (microseconds(engine, efforts) for efforts in (False, True))
        print(f"{engine}: {without:.0f} µs a step without efforts, and {with_them:.0f} with them")
