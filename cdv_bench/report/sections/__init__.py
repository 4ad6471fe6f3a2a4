"""What other commands add to a store, as blocks. Each module is named after its section."""

from collections.abc import Mapping
from importlib import import_module

from cdv_bench.report.blocks import Section
from cdv_bench.store.store import Store

_SHOWN = ("estimate", "holes", "search", "mutation", "scripts", "plans")


def read_sections(stored: Mapping[str, object], store: Store) -> list[Section]:
    """A module is imported only when its section is there, which keeps plain runs quick."""
    present = (name for name in _SHOWN if stored.get(name))
    return [import_module(f"{__name__}.{name}").section(stored[name], store) for name in present]
