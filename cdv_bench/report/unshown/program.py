"""A controller's Python as one program: what refers to what, and where its inputs go.

`carried` is exact, and is what a proof may rest on. `reached_by` goes by names alone, so it may
find too much or too little, and is good only for a hint.
"""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cdv_bench.cover.deliveries import InputInfo

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Variable = tuple[ast.AST | None, str]  # a function's own, or with None any attribute of that name

# With these, code can reach or change what it does not spell.
_REFLECTION = {
    *("getattr", "setattr", "globals", "locals", "vars", "eval", "exec", "__dict__"),
    *("getmembers", "attrgetter", "methodcaller", "__subclasses__", "import_module", "__import__"),
}
_SUBSCRIBING = ("listen", "subscribe", "create_subscription")
_PUBLISHING = ("create_publisher", "create_lifecycle_publisher")
# Libraries that start no publisher of their own. So do those of messages, services and actions.
_QUIET = {*sys.stdlib_module_names, "rclpy", "numpy", "scipy", "smach", "yaml", "cdv_bench"}


class Subscription(NamedTuple):
    """A `call` that names a channel or a topic. `channel` is None if no input has that name."""

    call: ast.Call
    name: str
    channel: str | None
    callback: ast.expr | None

    @property
    def is_ros(self) -> bool:
        return name_of(self.call.func) == "create_subscription"


def name_of(node: ast.AST | None) -> str:
    """The last word of `x` or `a.b.x`, or nothing."""
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")


def text_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def argument(call: ast.Call, place: int, keyword: str) -> ast.expr | None:
    named = (given.value for given in call.keywords if given.arg == keyword)
    return call.args[place] if len(call.args) > place else next(named, None)


def may_be_same(topic: str, other: str) -> bool:
    """Whether two topics could be one, in some namespace."""
    shorter, longer = sorted((f"/{name.lstrip('~/')}" for name in (topic, other)), key=len)
    return longer.endswith(shorter)


