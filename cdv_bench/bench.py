"""The one object that a user writes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from cdv_bench.attach.controller import Controller, KeywordTypes, check_keywords
from cdv_bench.check.needs import Needs
from cdv_bench.check.requirement import Requirement
from cdv_bench.check.signals import Signal
from cdv_bench.core.channel import Channel
from cdv_bench.core.errors import InputError, Where, caller, unknown
from cdv_bench.core.trace import ACTION, CALL, STATE, Trace
from cdv_bench.cover.functional import Cover, Cross, Point
from cdv_bench.generate.actions import Action, Alphabet
from cdv_bench.generate.bdi import AgentModel
from cdv_bench.generate.domains import Domain
from cdv_bench.generate.draws import Constraint
from cdv_bench.generate.sequences import RandomSequences
from cdv_bench.generate.space import Space
from cdv_bench.generate.suite import Suite
from cdv_bench.scene.maps import Map
from cdv_bench.scene.scene import Scene, load_scene
from cdv_bench.sim.part import Part
from cdv_bench.specification.entries import Specification
from cdv_bench.specification.reading import read_specification

MAX_STEPS = 1_000_000  # a test's whole trace is held in memory


@dataclass(frozen=True, eq=False)
class Bench:
    """A world, what happens in it, the controller under test and what is required of it.

    Paths are relative to the file that declares the bench, and times are in seconds.

    Args:
        name: What reports call it.
        world: An SDF or URDF file.
        map: A Nav2 map whose walls are added to the world: its YAML file, or a `Map`.
        channels: The topics between the controller and the bench.
        controllers: The code under test, by name. The first is the default.
        requirements, coverage: What must hold, and what should be tried.
        specification: The team's list of requirements, as a CSV or ReqIF file. It must have each
            requirement's id, and gives its text. Reports list its other rows as unverified.
        parts, actions: The people, sensors, servos and faults, and what a test can do.
        draws, constraints: What is drawn once for each test, and which draws go together.
        agents, random, suite: What generates tests, and the suite that runs by default.
        mutation_suite: Further tests, which only `mutate` runs after those.
        measures: Functions that score a trace, for `search`.
        duration, until: The longest test, and what ends one whose actions are over.
        step: The time between samples of the world.
        reads, signals, events: What the bench's own actions read, set and record.
        words: By channel or event, the texts that requirements may look for.
        assumptions: Sentences for the report, on what the bench leaves out.
    """

    name: str
    world: str | Path
    channels: Sequence[Channel]
    controllers: Mapping[str, Controller]
    requirements: Sequence[Requirement]
    parts: Sequence[Part[Any]] = ()
    actions: Sequence[Action] = ()
    coverage: Sequence[Cover] = ()
    draws: Mapping[str, Domain] = field(default_factory=dict)
    constraints: Sequence[Constraint] = ()
    agents: AgentModel | None = None
    random: RandomSequences | None = None
    suite: Suite | None = None
    measures: Mapping[str, Callable[[Trace], float]] = field(default_factory=dict)
    duration: float = 60.0
    until: Signal | None = None
    step: float = 0.01
    reads: Sequence[Signal] = ()
    signals: Sequence[str] = ()
    events: Sequence[str] = ()
    words: Mapping[str, Sequence[str]] = field(default_factory=dict)
    assumptions: Sequence[str] = ()
    gazebo_topics: Sequence[str] = ()  # ros_gz_bridge's arguments, for live.launch.py
    map: str | Path | Map | None = field(default=None, kw_only=True)
    specification: str | Path | None = field(default=None, kw_only=True)
    mutation_suite: Suite | None = field(default=None, kw_only=True)
    where: Where = field(default_factory=caller, repr=False)

    def __post_init__(self) -> None:
        self._check_kinds()
        for part in self.parts:
            if added := part.connect(self.channels):
                object.__setattr__(self, "channels", [*self.channels, *added])
        self._check_names()
        self._check_coverage()
        if not self.controllers or not self.requirements:
            raise InputError("a bench needs a controller and a requirement", self.where)
        if not (self.step >= 1e-6 and 0 < self.duration <= self.step * MAX_STEPS):
            cause = f"the duration must be above zero and at most {MAX_STEPS:,} steps"
            raise InputError(cause, self.where)
        if self.specified:
            object.__setattr__(self, "requirements", self._worded_by(self.specified))

    @property
    def folder(self) -> Path:
        """The folder of the file that declares it."""
        return Path(self.where.file).absolute().parent

    @property
    def world_file(self) -> Path:
        """The whole path of `world`."""
        return self.folder / self.world

    @property
    def specification_file(self) -> Path | None:
        """The whole path of `specification`, if there is one."""
        return None if self.specification is None else self.folder / self.specification

    @cached_property
    def specified(self) -> Specification | None:
        """What `specification` lists, if there is one."""
        return read_specification(self.specification_file) if self.specification_file else None

    def load_scene(self) -> Scene:
        """Reads the world, and the map if there is one, and adds the parts' people."""
        nav_map = None
        if self.map is not None:
            given = self.map if isinstance(self.map, Map) else Map(self.map, where=self.where)
            nav_map = replace(given, file=self.folder / given.file)
        scene = load_scene(self.world_file, nav_map)
        scene.add_people(name for part in self.parts for name in part.added_people)
        return scene

    @cached_property
    def space(self) -> Space:
        """Every scenario that the bench allows."""
        draws = dict(self.draws)
        for part in self.parts:
            for name, domain in part.draws.items():
                if draws.setdefault(name, domain) is not domain:
                    raise InputError(f"the draw {name!r} is declared twice", part.where)
        return Space(Alphabet(self.actions), draws, self.constraints)

    @cached_property
    def judged(self) -> Needs:
        """What verdicts and coverage are computed from."""
        return _joined([*self.requirements, *self.coverage])

    @cached_property
    def needs(self) -> Needs:
        """All that a simulation must measure."""
        reads = [signal for part in self.parts for signal in part.reads]
        conditions = [self.until, *(controller.ready for controller in self.controllers.values())]
        given = [condition for condition in conditions if condition is not None]
        return self.judged | _joined([*reads, *self.reads, *given])

    @property
    def all_assumptions(self) -> list[str]:
        """The bench's own, then its parts'."""
        stepped = f"The world is stepped and sampled every {self.step * 1000:g} ms."
        of_parts = (text for part in self.parts for text in part.assumptions)
        return list(dict.fromkeys([*self.assumptions, stepped, *of_parts]))

    def _worded_by(self, specification: Specification) -> list[Requirement]:
        """Copies, since another bench may share the requirements."""
        texts = {entry.id: entry.text for entry in specification.entries}
        worded = [copy(requirement) for requirement in self.requirements]
        for requirement in worded:
            if requirement.id not in texts:
                error = unknown("id", requirement.id, texts)
                raise InputError(f"in {specification.file}: {error.cause}", requirement.where)
            requirement.text = texts[requirement.id] or requirement.text
        return worded

    def _check_kinds(self) -> None:
        check_keywords(self, _KEYWORDS, self.where)
        for name, kind in _ITEMS.items():
            given = getattr(self, name)
            for item in given.values() if isinstance(given, Mapping) else given:
                if not isinstance(item, kind):
                    names = " or ".join(one.__name__ for one in kind)
                    cause = f"{name}= holds a {type(item).__name__}, which is not a {names}"
                    raise InputError(cause, self.where)

    def _check_names(self) -> None:
        channels = [channel.name for channel in self.channels]
        points = [cover.name for cover in self.coverage]
        ids = [requirement.id for requirement in self.requirements]
        for kind, names in ("channel", channels), ("coverage point", points), ("requirement", ids):
            if twice := [name for name, count in Counter(names).items() if count > 1]:
                raise InputError(f"the {kind} {twice[0]!r} is declared twice", self.where)
        for channel in self.channels:
            if channel.name in (ACTION, CALL, STATE) and not channel.sampled:
                cause = (
                    f"the bench itself records events named {channel.name!r}; rename this channel"
                )
                raise InputError(f"{cause} (its topic can stay)", channel.where)
        users: list[Part[Any] | Action] = [*self.parts, *self.actions]
        for user in users:
            for name in getattr(user, "channels", ()):
                if name not in channels:
                    raise unknown("channel", name, channels, user.where)

    def _check_coverage(self) -> None:
        covers = {cover.name: cover for cover in self.coverage}
        for cover in covers.values():
            cover.require_trigger()
        for requirement in self.requirements:
            for name in (name for name in requirement.bins if name not in covers):
                known = [f"{key}/{label}" for key, cover in covers.items() for label in cover.bins]
                if name not in known:
                    raise unknown("point or bin", name, [*covers, *known], requirement.where)


