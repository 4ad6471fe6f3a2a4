"""What goes wrong between the world and a sensor's message."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from math import inf
from random import Random
from typing import Any

import numpy as np

from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import Phase, nanos
from cdv_bench.core.errors import CdvError, InputError, caller
from cdv_bench.generate.domains import Domain, Drawn, Range, Sometimes
from cdv_bench.parts.amounts import amount_text, most_of
from cdv_bench.parts.fields import Change, Numbers, changed, filled
from cdv_bench.sim.part import Amount
from cdv_bench.sim.stage import Stage

Send = Callable[..., object]  # takes a reading
Fields = str | Sequence[str]

_USUAL_GAP = 2.0  # s: enough for a controller to recover from one burst before the next
_SHORTEST = 0.2  # of a burst's longest, so that few bursts fall between two readings


@dataclass
class Injection:
    """One fault in one test: its `amount`, its own noise, and a way to say that it is active.

    `measured` are the fields that its sensor measures, if it says. A fault that holds readings
    back sets `lateness`, in nanoseconds, so that they keep the stamp of when they were taken.
    `drawn` has the values of its further `draws`.
    """

    stage: Stage
    amount: Drawn
    random: Random
    mark: Callable[..., None]  # takes whether it is active, and any of its `signals` that is too
    measured: Sequence[str] = ()
    lateness: int = 0
    drawn: Mapping[str, Drawn] = field(default_factory=dict)


class Fault(ABC):
    """Wraps the sending of a reading. Its `amount` is a number, or a domain to draw one from.

    `name` is that of its signal, `CHANNEL.NAME`. By default it is its class's in lower case, and
    then its `fields`: one dotted path in the message, or a list of them, for `alter` to change.
    """

    signed = False  # whether the amount may be below zero
    is_occasional = False  # whether the amount says how often or where, so that 0 means never
    signals: Sequence[str] = ()  # any further ones, each `CHANNEL.SIGNAL`
    wraps_last = False  # if so, its `send` also takes the nanoseconds that it held a reading back

    def __init__(self, amount: Amount, name: str | None = None, fields: Fields = ()) -> None:
        self.amount, self.most = amount, most_of(amount, self.signed)
        self.where = caller()
        self.fields = [fields] if isinstance(fields, str) else fields
        is_list = isinstance(self.fields, list | tuple)
        if not (is_list and all(isinstance(path, str) and path for path in self.fields)):
            cause = f'fields= takes names such as "wrench.force", not {fields!r:.60}'
            raise InputError(cause, self.where)
        words = "_".join([type(self).__name__.lower(), *self.fields])
        self.name = name or words.replace(".", "_")

    @abstractmethod
    def wrap(self, send: Send, injection: Injection) -> Send:
        """The function that takes each reading in one test, and calls `send` with what arrives."""

    @abstractmethod
    def describe(self) -> str:
        """How it behaves, for the report's assumptions."""

    def draws(self) -> Mapping[str, Domain]:
        """Any besides its amount, each drawn as `CHANNEL.NAME.DRAW`."""
        return {}

    def alter(self, reading: Plain, change: Change, measured: Sequence[str] = ()) -> Plain:
        """A copy of a reading, with `change` made to each number or array in this fault's fields.

        With none named, those are the ones `measured`, or else all that are not whole numbers.
        """
        try:
            return changed(reading, self.fields or measured, change)
        except LookupError as error:
            cause = f"{type(self).__name__} needs {error.args[0]}, and the sensor gives "
            raise InputError(f"{cause}{reading!r:.60}", self.where) from None

    @property
    def _on_fields(self) -> str:
        return f" on {' and '.join(self.fields)}" if self.fields else ""

    def require_share(self, noun: str = "share") -> None:
        """Refuses an amount above 1, and calls it a `noun`."""
        if self.most > 1:
            raise InputError(f"a {noun} is from 0 to 1, not {self.most:g}", self.where)

    def require(self, fits: bool, wanted: str, reading: Plain) -> None:
        """A fault on the wrong kind of sensor would crash the controller, and get it blamed."""
        if not fits:
            cause = f"{type(self).__name__} needs {wanted}, and the sensor gives {reading!r:.60}"
            raise InputError(cause, self.where)


