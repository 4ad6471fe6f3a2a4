"""For each input and each way of going wrong: did it happen, and could it have?"""

from collections import Counter
from typing import Literal, NamedTuple

from cdv_bench.cover.deliveries import (
    FAR_OUT,
    KINDS,
    LATE,
    SILENT,
    STALE,
    UNKNOWN,
    Delivered,
    InputInfo,
)
from cdv_bench.report.wording import counted

Status = Literal["happened", "never", "cannot", "not_applicable", "not_known"]

_MOST_WORDS = 1000  # kept of a campaign, since some texts never repeat


class Exposure(NamedTuple):
    """One kind on one channel. `worst_s` is the longest silence, or the greatest age.

    `why` says what could have caused it, or why nothing can. `add` is the line that would.
    """

    status: Status
    tests: int = 0
    worst_s: float | None = None
    why: str = ""
    add: str = ""

    @property
    def is_unshown(self) -> bool:
        return self.status in ("never", "cannot")

    @property
    def text(self) -> str:
        if self.status == "happened":
            worst = f", up to {self.worst_s:.3g} s" if self.worst_s else ""
            return counted(self.tests, "test") + worst
        return {"not_applicable": "–", "not_known": "not known"}.get(self.status, self.status)


def spoken(kind: str) -> str:
    return kind.replace("_", " ")


class InputTally:
    """`words` is None once there have been too many. `span` is of a channel of single numbers."""

    def __init__(self, info: InputInfo) -> None:
        self.info, self.messages = info, 0
        self.words: set[str] | None = set()
        self.span: tuple[float, float] | None = None
        self._tests: Counter[str] = Counter()
        self._worst: dict[str, float] = {}
        self._vocabulary = None if info.vocabulary is None else set(info.vocabulary)

    def add(self, delivered: Delivered) -> None:
        self.messages += delivered.count
        kinds, words = dict(delivered.kinds), delivered.words
        if self._vocabulary is not None and not self._vocabulary.issuperset(words or ()):
            kinds[UNKNOWN] = 0.0
        self._tests.update(kinds.keys())
        for kind, seconds in kinds.items():
            self._worst[kind] = max(self._worst.get(kind, 0.0), seconds)
        if self.words is not None:
            self.words.update(words or ())
            self.words = None if words is None or len(self.words) > _MOST_WORDS else self.words
        if delivered.span:
            ends = [*delivered.span, *(self.span or ())]
            self.span = min(ends), max(ends)

    @property
    def exposures(self) -> dict[str, Exposure]:
        return {kind: self.exposure(kind) for kind in KINDS}

    def exposure(self, kind: str) -> Exposure:
        """What was delivered counts for more than what was declared."""
        info, prospect = self.info, self.info.prospects[kind]
        if tests := self._tests[kind]:
            is_timed = kind in (STALE, LATE) or (kind == SILENT and info.sampled)
            return Exposure("happened", tests, self._worst[kind] or None if is_timed else None)
        if prospect.status == "meaningless":
            return Exposure("not_applicable")
        if prospect.status == "impossible" and self._has_hidden_sender:
            return Exposure("never", why="an undeclared sender might cause it", add=prospect.add)
        if prospect.status == "impossible":
            return Exposure("cannot", why=prospect.why, add=prospect.add)
        if kind == UNKNOWN and info.payload == "text":
            if info.vocabulary is None:
                add = f'words={{"{info.name}": [...]}} in the Bench'
                return Exposure("not_known", why="its vocabulary is not known", add=add)
            if self.words is None:
                return Exposure("not_known", why="it carried too many different texts")
        verb = "can" if prospect.status == "declared" else "might"
        return Exposure("never", why=f"{prospect.why} {verb} cause it", add=prospect.add)

    @property
    def _has_hidden_sender(self) -> bool:
        """Whether something came that nothing declared could have sent."""
        prospects = self.info.prospects
        surprises = (prospects[kind].status == "impossible" for kind in self._tests)
        return any(surprises) or bool(self.messages and not self.info.is_fed)

    @property
    def sound_span(self) -> tuple[float, float] | None:
        """The span, unless an absurd value has stretched it."""
        return self.span if self.span and max(map(abs, self.span)) < FAR_OUT else None
