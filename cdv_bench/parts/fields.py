"""Changes to the numbers in a plain message, which leave the message itself as it was."""

from array import array
from collections.abc import Callable, Sequence
from numbers import Integral, Real

import numpy as np

from cdv_bench.core.channel import Plain

Numbers = Plain  # a float, or an array of floats
Change = Callable[[Numbers], Numbers]


def changed(message: Plain, paths: Sequence[str], change: Change) -> Plain:
    """A message with `change` made to every number at or below these dotted paths.

    In a path, a number picks one item of a list, and a name applies to all of its items. Whole
    numbers are changed only where a path ends at them, and stay whole and within their type.
    Headers and covariances are not measurements, so they too must be named. Raises LookupError,
    with what was wanted, for a path that leads to no number.
    """
    if _is_number(message) and not paths:
        return change(message)
    for path in paths or [""]:
        walk = _Walk(change)
        try:
            message = walk.along(message, path.split(".") if path else [])
        except (KeyError, IndexError):
            raise LookupError(f"the field {path}") from None
        if not walk.found:
            raise LookupError(f"numbers in {path}" if path else "numbers")
    return message


def filled(numbers: Numbers, value: float) -> Numbers:
    """As many numbers, all with one value."""
    return np.full(np.shape(numbers), float(value))[()]


class _Walk:
    def __init__(self, change: Change) -> None:
        self._change, self.found = change, False

    def along(self, part: Plain, keys: Sequence[str], named: bool = True) -> Plain:
        if isinstance(part, array):
            return array(part.typecode, self.along(np.array(part), keys, named).tobytes())
        if isinstance(part, np.ndarray):
            return self._in_array(part, keys, named)
        if isinstance(part, list | tuple):
            return self._in_list(part, keys, named)
        if isinstance(part, dict):
            if keys:
                return {**part, keys[0]: self.along(part[keys[0]], keys[1:])}
            return {
                key: self.along(value, keys, False) if _is_measured(key) else value
                for key, value in part.items()
            }
        if keys:
            raise KeyError(keys[0])
        if not _is_number(part) or (isinstance(part, Integral) and not named):
            return part
        self.found, number = True, float(self._change(float(part)))
        return round(number) if isinstance(part, Integral) and np.isfinite(number) else number

    def _in_list(self, items: Sequence[Plain], keys: Sequence[str], named: bool) -> list[Plain]:
        if keys and keys[0].isdigit():
            copy = list(items)
            copy[int(keys[0])] = self.along(items[int(keys[0])], keys[1:])
            return copy
        self.found |= named and not items  # nobody is in view, this time
        return [self.along(item, keys, named) for item in items]

    def _in_array(self, numbers: np.ndarray, keys: Sequence[str], named: bool) -> np.ndarray:
        columns = numbers.dtype.names or ()
        if keys and keys[0].isdigit():
            copy, item = numbers.copy(), slice(int(keys[0]), int(keys[0]) + 1)
            copy[item] = self._in_array(numbers[int(keys[0]), ...], keys[1:], named)
            return copy
        if keys and keys[0] not in columns:
            raise KeyError(keys[0])
        if columns:
            copy = numbers.copy()
            for column in keys[:1] or columns:
                copy[column] = self._in_array(numbers[column], keys[1:], bool(keys))
            return copy
        if numbers.dtype.kind == "f":
            self.found = True
            return np.asarray(self._change(numbers), numbers.dtype)
        if numbers.dtype.kind in "iu" and named:
            self.found, limits = True, np.iinfo(numbers.dtype)
            whole = np.rint(np.nan_to_num(self._change(numbers.astype(float))))
            return np.clip(whole, limits.min, limits.max).astype(numbers.dtype)
        return numbers


def _is_number(value: Plain) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_measured(key: str) -> bool:
    return key != "header" and not key.endswith("covariance")
