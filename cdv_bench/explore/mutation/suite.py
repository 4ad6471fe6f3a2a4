"""Scores a pytest suite with the same mutants as a campaign."""

import gc
import io
import multiprocessing
import os
import resource
import shlex
import signal
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from importlib.util import decode_source
from multiprocessing.connection import Connection
from multiprocessing.context import ForkServerContext, SpawnContext
from pathlib import Path
from signal import SIGALRM
from typing import NamedTuple

import pytest

from cdv_bench.core.errors import ControllerError, InputError, Where
from cdv_bench.explore.mutation.instrument import Key, Meter, metered, probed
from cdv_bench.explore.mutation.mutants import Mutant
from cdv_bench.explore.mutation.score import Kill, Scoring, score
from cdv_bench.explore.mutation.substitution import loaded_modules, substitute
from cdv_bench.store.sections.mutation import Score

# A mutant that takes this much longer than the original has hung, though not in a loop of its own.
_TIME_FACTOR, _TIME_ALLOWANCE_S = 10, 20
_NOT_THE_PRODUCT = ("test", "tests", "build", "install", "site-packages")
_MEMORY_BYTES = 4 * 2**30  # so that a mutant that fills memory ends before the machine does
_OPTIONS = ("-x", "-q", "--assert=plain", "-p", "no:cacheprovider")
_LIBRARIES = (*map(sysconfig.get_path, ("stdlib", "purelib")), str(Path(__file__).parents[2]))


class Request(NamedTuple):
    """With no `turns`, the sources are the originals and are probed. Tests run in this `order`."""

    arguments: Sequence[str]
    sources: Mapping[str, str]
    turns: int | None = None
    order: Sequence[str] = ()
    seconds: int = 0


class SuiteRun(NamedTuple):
    """`differing` is by test, with '' for collection. `libraries` are worth loading beforehand."""

    status: int
    failed: str | None
    ran_away: bool
    output: str
    turns: int
    differing: dict[str, set[Key]]
    libraries: list[str]


def _run_suite(request: Request, reply: Connection) -> None:
    """The whole life of a process. It answers once, unless the mutant ends it first."""
    gc.freeze()  # pytest collects several times as it ends
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path.cwd()))
    if request.seconds:
        signal.alarm(request.seconds)
        limit, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
        if limit == resource.RLIM_INFINITY or limit > _MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY_BYTES, hard_limit))
    build = probed if request.turns is None else metered
    substitute({file: build(file, text) for file, text in request.sources.items()})
    meter, output = Meter(request.turns), io.StringIO()
    observer = _Observer(meter, request.order)
    with meter.installed(), redirect_stdout(output), redirect_stderr(output):
        options = ["--tb=short" if request.turns is None else "--tb=no", *_OPTIONS]
        status = pytest.main([*request.arguments, *options], [observer])
    libraries = list(_libraries(request.sources)) if request.turns is None else []
    found = (observer.failed, meter.ran_away, output.getvalue(), meter.turns, observer.differing)
    reply.send(SuiteRun(int(status), *found, libraries))
    os._exit(0)  # a thread that the mutant left behind must not keep us alive


def _libraries(sources: Mapping[str, str]) -> Iterator[str]:
    """Installed modules, but none in a mutated module's package, which might import it."""
    packages = tuple(
        f"{name.rpartition('.')[0] or name}." for name, file in loaded_modules() if file in sources
    )
    for name, file in loaded_modules():
        if file.startswith(_LIBRARIES) and not f"{name}.".startswith(packages):
            yield name


class _Observer:
    """A pytest plugin."""

    def __init__(self, meter: Meter, order: Sequence[str]) -> None:
        self.failed: str | None = None
        self.differing: dict[str, set[Key]] = {}
        self._meter, self._places = meter, {test: place for place, test in enumerate(order)}

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        # A plugin may shuffle them anew in every run.
        items.sort(key=lambda item: self._places.get(item.nodeid, len(self._places)))
        self.pytest_runtest_logfinish("")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.differing[nodeid] = self._meter.differing.copy()
        self._meter.differing.clear()

    def pytest_runtest_logreport(self, report: pytest.TestReport | pytest.CollectReport) -> None:
        if report.failed:
            self.failed = self.failed or report.nodeid

    pytest_collectreport = pytest_runtest_logreport


