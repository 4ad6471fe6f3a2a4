"""Arithmetic on terms, and the order in which terms compare."""

import math
import operator
import statistics
from collections.abc import Callable, Iterator
from typing import Any

from cdv_bench.terms.terms import Operand, Struct, Term, Var, show

NUMBERS = (int, float)
EXACT = 2**53  # a double holds every whole number below this


class Failure(Exception):
    """A step of a plan failed. `error` is the atom that a failure plan sees in `error(...)`."""

    def __init__(self, error: str, message: str, annotations: tuple[Operand, ...] = ()) -> None:
        super().__init__(message)
        self.error = error
        self.message = message
        self.annotations = annotations


class Container:
    """A set, a queue or a map. As a term it is equal only to itself."""

    kind: str
    items: Any

    def __iter__(self) -> Iterator[Term]:
        return iter(tuple(self.items))

    def __len__(self) -> int:
        return len(self.items)

    def __contains__(self, item: Term) -> bool:
        return item in self.items

    def __repr__(self) -> str:
        return "{" + show(tuple(self))[1:-1] + "}"


def _extreme(choose: Callable[..., Term]) -> Callable[..., Term]:
    return lambda *args: choose(args[0] if len(args) == 1 else args, key=rank)


# Jason's numbers are doubles: `div` and `mod` truncate towards zero, and halves round up.
FUNCTIONS: dict[tuple[str, int], Callable[..., Operand]] = {
    ("+", 2): operator.add,
    ("-", 2): operator.sub,
    ("-", 1): operator.neg,
    ("*", 2): operator.mul,
    ("/", 2): operator.truediv,
    ("**", 2): math.pow,
    ("div", 2): lambda x, y: int(int(x) / int(y)),
    ("mod", 2): math.fmod,
    ("math.abs", 1): abs,
    ("math.round", 1): lambda x: math.floor(x + 0.5),
    ("math.max", 2): max,
    ("math.min", 2): min,
    ("math.pi", 0): lambda: math.pi,
    ("math.e", 0): lambda: math.e,
}
for _name in ("sqrt", "log", "floor", "ceil", "sin", "cos", "tan", "asin", "acos", "atan"):
    FUNCTIONS["math." + _name, 1] = getattr(math, _name)

LIST_FUNCTIONS: dict[str, Callable[..., Operand]] = {
    ".length": len,
    "math.sum": sum,
    "math.average": statistics.fmean,
    "math.mean": statistics.fmean,
    "math.median": statistics.median,
    "math.std_dev": statistics.stdev,
    **dict.fromkeys((".max", "math.max"), _extreme(max)),
    **dict.fromkeys((".min", "math.min"), _extreme(min)),
}
CALCULATED = frozenset({name for name, _ in FUNCTIONS} | set(LIST_FUNCTIONS))


def bounded(value: Term) -> Term:
    """A whole number too large for a double to hold exactly becomes that double."""
    return float(value) if type(value) is int and not -EXACT < value < EXACT else value


def calculate(term: Struct) -> Term:
    """The value of a function of evaluated arguments, or the term while one has no value yet."""
    args = term.args
    if len(args) == 1 and isinstance(args[0], tuple | str | Container):
        function = LIST_FUNCTIONS.get(term.functor)
    elif not args or (type(args[0]) in NUMBERS and type(args[-1]) in NUMBERS):
        function = FUNCTIONS.get((term.functor, len(args)))
    else:
        function = None
    if not function and (term.functor, len(args)) in FUNCTIONS and any(map(_is_no_number, args)):
        raise Failure("arithmetic", f"cannot evaluate {term}: it takes numbers")
    try:
        return bounded(function(*args)) if function else term
    except (ArithmeticError, ValueError, TypeError) as error:
        raise Failure("arithmetic", f"cannot evaluate {term}: {error}") from None


def _is_no_number(term: Term) -> bool:
    if type(term) is Struct:
        return term.functor not in CALCULATED
    return type(term) not in (*NUMBERS, Var)


def rank(term: Term) -> tuple[Any, ...]:
    """A sort key: numbers, then strings, lists, literals and variables."""
    if type(term) is Struct:
        negated = term.functor.startswith("~")
        return 3, negated, len(term.args), term.functor, [*map(rank, term.args)]
    if isinstance(term, tuple | Container):
        return 2, len(term), [*map(rank, term)]
    return (4, term.name) if type(term) is Var else (int(type(term) is str), term)
