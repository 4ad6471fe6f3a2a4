"""What a bench's own Python might send to the controller, told from its text."""

import ast
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from cdv_bench.attach.interpreter_state import INSTALLED
from cdv_bench.bench import Bench
from cdv_bench.parts.sensors import Feed

_PACKAGE = Path(__file__).parents[1]
LONGEST_WORD = 60  # characters: longer texts are docstrings and sentences for the report
# With any of these, code can do anything to any channel.
_BACK_DOORS = {"bus", "eval", "exec", "publisher", "outlet", "start_part"}


def is_library(thing: object) -> bool:
    """Whether a function or a class is ours. The built-in benches count as users' code."""
    module = str(getattr(thing, "__module__", ""))
    return module.startswith("cdv_bench.") and not module.startswith("cdv_bench.benches.")


class OwnCode:
    """The files that declare a bench, its actions, parts and faults, and those that they import.

    `names` are the attributes and variables that they mention, and `texts` their short strings.
    """

    def __init__(self, bench: Bench) -> None:
        self.names: set[str] = set()
        self.texts: set[str] = set()
        self._published: set[str] = set()
        self._publishes_anywhere = self._uses_feeds = self._is_unread = False
        waiting, read = [*self._declaring(bench)], set()
        while waiting:
            file = waiting.pop().resolve()
            is_ours = file.is_relative_to(_PACKAGE) and _PACKAGE / "benches" not in file.parents
            if file not in read and not is_ours:
                read.add(file)
                waiting += self._read(file)

    @property
    def can_do_anything(self) -> bool:
        return self._is_unread or not self.names.isdisjoint(_BACK_DOORS)

    def may_send(self, channel: str, topic: str) -> bool:
        """Whether it may publish on a channel, or on its topic."""
        named = not self._published.isdisjoint({channel, topic.strip("/")})
        return named or self._publishes_anywhere or self.can_do_anything

    @property
    def may_use_feeds(self) -> bool:
        """Whether it may send through a sensor, as `stage[sensor](reading)` does."""
        return self._uses_feeds

    def _declaring(self, bench: Bench) -> Iterator[Path]:
        feeds = [part for part in bench.parts if isinstance(part, Feed)]
        faults = [fault for feed in feeds for fault in feed.faults.values()]
        declared: list[object] = [bench, *bench.actions, *bench.parts, *faults]
        code: list[object] = [base for one in declared for base in type(one).__mro__[:-1]]
        code += [value for one in declared for value in vars(one).values() if callable(value)]
        yield Path(bench.where.file)
        yield from (Path(action.where.file) for action in bench.actions)
        for thing in code:
            while isinstance(thing, partial):
                thing = thing.func
            thing = thing if inspect.isroutine(thing) or inspect.isclass(thing) else type(thing)
            if str(thing.__module__).partition(".")[0] not in sys.stdlib_module_names:
                with suppress(TypeError, OSError):  # native code, which is never given the stage
                    yield Path(inspect.getfile(thing))

    def _read(self, file: Path) -> list[Path]:
        try:
            nodes = list(ast.walk(ast.parse(file.read_bytes())))
        except (OSError, SyntaxError):
            self._is_unread = True
            return []
        sends = 0
        for node in nodes:
            match node:
                case ast.Name(id=name) | ast.Attribute(attr=name):
                    self.names.add(name)
                    sends += name in ("publish", "advertise")
                case ast.Constant(value=str(text)) if len(text) <= LONGEST_WORD:
                    self.texts.add(text)
                case ast.Call(
                    ast.Attribute(attr="publish" | "advertise"), [ast.Constant(str(name)), *_]
                ):
                    self._published.add(name.strip("/"))
                    sends -= 1
        self._publishes_anywhere |= sends > 0
        self._uses_feeds |= _uses_feeds(nodes)
        return [found for node in nodes for found in _imported(node, file)]


def _uses_feeds(nodes: Iterable[ast.AST]) -> bool:
    """A sensor's state is a function. Any other part's is used through its attributes."""
    nodes = list(nodes)
    owners = {node.value for node in nodes if isinstance(node, ast.Attribute)}
    owner_names = {ast.unparse(owner) for owner in owners if isinstance(owner, ast.Name)}
    owner_names |= {ast.unparse(owner) for owner in owners if isinstance(owner, ast.Attribute)}
    for node in nodes:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) in owner_names:
            owners.add(node.value)
    called = (node.func for node in nodes if isinstance(node, ast.Call))
    return any(isinstance(function, ast.Subscript) for function in called) or any(
        isinstance(node, ast.Subscript)
        and isinstance(node.value, ast.Name | ast.Attribute)
        and ast.unparse(node.value).endswith("stage")
        and node not in owners
        for node in nodes
    )


def _imported(node: ast.AST, importer: Path) -> Iterator[Path]:
    """The files that a statement imports, unless they are installed packages'."""
    if isinstance(node, ast.Import):
        names, level = [alias.name for alias in node.names], 0
    elif isinstance(node, ast.ImportFrom):
        base, level = node.module or "", node.level
        names = [base, *(f"{base}.{alias.name}".lstrip(".") for alias in node.names)]
    else:
        return
    for name in names:
        beside = importer.parents[max(level - 1, 0)].joinpath(*name.split("."))
        places = (beside.with_name(f"{beside.name}.py"), beside / "__init__.py")
        yield from (place for place in places if place.is_file())
        loaded = None if level else getattr(sys.modules.get(name), "__file__", None)
        is_theirs = loaded and (not loaded.startswith(INSTALLED) or name.startswith("cdv_bench."))
        if loaded and is_theirs and loaded.endswith(".py"):
            yield Path(loaded)
