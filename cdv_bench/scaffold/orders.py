"""Actions that give a node something to do: messages, requests, goals and keys."""

import ast
from collections.abc import Iterable, Mapping
from keyword import iskeyword
from pathlib import Path

from cdv_bench.scaffold.python_source import Code, call, literal
from cdv_bench.scaffold.survey import Connection

_MOST_FIELDS = 6  # drawing more at random seldom makes an order that means anything
_KNOWN_WORD = 4  # times as likely as one that the node has never heard of


def _pose(path: str) -> dict[str, object]:
    place = {f"{path}.position.{axis}": call("Range", -2, 2) for axis in "xy"}
    return {**place, f"{path}.orientation.w": 1.0}


def _twist(prefix: str) -> dict[str, object]:
    return {f"{prefix}linear.x": call("Range", 0, 0.2), f"{prefix}angular.z": call("Range", -1, 1)}


# By type, what to put in which fields: a value, or the code of a domain to draw it from.
_CONTENTS = {
    "geometry_msgs/Twist": _twist(""),
    "geometry_msgs/TwistStamped": _twist("twist."),
    "geometry_msgs/PoseStamped": {"header.frame_id": "map", **_pose("pose")},
    "nav2_msgs/NavigateToPose": {"pose.header.frame_id": "map", **_pose("pose.pose")},
}
_DOMAINS = {
    "boolean": call("Choice", [True, False]),
    **dict.fromkeys(("float", "double"), call("Range", 0.5, 2)),
    **{f"{u}int{bits}": call("Integers", 1, 3) for u in ("", "u") for bits in (8, 16, 32, 64)},
}


class Vocabulary:
    """What a node's Python compares its input with, which says what it hopes to be given.

    `keys` are single characters. `values` has the constants for each chain of attributes, such as
    `msg.goal.x`. `prompts` is the number of calls of `input`.
    """

    def __init__(self, files: Iterable[Path]) -> None:
        self.values: dict[str, list[object]] = {}
        self.prompts = 0
        words: list[object] = []
        for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
            match node:
                case ast.Compare(left, [ast.Eq() | ast.NotEq() | ast.In()], [right]):
                    self.values.setdefault(ast.unparse(left), []).extend(_constants(right))
                case ast.Match(subject, cases):
                    patterns = (case.pattern for case in cases)
                    self.values.setdefault(ast.unparse(subject), []).extend(_constants(*patterns))
                case ast.Dict(keys):
                    words += _constants(*filter(None, keys))
                case ast.Call(ast.Name("input")):
                    self.prompts += 1
        words += [value for values in self.values.values() for value in values]
        # Control characters, such as Ctrl-C and Escape, would only end the node.
        texts = {word for word in words if isinstance(word, str)}
        self.keys = sorted(text for text in texts if len(text) == 1 and text.isprintable())

    def domain(self, path: str, kind: str) -> Code | None:
        """For a field of a ROS type, or None if there is no telling what it should hold."""
        wanted = {"string": str, "float": float, "double": float}.get(kind, int)
        compared = {
            wanted(value): None
            for name, values in self.values.items()
            for value in values
            if name.endswith(f".{path}") and kind not in ("boolean", "list")
            if isinstance(value, str if wanted is str else int | float)
        }
        if compared and wanted is str:
            return call("Choice", {**dict.fromkeys(compared, _KNOWN_WORD), "something else": 1})
        return call("Choice", list(compared)) if compared else _DOMAINS.get(kind)


def _constants(*trees: ast.AST) -> list[object]:
    nodes = (node for tree in trees for node in ast.walk(tree))
    return [node.value for node in nodes if isinstance(node, ast.Constant)]


def typing(vocabulary: Vocabulary) -> Code | None:
    """An action for the bench's `keyboard`. Keys are held down, as each moves a robot little."""
    if vocabulary.prompts:
        draws = {f"line{n + 1}": call("Range", -1, 1) for n in range(vocabulary.prompts)}
        return call("Action", "type", Code("answer"), draws=draws)
    draws = {"key": call("Choice", vocabulary.keys), "times": call("Integers", 1, 20)}
    return call("Action", "type", Code("press"), draws=draws) if vocabulary.keys else None


def order(connection: Connection, channel: str | None, vocabulary: Vocabulary) -> Code | None:
    """An action that sends on an input's `channel`, or calls what the node serves."""
    contents = _CONTENTS.get(connection.type) or {
        path: vocabulary.domain(path, kind) for path, kind in connection.fields
    }
    if None in contents.values() or len(contents) > _MOST_FIELDS:
        return None
    draws: dict[str, object] = {}
    message: dict[str, object] = {}
    for path, content in contents.items():
        if isinstance(content, Code):
            name = "_".join(path.split(".")[-2:])
            name += "_" * (iskeyword(name) or name == "stage")
            draws[name], content = content, Code(name)
        _put(message, path, content)
    is_one_field = channel and connection.type.startswith("std_msgs/") and [*message] == ["data"]
    body = literal(message["data"] if is_one_field else message)
    value = Code(f"lambda {', '.join(draws)}: {body}" if draws else body)
    options: Mapping[str, object] = {"draws": draws} if draws else {}
    if channel:
        return call("Publish", f"send {channel}", channel, value, **options)
    if connection.role == "served service":
        return call("CallService", f"call {connection.name}", connection.name, value, **options)
    name = connection.name
    return call("SendGoal", f"goal {name}", name, value, wait=False, **options)


def _put(message: dict[str, object], path: str, value: object) -> None:
    name, _, rest = path.partition(".")
    if rest:
        _put(message.setdefault(name, {}), rest, value)  # type: ignore[arg-type]
    else:
        message[name] = value
