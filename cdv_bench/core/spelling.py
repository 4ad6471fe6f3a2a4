"""Telling a slip of the keyboard from another word: `raedy` is one, and `unsafe` is not."""

import re
from difflib import SequenceMatcher


def is_slip(written: str, meant: str) -> bool:
    """Whether two texts differ only in case and separators, or in how their words are spelt."""
    ours, theirs = _words(written), _words(meant)
    if "".join(ours) == "".join(theirs):
        return True
    return len(ours) == len(theirs) and all(map(_is_same_word, ours, theirs))


def _words(text: str) -> list[str]:
    return re.findall(r"\d+|[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())


def _is_same_word(a: str, b: str) -> bool:
    """A prefix or another number changes the meaning."""
    alike = sorted(a) == sorted(b) or SequenceMatcher(None, a, b).ratio() >= 0.8
    return a == b or (a.isalpha() and a[0] == b[0] and alike)
