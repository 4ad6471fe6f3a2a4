"""Expanding xacro, with `$(find)` that needs no ROS and the same limits as any other file.

xacro keeps no lines. So each element is given a processing instruction as its first child, which
says where it was written. xacro copies those with the elements, and otherwise ignores them.
"""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from traceback import walk_stack, walk_tb
from types import FrameType
from typing import cast
from unittest.mock import patch
from xml.dom import minidom

import xacro
import xacro.substitution_args

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import read_text
from cdv_bench.core.xml_file import Node, parse_xml, without_comments
from cdv_bench.scene.resources import find_folder

MAX_EXPANSIONS = 100_000  # macros that call each other can multiply a small file without end
_MARK = "cdv-written-at"


def expand(path: Path, arguments: Mapping[str, str]) -> tuple[str, Node, tuple[Path, ...]]:
    """The URDF or SDF that a xacro file stands for, as text and as elements, and the files read."""
    document = _processed(path, arguments)
    elements = document.getElementsByTagName("*")
    places = [_written_at(element) or Where(path) for element in elements]
    for element in elements:
        element.childNodes[:] = [child for child in element.childNodes if child.nodeName != _MARK]
    robot = parse_xml(text := elements[0].toxml(), path)
    for node, where in zip(robot.iter(), places, strict=True):
        cast(Node, node).where = where
    return text, robot, (path, *map(Path, xacro.all_includes))


def _processed(path: Path, arguments: Mapping[str, str]) -> minidom.Document:
    """xacro has no hooks. It is patched to read files within our limits and mark their lines, to
    count its expansions, and to find packages without ROS."""
    with (
        patch.object(xacro, "parse", _parse),
        patch.object(xacro, "eval_all", _limited(xacro.eval_all, path)),
        patch.object(xacro.substitution_args, "_eval_find", partial(_find, path)),
    ):
        try:
            return xacro.process_file(str(path.absolute()), mappings=dict(arguments))
        except Exception as error:  # an expression in the file can raise anything
            raise _explained(error, path) from None


def _parse(_: None, file: str) -> minidom.Document:
    if not os.path.exists(file):  # noqa: PTH110 (Path.exists raises on an overlong name)
        xacro.filestack.pop()  # as xacro's own parser does, for an optional include
        raise xacro.XacroException(f"{file} does not exist", exc=FileNotFoundError(""))
    text = read_text(file)
    nodes = parse_xml(text, file).iter()
    document = minidom.parseString(without_comments(text))
    for node, element in zip(nodes, document.getElementsByTagName("*"), strict=True):
        mark = document.createProcessingInstruction(_MARK, str(cast(Node, node).where))
        element.insertBefore(mark, element.firstChild)
    return document


def _limited(evaluate: Callable[..., None], path: Path) -> Callable[..., None]:
    expansions = count()

    def limited(*arguments: object) -> None:
        if next(expansions) > MAX_EXPANSIONS:
            raise InputError(f"expands to more than {MAX_EXPANSIONS} elements", Where(path))
        evaluate(*arguments)

    return limited


def _find(path: Path, package: str) -> str:
    file = Path(xacro.filestack[-1]) if xacro.filestack else path
    return str(find_folder(package, file, _working_on(walk_stack(None), path)))


def _written_at(element: object) -> Where | None:
    mark = getattr(element, "firstChild", None)
    if mark is None or mark.nodeName != _MARK:
        return None
    file, _, line = mark.data.rpartition(":")
    return Where(file, int(line))


def _working_on(frames: Iterable[tuple[FrameType, int]], path: Path) -> Where:
    """The element in xacro's hands, given its frames from the innermost. It calls each `node`."""
    for frame, _ in frames:
        node = frame.f_locals.get("node")
        if where := _written_at(node) or _written_at(getattr(node, "parentNode", None)):
            return where
    return Where(path)


def _explained(error: BaseException, path: Path) -> InputError:
    """xacro wraps whatever goes wrong."""
    inner: BaseException | None = error
    while inner and not isinstance(inner, InputError | RecursionError):
        inner = inner.__context__
    if isinstance(inner, InputError):
        return inner
    cause = "a macro, property or include refers to itself" if inner else str(error)
    if cause.startswith("Undefined substitution argument"):
        cause += '. Give it in the world\'s <include>, as <cdv:arg name="NAME">VALUE</cdv:arg>'
    where = _working_on(reversed(list(walk_tb(error.__traceback__))), path)
    return InputError(f"xacro: {' '.join(cause.split())}", where)
