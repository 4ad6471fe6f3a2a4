"""Jason's sets, queues and maps: the only terms that change, and backtracking does not undo it."""

from bisect import insort
from collections import deque
from collections.abc import Callable, Iterator
from copy import copy
from functools import partial
from typing import Any

from cdv_bench.agentspeak.agent import Agent
from cdv_bench.agentspeak.arithmetic import Container, rank
from cdv_bench.agentspeak.library.registry import Run, action, bind_each
from cdv_bench.terms.terms import Operand, Struct, Term, Var, show
from cdv_bench.terms.unify import Bindings, rename, unify


class TermSet(Container):
    kind = "set"

    def __init__(self) -> None:
        self.items: dict[Operand, Operand] = {}

    def __iter__(self) -> Iterator[Term]:
        return iter(sorted(self.items, key=rank))

    def add(self, item: Operand) -> None:
        self.items[item] = None


class TermMap(TermSet):
    kind = "map"

    def __repr__(self) -> str:
        return "{" + ",".join(f"{show(key)}->{show(self.items[key])}" for key in self) + "}"


class TermQueue(Container):
    """First in, first out, or else smallest first."""

    kind = "queue"

    def __init__(self) -> None:
        self.items: deque[Operand] = deque()
        self.by_priority = False

    def order_by(self, order: Term) -> None:
        self.by_priority = order == Struct("priority")

    def add(self, item: Operand) -> None:
        insort(self.items, item, key=rank) if self.by_priority else self.items.append(item)


def _call(
    kind: type[Any], run: Run, agent: Agent, bindings: Bindings, held: Term, *args: Term
) -> object:
    """A free variable becomes a new container first."""
    if type(held) is Var:
        unify(held, held := kind(), bindings)
    if type(held) is not kind:
        raise TypeError
    agent.agenda.stop_spinning()
    return run(bindings, held, *args)


def _method(name: str, kinds: list[type[Any]], run: Run) -> None:
    """Declare `run(bindings, container, *arguments)` as `.set.name`, `.queue.name` and so on."""
    for kind in kinds:
        action(f".{kind.kind}.{name}")(partial(_call, kind, run))


def _add_all(_: Bindings, container: Operand, items: Operand) -> None:
    for item in tuple(items):
        container.add(rename(item))


def _copy(bindings: Bindings, container: Operand, duplicate: Term) -> bool:
    made = copy(container)
    made.items = container.items.copy()
    return unify(duplicate, made, bindings)


def _keep(container: TermSet, wanted: Callable[[Term], bool]) -> None:
    container.items = dict.fromkeys(filter(wanted, container.items))


def _get(
    bindings: Bindings, held: TermMap, key: Operand, value: Operand, default: Operand = None
) -> bool:
    found = held.items.get(key, default)
    return found is not None and unify(value, found, bindings)


_method("create", [TermSet, TermMap], lambda _bindings, _held: True)
_method("create", [TermQueue], lambda _, held, order=(): held.order_by(order))
_method("clear", [TermSet, TermQueue, TermMap], lambda _, held: held.items.clear())
_method("copy", [TermSet, TermQueue, TermMap], _copy)
_method("add", [TermSet, TermQueue], lambda b, held, item: _add_all(b, held, [item]))
_method("add_all", [TermSet, TermQueue], _add_all)
_method("to_list", [TermSet, TermQueue], lambda b, held, items: unify(items, tuple(held), b))
_method("union", [TermSet], _add_all)
_method("remove", [TermSet], lambda _, held, item: held.items.pop(item, None))
_method("intersection", [TermSet], lambda _, held, items: _keep(held, lambda x: x in items))
_method("difference", [TermSet], lambda _, held, items: _keep(held, lambda x: x not in items))
_method("head", [TermQueue], lambda b, held, x: bool(held) and unify(x, held.items[0], b))
_method("remove", [TermQueue], lambda b, held, x: bool(held) and unify(x, held.items.popleft(), b))
_method("put", [TermMap], lambda _, held, key, value: held.items.update({key: rename(value)}))
_method("get", [TermMap], _get)
_method("remove", [TermMap], lambda b, held, k, x: k in held and unify(x, held.items.pop(k), b))
_method("key", [TermMap], lambda b, held, key: bind_each(key, held, b))
_method("value", [TermMap], lambda b, held, x: bind_each(x, [held.items[key] for key in held], b))
