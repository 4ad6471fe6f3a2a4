"""The operating system's entropy, which during a lockstep test comes from the test's seed.

`random.Random()`, `SystemRandom`, `secrets`, `uuid` and NumPy's `default_rng()` all draw on it.
The two global generators are seeded by the runner, and the hash seed as a worker starts.
"""

import os
import random
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from threading import get_ident

from numpy import random as numpy_random

from cdv_bench.attach.patching import Patch, applied
from cdv_bench.core.clock import in_controller

_SEED_BYTES = 16
_real_seed = random.Random.seed


@dataclass
class Stream:
    """Bytes that follow from a seed. Most tests draw none, so the generator is made on demand."""

    seed: int | str
    generator: random.Random | None = None

    @property
    def used(self) -> bool:
        return self.generator is not None

    def draw(self, size: int) -> bytes:
        self.generator = self.generator or random.Random(self.seed)
        return self.generator.randbytes(size)


@dataclass
class _Entropy:
    """A stream for each party, so that what one draws does not shift what another gets."""

    controller: Stream
    bench: Stream
    library: Stream | None = None

    def draw(self, size: int) -> bytes:
        party = self.controller if in_controller() else self.bench
        return (self.library or party).draw(size)


_by_thread: dict[int, list[_Entropy]] = {}  # a real thread that runs beside a test has none


def _current() -> _Entropy | None:
    nested = _by_thread.get(get_ident())
    return nested[-1] if nested else None


def entropy_seed() -> int:
    """A seed that follows from the scenario's, and leaves the global generator as it is."""
    copy = random.Random(0)
    copy.setstate(random.getstate())
    return copy.getrandbits(64)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Around one test."""
    # tempfile seeds itself on first use, which would take a draw from the first test alone.
    tempfile.gettempdir()
    next(tempfile._get_candidate_names())  # type: ignore[attr-defined]
    nested = _by_thread.setdefault(get_ident(), [])
    nested.append(_Entropy(Stream(seed), Stream(f"bench {seed}")))
    try:
        with applied(_PATCHES):
            yield
    finally:
        nested.pop()


@contextmanager
def apart(library: str) -> Iterator[Stream]:
    """Around a library's import, which only one test pays for, so it must leave no mark on it."""
    entropy = _current()
    if entropy is None or entropy.library:
        yield Stream(library)
        return
    states = random.getstate(), numpy_random.get_state()
    entropy.library = Stream(f"{library} {entropy.controller.seed}")
    try:
        yield entropy.library
    finally:
        entropy.library = None
        random.setstate(states[0])
        numpy_random.set_state(states[1])


def _diverted(owner: object, name: str) -> Patch:
    """Libraries keep what they imported during a test, so a patch must stay right after it."""
    real: Callable[..., bytes] = getattr(owner, name)

    @wraps(real)
    def divert(size: int, *args: int, **kwargs: int) -> bytes:
        entropy = _current()
        return entropy.draw(size) if entropy else real(size, *args, **kwargs)

    return owner, name, divert


def _seed(
    generator: random.Random, a: int | float | str | bytes | None = None, version: int = 2
) -> None:
    """With no argument, the real one asks the system from C."""
    entropy = _current()
    _real_seed(generator, entropy.draw(_SEED_BYTES) if entropy and a is None else a, version)


_PATCHES: list[Patch] = [
    *(_diverted(os, name) for name in ("urandom", "getrandom") if hasattr(os, name)),
    _diverted(random, "_urandom"),
    (random.Random, "seed", _seed),
    (random, "seed", _seed.__get__(random._inst)),  # type: ignore[attr-defined]
    # Without libuuid, `uuid1` uses `time` and `random`. It also remembers its last stamp.
    (uuid, "_generate_time_safe", None),
    (uuid, "_last_timestamp", None),
]