class Program:
    """`mentions` has every use of each name, and `stores` every assignment to it.

    It `is_reflective` if code may reach what it does not spell, or if it has a way of subscribing
    of its own, which may deliver anything. `sources` has each file's text by its whole path.
    """

    def __init__(self, sources: Mapping[Path, str], inputs: Sequence[InputInfo]) -> None:
        self.trees = {file: ast.parse(text) for file, text in sources.items()}
        self._inputs = {info.name: info for info in inputs}
        self.parents: dict[ast.AST, ast.AST] = {}
        self.mentions: dict[str, list[ast.AST]] = defaultdict(list)
        self.stores: dict[str, list[ast.AST]] = defaultdict(list)
        self.definitions: dict[str, list[Definition]] = defaultdict(list)
        self._shared: set[str] = set()  # declared `global` or `nonlocal` somewhere
        self._nodes = [node for tree in self.trees.values() for node in ast.walk(tree)]
        for node in self._nodes:
            self.parents.update(dict.fromkeys(ast.iter_child_nodes(node), node))
            self._index(node)
        self.is_reflective = not _REFLECTION.isdisjoint(self.mentions)
        self.is_reflective |= any(name in self.definitions for name in _SUBSCRIBING)
        self._calls = [node for node in self._nodes if isinstance(node, ast.Call)]
        self.subscriptions = [found for call in self._calls if (found := self._subscribing(call))]
        self._flows: dict[Variable, set[str]] = defaultdict(set)
        self._follow_inputs()

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def function_of(self, node: ast.AST) -> ast.AST | None:
        around = (one for one in self.ancestors(node) if isinstance(one, Function | ast.Lambda))
        return next(around, None)

    @property
    def shows_its_topics(self) -> bool:
        """False if it remaps topics itself, or uses a library that might publish for it."""
        modules = [
            (file.parent if file.stem == "__init__" else file.with_suffix("")).parts
            for file in self.trees
        ]
        imported: list[str] = []
        for node in self._nodes:
            imported += [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            imported += (
                [node.module or ""] if isinstance(node, ast.ImportFrom) and not node.level else []
            )
            if text_of(node) == "--ros-args":
                return False
        return all(
            words[0] in _QUIET
            or words[-1] in ("msg", "srv", "action")
            or any(module[-len(words) :] == words for module in modules)
            for words in (tuple(name.split(".")) for name in imported)
        )

    def may_publish(self, topic: str) -> bool:
        """Whether the controller's own nodes might send on a topic."""
        for use in (use for name in _PUBLISHING for use in self.mentions.get(name, ())):
            call = self.parents[use]
            named = text_of(argument(call, 1, "topic")) if isinstance(call, ast.Call) else None
            if named is None or may_be_same(named, topic):
                return True
        return False

    def served_by(self, function: Definition) -> list[Subscription]:
        """The subscriptions that have it as their callback."""
        return [one for one in self.subscriptions if name_of(one.callback) == function.name]

    def constant(self, node: ast.expr) -> ast.expr | None:
        """The literal that a name is given in the one place where it is given anything."""
        match [self.parents.get(store) for store in self.stores.get(name_of(node), ())]:
            case [ast.Assign(value=value) | ast.AnnAssign(value=value)] if _is_literal(value):
                return value
        return None

    def carried(self, node: ast.expr) -> Subscription | None:
        """The subscription whose value an expression is for certain, with nothing done to it."""
        is_field = isinstance(node, ast.Attribute) and node.attr == "data"
        variable = node.value if isinstance(node, ast.Attribute) and is_field else node
        if self.is_reflective or not isinstance(variable, ast.Name):
            return None
        function = self.function_of(variable)
        if not isinstance(function, Function):
            return None
        stores = [one for one in self.stores[variable.id] if function in self.ancestors(one)]
        if len(stores) != 1 or (is_field and self.stores.get("data")):
            return None
        is_own = isinstance(stores[0], ast.Name | ast.arg) and variable.id not in self._shared
        if not is_own or self.function_of(stores[0]) is not function:
            return None
        found = self._as_argument(function, stores[0]) or self._as_taken(stores[0])
        return found if found and found.is_ros == is_field else None

    def reached_by(self, node: ast.AST) -> set[str]:
        """The channels that seem to bear on an expression."""
        found: set[str] = set()
        function = self.function_of(node)
        for part in ast.walk(node):
            if isinstance(part, ast.Name):
                found.update(self._flows.get((function, part.id), ()))
            if isinstance(part, ast.Attribute) or part is getattr(self.parents[part], "func", None):
                found.update(self._flows.get((None, name_of(part)), ()))
            elif isinstance(part, ast.Call) and name_of(part.func) in ("subscribe", "wait"):
                found.update({text_of(argument(part, 0, "channel")) or ""} & self._inputs.keys())
        return found

    def _index(self, node: ast.AST) -> None:
        match node:
            case ast.Name(ctx=context) | ast.Attribute(ctx=context):
                uses = self.mentions if isinstance(context, ast.Load) else self.stores
                uses[name_of(node)].append(node)
            case ast.arg(arg=name) | ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
                self.stores[name].append(node)
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                self._shared.update(names)
            case ast.alias(name=name):
                self.mentions[name].append(node)
            case ast.Constant(value=str(name)) if name.isidentifier():
                self.mentions[name].append(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self.definitions[node.name].append(node)

    def _subscribing(self, call: ast.Call) -> Subscription | None:
        method = name_of(call.func)
        if method in ("listen", "subscribe"):
            name = text_of(argument(call, 0, "channel"))
            callback = argument(call, 1, "callback") if method == "listen" else None
            return Subscription(call, name, name, callback) if name in self._inputs else None
        if method == "create_subscription" and (topic := text_of(argument(call, 1, "topic"))):
            fitting = (one.name for one in self._inputs.values() if may_be_same(one.topic, topic))
            channels = list(fitting)
            if len(channels) <= 1:
                channel = channels[0] if channels else None
                return Subscription(call, topic, channel, argument(call, 2, "callback"))
        return None

    def _as_argument(self, function: Function, store: ast.AST) -> Subscription | None:
        served = self.served_by(function)
        is_alone = len(served) == len(self.mentions.get(function.name, ())) == 1
        is_message = function.args.args[-1:] == [store] and not function.args.defaults
        return served[0] if is_alone and is_message and not function.decorator_list else None

    def _as_taken(self, store: ast.AST) -> Subscription | None:
        parent = self.parents[store]
        match parent.value if isinstance(parent, ast.Assign | ast.NamedExpr) else None:
            case ast.Call(func=ast.Attribute(value=inbox, attr="take" | "read")):
                made = self.stores.get(name_of(inbox), [])
                source = getattr(self.parents[made[0]], "value", None) if len(made) == 1 else None
                return next((one for one in self.subscriptions if one.call is source), None)
        return None

    def _follow_inputs(self) -> None:
        for subscription in self.subscriptions:
            callback, functions = subscription.callback, list[ast.AST]()
            functions += [callback] if isinstance(callback, ast.Lambda) else []
            functions += self.definitions.get(name_of(callback), ())
            # Whatever a callback sets, such as the time of the last message, tells of its channel.
            for node in (node for function in functions for node in ast.walk(function)):
                is_set = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
                is_message = isinstance(node, ast.arg) and node.arg != "self"
                if subscription.channel and (is_set or is_message):
                    self._flows[self._variable(node)].add(subscription.channel)
        moves = [*self._moves()]
        while [True for value, targets in moves if self._spread(value, targets)]:
            pass

    def _spread(self, value: ast.AST, targets: list[Variable]) -> bool:
        channels = self.reached_by(value)
        grown = [target for target in targets if not channels <= self._flows[target]]
        for target in grown:
            self._flows[target] |= channels
        return bool(grown)

    def _moves(self) -> Iterator[tuple[ast.AST, list[Variable]]]:
        """Each value, with the variables that it goes to."""
        for node in self._nodes:
            match node:
                case ast.Assign(targets=[target, *_], value=value) | (
                    ast.AnnAssign(target=target, value=ast.expr() as value)
                    | ast.NamedExpr(target=target, value=value)
                    | ast.For(target=target, iter=value)
                    | ast.comprehension(target=target, iter=value)
                ):
                    parts = ast.walk(target)
                    stored = (p for p in parts if isinstance(getattr(p, "ctx", None), ast.Store))
                    yield value, [self._variable(part) for part in stored if name_of(part)]
                case ast.Return(value=ast.expr() as value):
                    yield value, [(None, getattr(self.function_of(node), "name", ""))]
                case ast.Call():
                    for called in self.definitions.get(name_of(node.func), ()):
                        names = called.args.args if isinstance(called, Function) else []
                        own = [one.arg for one in names if one.arg not in ("self", "cls")]
                        for given, name in zip(node.args, own, strict=False):
                            yield given, [(called, name)]

    def _variable(self, node: ast.AST) -> Variable:
        if isinstance(node, ast.Attribute):
            return None, node.attr
        return self.function_of(node), node.arg if isinstance(node, ast.arg) else name_of(node)


def _is_literal(node: ast.expr | None) -> bool:
    if isinstance(node, ast.Tuple):
        return all(map(_is_literal, node.elts))
    return isinstance(node, ast.Constant)
