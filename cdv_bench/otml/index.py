"""Which scripts a path stands for, and in what order: folders, index files and `repeat`."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import MAX_NESTING
from cdv_bench.core.xml_file import Node, read_xml
from cdv_bench.otml.elements import SYSTEM, amount, check, system_of
from cdv_bench.otml.script import Script, read_script

INDEX = "index.idx"
MAX_RUNS = 100_000
_ITEMS = ("testcase", "dir", "repeat")


class Group(NamedTuple):
    """Items to run in order, `rounds` times. `runs` counts the scripts run if none fails.

    `path` is its index file, if it is the whole of one.
    """

    items: list["Script | Group"]
    rounds: int
    runs: int
    system: dict[str, str]
    path: Path | None = None


Plan = Script | Group


def runs(plan: Plan) -> int:
    return plan.runs if isinstance(plan, Group) else 1


def top_level(path: Path) -> list[Path]:
    """The scripts and indexes under a path. Each of them gets a system of its own."""
    if not (found := list(_walk(path, Where(path)))):
        raise InputError(f"holds no .otml file and no {INDEX}", Where(path))
    return found


def _walk(path: Path, where: Where) -> Iterator[Path]:
    seen, pending = set(), [path]
    while pending:
        if not (path := pending.pop()).is_dir():
            yield path
        elif (path / INDEX).is_file():
            yield path / INDEX
        elif path.resolve() not in seen:  # a link may lead back up
            seen.add(path.resolve())
            entries = _entries(path, where)
            pending += sorted(entries, key=lambda entry: (entry.is_dir(), entry), reverse=True)


def _entries(folder: Path, where: Where) -> list[Path]:
    try:
        visible = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder} cannot be read: {error.strerror}", where) from None
    return [entry for entry in visible if entry.is_dir() or entry.suffix.lower() == ".otml"]


def read_plan(path: Path) -> Plan:
    return _Reader().file(path, Where(path))


class _Reader:
    def __init__(self) -> None:
        self._read: dict[Path, Plan] = {}
        self._open: list[Path] = []
        self._depth = 0

    def file(self, path: Path, where: Where) -> Plan:
        if not path.is_file():
            raise InputError(f"{path} does not exist" if where.line else "no such file", where)
        if (key := path.resolve()) in self._open:
            chain = " -> ".join(map(str, [*self._open[self._open.index(key) :], key]))
            raise InputError(f"an index includes itself: {chain}", where)
        if key not in self._read:
            self._open.append(key)
            self._read[key] = self._parse(path, where)
            self._open.pop()
        return self._read[key]

    def _parse(self, path: Path, where: Where) -> Plan:
        if path.suffix.lower() == ".otml":
            return read_script(path)
        if path.suffix.lower() != ".idx":
            raise InputError(f"{path.name} is neither an .otml nor an .idx file", where)
        if (root := read_xml(path)).tag != "index":
            raise root.error("is not <index>, with which an index file begins")
        check(root, SYSTEM, _ITEMS)
        return self._group(root, path.parent, 1)._replace(system=system_of(root), path=path)

    def _group(self, node: Node, folder: Path, rounds: int) -> Group:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise node.error(f"nests deeper than the limit of {MAX_NESTING}")
        items = [self._item(child, folder) for child in node.all("*")]
        self._depth -= 1
        return _grouped(items, rounds, node)

    def _item(self, node: Node, folder: Path) -> Plan:
        if node.tag == "repeat":
            check(node, ("count",), _ITEMS)
            if not (count := amount(node, "count")).is_integer():
                raise node.error("count must be a whole number")
            return self._group(node, folder, int(count))
        attribute = "file" if node.tag == "testcase" else "dir"
        check(node, (attribute,))
        path = folder / node.value(attribute).replace("\\", "/")
        if node.tag == "testcase":
            return self.file(path, node.where)
        if not path.is_dir():
            raise node.error(f"names {path}, which is not a folder")
        return _grouped([self.file(file, node.where) for file in _walk(path, node.where)], 1, node)


def _grouped(items: list[Plan], rounds: int, node: Node) -> Group:
    items = [item for item in items if runs(item)]
    if (total := rounds * sum(map(runs, items))) > MAX_RUNS:
        raise node.error(f"would run {total:,} scripts; the limit is {MAX_RUNS:,}")
    return Group(items, rounds, total, {})
