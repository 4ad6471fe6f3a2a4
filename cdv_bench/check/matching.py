"""Whether an event's value is the one that an expression wants, and what that names."""

from collections.abc import Callable, Iterator, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np

from cdv_bench.check.needs import Mention
from cdv_bench.core.channel import Plain, pick

ANY: object = ...
LEFT_OUT: object = object()  # a field that a message leaves at its default: zero, false or empty
ABSENT: object = object()  # a field that the value cannot have


def part_of(value: Plain, path: str) -> Plain:
    try:
        return value[path] if isinstance(value, Mapping) and path in value else pick(value, path)
    except KeyError:
        return LEFT_OUT
    except (IndexError, TypeError):
        return LEFT_OUT if value is LEFT_OUT else ABSENT


def matches(wanted: Any, value: Plain, defaults: bool = False) -> bool:
    """Whether a value fits: ANY, a predicate, a set of choices, some of its fields, or itself.

    With `defaults`, a field that is left out counts as zero, false or empty.
    """
    value = ABSENT if value is LEFT_OUT and not defaults else value
    if value is ABSENT or wanted is ANY:
        return value is not ABSENT
    if callable(wanted):
        return _left_out_meets(wanted) if value is LEFT_OUT else bool(wanted(value))
    if isinstance(wanted, Set):
        return any(matches(one, value, defaults) for one in wanted)
    if isinstance(wanted, Mapping):
        parts = ((part, part_of(value, str(key))) for key, part in wanted.items())
        return all(matches(*pair, defaults) for pair in parts)
    if value is LEFT_OUT:
        return not np.size(wanted) or (np.ndim(wanted) == 0 and not wanted)
    if isinstance(wanted, list | tuple | np.ndarray) or isinstance(value, np.ndarray):
        return np.array_equal(wanted, value)
    return bool(wanted == value)


def _left_out_meets(predicate: Callable[[int], object]) -> bool:
    """The field's type is not known here, so a predicate that cannot take a zero is false."""
    try:
        return bool(predicate(0))
    except (TypeError, AttributeError):
        return False


def spelt(wanted: object) -> str:
    if isinstance(wanted, Set):
        return " or ".join(sorted(map(spelt, wanted)))
    return getattr(wanted, "__name__", "a match") if callable(wanted) else repr(wanted)


def mentions(event: str, path: str, wanted: object) -> Iterator[Mention]:
    """Each field and each plain value that `matches` would look for."""
    if isinstance(wanted, Set):
        for one in sorted(wanted, key=spelt):
            yield from mentions(event, path, one)
    elif isinstance(wanted, Mapping):
        for key, part in wanted.items():
            yield from mentions(event, f"{path}.{key}".lstrip("."), part)
    elif isinstance(wanted, str | Real):
        yield Mention(event, path, wanted)
    elif isinstance(wanted, list | tuple) and all(isinstance(one, str | Real) for one in wanted):
        yield Mention(event, path, tuple(wanted))
    elif path:
        yield Mention(event, path)
