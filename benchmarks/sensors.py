"""What a reading of each sensor costs, delivered to an rclpy node, beside the bare work under it.

    python benchmarks/sensors.py [NAME ...]

The courier stands in the shipped house, with a person in view. A reading's cost is the difference
between a long test and a short one, for each further reading. The bare work is MuJoCo's cast of the
same rays, or its drawing and reading back of the same picture. All are the least CPU time of
several turns.
"""

import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from types import SimpleNamespace

from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner

TURNS = 20
IMAGE, CLOUD, INFO = (f"sensor_msgs/{name}" for name in ("Image", "PointCloud2", "CameraInfo"))
ALL_THREE = 'points="c1", info="c2", '
# Each part's class and its arguments, its channels' types, and the readings in a long test.
CASES = [
    ("DepthCamera", "width=160, height=120", [IMAGE], 10),
    ("DepthCamera", "width=640, height=480", [IMAGE], 2),
    ("DepthCamera", ALL_THREE + "width=160, height=120", [IMAGE, CLOUD, INFO], 10),
    ("DepthCamera", ALL_THREE + "width=640, height=480", [IMAGE, CLOUD, INFO], 2),
    ("Camera", 'info="c1", width=160, height=120', [IMAGE, INFO], 40),
    ("Camera", 'info="c1", width=640, height=480', [IMAGE, INFO], 15),
    ("Lidar3d", "beams=360, rings=16", [CLOUD], 25),
    ("Lidar3d", "beams=1024, rings=64", [CLOUD], 3),
    ("RangeSensor", "field_of_view=0.26", ["sensor_msgs/Range"], 400),
    ("RangeSensor", "field_of_view=0.52", ["sensor_msgs/Range"], 200),
    ("Imu", "", ["sensor_msgs/Imu"], 800),
    ("Imu", "faults=[cdv.Noise(0.01), cdv.Drift(0.01, seconds=9)]", ["sensor_msgs/Imu"], 400),
    ("Bumper", 'ignore="ann"', ["std_msgs/Bool"], 800),
    ("Bumper", "", ["std_msgs/Bool"], 800),
    ("PeopleDetector", "people[:1]", ["geometry_msgs/PoseArray"], 300),
    ("PeopleDetector", "people", ["geometry_msgs/PoseArray"], 200),
]
WORLD = """<sdf version="1.9"><world name="house">
<include><uri>model://floor</uri></include><include><uri>model://house</uri></include>
<include><uri>model://courier</uri><name>robot</name><pose>0 0 0.1 0 0 0</pose></include>
<include><uri>model://person</uri><name>ann</name><pose>2.5 0.3 0 0 0 0</pose></include>
<include><uri>model://person</uri><name>bob</name><pose>4 -0.4 0 0 0 0</pose></include>
<include><uri>model://person</uri><name>cat</name><pose>6 0.1 0 0 0 0</pose></include>
</world></sdf>"""
BENCH = """
import cdv_bench as cdv

people = [cdv.Person(name) for name in ("ann", "bob", "cat")]
bench = cdv.Bench(
    "house",
    world="world.sdf",
    controllers={{"node": cdv.Controller(rclpy="node.py:main")}},
    channels=[
        cdv.Channel(f"c{{at}}", f"/c{{at}}", kind, "input", sampled=True)
        for at, kind in enumerate({types})
    ],
    parts=[*people, cdv.{part}],
    actions=[cdv.Wait(name, cdv.Choice([seconds])) for name, seconds in {waits}.items()],
    requirements=[cdv.Requirement("R1", "Time passes", cdv.always(cdv.now >= 0))],
    until=cdv.now >= 0,
    duration=100,
)
"""
NODE = """
import rclpy
from pkgutil import resolve_name

def main():
    rclpy.init()
    node = rclpy.create_node("listener")
    for at, kind in enumerate({types}):
        cls = resolve_name(kind.replace("/", ".msg:"))
        node.create_subscription(cls, f"c{{at}}", lambda message: None, 1)
    rclpy.spin(node)
"""
RATE = 20
SETTLING = 1.0  # s: the short test, after which the robot is at rest


def seconds_of(function, times=1):
    began = process_time()
    for _ in range(times):
        function()
    return (process_time() - began) / times


def bare_work(sensor, world):
    stage = SimpleNamespace(world=world)
    if hasattr(sensor, "rays"):
        return lambda rays=sensor.rays(stage): rays.cast_bare(sensor.range_max)  # noqa: B008
    return sensor.renderer(stage).draw_bare if hasattr(sensor, "renderer") else None


def measure(folder, kind, arguments, types, readings):
    """The seconds that a reading takes, and those of the bare work if there is any."""
    rate = min(RATE, readings)
    link = "robot/base_link" if kind == "Bumper" else "robot/laser"
    part = f'{kind}("c0", "{link}", {arguments}{", " * bool(arguments)}rate={rate})'
    waits = {"short": SETTLING * 0.99, "long": SETTLING * 0.99 + readings / rate}
    (folder / "world.sdf").write_text(WORLD)
    (folder / "bench.py").write_text(BENCH.format(types=types, part=part, waits=waits))
    (folder / "node.py").write_text(NODE.format(types=types))
    with closing(Runner(Setup(bench=str(folder / "bench.py"), attach="rclpy"))) as runner:

        def play(action):
            test = AbstractTest(action, (action,))
            run = runner.simulate(runner.bench.space.concretise(test, 0, runner.setup))
            assert not run.error, run.error

        play("short")
        bare = bare_work(runner.bench.parts[-1], runner.world)
        turns = [
            (
                seconds_of(lambda: play("short")),
                seconds_of(lambda: play("long")),
                seconds_of(bare, readings) if bare else 0.0,
            )
            for _ in range(TURNS)
        ]
    short, long, alone = map(min, zip(*turns, strict=True))
    return (long - short) / readings, alone


if __name__ == "__main__":
    for case in (case for case in CASES if not sys.argv[1:] or case[0] in sys.argv[1:]):
        with TemporaryDirectory() as scratch:
            whole, bare = measure(Path(scratch), *case)
        beside = f", bare {bare * 1e3:.3f} ms, ratio {whole / bare:.2f}" if bare else ""
        print(f"{case[0]}({case[1]}): {whole * 1e3:.3f} ms{beside}", flush=True)
