"""The places in a module that can be mutated, with what the operators need to know of each."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

Function = ast.FunctionDef | ast.AsyncFunctionDef

_DECLARATIVE = ("annotation", "returns", "decorator_list", "pattern", "type_params", "bases")
_ROSPY_LOGGING = ("loginfo", "logwarn", "logerr", "logdebug")
_LOGGING = ("print", "logging", "logger", "log", "get_logger", "warnings", *_ROSPY_LOGGING)
_BUILT_IN = {
    **dict.fromkeys(("len", "int", "round"), "int"),
    **dict.fromkeys(("all", "any", "bool", "isinstance", "issubclass", "hasattr"), "bool"),
    **dict.fromkeys(("list", "sorted"), "list"),
    **{name: name for name in ("float", "str", "dict", "set", "tuple")},
}
_DISPLAYS: dict[type, str] = {
    ast.Compare: "bool",
    ast.JoinedStr: "str",
    ast.Tuple: "tuple",
    **dict.fromkeys((ast.List, ast.ListComp), "list"),
    **dict.fromkeys((ast.Dict, ast.DictComp), "dict"),
    **dict.fromkeys((ast.Set, ast.SetComp), "set"),
}


@dataclass(frozen=True)
class Site:
    """A node, and the field of its parent that it is in.

    `types` has the return type of each function whose name settles it.
    """

    node: ast.AST
    parent: "Site | None"
    field: str
    types: Mapping[str, str]

    def ancestors(self) -> Iterator[ast.AST]:
        site = self.parent
        while site:
            yield site.node
            site = site.parent

    @property
    def above(self) -> ast.AST | None:
        return next(self.ancestors(), None)

    @property
    def scope(self) -> str:
        """The enclosing classes and functions, and outside a function the name being assigned."""
        outer = [self.node, *self.ancestors()][::-1]
        names = [node.name for node in outer if isinstance(node, ast.ClassDef | Function)]
        if not any(isinstance(node, Function) for node in outer):
            names += [ast.unparse(node.target) for node in outer if isinstance(node, ast.AnnAssign)]
            names += [
                ast.unparse(node.targets[0]) for node in outer if isinstance(node, ast.Assign)
            ]
        return ".".join(names) or "<module>"

    @property
    def is_test(self) -> bool:
        """Whether it is the whole condition of a branch, a loop or a filter."""
        return self.field in ("test", "ifs", "guard")

    @property
    def decides(self) -> bool:
        """Whether it is a condition, or a part that `and`, `or` and `not` make one of."""
        return self.is_test or bool(
            self.parent and is_logical(self.parent.node) and self.parent.decides
        )

    def type_of(self, value: ast.expr) -> str:
        """The name of an expression's type if that is plain from the source, or else ''."""
        match value:
            case ast.Constant(constant):
                return type(constant).__name__
            case ast.UnaryOp(ast.Not()):
                return "bool"
            case ast.IfExp(_, first, last) | ast.BoolOp(_, [first, *_, last]):
                return self.type_of(first) if self.type_of(first) == self.type_of(last) else ""
            case ast.Call(ast.Name(name) | ast.Attribute(_, name)):
                return self.types.get(name, "")
        return _DISPLAYS.get(type(value), "")


def is_logical(node: ast.AST) -> bool:
    return isinstance(node, ast.BoolOp) or isinstance(getattr(node, "op", None), ast.Not)


def annotated_type(function: Function) -> str:
    """`list` for `list[int]`; '' for a function with no annotation."""
    written = function.returns
    kind = written.value if isinstance(written, ast.Subscript) else written
    return ast.unparse(kind).strip("'").lower() if kind else ""


def sites(module: ast.Module) -> Iterator[Site]:
    """Every node that can change what the module does, in the order of a walk from the top."""
    types: dict[str, str] = {}
    for function in (node for node in ast.walk(module) if isinstance(node, Function)):
        kind = annotated_type(function)
        types[function.name] = kind if types.get(function.name, kind) == kind else ""
    stack = [Site(module, None, "", _BUILT_IN | types)]
    while stack:
        yield (site := stack.pop())
        stack += reversed(list(_children(site)))


def _children(site: Site) -> Iterator[Site]:
    for field, value in ast.iter_fields(site.node):
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, ast.AST) and field not in _DECLARATIVE and not _is_inert(child):
                yield Site(child, site, field, site.types)


def _is_inert(node: ast.AST) -> bool:
    """Logging, assertions, formatting, and code that never runs when the module is imported."""
    match node:
        case ast.Expr(ast.Call(callee)):
            names = (getattr(part, "id", getattr(part, "attr", "")) for part in ast.walk(callee))
            return any(name.strip("_").lower() in _LOGGING for name in names)
        case ast.If(test):
            condition = ast.unparse(test)
            return condition == "__name__ == '__main__'" or "TYPE_CHECKING" in condition
    return isinstance(node, ast.Assert | ast.JoinedStr)
