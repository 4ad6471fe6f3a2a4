"""Results name files by their paths, which differ from one machine or checkout to the next."""

import re
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel


class Relocation:
    """Rewrites the given files and folders wherever data mentions them."""

    def __init__(self, moves: Mapping[str, str]) -> None:
        self._moves = {old: new for old, new in moves.items() if old != new}
        longest_first = sorted(self._moves, key=len, reverse=True)
        self._pattern = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, longest_first))})\b")

    def __call__(self, value: Any) -> Any:
        return self._moved(value) if self._moves else value

    def back(self) -> "Relocation":
        return Relocation({new: old for old, new in self._moves.items()})

    def _moved(self, value: Any) -> Any:
        match value:
            case str():
                return self._pattern.sub(lambda found: self._moves[found[0]], value)
            case dict():
                return {self._moved(key): self._moved(item) for key, item in value.items()}
            case BaseModel():
                return value.model_copy(update=self._moved(dict(value)))
            case list() | tuple():
                return getattr(value, "_make", type(value))(map(self._moved, value))
        return value
