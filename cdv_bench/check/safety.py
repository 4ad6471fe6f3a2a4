"""Ready requirements for robots that work near people. Units are metres, radians and seconds."""

from collections.abc import Iterable, Sequence
from math import inf
from typing import Any

from cdv_bench.check.geometry import Frame, Joint
from cdv_bench.check.node import Node
from cdv_bench.check.patterns import always, whenever
from cdv_bench.check.requirement import Requirement
from cdv_bench.check.signals import (
    Condition,
    Signal,
    Value,
    all_of,
    any_of,
    condition,
    maximum,
    number,
)
from cdv_bench.check.stops import Stopping
from cdv_bench.core.errors import InputError, caller
from cdv_bench.engines.probes import JointProbe

Mover = Frame | Joint | Signal

# Below this, in m/s or rad/s, a thing counts as standing still.
STANDSTILL = 0.01
# The speed to assume of a walking person when it is not measured, in m/s.
WALKING_SPEED = 1.6
# Someone has come near once within this multiple of a separation, or within this many metres of
# it: twice a few centimetres would ask people to all but touch the robot.
_NEAR_MULTIPLE, _NEAR_MARGIN = 2.0, 0.5
_ANGULAR_UNITS = ("rad/s", "deg/s", "°/s", "rpm")


def _speeds(movers: Mover | Iterable[Mover]) -> list[Signal]:
    listed = list(movers) if isinstance(movers, Iterable) else [movers]
    if not listed or not all(isinstance(item, Mover) for item in listed):
        raise InputError(f"expected frames, joints or speed signals, not {movers!r}", caller())
    if [str(getattr(mover, "column", ""))[-3:] for mover in listed] == [".vx", ".vy", ".vz"]:
        raise InputError("a velocity's parts are each under its speed; give the frame", caller())
    return [_speed(mover) for mover in listed]


def _speed(mover: Mover) -> Signal:
    if isinstance(mover, Frame):
        return mover.top_speed
    if isinstance(mover, Condition):
        raise InputError(f"'{mover}' is a condition, where a speed is needed", caller())
    return mover.speed if isinstance(mover, Joint) else abs(mover)


def _is_of_joint(speed: Node) -> bool:
    """Whether this is a joint's own speed, or the greatest of some. One times a length is not."""
    # These take the unit of those of their parts that have one, which would hide the others.
    inherits = speed.form.startswith(("maximum(", "minimum(", "|"))
    if speed.unit and not (inherits and any(part.unit for part in speed.inputs)):
        return speed.unit in _ANGULAR_UNITS
    if speed.own_needs:
        return any(isinstance(probe, JointProbe) for probe in speed.own_needs.probes)
    scaled = isinstance(speed, Condition) or " * " in speed.form or " / " in speed.form
    return not scaled and any(map(_is_of_joint, speed.inputs))


def _linear(speed: Value) -> Signal:
    """A speed that must be in m/s."""
    if isinstance(speed, Joint) or _is_of_joint(number(speed)):
        cause = "a joint's speed or a rate of turn is not in m/s, as is needed here; give a frame"
        advice = 'or for a sliding joint, its .speed.named("speed", "m/s")'
        raise InputError(f'{cause}, such as frame("robot"), {advice}', caller())
    return number(speed)


def _moving(movers: Mover | Iterable[Mover], standstill: float) -> Condition:
    return any_of(speed > standstill for speed in _speeds(movers)).named("the robot moves")


def _approached(distance: Signal, limit: Value, near: float | None) -> Condition:
    if near is None:
        return distance <= maximum(_NEAR_MULTIPLE * limit, limit + _NEAR_MARGIN)
    if not 0 < near < inf:
        raise InputError(f"near is a distance above zero, in metres, not {near!r}", caller())
    return distance <= maximum(near, limit)


def _travel(speeds: Sequence[Signal]) -> tuple[Sequence[Signal], str]:
    """The speeds that a stopping distance is of, and its unit. Metres come before angles."""
    if linear := [speed for speed in speeds if speed.unit == "m/s"]:
        return linear, "m"
    units = {speed.unit or ("rad/s" if _is_of_joint(speed) else "") for speed in speeds}
    unit = units.pop() if len(units) == 1 else ""
    return speeds, unit.removesuffix("/s") if unit.endswith("/s") else ""


def speed_limit(
    id: str,
    movers: Mover | Iterable[Mover],
    limit: float,
    *,
    when: Signal | None = None,
    grace: float = 0.0,
    text: str = "",
    **options: Any,
) -> Requirement:
    """Each frame, joint or speed stays at or under `limit` (m/s or rad/s): always, or only `when`.

    It is not activated until one of them has moved, unless the limit forbids moving at all. Lapses
    shorter than `grace` seconds pass. `options` are those of a `Requirement`.
    """
    speeds = _speeds(movers)
    if any(speed.unit == "m/s" for speed in speeds):  # then so is the limit
        speeds = [*map(_linear, speeds)]
    slow = all_of(speed <= limit for speed in speeds)
    rule = always(slow, grace) if when is None else whenever(when).hold(slow, grace)
    if limit > STANDSTILL:
        rule.count_only_after(any_of(speed > STANDSTILL for speed in speeds))
    amount = f"{limit:g} {speeds[0].unit}".strip()
    text = text or f"Speed stays within {amount}" + ("" if when is None else f" while {when}")
    return Requirement(id, text, rule, **options)


