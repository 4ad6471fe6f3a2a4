"""Lazy expressions over a trace: a signal has a value at each sample, a condition a margin."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from numbers import Real
from typing import Any, TypeAlias, cast

import numpy as np

from cdv_bench.check import logic, temporal
from cdv_bench.check.chunk import Reader
from cdv_bench.check.node import Node, RowFunction, duration, pointwise
from cdv_bench.core.errors import InputError, caller
from cdv_bench.core.trace import Floats, Trace

Value: TypeAlias = "Signal | float"


def _arithmetic(
    symbol: str, function: Callable[..., Any], flip: bool = False
) -> Callable[..., "Signal"]:
    def once(left: float, right: float) -> float:
        try:
            return float(function(left, right))
        except (ArithmeticError, TypeError):  # 1 / 0, or a complex power: do as the arrays do
            with np.errstate(all="ignore"):
                return float(function(np.float64(left), right))

    def method(self: "Signal", other: Value) -> "Signal":
        inputs = (number(self), number(other))[:: -1 if flip else 1]
        unit = self.unit if symbol in "+-" else ""
        return Signal(f"({{}} {symbol} {{}})", inputs, pointwise(function), once, unit=unit)

    return method


def _comparison(symbol: str) -> Callable[..., "Condition"]:
    tie, order = logic.HAIR if "=" in symbol else -logic.HAIR, 1 if ">" in symbol else -1

    def method(self: "Signal", other: Value) -> "Condition":
        for side in (self, other):
            if isinstance(side, Condition):
                raise _not_a_number(side)
        sides = (number(self), number(other))
        form = f"({{}} {symbol} {{}})" if order > 0 else f"({{1}} {symbol} {{0}})"
        many, once = partial(logic.exceeds, tie), partial(logic.exceeds_once, tie)
        unit = self.unit or sides[1].unit
        return Condition(form, sides[::order], pointwise(many), once, unit=unit, compares=sides)

    return method


class Signal(Node):
    """A number at each sample of a trace. NaN means unknown."""

    __array_ufunc__ = None  # so that a NumPy number on the left defers to these operators
    __add__, __radd__ = _arithmetic("+", operator.add), _arithmetic("+", operator.add, True)
    __sub__, __rsub__ = _arithmetic("-", operator.sub), _arithmetic("-", operator.sub, True)
    __mul__, __rmul__ = _arithmetic("*", operator.mul), _arithmetic("*", operator.mul, True)
    __truediv__ = _arithmetic("/", operator.truediv)
    __rtruediv__ = _arithmetic("/", operator.truediv, True)
    __pow__ = _arithmetic("**", operator.pow)
    __lt__, __le__ = _comparison("<"), _comparison("<=")
    __gt__, __ge__ = _comparison(">"), _comparison(">=")

    def __neg__(self) -> "Signal":
        return Signal("-{}", (number(self),), pointwise(np.negative), operator.neg, unit=self.unit)

    def __abs__(self) -> "Signal":
        return Signal("|{}|", (number(self),), pointwise(np.abs), abs, unit=self.unit)

    def __eq__(self, other: Any) -> "Condition":  # type: ignore[override]
        for side, against in ((self, other), (other, self)):
            if isinstance(side, Condition) and not _may_be_flag(against):
                raise _not_a_number(side)
            if isinstance(against, Real) and side.unit == "m" and is_measure(side):
                cause = f"'{side}' passes {against} between samples, and hardly ever equals it"
                raise InputError(f"{cause}; write <=, between or a.touches(b)", caller())
        sides = (number(self), number(other))
        many = pointwise(logic.equals)
        return Condition("({} == {})", sides, many, logic.equals_once, compares=sides)

    def __hash__(self) -> int:
        # Or `x in {1, 2}` would be plain False, and the condition around it would never be true.
        advice = "write (x == 1) | (x == 2), or latest(name) == {'a', 'b'}"
        raise InputError(f"'{self}' cannot be looked up in a set or a dict; {advice}", caller())

    def __ne__(self, other: Any) -> "Condition":  # type: ignore[override]
        return ~(self == other)

    def __and__(self, other: Value) -> "Condition":
        return all_of(self, other)

    def __or__(self, other: Value) -> "Condition":
        return any_of(self, other)

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> "Condition":
        inner = condition(self)
        return Condition("not {}", (inner,), pointwise(np.negative), operator.neg)

    def between(self, low: Value, high: Value) -> "Condition":
        """From `low` to `high`, both included."""
        if isinstance(low, Real) and isinstance(high, Real) and low > high:
            raise InputError(f"nothing is between {low} and {high}; put the lower first", caller())
        return (self >= low) & (self <= high)

    @property
    def rate(self) -> "Signal":
        """The change per second since the sample before."""
        unit = self.unit and f"{self.unit}/s"
        return Signal("rate of {}", (number(self),), temporal.rate, unit=unit)

    def at(self, trigger: "Signal") -> "Signal":
        """The value when `trigger` last rose. Unknown before it first does."""
        return Signal(
            "({} at {})", (number(self), condition(trigger).rises), temporal.sample, unit=self.unit
        )

    def highest(self, since: Value = False) -> "Signal":
        """The greatest value so far, or from when `since` was last true."""
        return running("highest {}", np.maximum, number(self), since)

    def lowest(self, since: Value = False) -> "Signal":
        """The least value so far, or from when `since` was last true."""
        return running("lowest {}", np.minimum, number(self), since)

    @property
    def rises(self) -> "Condition":
        """The samples where this becomes true, the first included. An event is its own rise."""
        if (inner := condition(self)).instant:
            return inner
        return Condition("{} begins", (inner,), temporal.rises, instant=True)

    @property
    def falls(self) -> "Condition":
        """The samples where this becomes false after being true."""
        return ((~self).rises & latch(self)).named(f"{self.label} ends")

    @property
    def previous(self) -> "Signal":
        """The value at the sample before. At the first sample, which has none, its own."""
        return _Previous("previous {}", (self,), temporal.previous_value, unit=self.unit)

    def every(self, seconds: float) -> "Condition":
        """The sample where this becomes true, and one every `seconds` while it stays so."""
        beat = partial(temporal.every, duration(seconds, "every", least=1e-9))
        inputs = (condition(self), self.rises)
        return Condition(f"({{}} every {seconds} s)", inputs, beat, instant=True)

    def steady_for(self, seconds: float) -> "Condition":
        """True once this has been true for `seconds` without a break."""
        inner, window = condition(self), partial(temporal.steady_for, duration(seconds, "the time"))
        if inner.instant and seconds:
            advice = "for the time after it, use within_last or latch"
            raise InputError(f"'{inner}' lasts one sample, so is never steady; {advice}", caller())
        return Condition(f"({{}} for {seconds} s)", (inner,), window)

    def within_last(self, seconds: float) -> "Condition":
        """True if this is, or was at most `seconds` ago."""
        window = partial(temporal.within_last, duration(seconds, "the time"))
        return Condition(f"({{}} in the last {seconds} s)", (condition(self),), window)

    def since(self, start: "Signal") -> "Condition":
        """True if `start` has been true, and this at every sample after."""
        return latch(start, ~self & ~start).named(f"({self.label} since {start.label})")

    def evaluate(self, trace: Trace) -> Floats:
        """The value at each sample of a whole trace. A condition gives 1, 0 or NaN."""
        return Reader().read(trace)[number(self)] if len(trace.times) else np.empty(0)

    def scalar(self, index: Mapping[str, int]) -> RowFunction:
        """A function from one row, with its columns placed as in `index`, to the value there."""
        return number(self).row_function(index)


@dataclass(frozen=True, eq=False, repr=False)
class Condition(Signal):
    """True, false or unknown at each sample. An `instant` one happens rather than holds."""

    instant: bool = False
    compares: tuple[Signal, ...] = ()
    conjuncts: tuple["Condition", ...] = ()
    disjuncts: tuple["Condition", ...] = ()
    flag: Signal | None = None  # the number that stands as a condition here, if one does

    @property
    def previous(self) -> "Condition":
        """Whether this was true at the sample before. It is false at the first."""
        shift = partial(temporal.previous, logic.FALSE)
        return Condition("previously {}", (self,), shift, instant=self.instant)


class _Previous(Signal):
    """A number's `previous`. In logic it is a flag's, and so false at the first sample."""


def is_measure(signal: Signal) -> bool:
    """Whether it is worked out from the world's joints and frames, and so is no flag."""
    seen, pending = set(), list[Node]([signal])
    while pending:
        if id(node := pending.pop()) not in seen and not isinstance(node, Condition):
            if node.own_needs and node.own_needs.probes:
                return True
            seen.add(id(node))
            pending += node.inputs
    return False


