"""Trace files: one term on each line, each after its time in seconds if the first one is."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from cdv_bench.check.protocol.machine import Machine
from cdv_bench.check.protocol.monitor import Conversation
from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import read_lines
from cdv_bench.terms.sizes import variables
from cdv_bench.terms.syntax import parse_term
from cdv_bench.terms.terms import Struct, Term

_TIMED = re.compile(r"([0-9]+(?:\.[0-9]*)?)(?:\s*[:,;]\s*|\s+)(?=[^\s%])(.*)")


class Result(NamedTuple):
    """`status` is complete, incomplete or violated."""

    status: str
    text: str
    warnings: list[str]


def check_trace(machine: Machine, path: Path, timeout: float | None = None) -> Result:
    conversation, last = Conversation(machine), None
    warnings: list[str] = []
    for count, (time, line, event) in enumerate(read_trace(path), 1):
        if timeout is not None and conversation.sees(event):
            if time is None:
                raise InputError("--timeout needs a time before each event", Where(path, line))
            if last is not None and time - last > timeout and not conversation.may_end:
                warnings.append(f"{path}:{line}: {conversation.silence(time - last)}")
            last = time
        if not conversation.step(event):
            detail = f"line {line}: {conversation.objection(event)}"
            return Result("violated", f"violated at {count} ({detail})", warnings)
    return Result(conversation.status, conversation.status, warnings)


def read_trace(path: Path) -> Iterator[tuple[float | None, int, Term]]:
    """Time, line and term of each event, in order of time. A file without times is streamed."""
    entries = _entries(path)
    first = next(entries, None)
    if first is not None and first[0] is not None:
        yield from sorted([first, *entries], key=lambda entry: entry[:2])
    elif first is not None:
        yield first
        yield from entries


def _entries(path: Path) -> Iterator[tuple[float | None, int, Term]]:
    timed = None
    for number, line in enumerate(read_lines(path), 1):
        text = line.strip()
        if not text or text[0] == "%":
            continue
        stamp = _TIMED.match(text) if text[0].isdigit() else None
        if timed != bool(stamp) and timed is not None:
            raise InputError("either every event has a time, or none has", Where(path, number))
        timed = bool(stamp)
        try:
            yield stamp and float(stamp[1]), number, _event(stamp[2] if stamp else text)
        except InputError as error:
            raise InputError(error.cause, Where(path, number)) from None


@lru_cache(maxsize=4096)
def _event(text: str) -> Term:
    term = parse_term(text)
    if free := variables(term):
        raise InputError(f"{free[0]} is a variable; an event has none. Quote it as '{free[0]}'")
    if type(term) is not Struct:
        raise InputError("an event is an atom or a structure, such as ack or msg(a, b, tell, hi)")
    return term
