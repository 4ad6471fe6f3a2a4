"""A backtrace's addresses as functions, files and lines."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

_IN_LIBC = re.compile(r"(?:  #\d+ (\S+).* \(libc\.so.*\n)+")


def backtrace(frames: Sequence[tuple[str, int]]) -> str:
    """From each frame's file and its address there, innermost first. Lines need a `-g` build."""
    places: dict[tuple[str, int], str] = {}
    for file in dict.fromkeys(file for file, _ in frames):
        addresses = [address for other, address in frames if other == file]
        found = zip(addresses, _described(file, addresses), strict=False)
        places |= {(file, address): place for address, place in found}
    lines = (
        f"  #{depth} {places.get((file, address), '??')} ({Path(file).name}+{address:#x})"
        for depth, (file, address) in enumerate(frames)
    )
    return "\n".join(["Backtrace (most recent call first):", *lines]) if frames else ""


def outermost_libc_call(trace: str) -> str:
    """The function through which the program entered libc for the last time."""
    return found[1].lstrip("_") if (found := _IN_LIBC.search(trace)) else "a system call"


def _described(file: str, addresses: list[int]) -> list[str]:
    if not shutil.which("addr2line"):  # it comes with gcc, but the library may have been cached
        return []
    command = ["addr2line", "--demangle", "--functions", "--exe", file, *map(hex, addresses)]
    lines = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    return [
        function if line.endswith((":?", ":0")) else f"{function} at {line.partition(' (')[0]}"
        for function, line in zip(lines[::2], lines[1::2], strict=False)
    ]