def _may_be_flag(value: Value) -> bool:
    return not is_measure(value) if isinstance(value, Signal) else value in (0, 1)


def _not_a_number(side: Condition) -> InputError:
    advice = "bracket each comparison, as in (a < b) & c; an event's value is latest(name)"
    return InputError(f"'{side}' is true or false, not a number to compare: {advice}", caller())


def number(value: Value) -> Signal:
    """Anything that can stand in arithmetic, as a signal. A condition counts as 1 or 0."""
    if isinstance(value, Condition):
        return Signal("{}", (value,), pointwise(logic.truth), logic.truth_once)
    if isinstance(value, Signal):
        return value
    if not isinstance(value, Real | np.bool_):
        advice = "; compare a message's text with latest(name)" if isinstance(value, str) else ""
        raise InputError(f"expected a signal or a number, not {value!r}{advice}", caller())
    level = float(value)
    fill = lambda chunk, _: np.full(len(chunk.times), level)  # noqa: E731
    return Signal(f"{level:g}", (), fill, lambda: level, identity=level)


def condition(value: Value) -> Condition:
    """Anything that can stand in logic, as a condition. A flag is true where it is not zero."""
    if isinstance(value, Condition):
        return value
    if isinstance(value, _Previous):
        return condition(cast(Signal, value.inputs[0])).previous.named(value.name)
    if isinstance(value, Signal):
        if is_measure(value):
            advice = "compare it with something, in brackets, as in (x > 0.01) & c"
            raise InputError(f"'{value}' is a measure, not true or false; {advice}", caller())
        return replace(~Signal.__eq__(value, 0), name=value.label, flag=value)
    if not isinstance(value, bool | np.bool_):
        advice = "put each comparison in brackets, as in (a < 1) & (b > 2)"
        raise InputError(f"expected a condition, not {value!r}; {advice}", caller())
    margin = logic.TRUE if value else logic.FALSE
    fill = lambda chunk, _: np.full(len(chunk.times), margin)  # noqa: E731
    return Condition(str(value).lower(), (), fill, lambda: margin)


