"""Replacing attributes for the length of a test, many times quicker than `unittest.mock` does."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

Patch = tuple[Any, str, Any]  # an owner, a name and its new value

_ABSENT = object()


@contextmanager
def applied(patches: Sequence[Patch]) -> Iterator[None]:
    saved = [(owner, name, vars(owner).get(name, _ABSENT)) for owner, name, _ in patches]
    for owner, name, value in patches:
        setattr(owner, name, value)
    try:
        yield
    finally:
        for owner, name, value in saved:
            delattr(owner, name) if value is _ABSENT else setattr(owner, name, value)
