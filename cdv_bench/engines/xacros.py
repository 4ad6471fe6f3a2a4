"""Expanding xacro, with `$(find)` that needs no ROS and the same limits as any other file."""

from collections.abc import Mapping
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any
from unittest.mock import patch
from xml.dom import minidom

import xacro
import xacro.substitution_args

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import read_text
from cdv_bench.core.xml_file import parse_xml, without_comments
from cdv_bench.engines.resources import find_folder

MAX_EXPANSIONS = 100_000


def expand(path: Path, arguments: Mapping[str, str]) -> tuple[str, tuple[Path, ...]]:
    """The URDF that a xacro file stands for, and the files that it included."""
    with ExitStack() as patches:
        for module, name, replacement in _replacements(path):
            patches.enter_context(patch.object(module, name, replacement))
        try:
            document = xacro.process_file(str(path.absolute()), mappings=dict(arguments))
        except Exception as error:  # an expression in the file can raise anything
            raise _explained(error, path) from None
    return document.documentElement.toxml(), tuple(map(Path, xacro.all_includes))


def _replacements(path: Path) -> list[tuple[Any, str, Any]]:
    evaluate, expansions = xacro.eval_all, count()

    def limited(*arguments: Any) -> None:
        if next(expansions) > MAX_EXPANSIONS:
            raise InputError(f"expands to more than {MAX_EXPANSIONS} elements", Where(path))
        evaluate(*arguments)

    def find(package: str) -> str:
        return str(find_folder(package, Where(_current_file(path))))

    return [
        (xacro, "parse", _parse),
        (xacro, "eval_all", limited),
        (xacro.substitution_args, "_eval_find", find),
    ]


def _parse(_: None, file: str) -> minidom.Document:
    text = read_text(file)
    parse_xml(text, file)
    return minidom.parseString(without_comments(text))


def _current_file(path: Path) -> str | Path:
    return xacro.filestack[-1] if xacro.filestack else path


def _explained(error: BaseException, path: Path) -> InputError:
    """xacro wraps whatever goes wrong, and knows the file but not the line."""
    inner: BaseException | None = error
    while inner and not isinstance(inner, InputError | RecursionError):
        inner = inner.__context__
    if isinstance(inner, InputError):
        return inner
    cause = "a macro, property or include refers to itself" if inner else str(error)
    if cause.startswith("Undefined substitution argument"):
        cause += '. Give it in the world\'s <include>, as <cdv:arg name="NAME">VALUE</cdv:arg>'
    return InputError(f"xacro: {' '.join(cause.split())}", Where(_current_file(path)))
