"""Finding the files that make up a user's Python, without running any of them."""

import ast
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import CodeType
from typing import Any

from cdv_bench.core.errors import InputError, Where

_NOT_THE_CONTROLLER = {"test", "tests", "launch"}


def importable(path: Path) -> str:
    """The module name of a file, with the folder above its packages put on the import path."""
    names = [] if path.stem == "__init__" else [path.stem]
    root = path.parent
    while (root / "__init__.py").is_file():
        names.insert(0, root.name)
        root = root.parent
    if str(root) not in sys.path:
        sys.path.insert(0, str(root))
    return ".".join(names)


def find_module(name: str) -> ModuleSpec | None:
    """A module's spec, without running the user's packages that lie above it."""
    top, *inner = name.split(".")
    spec = find_spec(top) if top.isidentifier() else None
    for part in inner:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(part, list(folders)) if folders else None
    return spec


def missing_module(name: str) -> str:
    return f"no module {name!r} to import; is its workspace sourced, or on PYTHONPATH?"


def own_modules(module: str, path: Path) -> dict[str, Path]:
    top = module.partition(".")[0]
    if top == "cdv_bench":
        return {}
    if top == module and path.stem != "__init__":
        files = imported_files([path], path.parent)
        return {_name_under(path.parent, file): file for file in files}
    spec = find_module(top)
    if not spec or not spec.has_location:  # a namespace package may hold anything
        return {}
    return dict(modules_within(top, Path(str(spec.origin)).resolve()))


def _name_under(folder: Path, file: Path) -> str:
    return ".".join(file.relative_to(folder).with_suffix("").parts).removesuffix(".__init__")


def modules_within(module: str, path: Path) -> Iterator[tuple[str, Path]]:
    yield module, path
    for entry in sorted(path.parent.iterdir()) if path.stem == "__init__" else ():
        file = entry / "__init__.py" if entry.is_dir() else entry
        wanted = entry.stem not in ("__init__", *_NOT_THE_CONTROLLER) and file.suffix == ".py"
        if wanted and entry.stem.isidentifier() and file.is_file():
            yield from modules_within(f"{module}.{entry.stem}", file.resolve())


def imported_files(start: Iterable[Path], folder: Path) -> list[Path]:
    """Python files, and those under `folder` that they import, directly or not."""
    found = list(dict.fromkeys(start))
    for path in found:
        for name in _imported_names(path):
            # A name may start at the file's own folder, at `folder`, or at a package above it.
            roots = path.parent, folder, *folder.parents[: name.count(".")]
            places = [root.joinpath(*name.split(".")) for root in roots]
            files = [file for at in places for file in (at.with_suffix(".py"), at / "__init__.py")]
            inside = [file for file in files if file.is_relative_to(folder) and file.is_file()]
            found += [file for file in dict.fromkeys(inside) if file not in found]
    return found


def _imported_names(path: Path) -> Iterator[str]:
    for node in ast.walk(compiled(path, ast.PyCF_ONLY_AST)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from filter(None, [node.module])
            yield from (f"{node.module or ''}.{alias.name}".lstrip(".") for alias in node.names)


def compiled(path: Path, flags: int = 0) -> Any:
    try:
        code: CodeType = compile(path.read_bytes(), str(path), "exec", flags, dont_inherit=True)
    except SyntaxError as error:
        raise InputError(f"SyntaxError: {error.msg}", Where(path, error.lineno)) from None
    return code
