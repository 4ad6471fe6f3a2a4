"""A file's bytes as text, in the encodings that spreadsheets and editors save."""

import re
from pathlib import Path

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import MAX_FILE_BYTES

_WESTERN = "windows-1252"  # Excel's plain "CSV" in western Europe and the Americas
_ADVICE = 'Save it as UTF-8, which Excel calls "CSV UTF-8"'
# No file says which code page it is in. Another one, read as Windows-1252, gives letters that no
# one western language has together, or signs inside words.
_ALPHABETS = (
    "àâæçéèêëîïôœùûüÿ", "äöüßé", "áéíñóúü", "áàâãçéêíóôõú", "àèéìíòóù", "àçèéíïòóúü", "åæøé",
    "åäöé", "áéèëíïóöúü",
)  # fmt: skip
_SIGNS = "µºªø"  # letters that engineers use as signs in any language; Ø is a diameter
_GARBLED = re.compile(
    r"[Â-ß][^\0-\x7fÀ-ÿ]|â[^\0-\x7fÀ-ÿ]{2}"  # UTF-8 with a stray byte somewhere
    r"|[a-z][¡¢£¥¨¯³¸¹¼¾¿‚„†‡ˆ‰‹›”˜][a-z]"
)


def read_saved(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", Where(path)) from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"is larger than the limit of {MAX_FILE_BYTES / 2**20:g} MiB", Where(path))
    return decoded(data, path)


def decoded(data: bytes, file: str | Path) -> str:
    """By its byte order mark, or else as UTF-8 or Windows-1252, with every line end a newline."""
    from bs4 import UnicodeDammit  # here, since only a bench with a specification needs it

    reading = UnicodeDammit(data, user_encodings=["utf-8", _WESTERN])
    text = re.sub(r"\r\n?", "\n", reading.unicode_markup or "")
    if not data:
        raise InputError("is empty", Where(file))
    if "\0" in text:
        where = Where(file, 1 + text.count("\n", 0, text.index("\0")))
        raise InputError(f"is not UTF-8 text, since it holds a zero byte. {_ADVICE}", where)
    encoding = reading.original_encoding or ""
    if reading.contains_replacement_characters:
        place: int | None = 0
    elif encoding.startswith("utf-"):
        place = None
    else:
        place = _first_doubt(text) if encoding == _WESTERN else 0
    if place is not None:
        cause = "is not UTF-8, nor clearly Windows-1252 or UTF-16, so its letters could be misread"
        where = Where(file, 1 + text.count("\n", 0, place))
        raise InputError(f"{cause}. {_ADVICE}", where)
    return text


def _first_doubt(text: str) -> int | None:
    """Where a text that was read as Windows-1252 shows that it may be in another encoding."""
    if garbled := _GARBLED.search(text):
        return garbled.start()
    alphabets = list(_ALPHABETS)
    for found in re.finditer(r"[^\0-\x7f]", text):
        if (letter := found[0].lower()).isalpha() and letter not in _SIGNS:
            alphabets = [alphabet for alphabet in alphabets if letter in alphabet]
            if not alphabets:
                return found.start()
    return None
