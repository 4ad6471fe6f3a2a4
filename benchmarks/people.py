"""What a step costs with an arm that swings among people who walk round it.

    python benchmarks/people.py [--robot URI] [--joint NAME]

The world is stepped five steps at a time, as in a bench. Times are CPU time, the best of three.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np

from cdv_bench import Person, frame, power_and_force
from cdv_bench.check.needs import Needs
from cdv_bench.engines.drives import JointDrive
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene
from cdv_bench.sim.stage import Rig, Stage

SECONDS = 10.0
CORNERS = [(1.3, 1.3), (-1.3, 1.3), (-1.3, -1.3), (1.3, -1.3)]


def world_file(robot, people, pieces):
    walkers = [
        f"<include><uri>model://person</uri><name>p{n}</name><pose>{x} {y} 0 0 0 0</pose></include>"
        for n, (x, y) in enumerate(CORNERS[:people])
    ]
    places = np.random.default_rng(0).uniform((-15, 2, 0), (15, 15, 2), (pieces + 1, 3))
    boxes = [
        f'<collision name="c{n}"><pose>{x} {y} {z} 0 0 0</pose>'
        "<geometry><box><size>0.2 0.2 0.2</size></box></geometry></collision>"
        for n, (x, y, z) in enumerate(places)
    ]
    return f"""<sdf version="1.9"><world name="cell">{"".join(walkers)}
      <include><uri>{robot}</uri><name>robot</name><static>true</static></include>
      <model name="scenery"><static>true</static><link name="all">{"".join(boxes)}</link></model>
    </world></sdf>"""


def microseconds(options, people, reads, pieces=0):
    with TemporaryDirectory() as folder:
        (path := Path(folder, "cell.sdf")).write_text(world_file(options.robot, people, pieces))
        scene = load_scene(path)
    parts = [Person(f"p{n}") for n in range(people)]
    wanted = reads(frame("robot"), frame(*(part.model for part in parts)))
    drives = [JointDrive(options.joint), *(drive for part in parts for drive in part.drives)]
    world = World(scene, "mujoco", Needs.union(read.needs for read in wanted).probes, drives)
    times = []
    for _ in range(3):
        stage = Stage(Rig(world, 10**7, [], []), parts, {}, SECONDS)
        stage.start_parts()
        swing = 0.5 * np.sin(np.arange(0, SECONDS, 0.01))[:, None]
        stage.command_buffer.play(stage.command_buffer.columns(drives[0].columns), swing)
        for number, part in enumerate(parts):
            stage[part].walk(CORNERS[number - 1], 0.3, wait=False)
        began = process_time()
        stage.run()
        times.append(process_time() - began)
    return min(times) / SECONDS * 1e4


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--robot", default="model://bert2")
    parser.add_argument("--joint", default="hip_rotor")
    options = parser.parse_args()
    for name, reads in {
        "nothing": lambda robot, people: [],
        "distance": lambda robot, people: [robot.distance_to(people)],
        "force": lambda robot, people: [power_and_force("R", robot, people)],
    }.items():
        one, four = (microseconds(options, people, reads) for people in (1, 4))
        print(f"{name}: {one:.0f} µs a step with one person, {four:.0f} with four")
    bare = microseconds(options, 1, lambda *_: [], 3000)
    measured = microseconds(options, 1, lambda robot, _: [robot.distance_to("scenery")], 3000)
    print(f"3,000 pieces of scenery: {bare:.0f} µs, and {measured:.0f} with the distance to them")


if __name__ == "__main__":
    main()
