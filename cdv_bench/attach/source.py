"""A controller's Python source: found once, and run afresh for every test."""

import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from cdv_bench.attach import modules
from cdv_bench.core.errors import InputError, Where, unknown


class Source(MetaPathFinder, Loader):
    """The modules under test. `load` runs them again, so no module-level state outlives a test.

    They are the target's whole package or, for a lone file, it and the files beside it that it
    imports. `code` maps each file to what is run for it; mutation swaps entries.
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
            own = {} if cover else modules.own_modules(module, path)
            self.modules |= {n: file for n, file in own.items() if file != bench} | {module: path}
            self.targets.append((module, name))
        self.code = {path: modules.compiled(path) for path in self.modules.values()}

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
            return modules.importable(path), path
        if not (spec := modules.find_module(place)) or not spec.has_location:
            raise InputError(modules.missing_module(place), self._where)
        return place, Path(str(spec.origin)).resolve()

    def _listed(self, cover: Iterable[str]) -> dict[str, Path]:
        places = (self._locate(place) for place in cover)
        return {name: file for place in places for name, file in modules.modules_within(*place)}


def _forget(name: str) -> None:
    """Drop a module, and its package's attribute, which `from package import module` reads."""
    package, _, child = name.rpartition(".")
    if sys.modules.pop(name, None) and package in sys.modules:
        vars(sys.modules[package]).pop(child, None)
