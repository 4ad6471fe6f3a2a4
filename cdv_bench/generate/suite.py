"""A bench's own fixed list of abstract tests."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, repeat
from pathlib import Path
from typing import Protocol, runtime_checkable

from cdv_bench.core.errors import InputError, caller
from cdv_bench.generate.abstract import AbstractTest, read_abstract_tests
from cdv_bench.generate.actions import Alphabet
from cdv_bench.generate.draws import Draws, Values
from cdv_bench.generate.scenario import MAX_STEPS, check_name

Written = str | tuple[str, Values]  # an action, alone or with some of its draws


@runtime_checkable
class Source(Protocol):
    """An endless supply of abstract tests: an `AgentModel` or `RandomSequences`."""

    def abstract_tests(self, alphabet: Alphabet, seed: int) -> Iterator[AbstractTest]: ...


class Batch:
    """A named part of a suite. Its tests are `NAME_1`, `NAME_2`..., or named after their files.

    `source` is an `AgentModel` or `RandomSequences`, of which `tests` are taken; a file or a
    folder, relative to the bench's file; or a list of tests, each a list of actions. Each is
    concretised `repeats` times. Reports group tests by `origin`, which defaults to the name.

    `draws` fixes some of the whole test's draws, and `(action, draws)` in a list some of a step's.
    """

    def __init__(
        self,
        name: str,
        source: Source | str | Path | Sequence[Sequence[Written]],
        tests: int | None = None,
        *,
        repeats: int = 1,
        origin: str | None = None,
        draws: Values | None = None,
    ) -> None:
        self.where = caller()
        self.name, self.source, self.tests, self.repeats = name, source, tests, repeats
        self.origin = origin or name
        self.draws = draws or {}
        if not isinstance(self.draws, Mapping):
            raise InputError("a batch's draws= is a dict of names and values", self.where)
        try:
            check_name(name)
        except ValueError as error:
            raise InputError(str(error), self.where) from None
        if isinstance(source, Source) and tests is None:
            raise InputError(f"say how many tests the batch {name!r} has", self.where)
        if not all(type(n) is int and n >= 1 for n in (repeats, 1 if tests is None else tests)):
            raise InputError("a batch's tests and repeats are whole numbers from 1", self.where)
        if not isinstance(source, Source | str | Path | Sequence) or not source:
            raise InputError(f"the batch {name!r} needs a generator, a path or a list", self.where)

    def names(self, alphabet: Alphabet) -> Iterator[str]:
        """Of a generator's tests only the first is made, to show its mistakes before any runs."""
        tests = self._supply(alphabet)
        if isinstance(self.source, Source):
            tests = repeat(next(tests))
        return (test.name for test in self._named(tests))

    def abstract_tests(self, alphabet: Alphabet) -> Iterator[AbstractTest]:
        """The batch's tests, named and repeated, over a bench's actions."""
        return self._named(self._supply(alphabet))

    def _named(self, tests: Iterator[AbstractTest]) -> Iterator[AbstractTest]:
        for number, test in enumerate(islice(tests, self.tests), 1):
            stem = test.name if isinstance(self.source, str | Path) else f"{self.name}_{number}"
            for turn in range(1, self.repeats + 1):
                name = stem if self.repeats == 1 else f"{stem}_{turn}"
                yield test._replace(name=name, origin=self.origin, draws=self.draws)

    def _supply(self, alphabet: Alphabet) -> Iterator[AbstractTest]:
        if isinstance(self.source, Source):
            # A campaign's seed changes the draws of a fixed suite, never its actions.
            return self.source.abstract_tests(alphabet, 0)
        if isinstance(self.source, str | Path):
            return iter(read_abstract_tests(Path(self.where.file).parent / self.source, alphabet))
        return (self._written(actions, alphabet) for actions in self.source)

    def _written(self, actions: Sequence[Written], alphabet: Alphabet) -> AbstractTest:
        if not isinstance(actions, list | tuple) or not all(map(_is_written, actions)):
            cause = "each test of a batch is a list of actions, each a text or (text, draws)"
            raise InputError(cause, self.where)
        if len(actions) > MAX_STEPS:
            raise InputError(f"a test has more than {MAX_STEPS:,} actions", self.where)
        texts: list[str] = []
        step_draws: list[Values] = []
        for written in actions:
            text, fixed = (written, {}) if isinstance(written, str) else written
            call = alphabet.resolve(text, self.where)
            if fixed and (found := Draws(call.action.draws).objection(fixed, {})):
                raise InputError(f"{call.text}: {found[1]}", self.where)
            texts.append(call.text)
            step_draws.append(fixed)
        return AbstractTest("", texts, step_draws=step_draws)


def _is_written(action: object) -> bool:
    match action:
        case str() | (str(), Mapping()):
            return True
    return False


class Suite:
    """The tests that `cdv-bench run` runs by default: those of each batch, in order."""

    def __init__(self, *batches: Batch) -> None:
        self.where = caller()
        self.batches = batches
        if not batches or not all(isinstance(batch, Batch) for batch in batches):
            raise InputError("a suite is Suite(Batch(name, source), ...)", self.where)

    def count(self, alphabet: Alphabet) -> int:
        """How many tests there are. Two with one name are an error."""
        names: set[str] = set()
        for batch in self.batches:
            for name in batch.names(alphabet):
                if name.casefold() in names:
                    raise InputError(f"two tests are named {name!r}", batch.where)
                names.add(name.casefold())
        return len(names)

    def abstract_tests(self, alphabet: Alphabet) -> Iterator[AbstractTest]:
        """The tests of each batch in turn, over a bench's actions."""
        return (test for batch in self.batches for test in batch.abstract_tests(alphabet))
