"""How a bench names the code under test."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import UnionType

from cdv_bench.attach.kinds import ATTACHMENTS
from cdv_bench.check.signals import Signal
from cdv_bench.core.errors import InputError, Where, caller

KeywordTypes = Mapping[str, tuple[type | UnionType, str]]  # each with how an error words it

FORMS = ("plain", "rclpy", "process")
_NAMES = (list | tuple, "a list")
_KEYWORDS: KeywordTypes = {
    "plain": (str | None, 'text, such as "file.py:function"'),
    "rclpy": (str | list | tuple | None, 'text, such as "package.module:main", or a list of it'),
    "process": (str | Path | list | tuple | None, "a command line, as text or a list"),
    **dict.fromkeys(("cover", "parameter_files", "ros_args", "watch"), _NAMES),
    **dict.fromkeys(("parameters", "remap"), (Mapping, "a dict")),
    "ready": (Signal | None, 'a condition, such as signal("warm") > 0'),
}


def check_keywords(declaration: object, keywords: KeywordTypes, where: Where) -> None:
    """Refuse a keyword that was given a value of the wrong type."""
    for name, (kind, wording) in keywords.items():
        if not isinstance(getattr(declaration, name), kind):
            raise InputError(f"{name}= takes {wording}", where)


@dataclass(frozen=True, kw_only=True)
class Controller:
    """The code under test, in each form that it has. The first form given is the default.

    `plain` (a function of a port) and `rclpy` (`main` functions or Node classes) are
    `module:name` or `file.py:name`. `process` is a command line or a launch file; left out, the
    `rclpy` form runs in a process of its own. Paths are relative to the bench's file.

    `parameters` go to the function or the node. A node also takes the YAML `parameter_files`,
    `remap` from old names to new, and any further `ros_args`.

    `cover` lists the modules, packages or files to measure, if not the controller's own package.
    `watch` lists node attributes to record as `node.NAME`. A process has `startup` seconds to
    subscribe, and over DDS runs at `speed` times real time. The scenario starts once `ready` holds.
    """

    plain: str | None = None
    rclpy: str | Sequence[str] | None = None
    process: str | Sequence[str] | None = None
    cover: Sequence[str] = ()
    parameters: Mapping[str, object] = field(default_factory=dict)
    parameter_files: Sequence[str | Path] = ()
    remap: Mapping[str, str] = field(default_factory=dict)
    ros_args: Sequence[str] = ()
    watch: Sequence[str] = ()
    speed: float = 1.0
    startup: float = 15.0
    ready: Signal | None = field(default=None, compare=False)
    where: Where = field(default_factory=caller, compare=False, repr=False)

    def __post_init__(self) -> None:
        check_keywords(self, _KEYWORDS, self.where)
        if not self.attachments:
            raise InputError("a Controller needs plain=, rclpy= or process=", self.where)
        if not self.speed > 0:
            raise InputError(f"speed must be above zero, not {self.speed}", self.where)

    @property
    def attachments(self) -> list[str]:
        """The ways that it can be attached, the default first."""
        given = {form for form in FORMS if getattr(self, form)}
        return [name for name, kind in ATTACHMENTS.items() if given.intersection(kind.forms)]

    @property
    def watched(self) -> list[str]:
        """The names under which the attributes in `watch` are recorded."""
        return [f"node.{name}" for name in self.watch]

    @property
    def folder(self) -> Path:
        """The folder of the file that declares it."""
        return Path(self.where.file).absolute().parent
