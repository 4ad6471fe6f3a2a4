"""What a program may reach outside its test. The library asks before each doubtful call."""

import re
from pathlib import Path

# Files that only look like devices, and graphics cards, which only compute.
_HARMLESS = re.compile(
    r"/dev/(null|zero|full|tty|stdin|stdout|stderr|(fd|shm|dri|nvidia-caps)/.*|nvidia[^/]*|kfd|dxg)"
)


def refusal(call: str, target: str) -> str | None:
    """Why a call cannot go ahead, if it cannot."""
    if call == "open" and (_HARMLESS.fullmatch(target) or Path(target).is_dir()):
        return None
    if (call, target) == ("bind", "port 0"):  # libraries do it to see whether there is IPv6
        return None
    return cannot_step(f"{call} ({target})" if target else call)


def cannot_step(what: str) -> str:
    return f"{what} cannot run in simulated time; run this controller with --attach process"
