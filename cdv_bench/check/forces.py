"""The forces of contact between a robot and people, and the ready requirement that limits them.

Contact is simulated only between frames that one of these names: the robot then feels it, and
people give way.
"""

from collections.abc import Mapping
from math import inf
from numbers import Real
from typing import Any

from cdv_bench.check.geometry import Frame, as_frame
from cdv_bench.check.needs import Needs
from cdv_bench.check.patterns import always
from cdv_bench.check.requirement import Requirement
from cdv_bench.check.signals import Condition, Signal
from cdv_bench.check.sources import column
from cdv_bench.core.errors import InputError, caller, unknown
from cdv_bench.engines.probes import CONTACT_KINDS, ContactProbe
from cdv_bench.engines.regions import BODY_REGIONS, BodyRegion

Limits = Mapping[str, BodyRegion]


def impact_force(
    robot: Frame | str,
    people: Frame | str,
    *,
    limits: Limits | None = None,
    moving_mass: float | None = None,
) -> Signal:
    """The peak force in N of a blow at the speed with which the two close, or 0 without contact.

    It reads the same whichever of them moves. The options are those of `power_and_force`.
    """
    return _force(_probe(robot, people, limits, moving_mass), "impact")


def clamping_force(
    robot: Frame | str, people: Frame | str, *, limits: Limits | None = None
) -> Signal:
    """The force in N on a limb that cannot give way, or 0 while none is clamped.

    That is against the world, or between two parts of the robot. `limits` may replace springs.
    """
    return _force(_probe(robot, people, limits, None), "clamping")


def touched_region(robot: Frame | str, people: Frame | str) -> dict[str, Condition]:
    """For each body region, a condition that is true while it bears the strongest contact.

    They serve as the `bins` of a coverage point.
    """
    probe = _probe(robot, people, None, None)
    number = column(probe.columns[-1], Needs(probes=(probe,)))
    return {
        name: (number == at).named(f"the {name.replace('_', ' ')} is touched")
        for at, name in enumerate(BODY_REGIONS, start=1)
    }


def power_and_force(
    id: str,
    robot: Frame | str,
    people: Frame | str,
    *,
    limits: Limits | None = None,
    moving_mass: float | None = None,
    text: str = "",
    **options: Any,
) -> Requirement:
    """No impact or clamping exceeds the limit of the body region that it meets.

    `limits` replaces entries of `BODY_REGIONS`. `moving_mass` is the robot's in kg, with its
    payload; by default it is infinite. Someone who runs into a part of the robot that rests or
    retreats is no failure. `options` are those of a `Requirement`.
    """
    probe = _probe(robot, people, limits, moving_mass, judged=True)
    rules = []
    for kind in CONTACT_KINDS:
        force = _part(probe, kind, "force", "N").named(f"{kind} force")
        rule = always(force <= _part(probe, kind, "limit", "N").named(f"{kind} limit"))
        # It decides nothing. A failure and its plots show whatever is compared.
        rule.signals += (_part(probe, kind, "speed", "m/s").named("closing speed") >= 0,)
        rules.append(rule)
    text = text or "Impact and clamping stay within the force limits of each body region"
    return Requirement(id, text, *rules, **options)


def _probe(
    robot: Frame | str,
    people: Frame | str,
    limits: Limits | None,
    moving_mass: float | None,
    judged: bool = False,
) -> ContactProbe:
    if not isinstance(limits := limits or {}, Mapping):
        raise InputError(f"limits is a dict of BodyRegions by name, not {limits!r:.60}", caller())
    for name, region in limits.items():
        if name not in BODY_REGIONS:
            raise unknown("body region", str(name), BODY_REGIONS, caller())
        if not isinstance(region, BodyRegion):
            cause = f"the limit of {name} is a BodyRegion(force, spring, mass), not {region!r:.60}"
            raise InputError(cause, caller())
    mass = inf if moving_mass is None else moving_mass
    if not (isinstance(mass, Real) and mass > 0):
        raise InputError(f"moving_mass is a number of kg above 0, not {mass!r:.60}", caller())
    regions = tuple({**BODY_REGIONS, **limits}.values())
    return ContactProbe(as_frame(robot).names, as_frame(people).names, regions, float(mass), judged)


def _part(probe: ContactProbe, kind: str, part: str, unit: str) -> Signal:
    return column(probe.column(kind, part), Needs(probes=(probe,)), unit)


def _force(probe: ContactProbe, kind: str) -> Signal:
    name = f"{kind} force of {'+'.join(probe.robot)} on {'+'.join(probe.people)}"
    return _part(probe, kind, "force", "N").named(name)
