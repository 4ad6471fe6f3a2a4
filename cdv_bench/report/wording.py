"""How numbers and users' text are written, the same in every report."""

import math
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from cdv_bench.check.verdict import Failure

# What XML forbids, and what a terminal would obey or reorder rather than show.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None


def share(part: int, whole: int) -> str:
    """Rounded down, so that only all of it reads as 100%."""
    rounded = f" ({math.floor(1000 * part / whole) / 10:g}%)" if whole else ""
    return f"{part:,} of {whole:,}{rounded}"


def quantity(value: float | None, unit: str = "") -> str:
    return "–" if value is None else f"{value:.3g} {unit}".rstrip()


def some(names: Sequence[str], shown: int = 5) -> str:
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + rest


def in_a_line(facts: Mapping[str, str]) -> str:
    return ", ".join(f"{label.lower()} {value}" for label, value in facts.items())


def replay_command(saved: Path, test: str | None = None) -> str:
    """Of a scenario's file, or of a results folder's `test`."""
    chosen = [] if test is None else [f"--test={test}"]
    return shlex.join(["cdv-bench", "replay", str(saved.absolute()), *chosen])


def moment(failure: Failure) -> str:
    """When a requirement failed, and the values then."""
    values = ", ".join(f"{name} = {_value(value)}" for name, value in failure.values.items())
    return f"at {failure.time:g} s" + (f", with {values}" if values else "")


def _value(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.4g}"
    return "unknown" if value is None else str(value)
