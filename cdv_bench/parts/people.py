"""People, who reach, look, walk, sit, fall and speak along smooth paths."""

from collections.abc import Mapping, Sequence
from functools import partial
from math import atan2, inf

import numpy as np

from cdv_bench.core.errors import InputError, caller, unknown
from cdv_bench.core.trace import Floats
from cdv_bench.engines.drives import Puppet
from cdv_bench.generate.domains import Domain, Drawn
from cdv_bench.parts.amounts import amount_text
from cdv_bench.parts.body import skeleton, stances
from cdv_bench.parts.body.loose_links import LooseLinks
from cdv_bench.parts.body.whole_body import ON_FEET, WholeBody, is_arm
from cdv_bench.parts.grasp import Hands
from cdv_bench.parts.sensors import Voice
from cdv_bench.parts.ways.site import place_on
from cdv_bench.parts.ways.walker import Walker
from cdv_bench.parts.whims import (
    CHANGES_MIND,
    COMES_BACK,
    HASTE,
    HURRIES,
    LETS_GO,
    WHEN,
    wayward,
    whims_of,
)
from cdv_bench.scene.model import Model
from cdv_bench.sim.command_buffer import Columns
from cdv_bench.sim.part import Amount, Part
from cdv_bench.sim.stage import Stage

LINKS = ("torso", "head", "left_hand", "right_hand")
_HEIGHTS = (0.8, 2.5)  # m: from a toddler to the tallest; anything else is a slip of units
_SEATS = (0.1, 0.45)  # of a person's height: the seats from which their feet reach the floor
_SHARES = np.linspace(0, 1, 33)  # the positions in a domain at which its values are checked

Point = Sequence[float] | Floats


class Person(Part["Actor"]):
    """A model in the world that is posed, not simulated. In a test, `stage[person]` is its `Actor`.

    Args:
        model: Its name in the world. `model://person` moves as a whole body.
        voice: What the robot hears them through. `speak` needs one.
        links: For a model of your own, the links to pose. The first is the body, and the others
            move with it when it walks. `look` needs one called `head`.
        height: For `model://person`, in metres: a number, or a domain for the draw `MODEL.height`.
        attentive: Whether they keep clear of robots and other people as they walk, or walk on
            until they bump into them: True, False, or a domain for the draw `MODEL.attentive`.
        whims: What they do in one test in four: any of "hurries", "changes mind", "comes back"
            and "lets go", or True for all. A `Choice` or `Sometimes` of them gives other chances.
            The draws are `MODEL.whim` and `MODEL.whim.when`.
    """

    def __init__(
        self,
        model: str,
        *,
        voice: Voice | None = None,
        links: Sequence[str] = LINKS,
        height: Amount = skeleton.HEIGHT,
        attentive: bool | Domain = False,
        whims: bool | Sequence[str] | Domain = False,
    ) -> None:
        self.model, self.voice, self.height = model, voice, height
        self.links = {link: Puppet(f"{model}/{link}") for link in links}
        whole = tuple(f"{model}/{link}" for link in skeleton.LINKS)
        for link, name in zip(skeleton.LINKS, whole, strict=True):
            self.links.setdefault(link, Puppet(name, if_model_has=whole))
        # In the skeleton's order a body's commands are one run of columns, which is quickest.
        self.drives = [self.links[link] for link in dict.fromkeys([*skeleton.LINKS, *self.links])]
        self.events = ["said", "gave_up"]
        self.assumptions = [
            "People walk round scenery as the world's file places it, and stop when they bump into "
            "a robot or each other. They give way to a robot's push, and it feels them, only where "
            "the bench reads a contact force."
        ]
        self._key = f"{model}.height"
        self.draws = {self._key: height} if isinstance(height, Domain) else {}
        ends = map(height.at, _SHARES) if isinstance(height, Domain) else [height]
        if not all(_is_within(end, *_HEIGHTS) for end in ends):
            cause = "a height is in metres, from {} to {}".format(*_HEIGHTS)
            raise InputError(f"{cause}, not {height!r:.60}", self.where)
        if height != skeleton.HEIGHT:
            self.assumptions = [*self.assumptions, f"{model} is {amount_text(height)} m tall."]
        if isinstance(attentive, Domain):
            self.draws = {**self.draws, f"{model}.attentive": attentive}
        given = map(attentive.at, _SHARES) if isinstance(attentive, Domain) else [attentive]
        self.attentions = list(dict.fromkeys(given))  # the values that it can have
        if not all(isinstance(value, bool) for value in self.attentions):
            cause = f"attentive= is True, False or a Choice of them, not {attentive!r:.60}"
            raise InputError(cause, self.where)
        if self.attentions == [True]:
            self.assumptions = [*self.assumptions, f"{model} always looks where they are going."]
        if drawn := whims_of(whims):
            self.draws = {**self.draws, f"{model}.whim": drawn, f"{model}.whim.when": WHEN}

    def scales(self, draws: Mapping[str, Drawn]) -> Mapping[str, float]:
        scale = draws.get(self._key, self.height) / skeleton.HEIGHT
        return {} if scale == 1 else {self.model: scale}

    def start(self, stage: Stage) -> "Actor":
        return Actor(self, stage)


