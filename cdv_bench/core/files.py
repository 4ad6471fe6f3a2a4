"""Reading the files that users write, and finding the ones that we ship."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TextIO

from cdv_bench.core.errors import BenchError, InputError, Where

MAX_FILE_BYTES = 16 * 2**20  # a larger file is surely not one that a person wrote
MAX_LINE = 2**20
MAX_NESTING = 100  # keeps recursive parsers well within Python's stack
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


def read_text(path: str | Path, limit: int = MAX_FILE_BYTES) -> str:
    """A UTF-8 file's text, without its byte order mark and with every line end as a newline."""
    with _opened(path) as file:
        text = file.read(limit + 1)
    if len(text) > limit:
        raise InputError(f"is larger than the limit of {limit / 2**20:g} MiB", Where(path))
    return _checked(text, path, 1)


def read_lines(path: str | Path) -> Iterator[str]:
    """The lines that `read_text` would give, from a file of any size."""
    with _opened(path) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
            if len(line) > MAX_LINE:
                raise InputError("the line is longer than the limit of 1 MiB", Where(path, number))
            yield line if line.isascii() else _checked(line, path, number)


def _opened(path: str | Path) -> TextIO:
    try:
        return Path(path).open(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", Where(path)) from None


def _checked(text: str, path: str | Path, first_line: int) -> str:
    """Decoding lets stray bytes through, so that the error can give their line."""
    if stray := _STRAY_BYTE.search(text):
        line = first_line + text.count("\n", 0, stray.start())
        raise InputError("is not UTF-8 text; save it as UTF-8", Where(path, line))
    return text


def shipped(name: str) -> Path:
    """A path under `worlds`, `models` or `agents`, in a checkout, a wheel or a colcon install."""
    root = Path(__file__).resolve().parents[2]
    prefixes = (folder / "share" / "cdv_bench" for folder in (root, *root.parents))
    for folder in (root, *prefixes):
        if (folder / "package.xml").is_file():
            return folder / name
    raise BenchError(f"this install has no share/cdv_bench folder above {root}; reinstall it")
