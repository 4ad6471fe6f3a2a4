"""The user's node or command, named so that a bench in any folder can start it."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from cdv_bench.core.errors import InputError, Where
from cdv_bench.ros.parameter_file import read_parameters
from cdv_bench.scaffold.python_source import Code, call


class Program(NamedTuple):
    """An rclpy node's `place` and `name`, or the `words` of a command. Each Path is a file."""

    place: str | Path
    name: str
    words: Sequence[str | Path]
    parameter_files: Sequence[Path]
    remap: dict[str, str] | None = None

    @classmethod
    def named(cls, node: str | None, command: str | None, parameter_files: Sequence[Path]) -> Self:
        for file in parameter_files:
            read_parameters(file, {})  # rcl's own complaint would name no line
        if node:
            place, _, name = node.rpartition(":") if ":" in node else (node, "", "main")
            return cls(Path(place) if place.endswith(".py") else place, name, [], parameter_files)
        try:
            words = shlex.split(command or "")
        except ValueError as error:
            raise InputError(f"cannot be split into words: {error}", Where("--command")) from None
        if not words:
            raise InputError("is empty", Where("--command"))
        # The bench starts it in its own folder, so what is a file here must be named from there.
        files = [Path(word) if _is_local_file(word) else word for word in words]
        return cls("", "", files, parameter_files)

    @property
    def option(self) -> str:
        return "--command" if self.words else "--node"

    def renamed(self) -> Self | None:
        """With the name and namespace of the one node that its parameter files are for, if any."""
        sections = (
            section for file in self.parameter_files for section in read_parameters(file, {})
        )
        names = {section.name for section in sections if "*" not in section.name}
        if len(names) != 1:
            return None
        namespace, _, name = names.pop().rpartition("/")
        return self._replace(remap={"__node": name} | ({"__ns": namespace} if namespace else {}))

    def declaration(self, folder: Path | None) -> Code:
        """The Controller, for a bench in that folder, or else with absolute paths."""

        def seen_from_there(word: str | Path) -> str:
            if not isinstance(word, Path):
                return word
            return relative(word, folder) if folder else str(word.resolve())

        options: dict[str, object] = {"process": list(map(seen_from_there, self.words))}
        if not self.words:
            options = {"rclpy": f"{seen_from_there(self.place)}:{self.name}"}
        if self.parameter_files:
            options["parameter_files"] = list(map(seen_from_there, self.parameter_files))
        if self.remap:
            options["remap"] = self.remap
        return call("Controller", **options)


def _is_local_file(word: str) -> bool:
    return os.path.isfile(word) and not Path(word).is_absolute()  # noqa: PTH113 (it may be too long)


def relative(file: Path, folder: Path) -> str:
    return os.path.relpath(file.resolve(), folder.resolve())
