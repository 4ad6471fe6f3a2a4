"""Parameters that never reach a node. ROS drops them in silence, so its defaults get tested."""

from collections.abc import Sequence

from rclpy.node import Node

from cdv_bench.attach.controller import Controller
from cdv_bench.core.errors import InputError, unknown
from cdv_bench.core.spelling import is_slip
from cdv_bench.ros.arguments import flattened
from cdv_bench.ros.parameter_file import sections_in


class GivenParameters:
    """What a controller's `parameters` and `parameter_files` are meant to set."""

    def __init__(self, controller: Controller) -> None:
        self._where = controller.where
        self._named = {name for name, _ in flattened(controller.parameters)}
        self._sections = {
            str(file): sections_in(controller.folder / file) for file in controller.parameter_files
        }

    def check(self, nodes: Sequence[Node]) -> None:
        """After a test, raise an InputError for a file or a name that missed these nodes.

        A file may hold sections for other programs, and a node may declare a parameter late or
        never. So only a file that reaches no node, and a near miss of a name, are mistakes.
        """
        given = {name for node in nodes for name in node._parameter_overrides}
        declared = {name for node in nodes for name in node._parameters}
        self._check(given, declared, {node.get_fully_qualified_name() for node in nodes})

    def check_announced(self, declared: set[str], names: set[str]) -> None:
        """As `check`, for other processes' nodes: from their full names and what they declared."""
        filed = (
            name
            for sections in self._sections.values()
            for section in sections
            for name in section
            if section.name in names or section.name == "/**"
        )
        self._check({*self._named, *filed}, declared, names)

    def _check(self, given: set[str], declared: set[str], names: set[str]) -> None:
        for name in sorted(given - declared):
            if any(is_slip(name, unset) for unset in declared - given):
                raise unknown("parameter", name, declared, self._where)
        for file, sections in self._sections.items():
            meant = [section.name for section in sections]
            if names and meant and not any("*" in name or name in names for name in meant):
                error = unknown("node", meant[0], names, self._where)
                raise InputError(f"{file} sets no node's parameters: {error.cause}", self._where)
