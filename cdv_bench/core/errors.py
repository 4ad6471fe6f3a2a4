"""The errors that users are meant to see: one message with file, line and cause."""

import sys
from collections.abc import Iterable
from difflib import get_close_matches
from dis import opmap
from pathlib import Path
from types import FrameType
from typing import NamedTuple

_PACKAGE = str(Path(__file__).parents[1])
_BENCHES = str(Path(_PACKAGE, "benches"))
_NAMES_LISTED = 30


class Where(NamedTuple):
    """A place in a user's file."""

    file: str | Path
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else str(self.file)


NO_LINE = Where("cdv_bench")  # where none of the user's code is running


class CdvError(Exception):
    """An expected error, printed without a traceback."""

    exit_code = 3

    def __init__(self, cause: str, where: Where | None = None) -> None:
        super().__init__(cause, where)
        self.cause = cause
        self.where = where

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}" if self.where else self.cause


class InputError(CdvError):
    """Bad usage, or a mistake in a file that the user wrote."""

    exit_code = 2


class Runaway(InputError):
    """A term, a query or an intention has grown past its limit."""


class BenchError(CdvError):
    """The bench could not finish its own work."""


class Overloaded(BenchError):
    """The machine fell behind the wall clock. It costs one test, which gets no verdict."""


class ControllerError(CdvError):
    """The controller crashed, hung or is miswired. It costs one test, not the campaign."""

    exit_code = 1


def is_programs_own(error: BaseException) -> bool:
    """False for what was thrown in from outside the running code, such as Ctrl-C.

    A program's own KeyboardInterrupt, or the like, is told from those by its `raise` statement.
    """
    if isinstance(error, Exception | SystemExit):
        return True
    place = error.__traceback__
    while place and place.tb_next:
        place = place.tb_next
    return not place or place.tb_frame.f_code.co_code[place.tb_lasti] == opmap["RAISE_VARARGS"]


def caller() -> Where:
    """The line of user code that is running, so that a declaration can be blamed later."""
    frame: FrameType | None = sys._getframe(1)
    while frame and is_framework(frame.f_code.co_filename):
        frame = frame.f_back
    return Where(frame.f_code.co_filename, frame.f_lineno) if frame else NO_LINE


def is_framework(file: str) -> bool:
    generated = file.startswith(("<string>", "<frozen"))  # a dataclass's __init__, or an import
    return generated or (file.startswith(_PACKAGE) and not file.startswith(_BENCHES))


def unknown(kind: str, name: str, known: Iterable[str], where: Where | None = None) -> InputError:
    """The error for a name that does not exist, with the nearest one and the valid ones."""
    names = sorted(known)
    cause = f"unknown {kind} {name!r}."
    if nearest := get_close_matches(name, names, n=1):
        cause += f" Did you mean {nearest[0]!r}?"
    listed = ", ".join(names[:_NAMES_LISTED]) + (", ..." if len(names) > _NAMES_LISTED else "")
    return InputError(f"{cause} Known: {listed or 'none'}", where)
