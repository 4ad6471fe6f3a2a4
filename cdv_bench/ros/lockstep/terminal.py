"""A simulated process's standard input: a terminal if the bench has a Keyboard, or else refused."""

import builtins
import os
import select
import sys
import termios
import tty
from collections.abc import Callable, Sequence
from typing import Any

from cdv_bench.attach.patching import Patch
from cdv_bench.core.clock import NEVER
from cdv_bench.core.errors import ControllerError
from cdv_bench.ros.keyboard import Typist
from cdv_bench.ros.lockstep.process import Process, at_least, current, diverted

_LOCAL_MODES, _CONTROL_CHARACTERS = 3, 32  # an index into termios's list, and Linux's NCCS


def _keyboard(process: Process) -> Typist:
    if (typist := process.keyboard) is None:
        cause = "the node reads the keyboard; give the bench a Keyboard, and an action that types"
        process.fail(ControllerError(cause, process.blame()))
    typist.was_read = True
    return typist


def _readable(typist: Typist) -> str:
    """Unless it is raw, a terminal holds a line back until Enter."""
    return typist.unread if typist.is_raw else typist.unread[: typist.unread.rfind("\n") + 1]


def _take(process: Process, length: Callable[[str], int]) -> str:
    """Block until `length` finds something to take in what is readable."""
    typist = _keyboard(process)
    process.wait_until(lambda: length(_readable(typist)), typist.pressed, NEVER)
    count = length(_readable(typist))
    taken, typist.unread = typist.unread[:count], typist.unread[count:]
    return taken


def _line(process: Process) -> str:
    return _take(process, lambda text: text.find("\n") + 1)


class _Stdin:
    """`sys.stdin`. Whatever is not a simulated process, such as a debugger, gets the real one."""

    def __getattr__(self, name: str) -> object:
        return getattr(sys.__stdin__, name)

    def __iter__(self) -> "_Stdin":
        return self

    def __next__(self) -> str:
        if line := self.readline():
            return line
        raise StopIteration

    def fileno(self) -> int:
        return 0

    def isatty(self) -> bool:
        return process.keyboard is not None if (process := current()) else os.isatty(0)

    def read(self, size: int = -1) -> str:
        if (process := current()) is None:
            return sys.__stdin__.read(size) if sys.__stdin__ else ""
        # With no size it waits for the end of the file, which a terminal never reaches.
        return _take(process, lambda text: size if len(text) >= size > 0 else 0) if size else ""

    def readline(self) -> str:
        if process := current():
            return _line(process)
        return sys.__stdin__.readline() if sys.__stdin__ else ""


def _is_stdin(file: object) -> bool:
    return file == 0 or isinstance(file, _Stdin)


def _on_stdin(owner: object, name: str, simulated: Callable[..., object]) -> Patch:
    """Divert a function of a file descriptor, for standard input alone."""
    real = getattr(owner, name)

    def choose(process: Process, file: object, *args: object) -> object:
        return simulated(process, *args) if _is_stdin(file) else real(file, *args)

    return diverted(owner, name, choose)


def _get_modes(process: Process) -> list[object]:
    modes = 0 if _keyboard(process).is_raw else termios.ICANON | termios.ECHO
    speed = termios.B38400
    return [0, 0, termios.CS8, modes, speed, speed, [b"\0"] * _CONTROL_CHARACTERS]


def _set_modes(process: Process, when: int, modes: list[Any]) -> None:
    _keyboard(process).is_raw = not modes[_LOCAL_MODES] & termios.ICANON
    if when == termios.TCSAFLUSH:
        _flush(process, termios.TCIFLUSH)


def _flush(process: Process, queue: int) -> None:
    if queue != termios.TCOFLUSH:
        _keyboard(process).unread = ""


def _read(process: Process, size: int) -> bytes:
    return _take(process, lambda text: min(len(text), size)).encode()


def _input(process: Process, prompt: object = "") -> str:
    print(prompt, end="")
    return _line(process)[:-1]


def _select(
    process: Process,
    reading: Sequence[object],
    writing: Sequence[object],
    _: Sequence[object],
    timeout: float | None = None,
) -> tuple[list[object], ...]:
    if writing or not reading or not all(map(_is_stdin, reading)):
        process.refuse("waiting on a file, socket or device")
    typist, longest = _keyboard(process), NEVER if timeout is None else at_least(timeout)
    is_ready = process.wait_until(lambda: _readable(typist), typist.pressed, longest)
    return list(reading) if is_ready else [], [], []


def patches() -> list[Patch]:
    return [
        (sys, "stdin", _Stdin()),
        diverted(builtins, "input", _input),
        diverted(select, "select", _select),
        _on_stdin(os, "read", _read),
        _on_stdin(termios, "tcflush", _flush),
        # tty has copies of termios's functions.
        *(_on_stdin(module, "tcgetattr", _get_modes) for module in (termios, tty)),
        *(_on_stdin(module, "tcsetattr", _set_modes) for module in (termios, tty)),
    ]
