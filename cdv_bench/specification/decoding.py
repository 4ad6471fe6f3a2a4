"""A file's bytes as text, in the encodings that spreadsheets and editors save."""

import re
from pathlib import Path

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import MAX_FILE_BYTES


def read_saved(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", Where(path)) from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"is larger than the limit of {MAX_FILE_BYTES / 2**20:g} MiB", Where(path))
    if not data:
        raise InputError("is empty", Where(path))
    return decoded(data)


def decoded(data: bytes) -> str:
    """By its byte order mark, or else as UTF-8 or Windows-1252, with every line end a newline."""
    from bs4 import UnicodeDammit  # here, since only a bench with a specification needs it

    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return re.sub(r"\r\n?", "\n", text or "")
