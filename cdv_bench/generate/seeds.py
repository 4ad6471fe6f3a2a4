"""Randomness addressed by name, so that no draw depends on the draws made before it."""

from hashlib import blake2b
from random import Random

SEED_LIMIT = 2**31  # so that a seed fits any library's signed 32 bits


def _bits(key: str) -> int:
    return int.from_bytes(blake2b(key.encode(), digest_size=8).digest())


def unit(key: str) -> float:
    """The number in [0, 1) that belongs to a key."""
    return (_bits(key) >> 11) / 2**53


def derive(seed: int, name: object) -> int:
    """The seed of something named, such as a test, within something seeded, such as a campaign."""
    return _bits(f"{seed}/{name}") % SEED_LIMIT


def stream(seed: int, name: object) -> Random:
    """A generator of its own for something named."""
    return Random(_bits(f"{seed}/{name}"))
