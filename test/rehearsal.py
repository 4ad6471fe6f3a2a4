"""Acts out a few parts in a shipped world, with a controller and a script given as functions."""

from cdv_bench.attach.bus_port import BusPort
from cdv_bench.check.needs import Needs
from cdv_bench.core.clock import nanos
from cdv_bench.core.files import shipped
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene
from cdv_bench.sim.stage import Rig, Stage


def rehearse(
    *parts,
    channels=(),
    reads=(),
    script=None,
    controller=None,
    draws=(),
    seconds=3.0,
    scene="table",
    engine="mujoco",
):
    """The stage when it is over, and its trace."""
    signals = [*reads, *(read for part in parts for read in part.reads)]
    probes = Needs.union(wanted.needs for wanted in signals).probes
    drives = [drive for part in parts for drive in part.drives]
    path = shipped(f"worlds/{scene}.sdf") if isinstance(scene, str) else scene
    loaded = load_scene(path)
    loaded.add_people(name for part in parts for name in part.added_people)
    world = World(loaded, engine, probes, drives)
    rig = Rig(world, nanos(0.01), channels, [name for part in parts for name in part.signals])
    stage = Stage(rig, parts, dict(draws), seconds)
    if controller:
        stage.spawn(controller, BusPort(stage.bus))
    stage.start_parts()
    if script:
        stage.spawn(script, stage)
    trace = stage.run()
    stage.clock.halt()
    world.close()
    if stage.clock.failed:
        raise stage.clock.failed.error
    return stage, trace


def messages(trace, channel):
    """(seconds, value) for each message on a channel that is not sampled."""
    return [(event.time / 1e9, event.value) for event in trace.events if event.name == channel]
