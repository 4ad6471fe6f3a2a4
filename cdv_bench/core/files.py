"""Reading the files that users write, and finding the ones that we ship."""

from pathlib import Path

from cdv_bench.core.errors import BenchError, InputError, Where

MAX_FILE_BYTES = 16 * 2**20
MAX_NESTING = 100


def read_text(path: str | Path, limit: int = MAX_FILE_BYTES) -> str:
    """A UTF-8 file's text, without its byte order mark and with every line end as a newline."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", Where(path)) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError("is not UTF-8 text; save it as UTF-8", Where(path, line)) from None
    if len(text) > limit:
        raise InputError(f"is larger than the limit of {limit / 2**20:g} MiB", Where(path))
    return text


def shipped(name: str) -> Path:
    """A path under `worlds`, `models` or `agents`, in a checkout, a wheel or a colcon install."""
    root = Path(__file__).resolve().parents[2]
    prefixes = (folder / "share" / "cdv_bench" for folder in (root, *root.parents))
    for folder in (root, *prefixes):
        if (folder / "package.xml").is_file():
            return folder / name
    raise BenchError(f"this install has no share/cdv_bench folder above {root}; reinstall it")
