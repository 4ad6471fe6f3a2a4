"""The one hook on imports. Python has no public way to run code around every module's loading."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

from cdv_bench.attach.patching import Patch, applied
from cdv_bench.attach.seeding import apart
from cdv_bench.core.clock import Owner, current_owner, in_controller, owned_by

Load = Callable[[ModuleSpec], ModuleType]

_bootstrap = import_module("importlib._bootstrap")
_real_load: Load = _bootstrap._load_unlocked
_loaders: list[Load] = []


def load_module(spec: ModuleSpec) -> ModuleType:
    """A library is imported by one test only, so doing that must leave no mark on the test."""
    owner = current_owner()
    if not owner.imports_apart(spec.origin):
        return _real_load(spec)
    with owned_by(Owner(owner.is_controller)), apart(spec.name):
        return _real_load(spec)


def _divert(spec: ModuleSpec) -> ModuleType:
    return (_loaders[-1] if _loaders and in_controller() else load_module)(spec)


IMPORT_HOOK: Patch = (_bootstrap, "_load_unlocked", _divert)


@contextmanager
def loading_with(load: Load) -> Iterator[None]:
    """Pass the controller's imports through `load`, which ends by calling `load_module`."""
    _loaders.append(load)
    try:
        with applied([IMPORT_HOOK]):
            yield
    finally:
        _loaders.pop()
