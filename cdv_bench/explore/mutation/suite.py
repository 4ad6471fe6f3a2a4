"""Scores a pytest suite with the same mutants as a campaign."""

import multiprocessing
import shlex
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.util import decode_source
from pathlib import Path
from signal import SIGALRM
from typing import Any

from cdv_bench.core.errors import ControllerError, InputError, Where
from cdv_bench.explore.mutation.equivalents import find_equivalents
from cdv_bench.explore.mutation.mutants import Mutant, choose
from cdv_bench.explore.mutation.scoring import Scoring
from cdv_bench.explore.mutation.suite_runs import Outcome, Request, run_suite
from cdv_bench.store.sections.mutation import Kill, Score, score

# A mutant that takes this much longer than the original has hung, though not in a loop of its own.
_TIME_FACTOR, _TIME_ALLOWANCE_S = 10, 20


def score_suite(
    paths: Sequence[Path],
    arguments: str,
    how: Scoring,
    jobs: int = 1,
    progress: Callable[[str, int, bool], None] = lambda *_: None,
) -> Score:
    """Mutate these files and folders, and run pytest with `arguments` on each mutant."""
    sources = dict(_sources(paths))
    mutants = choose(sources, how.files, how.operators, how.sample, how.seed)
    equivalents = find_equivalents(sources)
    suite = _Suite(Request(_words(arguments), sources))
    tried = [each for each in mutants if how.check_equivalents or each not in equivalents.reasons]
    kills: dict[Mutant, Kill] = {}
    with ThreadPoolExecutor(jobs) as threads:
        for mutant, kill in zip(tried, threads.map(suite.attempt, tried), strict=True):
            kills |= {mutant: kill} if kill else {}
            progress("mutants", len(tried), False)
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
    return folder.startswith(".") or folder in (
        "test",
        "tests",
        "build",
        "install",
        "site-packages",
    )


class _Suite:
    """Runs the original once, and then forks each mutant from a process that has its libraries."""

    def __init__(self, original: Request) -> None:
        began = time.monotonic()
        self._found = _accepted(_run(multiprocessing.get_context("spawn"), original))
        seconds = _TIME_ALLOWANCE_S + round(_TIME_FACTOR * (time.monotonic() - began))
        self._request = original._replace(turns=self._found.turns, seconds=seconds)
        self._context = multiprocessing.get_context("forkserver")
        self._context.set_forkserver_preload(self._found.libraries)

    def reaching(self, mutant: Mutant) -> list[str]:
        found = self._found.differing
        key = mutant.file, mutant.index
        return [test for test in found if test and (key in found[test] or key in found[""])]

    def attempt(self, mutant: Mutant) -> Kill | None:
        """Tests that miss its line run too, last: a shared fixture may carry the fault to them."""
        if not (first := self.reaching(mutant)):
            return None
        outcome = _run(
            self._context, self._request._replace(sources={mutant.file: mutant.text}, first=first)
        )
        if isinstance(outcome, int):
            return Kill("", ["hang" if outcome == -SIGALRM else "crash"])
        if outcome.ran_away:
            return Kill(outcome.failed or "", ["hang"])
        return Kill(outcome.failed or "", ["test"]) if outcome.status else None


def _run(context: Any, request: Request) -> Outcome | int:
    """The outcome, or the exit code of a process that gave none."""
    answers, reply = context.Pipe(duplex=False)
    process = context.Process(target=run_suite, args=(request, reply))
    process.start()
    reply.close()
    try:
        with answers:
            return answers.recv()
    except EOFError:
        process.join()
        return process.exitcode
    finally:
        process.join()


def _accepted(outcome: Outcome | int) -> Outcome:
    if isinstance(outcome, int):
        raise ControllerError(f"pytest ended with code {outcome} before anything was mutated")
    if outcome.status:
        error = ControllerError if outcome.failed else InputError
        raise error(f"the suite must pass before anything is mutated:\n{outcome.output.strip()}")
    if not any(outcome.differing.values()):
        raise InputError("the tests ran none of these files' code; do they import another copy?")
    return outcome
