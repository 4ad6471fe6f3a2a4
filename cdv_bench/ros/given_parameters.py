"""Parameters that never reach a node. ROS drops them in silence, so its defaults get tested."""

import re
from collections.abc import Sequence
from itertools import pairwise

from rclpy.node import Node

from cdv_bench.attach.controller import Controller
from cdv_bench.core.errors import InputError, unknown
from cdv_bench.core.spelling import is_slip
from cdv_bench.ros.arguments import flattened
from cdv_bench.ros.parameter_file import sections_in


class GivenParameters:
    """What a controller's `parameters`, `parameter_files` and `ros_args` are meant to set."""

    def __init__(self, controller: Controller) -> None:
        self._where = controller.where
        self._named = {name for name, _ in flattened(controller.parameters)}
        files = [*controller.parameter_files]
        for flag, value in pairwise(controller.ros_args):
            if flag in ("-p", "--param"):  # [NODE:]NAME:=VALUE
                self._named.add(value.partition(":=")[0].rpartition(":")[2])
            elif flag == "--params-file" and (controller.folder / value).is_file():
                files.append(value)
        self._sections = {str(file): sections_in(controller.folder / file) for file in files}

    def __bool__(self) -> bool:
        return bool(self._named or self._sections)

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
            if any(_reaches(section.name, node) for node in names)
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


def _reaches(section: str, node: str) -> bool:
    """As in rcl, `/*` stands for one word of a node's full name, and `/**` for any number."""
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    words = (wildcards.get(word, f"/{re.escape(word)}") for word in section.split("/")[1:])
    return bool(re.fullmatch("".join(words), node))