def all_of(*conditions: "Value | Iterable[Value]") -> Condition:
    """True where all are. Takes conditions, or one iterable of them."""
    parts = tuple(map(condition, _listed(conditions, "all_of")))
    instant = any(part.instant for part in parts)
    return Condition(*_folded(" and ", parts, np.minimum, min), instant=instant, conjuncts=parts)


def any_of(*conditions: "Value | Iterable[Value]") -> Condition:
    """True where any is. Takes conditions, or one iterable of them."""
    parts = tuple(map(condition, _listed(conditions, "any_of")))
    instant = all(part.instant for part in parts)
    return Condition(*_folded(" or ", parts, np.maximum, max), instant=instant, disjuncts=parts)


def minimum(*signals: "Value | Iterable[Value]") -> Signal:
    """The least of several signals, unknown where any is."""
    return _extreme("minimum", signals, np.minimum, min)


def maximum(*signals: "Value | Iterable[Value]") -> Signal:
    """The greatest of several signals, unknown where any is."""
    return _extreme("maximum", signals, np.maximum, max)


def latch(set: Value, reset: Value = False) -> Condition:
    """True from when `set` is true until `reset` is. Where both are, `reset` wins."""
    form = "(once {})" if reset is False else "(from {} until {})"
    return Condition(form, (condition(set), condition(reset)), temporal.latch)


def running(form: str, combine: np.ufunc, values: Signal, since: Value) -> Signal:
    form = form if since is False else f"({form} since {{}})"
    total = partial(temporal.accumulate, combine)
    return Signal(form, (values, condition(since)), total, unit=values.unit)


def _shared_unit(parts: Iterable[Signal]) -> str:
    units = {part.unit for part in parts} - {""}
    return units.pop() if len(units) == 1 else ""


def _listed(arguments: tuple[Any, ...], what: str) -> tuple[Value, ...]:
    if len(arguments) == 1 and isinstance(arguments[0], Iterable):
        arguments = tuple(arguments[0])
    if not arguments:
        raise InputError(f"{what}() was given nothing", caller())
    return arguments


def _folded(
    joint: str, parts: tuple[Signal, ...], many: np.ufunc, once: Callable[..., float]
) -> tuple[str, tuple[Signal, ...], Callable[..., Floats], Callable[..., float]]:
    form = f"({joint.join(['{}'] * len(parts))})"
    return form, parts, lambda _, __, *arrays: reduce(many, arrays), once if parts[1:] else float


def _extreme(
    name: str, signals: tuple[Any, ...], many: np.ufunc, pick: Callable[..., float]
) -> Signal:
    def once(*values: float) -> float:
        return math.nan if any(map(math.isnan, values)) else pick(values)

    form, parts, fold, _ = _folded(", ", tuple(map(number, _listed(signals, name))), many, once)
    return Signal(name + form, parts, fold, once, unit=_shared_unit(parts))
