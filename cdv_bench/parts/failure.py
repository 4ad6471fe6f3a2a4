"""A sensor that fails once in a test, for a moment or for good."""

from collections import deque
from collections.abc import Mapping, Sequence
from functools import partial
from math import nan
from weakref import WeakValueDictionary

from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import Alarm, Clock, Phase, nanos
from cdv_bench.core.errors import InputError, caller, unknown
from cdv_bench.cover.deliveries import FAR_OUT
from cdv_bench.generate.domains import Choice, Domain, Drawn, Range, Sometimes
from cdv_bench.parts.amounts import amount_text, most_of
from cdv_bench.parts.faults import Fault, Injection, Send
from cdv_bench.parts.fields import Numbers, changed, filled
from cdv_bench.sim.part import Amount
from cdv_bench.sim.stage import Stage

KINDS = ("silent", "stale", "late", "unknown", "out_of_range")
FOREVER = "forever"
_AT = Range(0.0, 10.0, edges=0.1)  # s: the edge is a sensor that never starts
_LASTS = Choice({Range(0.1, 3.0): 2, FOREVER: 1})  # s: from a hiccup to beyond any usual timeout


class Failure(Fault):
    """In a share `chance` of the tests, the sensor fails once, in one of the `kinds`.

    The draws are `CHANNEL.failure`, which is a kind or False, `CHANNEL.failure.at` and
    `CHANNEL.failure.lasts`. The signals `CHANNEL.failure` and `CHANNEL.KIND` are true meanwhile.

    Args:
        kinds: "silent" sends nothing. "stale" repeats the last message, with its old stamp.
            "late" delays each message, and catches up at the end. "unknown" and "out_of_range"
            send the values below, with fresh stamps.
        chance: From 0 to 1. With 0, it fails only when an action calls `begin`.
        at: When it begins, in seconds: a number or a domain.
        lasts: In seconds: a number, "forever", or a domain of them.
        late: The delay of "late", in seconds.
        unknown, out_of_range: A number takes the place of each that the sensor measures, and
            anything else that of the whole reading. A word is replaced by the kind's name. A
            reading that has no place for the value, such as a bool, is lost.
    """

    wraps_last = True

    def __init__(
        self,
        kinds: str | Sequence[str] = KINDS,
        *,
        chance: float = 0.25,
        at: Amount = _AT,
        lasts: Amount | str = _LASTS,
        late: float = 1.0,
        unknown: Plain = nan,
        out_of_range: Plain = FAR_OUT,
    ) -> None:
        super().__init__(1.0)
        self.kinds = [kinds] if isinstance(kinds, str) else list(dict.fromkeys(kinds))
        self.chance, self.at, self.lasts, self.late = chance, at, lasts, late
        self.values = {"unknown": unknown, "out_of_range": out_of_range}
        self._check()
        if chance != 0:
            self.amount = Sometimes(self.kinds, chance)
        # One for each sensor that has it, in each test that is still in memory.
        self._running: WeakValueDictionary[int, _Failing] = WeakValueDictionary()
        self.signals = self.kinds

    def _check(self) -> None:
        for kind in self.kinds:
            if kind not in KINDS:
                raise unknown("kind of failure", str(kind), KINDS, self.where)
        most_of(self.at)
        if isinstance(self.late, Domain):
            raise InputError("late= is a number of seconds, and is not drawn", self.where)
        lengths = self.lasts.classes if isinstance(self.lasts, Choice) else [self.lasts]
        if not all(length == FOREVER or most_of(length) for length in (*lengths, self.late)):
            raise InputError("with lasts=0 or late=0, the sensor would never fail", self.where)

    def draws(self) -> Mapping[str, Domain]:
        timing = {"at": self.at, "lasts": self.lasts} if self.chance else {}
        return {name: value for name, value in timing.items() if isinstance(value, Domain)}

    def wrap(self, send: Send, injection: Injection) -> Send:
        failing = _Failing(self, send, injection)
        self._running[id(failing)] = failing
        if self.chance:
            timing = {"at": self.at, "lasts": self.lasts, **injection.drawn}
            failing.plan(str(injection.amount), timing["at"], timing["lasts"])
        return failing.take

    def begin(self, stage: Stage, kind: str, lasts: float | str, after: float = 0.0) -> None:
        """For an action: fail in a `kind` of way, `after` so many seconds, and do not block.

        It `lasts` so many seconds, or "forever", and takes over from any failure before it. Sensors
        that share this fault fail together.
        """
        sensors = [failing for failing in self._running.values() if failing.stage is stage]
        if self.chance or not sensors:
            raise InputError("begin needs a Failure(chance=0) among a sensor's faults", caller())
        if kind not in self.kinds:
            raise unknown("kind of failure", str(kind), self.kinds, caller())
        for failing in sensors:
            failing.plan(kind, after, lasts)

    def describe(self) -> str:
        if not self.chance:
            return f"fails ({', '.join(self.kinds)}) only where an action says so"
        lasts = self.lasts if isinstance(self.lasts, str) else f"{amount_text(self.lasts)} s"
        return (
            f"fails at most once, in {self.chance:.0%} of tests ({', '.join(self.kinds)}), from "
            f"{amount_text(self.at)} s and for {lasts}"
        )


