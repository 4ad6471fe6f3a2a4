"""Getting instrumented code into a process that imports the user's files for itself."""

import marshal
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from tempfile import NamedTemporaryFile
from types import CodeType, ModuleType
from typing import TYPE_CHECKING, Any

from cdv_bench.attach.source import Source
from cdv_bench.core.errors import InputError, Where
from cdv_bench.explore.mutation.instrument import Meter

if TYPE_CHECKING:  # the controller's processes import this module, and have no use for MuJoCo
    from cdv_bench.attach.attachment import Attachment


def substitute(code: Mapping[str, CodeType]) -> set[str]:
    """Patch the loaders, so that however a file is imported, it stays as it is on disk.

    Gives the files whose code has been replaced, which grow as they are imported.
    """
    load, execute, replaced = SourceFileLoader.get_code, Source.exec_module, set[str]()

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if (file := os.path.realpath(loader.path)) not in code:
            return load(loader, name)
        replaced.add(file)
        return code[file]

    def exec_module(source: Source, module: ModuleType) -> None:
        if (file := str(source.modules[module.__name__])) in code:
            replaced.add(file)
            source.code[Path(file)] = code[file]
        execute(source, module)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    Source.exec_module = exec_module  # type: ignore[method-assign, assignment]
    for name, file in loaded_modules():
        if file in code:
            del sys.modules[name]
    return replaced


def loaded_modules() -> list[tuple[str, str]]:
    """The name and the real path of each."""
    files = {
        name: getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
    }
    return [(name, os.path.realpath(file)) for name, file in files.items() if isinstance(file, str)]


@contextmanager
def in_processes(
    attachment: "Attachment", code: Mapping[str, CodeType], original_turns: int | None
) -> Iterator[Meter]:
    """Around one test of a controller in other processes. The meter then has all their counts."""
    meter = Meter()
    with NamedTemporaryFile(prefix="cdv-mutant-") as parcel:
        parcel.write(marshal.dumps((dict(code), original_turns)))
        parcel.flush()
        attachment.prelude = f"{__name__}:{prelude.__name__}", parcel.name
        try:
            yield meter
        finally:
            attachment.prelude = None
    replaced = set[str]()
    for counts in attachment.prelude_reports():
        replaced.update(counts["replaced"])
        meter.differing.update(map(tuple, counts["differing"]))
        meter.turns += counts["turns"]
        meter.ran_away |= counts["ran_away"]
    for file, arcs in (attachment.coverage() or {}).items():
        if arcs and file in code and file not in replaced:
            cause = "runs as a script, so no mutant can take its place; name its `main` as rclpy="
            raise InputError(cause, Where(file))


def prelude(parcel: str) -> Callable[[], dict[str, Any]]:
    """In each Python process of the controller's, before its own code."""
    code, original_turns = marshal.loads(Path(parcel).read_bytes())
    replaced = substitute(code)
    meter = Meter(original_turns, time.monotonic)  # which tells simulated time in these processes
    meter.install()
    return lambda: {
        "replaced": list(replaced),
        "differing": list(meter.differing),
        "turns": meter.turns,
        "ran_away": meter.ran_away,
    }