class Delay(Fault):
    """Each reading arrives `seconds` late, with the stamp of when it was taken."""

    def __init__(self, seconds: Amount, *, name: str | None = None) -> None:
        super().__init__(seconds, name)

    def wrap(self, send: Send, injection: Injection) -> Send:
        clock, delay = injection.stage.clock, nanos(injection.amount)
        injection.lateness, send = delay, guarded(injection.stage, send)
        return lambda value: clock.call_at(clock.now + delay, partial(send, value), Phase.DELIVER)

    def describe(self) -> str:
        return f"is delayed by {amount_text(self.amount)} s"


class Noise(Fault):
    """Gaussian noise of standard deviation `sigma`, on each number of a reading or `fields`."""

    def __init__(self, sigma: Amount, *, fields: Fields = (), name: str | None = None) -> None:
        super().__init__(sigma, name, fields)

    def wrap(self, send: Send, injection: Injection) -> Send:
        random, sigma = injection.random, injection.amount
        for_arrays = cache(partial(array_stream, random))

        def noisy(numbers: Numbers) -> Numbers:
            if not isinstance(numbers, np.ndarray):
                return numbers + random.gauss(0.0, sigma)
            return numbers + np.asarray(
                for_arrays().normal(0.0, sigma, numbers.shape), numbers.dtype
            )

        return lambda reading: send(self.alter(reading, noisy, injection.measured))

    def describe(self) -> str:
        return f"has Gaussian noise of σ = {amount_text(self.amount)}{self._on_fields}"


class Bias(Fault):
    """Adds `offset`, which may be negative, to each number of a reading or its `fields`."""

    signed = True

    def __init__(self, offset: Amount, *, fields: Fields = (), name: str | None = None) -> None:
        super().__init__(offset, name, fields)

    def wrap(self, send: Send, injection: Injection) -> Send:
        def biased(numbers: Numbers) -> Numbers:
            return numbers + injection.amount

        return lambda reading: send(self.alter(reading, biased, injection.measured))

    def describe(self) -> str:
        return f"has a bias of {amount_text(self.amount)}{self._on_fields}"


class Burst(Fault):
    """Active a `share` of the time, in bursts of at most `longest` s, at least `gap` s apart.

    By default the gap is 2 s, or as much less as the share needs.
    """

    effect = "is corrupted"
    is_occasional = True
    takes_fields = False

    def __init__(
        self,
        share: Amount = Range(0.0, 0.1),  # noqa: B008
        *,
        longest: float = 0.5,
        gap: float | None = None,
        name: str | None = None,
        fields: Fields = (),
    ) -> None:
        super().__init__(share, name, fields)
        if self.fields and not self.takes_fields:
            cause = f"{type(self).__name__} acts on whole messages, and takes no fields="
            raise InputError(cause, self.where)
        self.require_share("share of the time")
        if not (0.001 <= longest < inf and (gap is None or gap >= 0)):
            raise InputError("bursts need longest >= 0.001 and gap >= 0", self.where)
        self.longest = longest
        room = self._mean_gap(self.most) if self.most else inf
        self.gap = min(_USUAL_GAP, room) if gap is None else gap
        if self.gap > room * (1 + 1e-9):
            cause = f"bursts of at most {longest:g} s cannot fill {self.most:g} of the time"
            raise InputError(f"{cause} with gap={gap:g}; make it {room:.3g} or less", self.where)

    @abstractmethod
    def corrupt(self, value: Plain, last_good: Plain, random: Random) -> Plain:
        """What is sent during a burst; None sends nothing."""

    def wrap(self, send: Send, injection: Injection) -> Send:
        active, last_good = False, None

        def come_and_go() -> None:
            nonlocal active
            # The first gap is cut short, so that a test is no safer at its start.
            injection.stage.sleep(injection.random.random() * self._gap(injection))
            while True:
                injection.mark(active := True)
                injection.stage.sleep(injection.random.uniform(_SHORTEST, 1.0) * self.longest)
                injection.mark(active := False)
                injection.stage.sleep(self._gap(injection))

        def corrupted(value: Plain) -> None:
            nonlocal last_good
            if not active:
                send(last_good := value)
            elif (wrong := self.corrupt(value, last_good, values)) is not None:
                send(wrong)

        values = Random(injection.random.random())
        injection.stage.spawn(come_and_go)
        return corrupted

    def _gap(self, injection: Injection) -> float:
        spare = self._mean_gap(injection.amount) - self.gap
        return self.gap + injection.random.expovariate(1.0) * max(spare, 0.0)

    def _mean_gap(self, share: float) -> float:
        return (_SHORTEST + 1) / 2 * self.longest * (1 / share - 1)

    def describe(self) -> str:
        return (
            f"{self.effect} for a share of {amount_text(self.amount)} of the time, in bursts of at "
            f"most {self.longest:g} s that are at least {self.gap:.3g} s apart"
        )


