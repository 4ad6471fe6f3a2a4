"""Named domains and the constraints between them."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from inspect import signature
from typing import NamedTuple

from cdv_bench.core.errors import InputError, Where, caller, unknown
from cdv_bench.generate.domains import Domain, Value
from cdv_bench.generate.seeds import unit

MAX_TRIES = 50_000  # enough to meet a constraint that holds once in some thousand draws
# A repair redraws one value at a time for this long before it gives up the rest too.
_GENTLE_TRIES = 200

Values = Mapping[str, Value]


class Constraint:
    """A condition that errors call `text`. The `predicate`'s parameters name the draws it reads."""

    def __init__(self, text: str, predicate: Callable[..., object]) -> None:
        self.text = text
        self.where = caller()
        if not callable(predicate):
            raise InputError(f"the constraint {text!r} needs a function to test it", self.where)
        self.predicate = predicate
        self.names = tuple(signature(predicate).parameters)

    def holds(self, values: Mapping[str, object]) -> bool:
        """Whether the predicate is true of these values, given by name."""
        given = {name: values[name] for name in self.names}
        try:
            return bool(self.predicate(**given))
        except Exception as error:
            cause = f"the constraint {self.text!r} raised {error!r} for {describe(given)}"
            raise InputError(cause, self.where) from None


class _Knot(NamedTuple):
    """Draws that constraints tie together, directly or through each other."""

    names: tuple[str, ...]
    constraints: tuple[Constraint, ...]


class Draws:
    """Draws values by name. Constraints may also read the names in `context`."""

    def __init__(
        self,
        domains: Mapping[str, Domain],
        constraints: Sequence[Constraint] = (),
        context: Iterable[str] = (),
        where: Where | None = None,
    ) -> None:
        self.domains = dict(domains)
        self.constraints = tuple(constraints)
        self._check_declarations([*domains, *context], where)
        self._knots = self._tie()

    def draw(self, key: str, context: Values, given: Values | None = None) -> dict[str, Value]:
        """Every value. Those in `given` are kept as far as domains and constraints allow."""
        given = given or {}
        values = {
            name: domain.nearest(given[name]) if name in given else self._pick(key, name)
            for name, domain in self.domains.items()
        }
        for knot in self._knots:
            values.update(self._satisfy(knot, key, {**context, **values}, given))
        return values

    def unbiased(self) -> "Draws":
        """The same draws and constraints, over each domain's `unbiased` form."""
        plain = copy(self)
        plain.domains = {name: domain.unbiased() for name, domain in self.domains.items()}
        return plain

    def objection(self, values: Values, context: Values) -> tuple[str, str] | None:
        """The name of the first value that is not allowed, and why."""
        for name, value in values.items():
            if name not in self.domains:
                return name, unknown("draw", name, self.domains).cause
            if value not in self.domains[name]:
                return name, f"{name} = {value!r} is outside {self.domains[name]}"
        known = {**context, **values}
        for constraint in self.constraints:
            if all(name in known for name in constraint.names) and not constraint.holds(known):
                read = describe({name: known[name] for name in constraint.names})
                cause = f"{read} breaks the constraint {constraint.text!r}"
                return next(iter(constraint.names), ""), cause
        return None

    def _pick(self, key: str, name: str) -> Value:
        return self.domains[name].pick(unit(f"{key}/{name}"))

    def _satisfy(self, knot: _Knot, key: str, values: dict[str, Value], given: Values) -> Values:
        # Rejecting the whole knot gives the exact conditional distribution. Solving for one
        # value after another would be quicker, and would skew it.
        met: set[Constraint] = set()
        for tried in self._candidates(knot, key, values, given):
            held = [constraint for constraint in knot.constraints if constraint.holds(tried)]
            if len(held) == len(knot.constraints):
                return {name: tried[name] for name in knot.names}
            met.update(held)
        raise unsatisfiable(knot.constraints, met, MAX_TRIES, _context_of(knot, values))

    def _candidates(self, knot: _Knot, key: str, values: Values, given: Values) -> Iterator[Values]:
        yield values
        for attempt, names in enumerate(_redrawn(knot.names, given)):
            yield {**values, **{name: self._pick(f"{key}/{attempt}", name) for name in names}}

    def _tie(self) -> list[_Knot]:
        knots: list[_Knot] = []
        for constraint in self.constraints:
            names = {name for name in constraint.names if name in self.domains}
            joined = [knot for knot in knots if names.intersection(knot.names)]
            names.update(name for knot in joined for name in knot.names)
            constraints = (*(tied for knot in joined for tied in knot.constraints), constraint)
            knots = [knot for knot in knots if knot not in joined]
            knots.append(_Knot(tuple(sorted(names)), constraints))
        return knots

    def _check_declarations(self, readable: Sequence[str], where: Where | None) -> None:
        for name, domain in self.domains.items():
            if not isinstance(domain, Domain):
                cause = f"{name!r} must be a Range, a Choice or another Domain, not {domain!r}"
                raise InputError(cause, where)
        for constraint in self.constraints:
            if not isinstance(constraint, Constraint):
                raise InputError("write each constraint as Constraint(text, predicate)", where)
            for name in constraint.names:
                if name not in readable:
                    raise unknown("draw", name, readable, constraint.where)


def _redrawn(names: Sequence[str], given: Values) -> Iterator[Sequence[str]]:
    """Which values each attempt draws again: the missing ones, then one more, then all."""
    missing = [name for name in names if name not in given]
    kept = [name for name in names if name in given]
    if kept:
        yield from [missing] * (MAX_TRIES if missing else 0)
        yield from ([*missing, kept[attempt % len(kept)]] for attempt in range(_GENTLE_TRIES))
    yield from [names] * (MAX_TRIES if names else 0)


def _context_of(knot: _Knot, values: Values) -> str:
    read = (name for constraint in knot.constraints for name in constraint.names)
    fixed = {name: values[name] for name in read if name not in knot.names}
    return f" with {describe(fixed)}" if fixed else ""


def unsatisfiable(
    constraints: Sequence[Constraint], met: set[Constraint], tries: int, context: str = ""
) -> InputError:
    """The error that names the constraints that never held or, failing that, those that clash."""
    never = [constraint for constraint in constraints if constraint not in met]
    blamed = never or constraints
    texts = " and ".join(repr(constraint.text) for constraint in blamed)
    what = f"the constraint {texts}" if len(blamed) == 1 else f"the constraints {texts}"
    cause = f"{what} cannot be met{'' if never else ' together'}{context}"
    advice = "if that is only very unlikely, narrow the ranges"
    return InputError(f"{cause} (in {tries:,} tries; {advice})", blamed[0].where)


def describe(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {value!r}" for name, value in values.items())
