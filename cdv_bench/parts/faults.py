"""What goes wrong between the world and a sensor's message."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import inf
from random import Random
from typing import Any

from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import Phase, nanos
from cdv_bench.core.errors import InputError, caller
from cdv_bench.generate.domains import Choice, Domain, Range
from cdv_bench.sim.part import Amount
from cdv_bench.sim.stage import Stage

Send = Callable[[Plain], object]

_USUAL_GAP = 2.0  # s: enough for a controller to recover from one burst before the next
_SHORTEST = 0.2  # of a burst's longest, so that few bursts fall between two readings


@dataclass
class Injection:
    """One fault in one test: its `amount`, its own noise, and a way to say that it is active."""

    stage: Stage
    amount: float
    random: Random
    mark: Callable[[bool], None]


class Fault(ABC):
    """Wraps the sending of a reading. Its `amount` is a number, or a domain to draw one from.

    `name` is that of its signal, `CHANNEL.NAME`, and is by default its class's in lower case.
    """

    def __init__(self, amount: Amount, name: str | None = None) -> None:
        self.amount, self.most = amount, most_of(amount)
        self.name = name or type(self).__name__.lower()
        self.where = caller()

    @abstractmethod
    def wrap(self, send: Send, injection: Injection) -> Send:
        """The function that takes each reading in one test, and calls `send` with what arrives."""

    @abstractmethod
    def describe(self) -> str:
        """How it behaves, for the report's assumptions."""

    def require(self, fits: bool, wanted: str, reading: Plain) -> None:
        """A fault on the wrong kind of sensor would crash the controller, and get it blamed."""
        if not fits:
            cause = f"{type(self).__name__} needs {wanted}, and the sensor gives {reading!r:.60}"
            raise InputError(cause, self.where)


class Delay(Fault):
    """Each reading arrives `seconds` late."""

    def __init__(self, seconds: Amount, *, name: str | None = None) -> None:
        super().__init__(seconds, name)

    def wrap(self, send: Send, injection: Injection) -> Send:
        clock, delay = injection.stage.clock, nanos(injection.amount)
        return lambda value: clock.call_at(clock.now + delay, partial(send, value), Phase.DELIVER)

    def describe(self) -> str:
        return f"is delayed by {amount_text(self.amount)} s"


class Noise(Fault):
    """Gaussian noise with standard deviation `sigma`, on a reading that is one number."""

    def __init__(self, sigma: Amount, *, name: str | None = None) -> None:
        super().__init__(sigma, name)

    def wrap(self, send: Send, injection: Injection) -> Send:
        gauss, sigma = injection.random.gauss, injection.amount

        def noisy(value: Plain) -> None:
            self.require(not isinstance(value, bool | str | dict | list), "one number", value)
            send(value + gauss(0.0, sigma))

        return noisy

    def describe(self) -> str:
        return f"has Gaussian noise of σ = {amount_text(self.amount)}"


class Burst(Fault):
    """Active a `share` of the time, in bursts of at most `longest` s, at least `gap` s apart.

    By default the gap is 2 s, or as much less as the share needs.
    """

    effect = "is corrupted"

    def __init__(
        self,
        share: Amount = Range(0.0, 0.1),  # noqa: B008
        *,
        longest: float = 0.5,
        gap: float | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(share, name)
        if self.most > 1:
            raise InputError(f"a share of the time is from 0 to 1, not {self.most:g}", self.where)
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
    """The sensor repeats its last reading or reads `at`, in bursts as for `Dropout`."""

    def __init__(self, *args: Any, at: Plain = None, **burst: Any) -> None:
        super().__init__(*args, **burst)
        self.at = at
        self.effect = "freezes" if at is None else f"reads {at}"

    def corrupt(self, value: Plain, last_good: Plain, random: Random) -> Plain:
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


def most_of(amount: object) -> float:
    """The greatest value of a number or a domain, none of whose values may be below zero."""
    if isinstance(amount, Choice | Range):
        parts = amount.classes if isinstance(amount, Choice) else (amount.low, amount.high)
        return max(map(most_of, parts))
    if not (isinstance(amount, int | float) and 0 <= amount < inf):
        raise InputError(
            f"an amount is a number from 0 up, or a domain of them; got {amount!r}", caller()
        )
    return amount


def amount_text(amount: Amount) -> str:
    if isinstance(amount, Range):
        return f"{amount.low:g} to {amount.high:g}"
    return repr(amount) if isinstance(amount, Domain) else f"{amount:g}"