class Dropout(Burst):
    """Readings are lost a `share` of the time, in bursts of at most `longest` s, `gap` s apart."""

    effect = "is lost"

    def corrupt(self, value: Plain, last_good: Plain, random: Random) -> Plain:
        return None


class Stuck(Burst):
    """The sensor repeats its last reading or reads `at`, in bursts as for `Dropout`.

    With `fields`, only their numbers do, and the rest of the message goes on changing.
    """

    takes_fields = True

    def __init__(self, *args: Any, at: Plain = None, **burst: Any) -> None:
        super().__init__(*args, **burst)
        if self.fields and not isinstance(at, int | float | None):
            raise InputError(f"fields are stuck at one number, not at {at!r:.60}", self.where)
        self.at = at
        self.effect = ("freezes" if at is None else f"reads {at}") + self._on_fields

    def _stick_fields(self, value: Plain, last_good: Plain) -> Plain:
        if self.at is not None:
            return self.alter(value, partial(filled, value=self.at))
        if last_good is None:
            return None
        old: list[Numbers] = []

        def note(numbers: Numbers) -> Numbers:
            old.append(numbers)
            return numbers

        self.alter(last_good, note)
        return self.alter(value, lambda numbers: old.pop(0) if old else numbers)

    def corrupt(self, value: Plain, last_good: Plain, random: Random) -> Plain:
        if self.fields:
            return self._stick_fields(value, last_good)
        if self.at is None:
            return last_good
        alike = all(isinstance(self.at, kind) == isinstance(value, kind) for kind in (str, dict))
        self.require(alike, f"readings like {self.at!r:.60}", value)
        return self.at


class Garble(Burst):
    """In bursts as for `Dropout`, half of the words are lost and the rest heard as `noise`."""

    effect = "is lost or garbled"

    def corrupt(self, value: Plain, last_good: Plain, random: Random) -> Plain:
        self.require(isinstance(value, str), "words", value)
        return random.choice([None, "noise"])


class Mishear(Fault):
    """Each word is heard as another of the `words`, with a `chance`: a number or a domain."""

    is_occasional = True

    def __init__(
        self,
        words: Sequence[str],
        chance: Amount = Sometimes(Range(0.1, 0.5)),  # noqa: B008
        *,
        name: str | None = None,
    ) -> None:
        super().__init__(chance, name)
        self.words = word_list(words)
        self.require_share("chance")

    def wrap(self, send: Send, injection: Injection) -> Send:
        def heard(word: Plain) -> None:
            self.require(isinstance(word, str), "words", word)
            others = [other for other in self.words if other != word]
            is_wrong = bool(others) and injection.random.random() < injection.amount
            injection.mark(is_wrong)
            send(injection.random.choice(others) if is_wrong else word)

        return heard

    def describe(self) -> str:
        return f"is heard as one of {self.words}, with a chance of {amount_text(self.amount)}"


def guarded(stage: Stage, callback: Callable[..., object]) -> Callable[..., None]:
    """A callback whose exception costs one test, as an action's does, and not the campaign.

    Our own errors say that the bench is wrong for every test, and so still end it.
    """

    def fail(error: Exception) -> None:
        raise error

    def call(*arguments: Plain) -> None:
        try:
            callback(*arguments)
        except CdvError:
            raise
        except Exception as error:
            stage.spawn(fail, error)

    return call


def array_stream(random: Random) -> np.random.RandomState:
    """Unlike that of NumPy's newer generators, this one's stream is the same in every release."""
    return np.random.RandomState(random.getrandbits(32))


def word_list(words: Sequence[str]) -> list[str]:
    """Refuses anything but a list of one or more words."""
    if not (isinstance(words, list | tuple) and words and all(isinstance(w, str) for w in words)):
        raise InputError(f"expected a list of words, not {words!r:.60}", caller())
    return list(words)
