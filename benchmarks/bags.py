"""`cdv-bench check` on one-hour bags, against only reading their messages with rosbags.

    python benchmarks/bags.py [--minutes 60]

One bag is a table recording repeated; the other is a mobile robot's, read through a map. Each side
is a process of its own, timed in CPU seconds from its start, with the reports included.
"""

import argparse
import math
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from cdv_bench import Bench, Channel, Controller, Requirement, always, frame, joint, shipped, signal
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.ros.bags.definitions import Types
from cdv_bench.ros.bags.recording import Recorder
from cdv_bench.run.runner import Runner

READ = """
import pathlib, sys
from rosbags.highlevel import AnyReader
with AnyReader([pathlib.Path(sys.argv[1])]) as reader:
    for connection, _, raw in reader.messages():
        {}
"""
READERS = {
    "read": READ.format("reader.deserialize(raw, connection.msgtype)"),
    "read, undecoded": READ.format("pass"),
}
JOINTS = [f"joint{n}" for n in range(7)]
MAP = "arm/*: /joint_states\nbase: /odom\n"

bench = Bench(
    "mobile",
    world=shipped("worlds/table.sdf"),
    channels=[Channel("twist", "/cmd_vel", "geometry_msgs/Twist", "output", sampled=True)],
    controllers={"none": Controller(process="true")},
    requirements=[
        *(Requirement(name, "Slow", always(joint(f"arm/{name}").speed < 2)) for name in JOINTS),
        Requirement("base", "Slow", always(frame("base").speed < 2)),
        Requirement("command", "Slow", always(signal("twist.linear.x") < 2)),
    ],
)


def table_bag(folder, seconds):
    runner = Runner(Setup(bench="table"))
    ready = [f"set_param {name} = 1" for name in ("gaze", "location", "pressure")]
    test = AbstractTest("four", ("tell leg", "receivesignal", *ready, "tell humanReady") * 4)
    recorder = Recorder(runner.bench)
    run = runner.simulate(runner.bench.space.concretise(test, 0, runner.setup), [recorder])
    recorder.write(run.trace, folder / "once.mcap")
    writer = Writer(folder / "table", version=8, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    with Reader(folder / "once.mcap") as once, writer:
        store = get_typestore(Stores.ROS2_JAZZY)
        copies = {
            c.id: writer.add_connection(c.topic, c.msgtype, typestore=store)
            for c in once.connections
        }
        messages = list(once.messages())
        for start in range(0, seconds * 10**9, once.duration - 1 + 10**7):
            for connection, time, raw in messages:
                writer.write(copies[connection.id], start + time, raw)
    return ["table", folder / "table"]


def mobile_bag(folder, seconds):
    """Every topic is needed, and no message is the same as the one before."""
    types = Types()
    topics = [
        (
            "/joint_states",
            "sensor_msgs/msg/JointState",
            100,
            lambda x: {"name": JOINTS, "position": [x] * 7, "velocity": [x] * 7},
        ),
        (
            "/odom",
            "nav_msgs/msg/Odometry",
            50,
            lambda x: {"twist": {"twist": {"linear": {"x": x}}}},
        ),
        ("/cmd_vel", "geometry_msgs/msg/Twist", 20, lambda x: {"linear": {"x": x}}),
    ]
    with Writer(folder / "mobile", version=8, storage_plugin=StoragePlugin.SQLITE3) as writer:
        for topic, kind, rate, value in topics:
            encode = types.encoder(kind)
            connection = writer.add_connection(topic, kind, typestore=types.store)
            second = [encode(value(math.sin(n))) for n in range(rate)]
            for n in range(seconds * rate):
                writer.write(
                    connection, 10**18 + n * 10**9 // rate + n * 7919 % 10**6, second[n % rate]
                )
    (folder / "map.yaml").write_text(MAP)
    return [Path(__file__).absolute(), folder / "mobile", "--map", folder / "map.yaml"]


def measure(*arguments):
    """CPU seconds and peak megabytes."""
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode > 1:
        sys.exit(f"{arguments} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    seconds = 60 * parser.parse_args().minutes
    for make in (table_bag, mobile_bag):
        with TemporaryDirectory() as scratch:
            arguments = make(Path(scratch), seconds)
            with Reader(arguments[1]) as bag:
                print(
                    f"{make.__name__}: {bag.message_count:,} messages, {bag.duration / 1e9:,.0f} s"
                )
            spent, peak = measure(
                "-m", "cdv_bench", "check", *arguments, "--out", Path(scratch, "out")
            )
            print(f"  check: {spent:.1f} s, {peak:.0f} MB")
            for name, script in READERS.items():
                base, _ = measure("-c", script, arguments[1])
                print(f"  {name}: {base:.1f} s; check takes {spent / base:.2f} times that")


if __name__ == "__main__":
    main()