def score_suite(
    paths: Sequence[Path],
    arguments: str,
    how: Scoring,
    jobs: int = 1,
    progress: Callable[[str, int, bool], None] = lambda *_: None,
) -> Score:
    """Mutate these files and folders, and run pytest with `arguments` on each mutant."""
    sources = dict(_sources(paths))
    mutants, tried, equivalents = how.choose(sources)
    suite = _Suite(Request(_words(arguments), sources))
    kills: dict[Mutant, Kill] = {}
    with ThreadPoolExecutor(jobs) as threads:
        for mutant, kill in zip(tried, threads.map(suite.attempt, tried), strict=True):
            kills |= {mutant: kill} if kill else {}
            progress("mutants", len(tried), False)
    suite.require_repeatable()  # a run that was cut short may have left a file behind
    reach = {mutant: len(suite.reaching(mutant)) for mutant in mutants}
    return score(reach, kills, equivalents, minimum=how.minimum)


def _words(arguments: str) -> list[str]:
    try:
        return shlex.split(arguments)
    except ValueError as error:
        raise InputError(f"--pytest {arguments}: {error}") from None


def _sources(paths: Sequence[Path]) -> Iterator[tuple[str, str]]:
    for path in paths:
        if not path.exists():
            raise InputError("no such file or folder", Where(path))
        for file in _modules(path) if path.is_dir() else [path]:
            try:
                yield str(file.resolve()), decode_source(file.read_bytes())
            except (OSError, SyntaxError, UnicodeError) as error:
                raise InputError(f"cannot be read as Python: {error}", Where(file)) from None


def _modules(folder: Path) -> list[Path]:
    tests = ("test_*.py", "*_test.py", "conftest.py", "setup.py")
    files = (file for file in sorted(folder.rglob("*.py")) if not any(map(file.match, tests)))
    return [file for file in files if not any(map(_is_aside, file.relative_to(folder).parts))]


def _is_aside(folder: str) -> bool:
    return folder.startswith(".") or folder in _NOT_THE_PRODUCT


class _Suite:
    """Probes the original, and then forks each mutant from a process that has its libraries."""

    def __init__(self, original: Request) -> None:
        began = time.monotonic()
        self._found = _accepted(_run(multiprocessing.get_context("spawn"), original))
        seconds = _TIME_ALLOWANCE_S + round(_TIME_FACTOR * (time.monotonic() - began))
        self._order = [test for test in self._found.differing if test]
        self._request = original._replace(
            turns=self._found.turns, order=self._order, seconds=seconds
        )
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(self._found.libraries)
        self.require_repeatable()

    def require_repeatable(self) -> None:
        """The original must also pass as a mutant is run, or every mutant would count as killed."""
        control = _run(self._context, self._request)
        if isinstance(control, int) or control.status:
            raise _unrepeatable(control)

    def reaching(self, mutant: Mutant) -> list[str]:
        found = self._found.differing
        key = mutant.file, mutant.index
        return [test for test in self._order if key in found[test] or key in found[""]]

    def attempt(self, mutant: Mutant) -> Kill | None:
        """The whole suite runs, in its own order: any test may rely on those before it."""
        if not (reaching := self.reaching(mutant)):
            return None
        request = self._request._replace(sources={mutant.file: mutant.text})
        earlier = self._order[: self._order.index(reaching[0])]
        # Until the mutant is reached it is the original, so a failure there is not its doing.
        for _ in range(2):
            run = _run(self._context, request)
            if isinstance(run, int) or run.failed not in earlier:
                return _kill(run)
        raise _unrepeatable(run)


def _kill(run: SuiteRun | int) -> Kill | None:
    if isinstance(run, int):
        return Kill("", ["hang" if run == -SIGALRM else "crash"])
    if run.ran_away:
        return Kill(run.failed or "", ["hang"])
    return Kill(run.failed or "", ["test"]) if run.status else None


def _run(context: SpawnContext | ForkServerContext, request: Request) -> SuiteRun | int:
    """The run, or the exit code of a process that gave none."""
    answers, reply = context.Pipe(duplex=False)
    process = context.Process(target=_run_suite, args=(request, reply))
    process.start()
    reply.close()
    try:
        with answers:
            return answers.recv()
    except EOFError:
        process.join()
        return process.exitcode or 0
    finally:
        process.join()


def _accepted(run: SuiteRun | int) -> SuiteRun:
    if isinstance(run, int):
        raise ControllerError(f"pytest ended with code {run} before anything was mutated")
    if run.status:
        error = ControllerError if run.failed else InputError
        raise error(f"the suite must pass before anything is mutated:\n{run.output.strip()}")
    if not any(run.differing.values()):
        raise InputError("the tests ran none of these files' code; do they import another copy?")
    return run


def _unrepeatable(run: SuiteRun | int) -> InputError:
    ending = f"code {run}" if isinstance(run, int) else run.output.strip()
    return InputError(
        "the suite failed when run again, so no kill could be trusted; does it pass every time, "
        "in a forked process, after a run that ended at a failure, "
        f"and within {_MEMORY_BYTES // 2**30} GB?\n{ending}"
    )
