"""Notices calls of the controller's functions, for requirements that use `called`."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from inspect import CO_OPTIMIZED
from types import CodeType, FrameType

from cdv_bench.core.clock import Tracer
from cdv_bench.core.errors import Where, unknown


def resolve_calls(
    wanted: Mapping[str, Where], modules: Iterable[CodeType]
) -> dict[tuple[str, str], list[str]]:
    """By file and qualified name, the wanted names that each function answers to.

    `close` means any function of that name, and `Gripper.close` only that class's.
    """
    nested = (code for module in modules for code in _nested(module))
    functions = [code for code in nested if code.co_flags & CO_OPTIMIZED]  # not a class's body
    names: dict[tuple[str, str], list[str]] = {}
    for name, where in wanted.items():
        found = [code for code in functions if f".{code.co_qualname}".endswith(f".{name}")]
        if not found:
            known = {code.co_qualname for code in functions if not code.co_name.startswith("<")}
            raise unknown("function of the controller", name, known, where)
        for place in dict.fromkeys((code.co_filename, code.co_qualname) for code in found):
            names.setdefault(place, []).append(name)
    return names


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


class CallWatcher:
    """A clock's tracer that reports the resolved calls, and runs another tracer inside it."""

    def __init__(
        self,
        names: Mapping[tuple[str, str], list[str]],
        on_call: Callable[[str], object],
        inner: Tracer | None = None,
    ) -> None:
        self._names, self._on_call, self._inner = names, on_call, inner
        self._outer = sys.getprofile()

    def resume(self) -> None:
        sys.setprofile(self._observe)
        if self._inner:
            self._inner.resume()

    def pause(self) -> None:
        if self._inner:
            self._inner.pause()
        sys.setprofile(self._outer)

    def _observe(self, frame: FrameType, event: str, argument: object) -> None:
        if event == "call":
            code = frame.f_code
            names = self._names.get((code.co_filename, code.co_qualname))
            if names and frame.f_lineno == code.co_firstlineno:  # not a generator going on
                for name in names:
                    self._on_call(name)