_ITEMS: dict[str, tuple[Any, ...]] = {
    "channels": (Channel,),
    "controllers": (Controller,),
    "requirements": (Requirement,),
    "parts": (Part,),
    "actions": (Action,),
    "coverage": (Point, Cross),
    "draws": (Domain,),
    "constraints": (Constraint,),
    "reads": (Signal,),
    "words": (list, tuple, set),
    "measures": (Callable,),
    **dict.fromkeys(("signals", "events", "assumptions", "gazebo_topics"), (str,)),
}
_KEYWORDS: KeywordTypes = {
    "name": (str, "text"),
    "world": (str | PathLike, "the path of an SDF or URDF file"),
    "map": (str | Path | Map | None, "the path of a map's YAML file, or a Map"),
    "specification": (str | PathLike | None, "the path of a CSV or ReqIF file"),
    "agents": (AgentModel | None, "an AgentModel"),
    "random": (RandomSequences | None, "RandomSequences"),
    **dict.fromkeys(("suite", "mutation_suite"), (Suite | None, "a Suite")),
    "until": (Signal | None, "a condition, such as now >= 8; for a fixed length give duration="),
    **dict.fromkeys(_ITEMS, (list | tuple, "a list")),
    **dict.fromkeys(("controllers", "draws", "words", "measures"), (Mapping, "a dict")),
}


def _joined(needers: Iterable[Requirement | Cover | Signal]) -> Needs:
    return Needs.union(needer.needs for needer in needers)
