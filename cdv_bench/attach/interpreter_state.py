"""Keeps what the controller did to the interpreter in one test from reaching the next."""

import logging
import os
import site
import sys
import sysconfig
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from operator import is_
from pathlib import Path
from types import ModuleType
from typing import Any

from cdv_bench.attach.imports import load_module, loading_with
from cdv_bench.attach.patching import Patch, applied
from cdv_bench.attach.seeding import apart, entropy_seed, seeded
from cdv_bench.core.clock import THE_CONTROLLER, in_controller, owned_by

_ROS = find_spec("rclpy")
INSTALLED = (
    *(sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()),
    *([str(Path(_ROS.origin).parents[1])] if _ROS and _ROS.origin else []),
)
# The bench and the controller must see the same copy of these, wherever they are installed.
_SHARED = {"__main__", "cdv_bench", "smach", *sys.stdlib_module_names}
USES = "cdv_bench.uses"  # an audit event: the packages that one of the user's modules has imported
# What `os.environ` holds. The watcher of inputs sees each read through that, which took a quarter
# of a short test.
_VARIABLES: dict[bytes, bytes] = vars(os.environb)["_data"]


class InterpreterState:
    """The user's own packages are imported afresh for each test. That would be slow for installed
    libraries, so one of those is only if a test has changed its state. Native code never can be.

    `own` names the modules under test. `on_file` is told of each of the user's files that is run.
    """

    def __init__(self, own: Collection[str], on_file: Callable[[str], None] = lambda _: None):
        self._own, self._on_file = own, on_file
        self._met = _used_by(map(sys.modules.get, _modules(["cdv_bench"])))
        self._in_library = False
        self._states: dict[str, list[object]] = {}  # by library, each after those that it imports

    @contextmanager
    def restored(self) -> Iterator[None]:
        """Around one test, whose entropy then follows from the scenario's seed."""
        with ExitStack() as self._undo, chdir("."), seeded(entropy_seed()):
            self._undo.callback(_restore_environment, os.environ, _VARIABLES.copy())
            self._undo.callback(sys.modules.update, _forget(_users_packages()))
            self._undo.callback(self._forget_all_used)
            with loading_with(self._load_module), applied(self._patches()):
                yield

    @contextmanager
    def rehearsal(self) -> Iterator[None]:
        """Around an import of the controller outside any test, which then leaves as little."""
        with self.restored(), owned_by(THE_CONTROLLER):
            yield

    def _patches(self) -> list[Patch]:
        """Loggers outlive the controller's modules, so its handlers would pile up on them."""
        add_handler = logging.Logger.addHandler

        def divert(logger: logging.Logger, hdlr: logging.Handler) -> None:
            add_handler(logger, hdlr)
            if in_controller() and not self._in_library:
                self._undo.callback(logger.removeHandler, hdlr)

        return [(logging.Logger, "addHandler", divert)]

    def _load_module(self, spec: ModuleSpec) -> ModuleType:
        if self._in_library:
            return load_module(spec)
        package = _package_of(spec.name)
        outermost = getattr(sys.modules.get(package), "__spec__", None) or spec
        if spec.name in self._own or _is_the_users(outermost):
            self._on_file(str(spec.origin))
            module = load_module(spec)
            used = _used_by([module])  # those that the bench has imported load no more
            sys.audit(USES, used)
            self._watch(used - self._met)
            return module
        known, self._in_library = set(sys.modules), True
        try:
            with apart(spec.name) as entropy:
                module = load_module(spec)
        finally:
            self._in_library = False
        if _is_pure(outermost):
            self._watch(new := sys.modules.keys() - known)
            if entropy.used:  # it may hold a generator, which the next test must seed for itself
                self._states |= {name: [object()] for name in new & self._states.keys()}
        return module

    def _watch(self, names: set[str]) -> None:
        self._met |= names
        for name in _packages(_is_library, names - self._states.keys()):
            self._states[name] = _state(name)

    def _forget_all_used(self) -> None:
        own = [sys.modules[name] for name in self._own if name in sys.modules]
        _disarm([*own, *_forget(_users_packages()).values()])
        libraries = list(self._states)
        for index, name in enumerate(libraries):
            before, after = self._states[name], _state(name)
            if len(before) != len(after) or not all(map(is_, before, after)):
                _forget(libraries[index:])
                self._states = {name: self._states[name] for name in libraries[:index]}
                return


def _package_of(module: str) -> str:
    return module.partition(".")[0]


def _packages(
    wanted: Callable[[ModuleSpec], bool], among: Collection[str] = sys.modules
) -> list[str]:
    """In the order in which their imports ended."""
    loaded = sys.modules.copy()
    tops = [name for name in loaded if "." not in name and name not in _SHARED and name in among]
    return [
        n
        for n in tops
        if type(loaded[n]) is ModuleType and (spec := loaded[n].__spec__) and wanted(spec)
    ]


def _users_packages() -> list[str]:
    return _packages(_is_the_users)


def _place(spec: ModuleSpec) -> str:
    return next(iter(spec.submodule_search_locations or ()), spec.origin or "")


def _is_the_users(spec: ModuleSpec) -> bool:
    return not _place(spec).startswith(INSTALLED) and _is_pure(spec)


def _is_library(spec: ModuleSpec) -> bool:
    return _is_pure(spec) and not _is_the_users(spec)


def _is_pure(spec: ModuleSpec) -> bool:
    return spec.name not in _SHARED and _holds_only_python(_place(spec))


@cache
def _holds_only_python(place: str) -> bool:
    path = Path(place)
    return path.suffix == ".py" or (path.is_dir() and not any(path.rglob("*.so")))


def _modules(packages: Iterable[str]) -> list[str]:
    prefixes = tuple(f"{package}." for package in packages)
    if not prefixes:
        return []
    return [name for name in list(sys.modules) if f"{name}.".startswith(prefixes)]


def _forget(packages: Iterable[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in _modules(packages)}


def _used_by(modules: Iterable[Any]) -> set[str]:
    """The packages from which these modules have imported a module or a class."""
    held = [member for module in modules for member in vars(module).values()]
    names = [member.__name__ for member in held if type(member) is ModuleType]
    names += [member.__module__ for member in held if isinstance(member, type)]
    return set(map(_package_of, names))


def _classes(module: ModuleType) -> list[type]:
    found = (member for member in list(vars(module).values()) if isinstance(member, type))
    return [cls for cls in found if cls.__module__ == module.__name__]


def _state(package: str) -> list[object]:
    """All that a library's modules and classes hold, with the items of their containers."""
    modules = filter(None, map(sys.modules.get, _modules([package])))
    held = []
    for owner in (holder for module in modules for holder in (module, *_classes(module))):
        for value in [member for name, member in vars(owner).items() if not name.startswith("__")]:
            held += [value, *value] if isinstance(value, list | set | dict) else [value]
            held += value.values() if isinstance(value, dict) else ()
    return held


def _disarm(modules: Iterable[ModuleType]) -> None:
    """A `__del__` would run during some later test, and may well shut its rclpy down."""
    for cls in (holder for module in modules for holder in _classes(module)):
        if "__del__" in vars(cls):
            delattr(cls, "__del__")


def _restore_environment(environ: "os._Environ[str]", saved: dict[bytes, bytes]) -> None:
    os.environ = environ  # noqa: B003 (a controller may have put a dict in its place)
    for name in _VARIABLES.keys() - saved.keys():
        del os.environb[name]
    os.environb.update(saved.items() - _VARIABLES.items())
