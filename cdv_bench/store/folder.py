"""A results folder on disk: its lock, its file names, and writes that are whole or absent."""

import fcntl
import re
from itertools import count
from pathlib import Path
from time import strftime
from typing import IO

from cdv_bench.core.errors import InputError, Where
from cdv_bench.run.input_states import DATABASE as DATABASE

_REPORTS = (
    "summary.json",
    "summary.md",
    "junit.xml",
    "coverage.xml",
    "report.html",
    "traceability.csv",
    "failures",
)


def file_stem(name: str) -> str:
    """A scenario's name is a safe file name already. It must not pass for a shrunk one, though."""
    return f"{name}_" if name.rstrip("_").endswith(".shrunk") else name


def new_folder(label: str) -> Path:
    """Make a folder under `results/` that no other campaign has."""
    stem = re.sub(r"\W+", "_", label)[:60] + strftime("-%Y%m%d-%H%M%S")
    for attempt in count(1):
        folder = Path("results", stem if attempt == 1 else f"{stem}-{attempt}")
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            continue
        except OSError as error:
            raise InputError(f"cannot be made: {error.strerror}", Where(folder)) from None
        break
    return folder


def require_unused(folder: Path, resumable: bool) -> None:
    """Nothing that a campaign writes may be there yet, whoever made it."""
    if (folder / DATABASE).exists():
        advice = "Add --resume to finish them, or choose" if resumable else "Choose"
        raise InputError(f"already holds results. {advice} another --out", Where(folder))
    for name in (name for name in _REPORTS if (folder / name).exists()):
        raise InputError(f"already holds results: {name}. Choose another --out", Where(folder))


def lock(folder: Path) -> IO[bytes]:
    """Claim a folder until the returned file is closed, or this process ends in any way."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file = (folder / ".lock").open("ab")
    except OSError as error:
        raise InputError(f"cannot hold results: {error.strerror}", Where(folder)) from None
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise InputError("another campaign is writing this folder", Where(folder)) from None
    return file


def write_whole(path: Path, text: str) -> None:
    """Write a file so that a crash or a full disk never leaves half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.write_text(text, encoding="utf-8", errors="replace")
    draft.replace(path)
