"""What a program may reach outside its test. The library asks before each doubtful call."""

import re
from pathlib import Path

_NO_DEVICES = re.compile(r"/dev/(null|zero|full|tty|stdin|stdout|stderr|(fd|shm)/.*)")
# Libraries look for these, and compute without them if there are none.
_GRAPHICS_CARDS = re.compile(r"/dev/(nvidia.*|dri/.*|kfd|dxg)")


def refusal(call: str, target: str) -> str | None:
    """Why a call cannot go ahead, if it cannot."""
    if call == "open" and _is_harmless(Path(target)):
        return None
    if (call, target) == ("bind", "port 0"):  # libraries do it to see whether there is IPv6
        return None
    return cannot_step(f"{call} ({target})" if target else call)


def cannot_step(what: str) -> str:
    return f"{what} cannot run in simulated time; run this controller with --attach process"


def _is_harmless(path: Path) -> bool:
    if _GRAPHICS_CARDS.fullmatch(str(path)) and not path.exists():
        return True
    return bool(_NO_DEVICES.fullmatch(str(path))) or path.is_dir()