def separation_distance(
    id: str,
    distance: Signal,
    at_least: float,
    *,
    moving: Mover | Iterable[Mover] | None = None,
    near: float | None = None,
    standstill: float = STANDSTILL,
    grace: float = 0.0,
    text: str = "",
    **options: Any,
) -> Requirement:
    """`distance` stays at `at_least` metres or more, but for lapses shorter than `grace` seconds.

    With `moving`, only while one of those is faster than `standstill` (m/s or rad/s). It is not
    activated unless someone comes within `near` metres: by default twice `at_least`, and at least
    0.5 m more than it. `options` are those of a `Requirement`.
    """
    if not isinstance(at_least, Signal) and not 0 <= at_least < inf:
        cause = f"a separation is 0 m or more, not {at_least!r}, which even a touch would keep"
        raise InputError(cause if at_least < 0 else f"{at_least} is no separation", caller())
    apart = distance >= at_least
    if moving is None:
        rule, subject = always(apart, grace), "The robot"
    else:
        rule, subject = whenever(_moving(moving, standstill)).hold(apart, grace), "A moving robot"
    rule.count_only_with(_approached(distance, at_least, near))
    return Requirement(id, text or f"{subject} keeps {at_least:g} m from people", rule, **options)


def protective_stop(
    id: str,
    demand: Signal,
    movers: Mover | Iterable[Mover],
    within: float,
    *,
    standstill: float = STANDSTILL,
    text: str = "",
    **options: Any,
) -> Requirement:
    """Once `demand` has lasted `within` seconds the robot is still, and stays so while it lasts.

    It is not activated until the robot has moved, as a dead controller would meet it too. Still is
    all `movers` at `standstill` (m/s or rad/s) or slower. Each stop's time and distance are
    reported. `options` are those of a `Requirement`.
    """
    if not isinstance(demand, Signal):
        raise InputError(f"expected a condition on signals or events, not {demand!r}", caller())
    if condition(demand).instant:
        raise InputError(f"'{demand}' does not last; give latch(it, what_ends_it)", caller())
    speeds = _speeds(movers)
    rule = Stopping(condition(demand), speeds, within, standstill, *_travel(speeds))
    text = text or f"Whenever {demand}, the robot stops within {within:g} s and stays stopped"
    return Requirement(id, text, rule, **options)


def protective_separation(
    robot_speed: Value,
    *,
    reaction_time: Value,
    stopping_time: Value,
    stopping_distance: Value,
    human_speed: Value = WALKING_SPEED,
    intrusion: Value = 0.0,
    human_uncertainty: Value = 0.0,
    robot_uncertainty: Value = 0.0,
) -> Signal:
    """Sp = vh·(Tr + Ts) + vr·Tr + Ss + C + Zd + Zr, in metres. Each term is a number or a signal.

    vh and vr are `human_speed` and `robot_speed` in m/s, towards each other; moving away earns no
    credit. Tr and Ts are `reaction_time` and `stopping_time` in seconds. Ss, C, Zd and Zr are
    `stopping_distance`, `intrusion`, `human_uncertainty` and `robot_uncertainty` in metres.
    """
    times = reaction_time, stopping_time
    for term in (*times, stopping_distance, intrusion, human_uncertainty, robot_uncertainty):
        if not isinstance(term, Signal) and not term >= 0:
            raise InputError(f"Sp's times and distances are 0 or more, not {term!r}", caller())
    human = maximum(_linear(human_speed), 0) * (number(reaction_time) + stopping_time)
    robot = maximum(_linear(robot_speed), 0) * reaction_time + stopping_distance
    total = human + robot + intrusion + human_uncertainty + robot_uncertainty
    return total.named("protective separation distance", "m")


def speed_and_separation(
    id: str,
    distance: Signal,
    robot: Mover | Iterable[Mover],
    *,
    near: float | None = None,
    standstill: float = STANDSTILL,
    grace: float = 0.0,
    text: str = "",
    waived: str | None = None,
    bins: Sequence[str] = (),
    deceleration: float | None = None,
    **terms: Value,
) -> Requirement:
    """While the robot moves, `distance` is at least the `protective_separation` of these terms.

    A constant `deceleration` in m/s² stands for both `stopping_time` and `stopping_distance`.
    The robot moves above `standstill` m/s, and lapses shorter than `grace` seconds pass. It is
    not activated unless someone comes within `near` metres, as for `separation_distance`.
    """
    speeds = [*map(_linear, _speeds(robot))]
    speed = maximum(speeds) if speeds[1:] else speeds[0]
    if deceleration is not None:
        if not deceleration > 0:
            raise InputError(f"deceleration is above zero, not {deceleration!r}", caller())
        braking = speed / deceleration
        terms = {"stopping_time": braking, "stopping_distance": speed * braking / 2, **terms}
    least = protective_separation(speed, **terms)
    rule = whenever((speed > standstill).named("the robot moves")).hold(distance >= least, grace)
    rule.count_only_with(_approached(distance, least, near))
    text = text or "A moving robot keeps the protective separation distance from people"
    return Requirement(id, text, rule, waived=waived, bins=bins)
