"""A ready crowd, which wanders the free floor of any world."""

from collections.abc import Mapping, Sequence
from math import dist, pi
from random import Random

from cdv_bench.check.geometry import Frame
from cdv_bench.core.errors import InputError, unknown
from cdv_bench.engines.world import World
from cdv_bench.generate.domains import Choice, Domain, Drawn, Place, Range, Seed
from cdv_bench.generate.seeds import stream
from cdv_bench.parts.amounts import amount_text
from cdv_bench.parts.body import skeleton
from cdv_bench.parts.people import Actor, Person
from cdv_bench.parts.ways.floor import Spot
from cdv_bench.parts.ways.site import place_on, shares_from, site_of
from cdv_bench.parts.whims import ON_FOOT
from cdv_bench.scene.pose import Pose
from cdv_bench.sim.part import Amount, Part
from cdv_bench.sim.stage import Stage

PACE = Range(0.5, 1.6, simplest=1.0)  # m/s: from a stroll to the pace that ISO 13855 assumes
ATTENTIVE = Choice({True: 3, False: 1})
WANDERS = Choice({False: 1, True: 7})
MAX_PEOPLE = 50  # each looks out for all the others, so the cost goes as the square
_PAUSE = 0.5, 4.0  # s between two walks
_FROM_ROBOT, _FROM_OTHERS = 2.0, 0.8  # m: no test starts with a robot that is too near to stop
_ALOFT = Pose(z=100.0)
_STARTS = 500  # places that are tried for someone whose own is taken


class Crowd(Part["Wanderers"]):
    """People who start at drawn places, and walk from one place on the free floor to another.

    They are `model://person`, and are added to the world as `walker1`, `walker2` and so on. Each
    has the draws `NAME.start` and `NAME.route`, and one for each argument that is a domain.

    Args:
        count: How many they are.
        robot: The model whose floor they share: they keep to where one can walk from its start.
        name: What their names begin with.
        pace: In m/s.
        attentive, height, whims: As for a `Person`.
        wanders: Whether someone walks about, or stands until an encounter needs them.

    Attributes:
        people: Each one's `Person`. They need not be listed in the bench's parts.
        frame: All of them, for distances, speeds and forces.
    """

    keeps_test_open, arranges_last = False, True

    def __init__(
        self,
        count: int = 3,
        *,
        robot: str = "robot",
        name: str = "walker",
        pace: Amount = PACE,
        attentive: bool | Domain = ATTENTIVE,
        height: Amount = skeleton.HEIGHT,
        wanders: bool | Domain = WANDERS,
        whims: bool | Sequence[str] | Domain = ON_FOOT,
    ) -> None:
        if not (isinstance(count, int) and 1 <= count <= MAX_PEOPLE):
            raise InputError(f"a crowd is 1 to {MAX_PEOPLE} people, not {count!r:.60}", self.where)
        slowest = pace.at(0) if isinstance(pace, Domain) else pace
        if not (isinstance(slowest, int | float) and slowest > 0):
            raise InputError(f"a pace is above zero, in m/s, not {pace!r:.60}", self.where)
        self.robot = robot
        self.added_people = [f"{name}{number}" for number in range(1, count + 1)]
        self.people = [
            Person(model, height=height, attentive=attentive, whims=whims)
            for model in self.added_people
        ]
        for person in self.people:
            person.keeps_test_open = False
        self.attentions = self.people[0].attentions
        self.frame = Frame(*self.added_people)
        self._traits = {"start": Place(), "route": Seed(), "pace": pace, "wanders": wanders}
        self.draws = {key: domain for one in self.people for key, domain in one.draws.items()} | {
            f"{model}.{trait}": domain
            for model in self.added_people
            for trait, domain in self._traits.items()
            if isinstance(domain, Domain)
        }
        self.drives = [drive for person in self.people for drive in person.drives]
        self.events = self.people[0].events
        self.assumptions = [
            *(text for person in self.people for text in person.assumptions),
            f"A crowd of {count} walks at {amount_text(pace)} m/s, and starts at least "
            f"{_FROM_ROBOT:g} m from the robot's origin.",
        ]

    def trait(self, draws: Mapping[str, Drawn], model: str, name: str) -> Drawn:
        """One person's `start`, `route`, `pace` or `wanders`, in a test with these draws."""
        given = self._traits[name]
        return draws.get(f"{model}.{name}", given.simplest) if isinstance(given, Domain) else given

    def scales(self, draws: Mapping[str, Drawn]) -> Mapping[str, float]:
        return {model: by for person in self.people for model, by in person.scales(draws).items()}

    def arrange(self, draws: object, joints: object, poses: dict[str, Sequence[float]]) -> None:
        """Until they have their places, they must not count as in the way of a robot's start."""
        poses.update(dict.fromkeys(self.added_people, _ALOFT))

    def arrange_in_world(
        self,
        world: World,
        draws: Mapping[str, Drawn],
        joints: dict[str, float],
        poses: dict[str, Sequence[float]],
    ) -> None:
        site, models = site_of(world), world.scene.models
        if self.robot not in site.robots:
            raise unknown("robot", self.robot, site.robots, self.where)

        def start_of(model: str) -> Spot:
            x, y, *_ = poses.get(model, poses.get(models[model].root.name, models[model].pose))
            return x, y

        taken = [(start_of(name), _FROM_ROBOT) for name in site.robots]
        taken += [
            (start_of(name), _FROM_OTHERS) for name in site.people if name not in self.added_people
        ]
        for model in self.added_people:
            for share in shares_from(self.trait(draws, model, "start"), _STARTS):
                spot = place_on(site.floor(), start_of(self.robot), share, self.where)
                if all(dist(spot, other) >= gap for other, gap in taken):
                    break
            else:
                cause = f"the free floor round {self.robot} has no room for {model}"
                raise InputError(f"{cause}; make the crowd smaller", self.where)
            taken.append((spot, _FROM_OTHERS))
            yaw = stream(self.trait(draws, model, "route"), f"{model}/yaw").uniform(-pi, pi)
            chest = models[model].root.pose.z * self.scales(draws).get(model, 1.0)
            del poses[model]
            poses[models[model].root.name] = Pose.from_rpy((*spot, chest), (0.0, 0.0, yaw))

    def start(self, stage: Stage) -> "Wanderers":
        return Wanderers(self, stage)


class Wanderers:
    """A crowd during one test. Whoever is in `engaged` has stopped wandering for now."""

    def __init__(self, crowd: Crowd, stage: Stage) -> None:
        self._stage = stage
        self.actors = {person.model: stage.start_part(person) for person in crowd.people}
        self.engaged: set[str] = set()
        for model in self.actors:
            if crowd.trait(stage.draws, model, "wanders"):
                random = stream(crowd.trait(stage.draws, model, "route"), model)
                stage.spawn(self._wander, model, random, crowd.trait(stage.draws, model, "pace"))

    def _wander(self, model: str, random: Random, pace: float) -> None:
        actor: Actor = self.actors[model]
        while True:
            share, pause = random.random(), random.uniform(*_PAUSE)
            if model not in self.engaged:
                actor.walk(actor.place(share), pace)
            self._stage.sleep(pause)