class Actor:
    """A person during one test. Places are in metres in the world frame, speeds in m/s.

    A motion blocks until it is over, unless `wait` is False, and returns the seconds that it takes.
    It replaces any motion of its own kind, and combines with the others.

    Attributes:
        height: In metres.
        braced: Set it to True for someone who holds their ground, and so is never free to move.
        whim: The one that they have in this test, or False. It can be set at any time.
    """

    def __init__(self, person: Person, stage: Stage) -> None:
        self._person, self._stage, self._command_buffer = person, stage, stage.command_buffer
        posed = set(stage.world.inputs)
        self._columns = {
            link: stage.command_buffer.columns(puppet.columns)
            for link, puppet in person.links.items()
            if puppet.columns[0] in posed
        }
        scale = person.scales(stage.draws).get(person.model, 1.0)
        self.height, self.braced = scale * skeleton.HEIGHT, False
        self.whim = stage.draws.get(f"{person.model}.whim", False)
        self._when = stage.draws.get(f"{person.model}.whim.when", WHEN.simplest)
        stage.world.ask_if_free(person.model, self.is_free)
        self._hands = Hands(stage, f"{person.model}/{next(iter(self._columns))}")
        self._body: WholeBody | LooseLinks
        if _has_skeleton(stage.world.scene.models[person.model]):
            columns = np.concatenate([self._columns[link] for link in skeleton.LINKS])
            self._body = WholeBody(stage, columns, scale, person.model)
        elif person.height != skeleton.HEIGHT:
            raise InputError("height= is for model://person; size your own model", person.where)
        else:
            self._body = LooseLinks(stage, self._columns)
        middle = "pelvis" if isinstance(self._body, WholeBody) else None
        level = stage.world.scene.models[person.model].pose.z if middle else 0.0
        here = partial(self.position, middle)
        self._walker = Walker(stage, person.model, level, here, self._body.walk, self._body.stop)
        if person.keeps_test_open:
            stage.keep_open(lambda: self._walker.is_held_up)
        self.attentive = stage.draws.get(f"{person.model}.attentive", person.attentions[0])

    @property
    def attentive(self) -> bool:
        """Whether they keep clear of robots and other people. It can be set at any time."""
        return self._walker.is_attentive

    @attentive.setter
    def attentive(self, value: bool) -> None:
        self._walker.is_attentive = value

    @property
    def is_walking(self) -> bool:
        """Whether a walk is under way, even if they are held up."""
        return self._walker.is_under_way

    def place(self, drawn: float) -> tuple[float, float]:
        """The x and y that a value of `Place()` stands for, on the floor that they can walk to."""
        if not _is_within(drawn, 0, 1):
            raise InputError(f"a drawn place is from 0 to 1, not {drawn!r:.60}", caller())
        return place_on(self._walker.floor, self._walker.place, drawn, self._person.where)

    @property
    def posture(self) -> str:
        """standing, crouching, sitting or lying: the one that they are in, or on their way to."""
        return self._body.posture if isinstance(self._body, WholeBody) else "standing"

    def position(self, link: str | None = None) -> Floats:
        """Where a link is; by default, the body."""
        return self._command_buffer.current(self._of(link or next(iter(self._columns)))[:3])

    def reach(self, hand: str, target: Point, speed: float, *, wait: bool = True) -> float:
        """Move a hand to a point at a top speed of `speed`, straight unless the body is in the way.

        They lean, turn, crouch and step as far as they must, and come back when they next reach
        for something near. A target that no stance reaches is an error.
        """
        self._of(hand)
        if isinstance(self._body, WholeBody) and hand not in skeleton.HANDS:
            self._walker.cancel()
        return self._take(self._body.reach(hand, _place(target, 3), self._hastened(speed)), wait)

    def look(self, target: Point, seconds: float = 0.5, *, wait: bool = True) -> float:
        """Turn the head towards a point, over `seconds`, and the body too if the neck cannot."""
        self._of("head")
        return self._take(self._body.look(_place(target, 3), _duration(seconds)), wait)

    def walk(self, target: Point | Sequence[Point], speed: float, *, wait: bool = True) -> float:
        """Walk to a point (x, y) on the floor, or through a list of them, facing the way.

        They go round walls and furniture, and a place that they cannot reach is an error. Others
        can hold them up, so without `wait` the seconds are only the least that it takes.
        """
        is_route = isinstance(target, Sequence | np.ndarray) and len(target) and np.ndim(target[0])
        route = [_place(point, 2, 3)[:2].tolist() for point in (target if is_route else [target])]
        if self.whim in (CHANGES_MIND, COMES_BACK):
            route = wayward(self._walker.floor, self._walker.place, route, self.whim, self._when)
        began = self._stage.now
        seconds = self._take(self._walker.walk(route, self._hastened(speed)), wait)
        return self._stage.now - began if wait and self._walker.wait() else seconds

    def turn(self, target: Point, speed: float = 1.0, *, wait: bool = True) -> float:
        """Turn on the spot to face a point (x, y), as briskly as in a walk at `speed`."""
        x, y = _place(target, 2, 3)[:2] - self._walker.place
        self._walker.cancel()
        return self._take(self._body.walk(None, _positive(speed), atan2(y, x)), wait)

    def crouch(self, depth: float = 1.0, speed: float = 1.0, *, wait: bool = True) -> float:
        """Crouch, by a `depth` from 0 to 1. At 1, the head is at six tenths of their height."""
        if not _is_within(depth, 0, 1):
            raise InputError(f"a crouch's depth is from 0 to 1, not {depth!r:.60}", caller())
        return self._settle("crouching", [stances.crouched(depth)], _positive(speed), wait)

    def sit(self, seat: float = 0.45, speed: float = 1.0, *, wait: bool = True) -> float:
        """Sit back on a seat that is `seat` metres high, keeping the feet where they are."""
        low, high = (share * self.height for share in _SEATS)
        if not _is_within(seat, low, high):
            cause = f"{self._person.model} can sit on a seat from {low:.2f} to {high:.2f} m high"
            raise InputError(f"{cause}, not {seat!r:.60}", caller())
        shape = stances.seated(seat * skeleton.HEIGHT / self.height)
        return self._settle("sitting", [shape], _positive(speed), wait)

    def lie_down(self, speed: float = 1.0, *, wait: bool = True) -> float:
        """Get down on the floor and lie on the back, with the feet where they stood."""
        down = [stances.CROUCHED, stances.ON_THE_FLOOR] if self.posture != "lying" else []
        return self._settle("lying", [*down, stances.ON_THE_BACK], _positive(speed), wait)

    def fall(self, *, backwards: bool = False, wait: bool = True) -> float:
        """Fall on the face, or `backwards`, in about 0.8 s. Someone who is lying stays so."""
        if self.posture == "lying":
            return 0.0
        shape = stances.ON_THE_BACK if backwards else stances.ON_THE_FRONT
        return self._settle("lying", [shape], None, wait)

    def stand_up(self, speed: float = 1.0, *, wait: bool = True) -> float:
        """Stand upright, with the arms hanging."""
        return self._settle("standing", [stances.UPRIGHT], _positive(speed), wait)

    def stop(self) -> None:
        """Freeze where they are."""
        self._walker.cancel()
        self._body.stop()

    def is_free(self, link: str) -> bool:
        """Whether a push would move this link: an arm, or any part of someone on their feet."""
        self._of(link)
        return not self.braced and (is_arm(link) or self.posture in ON_FEET)

    def grasp(self, hand: str, model: str) -> None:
        """Take hold of a free `model`, alone or together with a robot. It stays solid.

        It is an error if the hand is more than 3 cm from it, or holds something else.
        """
        self._hands.grasp(self._named(hand), model, self._when if self.whim == LETS_GO else inf)

    def can_grasp(self, hand: str, model: str) -> bool:
        """Whether `grasp` would succeed now."""
        return self._hands.can_grasp(self._named(hand), model)

    def pull(self, hand: str, force: Point) -> None:
        """Pull or push what a hand holds with a `force` (x, y, z), in N in the world's frame.

        It never blocks. The force acts while a robot touches the thing, and lasts until the robot
        has let go of it, or until the next `pull` or `release`.
        """
        self._hands.pull(self._named(hand), force)

    def release(self, hand: str) -> None:
        """Let go of whatever a hand holds. If nothing else holds that, it falls."""
        self._hands.release(self._named(hand))

    def holds(self, model: str) -> bool:
        """Whether either hand grasps a `model`. One that is dragged 20 cm away has left it."""
        return self._hands.holds(model)

    def speak(self, words: str) -> None:
        """The trace gets what was said; the robot gets what its voice sensor hears."""
        if self._person.voice is None:
            raise InputError(f"{self._person.model} cannot speak without a voice=", caller())
        self._stage.record("said", words, self._person.model)
        self._stage[self._person.voice](words)

    def _hastened(self, speed: float) -> float:
        return max(_positive(speed), HASTE if self.whim == HURRIES else 0.0)

    def _named(self, link: str) -> str:
        self._of(link)
        return f"{self._person.model}/{link}"

    def _of(self, link: str) -> Columns:
        if not isinstance(link, str) or link not in self._columns:
            raise unknown("link", str(link), self._columns, caller())
        return self._columns[link]

    def _settle(
        self, posture: str, through: Sequence[tuple[float, ...]], speed: float | None, wait: bool
    ) -> float:
        if not isinstance(self._body, WholeBody):
            cause = f"{self._person.model} has no skeleton: only model://person changes posture"
            raise InputError(cause, caller())
        self._walker.cancel()
        return self._take(self._body.settle(posture, through, speed), wait)

    def _take(self, steps: int, wait: bool) -> float:
        seconds = steps * self._stage.step
        if wait:
            self._stage.sleep(seconds)
        return seconds


def _has_skeleton(model: Model) -> bool:
    """Whether its links are those of `model://person`, and stand where those do."""
    places = {link.name.partition("/")[2]: link.pose[:3] for link in model.links}
    if not places.keys() >= set(skeleton.LINKS):
        return False
    return np.allclose([places[link] for link in skeleton.LINKS], skeleton.REST[:, :3], atol=1e-4)


def _is_within(value: object, low: float, high: float) -> bool:
    return isinstance(value, int | float | np.number) and bool(low <= value <= high)


def _place(target: object, *lengths: int) -> Floats:
    place = np.asarray(target)
    is_numbers = place.dtype.kind in "iuf" and place.ndim == 1
    if not (is_numbers and len(place) in lengths and np.isfinite(place).all()):
        raise InputError(f"a target is {lengths[0]} finite numbers, not {target!r:.60}", caller())
    return place.astype(float)


def _positive(speed: float) -> float:
    if not 0 < speed < inf:
        raise InputError(f"a speed must be above zero and finite, not {speed}", caller())
    return speed


def _duration(seconds: float) -> float:
    if not seconds >= 0:
        raise InputError(f"a motion cannot take {seconds} s", caller())
    return seconds
