"""What the contact probes read: the worst impact and the worst clamping among the contacts."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from cdv_bench.core.trace import label_column
from cdv_bench.engines.probes import CONTACT_KINDS, ContactProbe
from cdv_bench.engines.regions import BODY_REGIONS
from cdv_bench.engines.touches import Touch

_REGIONS = list(BODY_REGIONS)
_PRESSED = 1e-4  # m: a robot that has come this far into a contact has a part in its force


class _Reading(NamedTuple):
    force: float
    limit: float
    speed: float
    pair: int
    region: int


class ContactReadings:
    """The `columns` and `labels` of the probes. Number 0 of each label stands for no contact.

    Args:
        probes: Each with the geoms of its robot and of its people.
        pairs: The name of each pair of geoms that can touch.
        closing: The speed of a contact's impact, in m/s.
    """

    def __init__(
        self,
        probes: Mapping[ContactProbe, tuple[Collection[int], Collection[int]]],
        pairs: Sequence[str],
        closing: Callable[[Touch], float],
    ) -> None:
        self._probes, self._closing = probes, closing
        self.columns: tuple[str, ...] = ()
        self.labels: dict[str, Sequence[str]] = {}
        for probe in probes:
            labels = {
                label_column(probe.column(kind, "force"), subject): ["", *choices]
                for kind in CONTACT_KINDS
                for subject, choices in (("links", pairs), ("body region", _REGIONS))
            }
            self.columns += (*probe.columns, *labels)
            self.labels |= labels

    def row(self, borne: Mapping[int, Touch]) -> list[float]:
        """The columns for the contacts that the robots bear, given by their pairs' numbers."""
        row: list[float] = []
        for probe, (robot, limbs) in self._probes.items():
            touches = {
                pair: touch
                for pair, touch in borne.items()
                if touch.bearer in robot and touch.limb in limbs
            }
            impact, clamp = (self._worst(probe, kind, touches) for kind in CONTACT_KINDS)
            region = (clamp if clamp.force > impact.force else impact).region
            row += (*impact[:3], *clamp[:3], region, *impact[3:], *clamp[3:])
        return row

    def _worst(self, probe: ContactProbe, kind: str, touches: dict[int, Touch]) -> _Reading:
        readings = []
        for pair, touch in touches.items():
            region = probe.regions[number := _REGIONS.index(touch.region)]
            speed = self._closing(touch)
            if kind == "impact":
                force = region.impact(speed, probe.moving_mass)
                limit, is_robots = region.force * region.transient, touch.drives_in
            else:
                force, limit = touch.clamping, region.force
                is_robots = touch.hold is not None and touch.travel > _PRESSED
            if is_robots or not probe.judged:
                readings.append(_Reading(force, limit, speed, pair + 1, number + 1))
        if readings:
            return max(readings, key=lambda it: it.force - it.limit * probe.judged)
        # With the loosest limit, any contact has a smaller margin than none.
        loosest = max(region.force * max(region.transient, 1) for region in probe.regions)
        return _Reading(0.0, loosest, 0.0, 0, 0)
