"""What concave scenery costs: loading, a step with a distance to it, and a scan of 360 beams.

    python benchmarks/scenery.py [WORLD.sdf X Y]

The courier drives in circles from (X, Y), on a bare floor and in the world, which by default is the
shipped house. All times are CPU time.
"""

import sys
from dataclasses import replace
from pathlib import Path
from time import process_time

import numpy as np

from cdv_bench.core.files import shipped
from cdv_bench.engines.drives import JointDrive
from cdv_bench.engines.probes import DistanceProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import Scene, load_scene
from cdv_bench.scene.sdf import Contents

STEPS, SCANS = 3000, 200
ANGLES = np.linspace(0, 2 * np.pi, 360, endpoint=False)
WHEELS = [JointDrive(f"robot/{side}_wheel", "velocity") for side in ("left", "right")]


def measure(path, engine, x, y):
    robot, floor = load_scene(shipped("models/courier/courier.urdf")).models.values()
    robot = replace(robot, pose=robot.pose._replace(x=x, y=y))
    began = process_time()
    models = list(load_scene(path).models.values()) if path else [floor]
    walls = tuple(model.name for model in models if model.name != "floor")
    probes = [DistanceProbe(("robot",), walls or ("floor",))]
    world = World(
        Scene(path or shipped("bare"), Contents([*models, robot])), engine, probes, WHEELS
    )
    world.reset()
    loaded = process_time()
    world.step(np.array([2.0, 6.0]), np.empty((STEPS, len(world.columns))))
    stepped = process_time()
    for _ in range(SCANS):
        world.rays("robot/laser", ANGLES, 12.0)
    scanned = process_time()
    world.close()
    return loaded - began, (stepped - loaded) / STEPS * 1e6, (scanned - stepped) / SCANS * 1e6


if __name__ == "__main__":
    file, *start = sys.argv[1:] or (shipped("worlds/house.sdf"), 0, 0)
    file = Path(file)
    for engine in "mujoco", "gazebo":
        measure(None, engine, 0, 0)  # imports the engine
        for name, path in ("bare floor", None), ("world", file):
            load, step, scan = measure(path, engine, *map(float, start))
            print(f"{engine}, {name}: load {load:.2f} s, step {step:.0f} µs, scan {scan:.0f} µs")
