"""How much of Gazebo's own speed is left under GazeboTopics.

    python benchmarks/gazebo_plugins.py

The tests' rover circles with its DiffDrive plugin and a gpu_lidar at 10 Hz, at a 10 ms step. Gazebo
alone runs the same file, with one subscriber to the scans. Times are the CPU time of all threads,
without loading, and the best of three turns each.
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time, sleep

import cdv_bench as cdv
from cdv_bench.core.clock import nanos
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene
from cdv_bench.sim.stage import Rig, Stage

ROVER = Path(__file__).parents[1] / "test/engines/gazebo/rover"
SECONDS, STEP = 10, 0.01
TWIST = {"linear": {"x": 0.3}, "angular": {"z": 1.0}}
SETTINGS = f"""<physics name="quick" type="ignored"><max_step_size>{STEP}</max_step_size>
<real_time_factor>0</real_time_factor></physics>
<gz:policies><include_server_config_plugins>false</include_server_config_plugins></gz:policies>
<plugin filename="gz-sim-physics-system" name="gz::sim::systems::Physics"/>
<plugin filename="gz-sim-sensors-system" name="gz::sim::systems::Sensors"/></world>"""


def with_bench():
    topics = cdv.GazeboTopics(ROVER / "bridge.yaml")
    channels, parts = topics.connect([]), [topics, cdv.Person("visitor")]
    drives = [drive for part in parts for drive in part.drives]
    world = World(load_scene(ROVER / "hall.sdf"), "gazebo", [], drives)
    rig = Rig(world, nanos(STEP), channels, [name for part in parts for name in part.signals])
    stage, scans = Stage(rig, parts, {"gazebo.seed": 1}, SECONDS), []
    stage.start_parts()
    stage.subscribe("scan", scans.append)
    stage.publish("cmd_vel", TWIST)
    began = process_time()
    stage.run()
    spent = process_time() - began
    stage.clock.halt()
    world.close()
    return spent, len(scans)


def alone():
    """Call it after `with_bench`, which confines Gazebo to the loopback."""
    from gz.msgs.laserscan_pb2 import LaserScan
    from gz.msgs.twist_pb2 import Twist
    from gz.sim import TestFixture
    from gz.transport import Node

    os.environ["GZ_SIM_RESOURCE_PATH"] = str(cdv.shipped("models"))
    with TemporaryDirectory() as folder:
        path = Path(folder, "hall.sdf")
        path.write_text((ROVER / "hall.sdf").read_text().replace("</world>", SETTINGS))
        fixture = TestFixture(str(path))
    server, node, scans = fixture.finalize().server(), Node(), []
    node.subscribe(LaserScan, "/scan", scans.append)
    while not scans:
        server.run(True, 1, False)
        sleep(0.05)
    node.advertise("/model/robot/cmd_vel", Twist).publish(Twist(**TWIST))
    began, before = process_time(), len(scans)
    server.run(True, round(SECONDS / STEP), False)
    spent = process_time() - began
    sleep(0.5)
    node.unsubscribe("/scan")
    return spent, len(scans) - before


if __name__ == "__main__":
    ours, theirs = map(min, zip(*[(with_bench(), alone()) for _ in range(3)], strict=True))
    for name, (spent, scans) in ("With the bench", ours), ("Gazebo alone", theirs):
        print(f"{name}: {SECONDS / spent:.1f} times real time, {scans} scans")
    print(f"Share of Gazebo's own speed: {theirs[0] / ours[0]:.0%}")
