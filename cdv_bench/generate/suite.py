"""A bench's own fixed list of abstract tests."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Protocol, runtime_checkable

from cdv_bench.core.errors import InputError, caller
from cdv_bench.generate.abstract import AbstractTest, read_abstract_tests
from cdv_bench.generate.actions import Alphabet
from cdv_bench.generate.scenario import check_name


@runtime_checkable
class Source(Protocol):
    """An endless supply of abstract tests: an `AgentModel` or `RandomSequences`."""

    def abstract_tests(self, alphabet: Alphabet, seed: int) -> Iterator[AbstractTest]: ...


class Batch:
    """A named part of a suite. Its tests are `NAME_1`, `NAME_2`..., or named after their files.

    `source` is an `AgentModel` or `RandomSequences`, of which `tests` are taken; a file or a
    folder, relative to the bench's file; or a list of tests, each a list of actions. Each is
    concretised `repeats` times. Reports group tests by `origin`, which defaults to the name.
    """

    def __init__(
        self,
        name: str,
        source: Source | str | Path | Sequence[Sequence[str]],
        tests: int | None = None,
        *,
        repeats: int = 1,
        origin: str | None = None,
    ) -> None:
        self.where = caller()
        self.name, self.source, self.tests, self.repeats = name, source, tests, repeats
        self.origin = origin or name
        try:
            check_name(name)
        except ValueError as error:
            raise InputError(str(error), self.where) from None
        if isinstance(source, Source) and tests is None:
            raise InputError(f"say how many tests the batch {name!r} has", self.where)
        if repeats < 1 or (tests is not None and tests < 1):
            raise InputError("a batch's tests and repeats are at least 1", self.where)

    def count(self, alphabet: Alphabet) -> int:
        if isinstance(self.source, Source):
            return (self.tests or 0) * self.repeats
        return sum(1 for _ in self.abstract_tests(alphabet))

    def abstract_tests(self, alphabet: Alphabet) -> Iterator[AbstractTest]:
        for number, test in enumerate(islice(self._supply(alphabet), self.tests), 1):
            stem = test.name if isinstance(self.source, str | Path) else f"{self.name}_{number}"
            for repeat in range(1, self.repeats + 1):
                name = stem if self.repeats == 1 else f"{stem}_{repeat}"
                yield test._replace(name=name, origin=self.origin)

    def _supply(self, alphabet: Alphabet) -> Iterator[AbstractTest]:
        if isinstance(self.source, Source):
            # A campaign's seed changes the draws of a fixed suite, never its actions.
            return self.source.abstract_tests(alphabet, 0)
        if isinstance(self.source, str | Path):
            return iter(read_abstract_tests(Path(self.where.file).parent / self.source, alphabet))
        return (self._written(actions, alphabet) for actions in self.source)

    def _written(self, actions: Sequence[str], alphabet: Alphabet) -> AbstractTest:
        if isinstance(actions, str):
            raise InputError("each test of a batch is a list of actions, not one text", self.where)
        return AbstractTest("", [alphabet.resolve(text, self.where).text for text in actions])


class Suite:
    """The tests that `cdv-bench run` runs by default."""

    def __init__(self, *batches: Batch) -> None:
        self.where = caller()
        self.batches = batches
        if not batches or not all(isinstance(each, Batch) for each in batches):
            raise InputError("a suite is Suite(Batch(name, source), ...)", self.where)

    def count(self, alphabet: Alphabet) -> int:
        return sum(batch.count(alphabet) for batch in self.batches)

    def abstract_tests(self, alphabet: Alphabet) -> Iterator[AbstractTest]:
        names: set[str] = set()
        for batch in self.batches:
            for test in batch.abstract_tests(alphabet):
                if test.name.casefold() in names:
                    raise InputError(f"two tests are named {test.name!r}", batch.where)
                names.add(test.name.casefold())
                yield test
