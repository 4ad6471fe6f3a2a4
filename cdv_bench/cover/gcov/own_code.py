"""Which files and lines of a compiled program are the user's own, and so are measured."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

_UNITS = {".c", ".cc", ".cpp", ".cxx", ".c++", ".C"}
_SYSTEM = ("/usr/include", "/usr/lib", "/usr/local/include", "/usr/local/lib", "/opt/ros")
# Each marks a tree of what is generated or installed, such as the code of messages.
_NOT_SOURCES = ("CMakeCache.txt", "share/ament_index", "conda-meta", "pyvenv.cfg")
_MARK = re.compile(r"\b(?:LCOV|GCOVR?)_EXCL_(BR_)?(LINE|START|STOP)\b")
_LOGGING = re.compile(r"\s*(RCLCPP|RCUTILS_LOG)_(DEBUG|INFO|WARN|ERROR|FATAL)")
_BRACES = re.compile(r"[\s{}();]*(//.*)?")


def packages_of(files: Iterable[Path]) -> frozenset[Path]:
    """The folders of the user's packages, from all the files that went into a program."""
    units = (file for file in files if file.suffix in _UNITS)
    return frozenset(_package(unit) for unit in units if not _is_foreign(unit))


def own_name(file: Path, packages: Iterable[Path]) -> str | None:
    """A file's path from its package on, or None if it is not the user's."""
    package = max((folder for folder in packages if file.is_relative_to(folder)), default=None)
    if package is None or _is_foreign(file) or not file.is_file():
        return None
    name = file.relative_to(package)
    # Any other folder is named as its checkout happens to be.
    return str(package.name / name if (package / "package.xml").is_file() else name)


def _package(unit: Path) -> Path:
    for manifest in ("package.xml", "CMakeLists.txt"):
        for folder in unit.parents:
            if (folder / manifest).is_file():
                return folder
    return unit.parents[1] if unit.parent.name == "src" else unit.parent


def _is_foreign(file: Path) -> bool:
    """The nearest folder that says what it is decides. A build in the source tree is source."""
    for folder in file.parents:
        if os.path.lexists(folder / "CMakeLists.txt") and "_deps" not in folder.parts:
            return False
        if str(folder) in _SYSTEM or any(os.path.lexists(folder / mark) for mark in _NOT_SOURCES):
            return True
    return False


class Exclusions:
    """The numbers of a file's lines that are left out, by lcov's marks or as no test's business.

    `branches` also has ROS's logging macros, whose own choices no test can steer.
    `braces` are left out where only an exception's clean-up is there.
    """

    def __init__(self, text: str) -> None:
        self.lines: set[int] = set()
        self.branches: set[int] = set()
        self.braces: set[int] = set()
        is_inside = {"": False, "BR_": False}
        is_logging = False
        for number, line in enumerate(text.split("\n"), 1):
            marks = dict(_MARK.findall(line))
            for kind, numbers in (("", self.lines), ("BR_", self.branches)):
                if marks.get(kind) in ("START", "STOP"):
                    is_inside[kind] = marks[kind] == "START"
                if is_inside[kind] or kind in marks:
                    numbers.add(number)
            if is_logging or _LOGGING.match(line):
                self.branches.add(number)
                is_logging = not re.search(r"\)\s*;", line)
            if _BRACES.fullmatch(line):
                self.braces.add(number)
