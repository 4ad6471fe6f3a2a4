"""One run of a pytest suite in a process of its own, with instrumented code in place of files'."""

import gc
import io
import os
import resource
import signal
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence
from contextlib import redirect_stderr, redirect_stdout
from importlib.machinery import SourceFileLoader
from multiprocessing.connection import Connection
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

import pytest

from cdv_bench.explore.mutation.instrument import Key, Meter, metered, probed

_MEMORY_BYTES = 4 * 2**30
_OPTIONS = ("-x", "-q", "--assert=plain", "-p", "no:cacheprovider")
_LIBRARIES = (
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("purelib"),
    str(Path(__file__).parents[2]),
)


class Request(NamedTuple):
    """With no `turns`, the sources are the originals and are probed. `first` tests run first."""

    arguments: Sequence[str]
    sources: Mapping[str, str]
    turns: int | None = None
    first: Sequence[str] = ()
    seconds: int = 0


class Outcome(NamedTuple):
    """`differing` is by test, with '' for collection. `libraries` are worth loading beforehand."""

    status: int
    failed: str | None
    ran_away: bool
    output: str
    turns: int
    differing: dict[str, set[Key]]
    libraries: list[str]


def run_suite(request: Request, reply: Connection) -> None:
    """The whole life of a process. It answers once, unless the mutant ends it first."""
    gc.freeze()  # pytest collects several times as it ends
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path.cwd()))
    if request.seconds:
        signal.alarm(request.seconds)
        resource.setrlimit(
            resource.RLIMIT_DATA, (_MEMORY_BYTES, resource.getrlimit(resource.RLIMIT_DATA)[1])
        )
    build = probed if request.turns is None else metered
    _substitute({file: build(file, text) for file, text in request.sources.items()})
    meter, output = Meter(request.turns), io.StringIO()
    observer = _Observer(meter, request.first)
    with meter.installed(), redirect_stdout(output), redirect_stderr(output):
        options = ["--tb=short" if request.turns is None else "--tb=no", *_OPTIONS]
        status = pytest.main([*request.arguments, *options], [observer])
    libraries = list(_libraries(request.sources)) if request.turns is None else []
    found = (observer.failed, meter.ran_away, output.getvalue(), meter.turns, observer.differing)
    reply.send(Outcome(int(status), *found, libraries))
    os._exit(0)  # a thread that the mutant left behind must not keep us alive


def _substitute(code: Mapping[str, CodeType]) -> None:
    load = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        return code.get(os.path.realpath(loader.path)) or load(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    for name, file in _loaded():
        if file in code:
            del sys.modules[name]


def _loaded() -> list[tuple[str, str]]:
    files = {
        name: getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
    }
    return [(name, os.path.realpath(file)) for name, file in files.items() if isinstance(file, str)]


def _libraries(sources: Mapping[str, str]) -> Iterator[str]:
    """Installed modules, but none in a mutated module's package, which might import it."""
    packages = tuple(
        f"{name.rpartition('.')[0] or name}." for name, file in _loaded() if file in sources
    )
    for name, file in _loaded():
        if file.startswith(_LIBRARIES) and not f"{name}.".startswith(packages):
            yield name


class _Observer:
    """A pytest plugin."""

    def __init__(self, meter: Meter, first: Sequence[str]) -> None:
        self.failed: str | None = None
        self.differing: dict[str, set[Key]] = {}
        self._meter, self._first = meter, set(first)

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items.sort(key=lambda item: item.nodeid not in self._first)
        self.pytest_runtest_logfinish("")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.differing[nodeid], self._meter.differing = self._meter.differing, set()

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self.failed = self.failed or report.nodeid

    pytest_collectreport = pytest_runtest_logreport