class _Failing:
    """A failure during one test. Its `send` also takes how much older than usual a reading is."""

    def __init__(self, failure: Failure, send: Send, injection: Injection) -> None:
        self._failure, self._send, self._injection = failure, send, injection
        self.stage, self._clock = injection.stage, injection.stage.clock
        self._kind: str | None = None
        self._recovery: Alarm = []
        self._held: deque[tuple[Plain, int]] = deque()  # each with when it was taken
        self._last: tuple[Plain, int] | None = None

    def plan(self, kind: str, after: float, lasts: Drawn) -> None:
        # Before the readings of its instant, so that the signals and the messages agree.
        begin = partial(self._begin, kind, lasts)
        self._clock.call_at(self._clock.now + nanos(after), begin, Phase.TELL_TIME)

    def take(self, reading: Plain) -> None:
        now = self._clock.now
        if self._kind is None:
            self._last = reading, now
            self._send(reading)
        elif self._kind == "stale" and self._last:
            self._send_old(*self._last)
        elif self._kind == "late":
            self._held.append((reading, now))
            self._clock.call_at(now + nanos(self._failure.late), self._release, Phase.DELIVER)
        elif self._kind in self._failure.values and (wrong := self._spoiled(reading)) is not None:
            self._send(wrong)

    def _spoiled(self, reading: Plain) -> Plain:
        value = self._failure.values[str(self._kind)]
        if not isinstance(value, int | float):
            return value
        if isinstance(reading, str):
            return self._kind
        has_place = False

        def replace(numbers: Numbers) -> Numbers:
            nonlocal has_place
            has_place = True
            return filled(numbers, value)

        try:
            wrong = changed(reading, self._injection.measured, replace)
        except LookupError:
            return None
        # An empty list of people would say that all is clear, and nothing could tell otherwise.
        return wrong if has_place else None

    def _send_old(self, reading: Plain, taken: int) -> None:
        self._send(reading, self._clock.now - taken)

    def _release(self) -> None:
        """The reading that this alarm was for may have gone already, at a recovery."""
        if self._held and self._held[0][1] + nanos(self._failure.late) <= self._clock.now:
            self._send_old(*self._held.popleft())

    def _begin(self, kind: str, lasts: Drawn) -> None:
        if self._kind:
            self._recover()
        self._kind = kind
        self._injection.mark(True, kind)
        if lasts != FOREVER:
            ends = self._clock.now + nanos(lasts)
            self._recovery = self._clock.call_at(ends, self._recover, Phase.TELL_TIME)

    def _recover(self) -> None:
        Clock.cancel(self._recovery)
        self._injection.mark(False, self._kind)
        self._kind = None
        while self._held:
            self._send_old(*self._held.popleft())
