"""The regions of the human body: what force each may bear, and how it takes a blow."""

from dataclasses import astuple, dataclass
from math import inf, sqrt
from numbers import Real

from cdv_bench.core.errors import InputError, Where, caller


@dataclass(frozen=True)
class BodyRegion:
    """A region's limits, and the spring and mass that stand for it in a contact.

    `force` is the most that may clamp it, in N, `spring` its stiffness in N/mm, and `mass` in kg
    what recoils from a blow. An impact may reach `transient` times `force`.
    """

    force: float
    spring: float
    mass: float
    transient: float = 2.0

    def __post_init__(self) -> None:
        usable = all(isinstance(value, Real) and 0 <= float(value) < inf for value in astuple(self))
        if not (usable and self.spring and self.mass):
            cause = f"{self} needs finite numbers from 0 up, and a spring and a mass above 0"
            raise InputError(cause, caller())

    @property
    def stiffness(self) -> float:
        """The spring in N/m."""
        return 1000 * self.spring

    def impact(self, speed: float, moving_mass: float = inf) -> float:
        """The peak force in N when a robot of `moving_mass` (kg) closes at `speed` (m/s)."""
        return speed * sqrt(self.stiffness / (1 / self.mass + 1 / moving_mass))


class _Table(dict[str, BodyRegion]):
    """Each `BodyRegion` by name, with ISO/TS 15066's figures as secondary sources give them."""


BODY_REGIONS = _Table(
    {
        "skull": BodyRegion(130, 150, 4.4, transient=0),
        "face": BodyRegion(65, 75, 4.4, transient=0),
        "neck": BodyRegion(150, 50, 1.2),
        "back": BodyRegion(210, 35, 40),
        "chest": BodyRegion(140, 25, 40),
        "abdomen": BodyRegion(110, 10, 40),
        "pelvis": BodyRegion(180, 25, 40),
        "upper_arm": BodyRegion(150, 30, 3),
        "forearm": BodyRegion(160, 40, 2),
        "hand": BodyRegion(140, 75, 0.6),
        "thigh": BodyRegion(220, 50, 75),
        "lower_leg": BodyRegion(130, 60, 75),
    }
)
_LIMBS = {name: name for name in BODY_REGIONS} | {
    "head": "head",
    "torso": "torso",
    "shin": "lower_leg",
    "foot": "lower_leg",
}
_BELLY = -0.3  # of the trunk's half-length, from its middle: where the ribs end
_FROM_ABOVE = -0.7  # a push this steep lands on the shoulders, or the top of the head


def limb_kind(link: str, where: Where | None = None) -> str:
    """The region that a link's name ends in, or `head` or `torso`, which have several."""
    for ending, kind in _LIMBS.items():
        if link.lower().endswith(ending):
            return kind
    cause = f"{link} is of no known body region: a person's links end in {', '.join(_LIMBS)}"
    raise InputError(cause, where)


def region_at(kind: str, forwards: float, upwards: float, height: float) -> str:
    """The region of a limb that is pushed in a direction with these parts, in its link's axes.

    `height` is that of the point on the limb's shape, from -1 at the bottom to 1 at the top.
    """
    if kind == "head":
        return "face" if forwards < 0 and upwards > _FROM_ABOVE else "skull"
    if kind != "torso":
        return kind
    if forwards > -_FROM_ABOVE or upwards < _FROM_ABOVE:
        return "back"
    return "abdomen" if height < _BELLY else "chest"
