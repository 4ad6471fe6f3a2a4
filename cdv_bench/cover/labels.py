"""The labels that a controller's source gives its smach states, without running it."""

import ast
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

_ADDERS = ("add", "add_auto")
_WITHOUT_MACHINES = re.compile(r"smach(_ros)?|rclpy|numpy|tf2_\w+|\w+_(msgs|srvs|interfaces)")


def state_labels(modules: Mapping[str, Path]) -> set[str] | None:
    """Every label that these modules' machines can have; None if that cannot be told.

    It can be told if each label is written out, or is the `__name__` of something defined here,
    and no other code that they import could bring a machine.
    """
    trees = {name: ast.parse(path.read_bytes()) for name, path in modules.items()}
    if not all(_is_closed(name, modules[name], tree, modules) for name, tree in trees.items()):
        return None
    nodes = [node for tree in trees.values() for node in ast.walk(tree)]
    defined = {node.name for node in nodes if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    labels: set[str] = set()
    for label in _labels(nodes):
        match label:
            case ast.Constant(value=value):
                labels.add(str(value))
            case ast.Attribute(attr="__name__"):
                labels |= defined
            case _:
                return None
    return labels


def _labels(nodes: list[ast.AST]) -> Iterator[ast.AST | None]:
    """The first argument of whatever may add a state. None where that is not in plain sight."""
    calls = {node.func: node for node in nodes if isinstance(node, ast.Call)}
    for node in nodes:
        if isinstance(node, ast.Attribute) and node.attr in _ADDERS:
            call = calls.get(node)
            given = [*call.args, *call.keywords] if call else []
            if len(given) != 1 or isinstance(given[0], ast.Starred | ast.keyword):  # not a set's
                yield given[0] if given else None


def _is_closed(name: str, path: Path, tree: ast.AST, own: Collection[str]) -> bool:
    package = name.split(".")[: None if path.stem == "__init__" else -1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            if not all(_is_known(alias.name, name, own) for alias in node.names):
                return False
        elif isinstance(node, ast.ImportFrom):
            above = package[: len(package) + 1 - node.level] if node.level else []
            module = ".".join(filter(None, [*above, node.module]))
            are_own = all(f"{module}.{alias.name}" in own for alias in node.names)
            if not (are_own or _is_known(module, name, own)):
                return False
    return True


def _is_known(module: str, importer: str, own: Collection[str]) -> bool:
    top = module.partition(".")[0]
    if top == "cdv_bench":  # a built-in controller's `cover` lists all of its machine
        return module == top or importer.startswith("cdv_bench.")
    standard = top in sys.stdlib_module_names and top != "importlib"
    return module in own or standard or bool(_WITHOUT_MACHINES.fullmatch(top))
