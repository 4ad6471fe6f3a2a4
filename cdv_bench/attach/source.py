"""A controller's Python source: found without running it, and run afresh for every test."""

import ast
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from cdv_bench.core.errors import InputError, Where, unknown

_NOT_THE_CONTROLLER = {"test", "tests", "launch"}


class Source(MetaPathFinder, Loader):
    """The modules under test. `load` runs them again, so no module-level state outlives a test.

    They are the target's whole package or, for a lone file, it and the files beside it that it
    imports. `code` maps each file to what is run for it.
    """

    def __init__(self, targets: str | Sequence[str], where: Where, cover: Sequence[str] = ()):
        self._where = where
        bench = Path(where.file).resolve()
        self._folder = bench.parent
        self.targets: list[tuple[str, str]] = []  # (module, name)
        self.modules = self._listed(cover)
        for target in [targets] if isinstance(targets, str) else targets:
            place, _, name = target.rpartition(":")
            if not place or not name:
                raise InputError(f"{target!r} should be module:name or file.py:name", where)
            module, path = self._locate(place)
            own = {} if cover else own_modules(module, path)
            self.modules |= {n: file for n, file in own.items() if file != bench} | {module: path}
            self.targets.append((module, name))
        self.code = {path: compiled(path) for path in self.modules.values()}

    @property
    def files(self) -> list[Path]:
        return sorted(self.code)

    def load(self, index: int = 0) -> Any:
        """Import the controller afresh and return one of the targets."""
        for name in self.modules:
            _forget(name)
        sys.meta_path.insert(0, self)
        module, dotted = self.targets[index]
        found: Any = import_module(module)
        for name in dotted.split("."):
            if not hasattr(found, name):
                public = (name for name in dir(found) if not name.startswith("_"))
                raise unknown(f"name in {module}", name, public, self._where)
            found = getattr(found, name)
        return found

    @contextmanager
    def swapped(self, code: Mapping[Path, CodeType]) -> Iterator[None]:
        """Meanwhile, `load` runs this code for these files."""
        original = dict(self.code)
        self.code.update(code)
        try:
            yield
        finally:
            self.code.update(original)

    def unload(self) -> None:
        while self in sys.meta_path:
            sys.meta_path.remove(self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if (file := self.modules.get(name)) is None:
            return None
        inside = [str(file.parent)] if file.stem == "__init__" else None
        return spec_from_file_location(name, file, loader=self, submodule_search_locations=inside)

    def exec_module(self, module: ModuleType) -> None:
        exec(self.code[self.modules[module.__name__]], vars(module))

    def _locate(self, place: str) -> tuple[str, Path]:
        if place.endswith(".py"):
            if not (path := (self._folder / place).resolve()).is_file():
                raise InputError(f"the controller's file {path} does not exist", self._where)
            return importable(path), path
        if not (spec := find_module(place)) or not spec.has_location:
            raise InputError(missing_module(place), self._where)
        return place, Path(str(spec.origin)).resolve()

    def _listed(self, cover: Iterable[str]) -> dict[str, Path]:
        places = (self._locate(place) for place in cover)
        return {name: file for place in places for name, file in modules_within(*place)}


def _forget(name: str) -> None:
    """Drop a module, and its package's attribute, which `from package import module` reads."""
    package, _, child = name.rpartition(".")
    if sys.modules.pop(name, None) and package in sys.modules:
        vars(sys.modules[package]).pop(child, None)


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
