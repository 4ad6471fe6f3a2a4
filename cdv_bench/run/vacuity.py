"""Refuses conditions that this world or these sensors settle, whatever the controller does."""

from collections.abc import Iterator

from cdv_bench.bench import Bench
from cdv_bench.check.invariant import Invariant
from cdv_bench.check.monitor import SignalProperty
from cdv_bench.check.node import Node
from cdv_bench.check.response import Response
from cdv_bench.check.signals import Condition, is_measure
from cdv_bench.check.slips import demanded_flags
from cdv_bench.check.sources import now
from cdv_bench.core.errors import InputError
from cdv_bench.engines.probes import DistanceProbe, PoseProbe, Probe, SpeedProbe, VelocityProbe
from cdv_bench.engines.world import World
from cdv_bench.parts.sensors import Sensor
from cdv_bench.scene.scene import Scene


def check_can_fail(bench: Bench, world: World) -> None:
    """Not for a recording, in which a frame may move that the world's file has fixed."""
    quantities = _quantities(bench)
    for requirement in bench.requirements:
        for claim in requirement.properties:
            if isinstance(claim, SignalProperty):
                for cause in (*_constants(claim, world), *_bare_readings(claim, quantities)):
                    raise InputError(f"requirement {requirement.id!r}: {cause}", requirement.where)


def _constants(claim: SignalProperty, world: World) -> Iterator[str]:
    """A fixed link may be one of many in a condition, as when each of a robot's links is limited.

    A bolted robot's own name may not, since whoever writes it means the links that move.
    """
    for whole in (signal for signal in claim.signals if isinstance(signal, Condition)):
        comparisons = (
            part for part in whole.walk() if isinstance(part, Condition) and part.compares
        )
        for part in comparisons:
            if _is_constant(part, world) and (robot := _robot_in(part, world.scene)):
                cause = f"'{part}' never changes, as {robot} stands for its root link"
                yield f"{cause}, which is bolted down; name a link that moves"
        if _is_constant(whole, world):
            yield f"'{whole}' never changes, as all that it measures is fixed to the world"


def _is_constant(signal: Node, world: World) -> bool:
    needs = signal.needs
    if not needs.probes or needs.columns or needs.events:
        return False
    measured = [_links(probe, world.scene) for probe in needs.probes]
    is_timed = any(node.key == now.key for node in signal.walk())
    return not is_timed and all(links and all(map(world.is_fixed, links)) for links in measured)


def _links(probe: Probe, scene: Scene) -> list[str]:
    """Those whose motion alone changes a probe. There are none for a joint's or a force's."""
    match probe:
        case PoseProbe() | VelocityProbe():
            return [scene.link(probe.frame).name]
        case SpeedProbe():
            return [link.name for link in scene.group([probe.frame], probe.where)]
        case DistanceProbe():
            return [link.name for link in scene.group([*probe.first, *probe.second], probe.where)]
    return []


def _robot_in(signal: Node, scene: Scene) -> str | None:
    """A model with joints, if the signal takes the pose of one by the model's name."""
    names = (probe.frame for probe in signal.needs.probes if isinstance(probe, PoseProbe))
    return next(
        (name for name in names if name in scene.models and scene.models[name].joints), None
    )


def _quantities(bench: Bench) -> set[str]:
    """The channels on which a `Sensor` reports a measure of the world as a number."""
    flags = {channel.name for channel in bench.channels if channel.short_type.endswith("/Bool")}
    sensors = (part for part in bench.parts if isinstance(part, Sensor) and not part.message)
    return {sensor.channel for sensor in sensors if is_measure(sensor.reads[0])} - flags


def _bare_readings(claim: SignalProperty, quantities: set[str]) -> Iterator[str]:
    if isinstance(claim, Invariant | Response):
        demand = claim.required if isinstance(claim, Invariant) else claim.expected
        for flag in demanded_flags(demand):
            if flag.label in quantities:
                yield f"'{flag}' is a measure, not true or false; compare it with a limit"
