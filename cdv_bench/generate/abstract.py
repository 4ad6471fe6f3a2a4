"""Tier 1's product: a list of actions, and the text files that hold one each."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import read_text
from cdv_bench.generate.actions import Alphabet
from cdv_bench.generate.domains import Value
from cdv_bench.generate.scenario import MAX_STEPS, check_name

_COMMENT = re.compile(r"#.*|(?<!\S)//.*")


class AbstractTest(NamedTuple):
    """A named list of actions, with the agents' beliefs and their count of each plan, if any.

    `draws` are those of the whole test that are fixed, and `step_draws` those of each action.
    """

    name: str
    actions: Sequence[str]
    beliefs: Mapping[str, Value] = MappingProxyType({})
    origin: str = "file"
    plans: Mapping[Any, int] = MappingProxyType({})
    draws: Mapping[str, Value] = MappingProxyType({})
    step_draws: Sequence[Mapping[str, Value]] = ()


def read_abstract_tests(path: str | Path, alphabet: Alphabet) -> list[AbstractTest]:
    """The test in a file, or those in a folder's `.txt` files, `test2` before `test10`."""
    path = Path(path)
    tests: dict[str, AbstractTest] = {}
    for file in _files_in(path) if path.is_dir() else [path]:
        test = _read(file, alphabet)
        if tests.setdefault(test.name.casefold(), test) is not test:
            raise InputError(f"there is already a test named {test.name!r}", Where(file))
    return list(tests.values())


def _files_in(folder: Path) -> list[Path]:
    # Hidden files are editors' locks and macOS's "._" companions, not tests.
    files = [file for file in folder.glob("*.[tT][xX][tT]") if not file.name.startswith(".")]
    if not files:
        raise InputError("holds no .txt file with an abstract test", Where(folder))
    return sorted(files, key=lambda file: (_natural(file.stem), file.name))


def _natural(name: str) -> list[str | int]:
    parts = re.split(r"([0-9]+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _read(file: Path, alphabet: Alphabet) -> AbstractTest:
    actions: list[str] = []
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if line and (text := _COMMENT.sub("", line).strip()):
            actions.append(alphabet.resolve(text, Where(file, number)).text)
        if len(actions) > MAX_STEPS:
            raise InputError(f"has more than {MAX_STEPS:,} actions", Where(file, number))
    try:
        return AbstractTest(check_name(file.stem), tuple(actions))
    except ValueError as error:
        raise InputError(str(error), Where(file)) from None
