"""A piece of the bench that takes part in every test: a sensor, a servo, a person, an observer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Generic, Self, TypeVar

from cdv_bench.check.signals import Signal
from cdv_bench.core.channel import Channel
from cdv_bench.core.errors import InputError, Where, caller
from cdv_bench.engines.drives import Drive
from cdv_bench.generate.domains import Domain, Drawn

if TYPE_CHECKING:
    from cdv_bench.engines.world import World
    from cdv_bench.sim.stage import Stage

Running = TypeVar("Running")
Amount = float | Domain  # a number, or where to draw one from


class Part(Generic[Running]):
    """A declaration, shared by all tests. What `start` returns is its state in one of them.

    A part says what it needs, so that mistakes are found before any test runs: the `channels`
    it uses, the signals it `reads`, the `signals` it sets, the `events` it records, what it
    `drives` in the world, its `draws`, and the `assumptions` that the report lists.
    """

    where: Where
    channels: Sequence[str] = ()
    reads: Sequence[Signal] = ()
    signals: Sequence[str] = ()
    events: Sequence[str] = ()
    drives: Sequence[Drive] = ()
    draws: Mapping[str, Domain] = {}
    assumptions: Sequence[str] = ()
    added_people: Sequence[str] = ()  # people that it adds to the world, as `model://person`
    sees_visuals = False  # whether a visual's mesh file can change a test
    arranges_last = False  # whether its `arrange_in_world` must see where the others put things
    keeps_test_open = True  # whether `until` waits for the motions of the links that it poses

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        part = super().__new__(cls)
        part.where = caller()
        return part

    def connect(self, channels: Sequence[Channel]) -> Sequence[Channel]:
        """Told the bench's channels, once it is declared. Gives any that it needs besides."""
        return ()

    def arrange(
        self,
        draws: Mapping[str, Drawn],
        joints: dict[str, float],
        poses: dict[str, Sequence[float]],
    ) -> None:
        """Fill in where the test starts, from its `draws`: `joints` in rad or m, and the `poses`
        of free models and people's links as x, y, z (m) and a quaternion with w first."""

    def arrange_in_world(
        self,
        world: "World",
        draws: Mapping[str, Drawn],
        joints: dict[str, float],
        poses: dict[str, Sequence[float]],
    ) -> None:
        """Likewise for what depends on the `world`, after every part's `arrange`."""

    def scales(self, draws: Mapping[str, Drawn]) -> Mapping[str, float]:
        """The posed models that are larger or smaller in this test, each with its factor."""
        return {}

    def start(self, stage: "Stage") -> Running:
        """Set up for one test, at time zero. It must not block; `stage.spawn` what does."""
        raise NotImplementedError

    def check_run(self, stage: "Stage") -> None:
        """After a test in which nothing went wrong, raise if it showed a mistake in the bench."""


def joint_names(given: str | Sequence[str]) -> list[str]:
    """One name or several, as a list."""
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not names or not all(isinstance(name, str) for name in names):
        raise InputError("joints are given by their names: one, or a list of them", caller())
    if len(set(names)) < len(names):
        raise InputError(f"a joint is named twice in {names}", caller())
    return names
