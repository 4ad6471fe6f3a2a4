"""Whether the controller goes by wall time, in which case only speed 1 gives true verdicts.

Its processes append what they use to one file: compiled ones through `wall_time.c`, and Python
ones through `wall_time_patches.py`.
"""

import os
import re
from pathlib import Path
from tempfile import TemporaryFile

from cdv_bench.core.clock import SECOND
from cdv_bench.ros.native import compiled_library, compiler

NOTES = "CDV_WALL_TIME"
WATCHED_PYTHON = "CDV_WALL_TIME_PYTHON"  # set by a Python that reports for itself
# These tell the time for their own ends, such as heartbeats and the stamps of logs.
_MIDDLEWARE = re.compile(
    r"lib(rcl|rclcpp|rcl_(action|lifecycle|logging\w*)|rclcpp_(action|lifecycle)|rcutils|rcpputils"
    r"|rmw\w*|fast(rtps|dds|cdr)|foonathan\w*|tf2(_ros)?|spdlog|lttng\w*|urcu\w*|tracetools"
    r"|class_loader|console_bridge|component_manager|ssl|crypto|stdc\+\+|c|python3|[jt][ec]malloc"
    r"|[atl]san)[-.].*"
)
_WORDING = {
    "sleep": "sleeps in wall time, in {}",
    "reading": "reads the wall clock, in {}",
    "clock": "uses a Rate, a timer or a clock that does not follow /clock",
    "unseen": "may have wall timers, which cannot be seen in a Python that lacks cdv_bench",
}
_LASTING = ("timer", "unseen")


class WallTime:
    """One test's watch. `is_python` says that there is no compiled node to be overlooked."""

    def __init__(self, is_python: bool) -> None:
        self._notes = TemporaryFile()  # noqa: SIM115 (nameless, as a worker may be killed)
        self._unread = b""
        # In words, the first use that was seen.
        self.use: str | None = None
        if not is_python and not compiler():
            self.use = "may have wall timers, which the bench needs a C compiler (gcc) to see"

    def environment(self) -> dict[str, str]:
        """What makes the controller's processes report."""
        variables = {NOTES: f"/proc/{os.getpid()}/fd/{self._notes.fileno()}"}
        if compiler():
            library = compiled_library([Path(__file__).with_suffix(".c")])
            variables["LD_PRELOAD"] = f"{os.environ.get('LD_PRELOAD', '')} {library}".strip()
            # AddressSanitizer otherwise refuses to start behind any preloaded library.
            sanitizer = os.environ.get("ASAN_OPTIONS", "")
            variables["ASAN_OPTIONS"] = f"verify_asan_link_order=0:{sanitizer}"
        return variables

    def look(self, has_begun: bool) -> None:
        """Take in the reports. Before the test has begun only those count that last."""
        *lines, self._unread = (self._unread + self._notes.read()).split(b"\n")
        for line in lines:
            use, nanoseconds, place = line.decode(errors="replace").split("\t", 2)
            if not self.use and (has_begun or use in _LASTING):
                self.use = _worded(use, int(nanoseconds), place)

    def close(self) -> None:
        self._notes.close()


def _worded(use: str, nanoseconds: int, place: str) -> str | None:
    is_middleware = _MIDDLEWARE.fullmatch(Path(place).name)
    if use == "timer":
        timer = f"has a wall timer of {nanoseconds / SECOND:g} s"
        return timer if is_middleware else f"{timer}, in {place}"
    return None if is_middleware and use in ("sleep", "reading") else _WORDING[use].format(place)
