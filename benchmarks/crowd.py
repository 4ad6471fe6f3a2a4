"""How fast a robot with a laser of 360 beams runs in the furnished house, among five people.

    python benchmarks/crowd.py [--engine NAME] [--seconds N] [--tests N]

The same courier roams a bare floor and the house, by the same controller, in whole tests with their
verdicts. The last case judges the distance to the crowd too. Times are CPU time.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import cdv_bench as cdv
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner

WORLD = """<sdf version="1.9"><world name="home">{}
  <include><uri>model://floor</uri></include>
  <include><uri>model://courier</uri><name>robot</name><pose>0 0 0.1 0 0 0</pose></include>
</world></sdf>"""
HOUSE = "<include><uri>model://house</uri></include>"


def roam(port):
    """Drives on in a wide curve, and turns on the spot while anything is close ahead."""
    scans = port.subscribe("scan")
    while True:
        is_clear = min(scans.take()["ranges"][140:220]) > 0.7
        speed, turn = (0.5, 0.02) if is_clear else (0.0, 1.0)
        port.publish("cmd_vel", {"linear": {"x": speed}, "angular": {"z": turn}})


def bench(world: str, people: int, seconds: float, distance: bool):
    robot = cdv.frame("robot")
    requirements = [cdv.speed_limit("R1", robot.speed, 1.0)]
    parts = [
        cdv.DiffDrive("cmd_vel", "left_wheel", "right_wheel", radius=0.1, separation=0.4),
        cdv.LaserScan("scan", "laser", beams=360, rate=10.0),
    ]
    if people:
        parts.append(crowd := cdv.Crowd(people, wanders=True))
    if distance:
        strikes = crowd.frame.touches(robot) & (robot.speed > 0.1)
        requirements.append(cdv.Requirement("R2", "It strikes nobody", cdv.never(strikes)))
    return cdv.Bench(
        "roaming",
        world=world,
        channels=[
            cdv.Channel("scan", "/scan", "sensor_msgs/LaserScan", "input", sampled=True),
            cdv.Channel("cmd_vel", "/cmd_vel", "geometry_msgs/Twist", "output"),
        ],
        controllers={"roam": cdv.Controller(plain=f"{Path(__file__).name}:roam")},
        requirements=requirements,
        parts=parts,
        duration=seconds,
    )


def load(folder, engine, scenery, people, distance, seconds):
    """A runner, and the seconds that loading took."""
    (world := Path(folder, f"{len(scenery)}.sdf")).write_text(WORLD.format(scenery))
    settings = {"world": str(world), "people": str(people), "seconds": str(seconds)}
    settings["distance"] = str(distance)
    began = process_time()
    runner = Runner(Setup(bench=__file__, world=engine, settings=settings))
    return runner, process_time() - began


def seconds_for(runner, seed):
    scenario = runner.bench.space.concretise(AbstractTest("roam", ()), seed, runner.setup)
    began = process_time()
    result = runner.run(scenario)
    if result.error:
        raise SystemExit(result.error.message)
    return process_time() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--engine", action="append")
    parser.add_argument("--seconds", type=float, default=60.0)
    parser.add_argument("--tests", type=int, default=5)
    options = parser.parse_args()
    cases = {
        "bare floor": ("", 0, False),
        "house": (HOUSE, 0, False),
        "house and five people": (HOUSE, 5, False),
        "the same, with their distance": (HOUSE, 5, True),
    }
    for engine in options.engine or ("mujoco", "gazebo"):
        speeds = []
        for name, case in cases.items():
            with TemporaryDirectory() as folder:
                runner, loading = load(folder, engine, *case, options.seconds)
                first, *rest = (seconds_for(runner, seed) for seed in range(options.tests + 1))
                runner.close()
            speeds.append(options.seconds * len(rest) / sum(rest))
            print(
                f"{engine}, {name}: {speeds[-1]:.0f} times real time, {speeds[-1] / speeds[0]:.0%} "
                f"of the bare floor's; loading {loading:.2f} s, first test {first:.2f} s"
            )


if __name__ == "__main__":
    main()
