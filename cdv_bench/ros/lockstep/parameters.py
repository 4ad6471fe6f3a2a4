"""Parameters that never reach a node. ROS drops them in silence, so its defaults get tested."""

from collections.abc import Sequence

import yaml
from rclpy.node import Node

from cdv_bench.attach.controller import Controller
from cdv_bench.core.errors import InputError, unknown
from cdv_bench.core.spelling import is_slip


class GivenParameters:
    """What a controller's `parameters` and `parameter_files` are meant to set."""

    def __init__(self, controller: Controller) -> None:
        self._where = controller.where
        self._sections = {
            str(file): _sections(
                yaml.load((controller.folder / file).read_bytes(), yaml.BaseLoader)
            )
            for file in controller.parameter_files
        }

    def check(self, nodes: Sequence[Node]) -> None:
        """After a test, raise an InputError for a file or a name that missed these nodes.

        A file may hold sections for other programs, and a node may declare a parameter late or
        never. So only a file that reaches no node, and a near miss of a name, are mistakes.
        """
        given = {name for node in nodes for name in node._parameter_overrides}
        declared = {name for node in nodes for name in node._parameters}
        for name in sorted(given - declared):
            if any(is_slip(name, unset) for unset in declared - given):
                raise unknown("parameter", name, declared, self._where)
        names = {node.get_fully_qualified_name() for node in nodes}
        for file, sections in self._sections.items():
            if names and sections and not any("*" in name or name in names for name in sections):
                error = unknown("node", sections[0], names, self._where)
                raise InputError(f"{file} sets no node's parameters: {error.cause}", self._where)


def _sections(tree: object, path: str = "") -> list[str]:
    """The full names of the nodes in a parameter file, whose namespaces may be nested keys."""
    if not isinstance(tree, dict):
        return []
    if "ros__parameters" in tree:
        return [path]
    return [
        name for key, inner in tree.items() for name in _sections(inner, f"{path}/{key.strip('/')}")
    ]
