"""Compiles the C that is preloaded into a controller's processes, and keeps the library."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from cdv_bench.core.errors import BenchError, InputError


def compiler() -> str | None:
    """The C compiler, if there is one."""
    return shutil.which("cc") or shutil.which("gcc")


def compiled_library(sources: Sequence[Path], flags: Sequence[str] = ()) -> Path:
    """A shared library in the user's cache. Any headers among `sources` count for its name."""
    key = sha256(repr(([source.read_bytes() for source in sources], flags)).encode()).hexdigest()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cdv_bench")
    library = cache / f"{sources[0].stem}-{os.uname().machine}-{key[:16]}.so"
    if library.is_file():
        return library
    if not (program := compiler()):
        raise InputError("this attachment needs a C compiler: sudo apt install gcc")
    cache.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=cache) as folder:  # other workers may be at it too
        made = Path(folder, library.name)
        units = [str(source) for source in sources if source.suffix == ".c"]
        command = [program, "-O2", "-shared", "-fPIC", *units, *flags, "-o", str(made)]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise BenchError(f"{program} cannot compile {sources[0].name}:\n{done.stderr}")
        made.replace(library)
    return library
