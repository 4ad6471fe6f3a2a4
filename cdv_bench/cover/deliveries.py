"""The ways in which an input can go wrong: what a bench allows, and what one test delivered."""

from typing import Literal

from pydantic import BaseModel

SILENT, STALE, LATE, OUT_OF_RANGE, UNKNOWN = "silent", "stale", "late", "out_of_range", "unknown"
KINDS = (SILENT, STALE, LATE, OUT_OF_RANGE, UNKNOWN)
LATE_AFTER = 0.1  # s: more than a healthy network takes, and about the shortest usual timeout
FAR_OUT = 1e6  # beyond every range in SI units, and still finite when it is squared

Payload = Literal["flag", "whole", "number", "text", "picture", "message"]


class Delivered(BaseModel):
    """What reached the controller on one channel in one test.

    `kinds` has those that happened: a silence with its longest, and a stale or late message with
    its greatest age, in seconds. `span` is the least and greatest of a channel of single numbers.
    `words` has the different texts, and is None if there were too many to keep.
    """

    count: int = 0
    kinds: dict[str, float] = {}
    span: tuple[float, float] | None = None
    words: list[str] | None = []


class Prospect(BaseModel):
    """Whether the bench, as declared, can make one kind happen on one channel.

    It is `declared` if a fault or a part does so, and `open` if only code that we cannot judge
    might. `why` names either, or says why it is `impossible`. `add` is the line that would do it.
    """

    status: Literal["declared", "open", "impossible", "meaningless"]
    why: str = ""
    add: str = ""


class InputInfo(BaseModel):
    """An input channel. `vocabulary` has the words that are not unknown, if that can be told.

    `sayable` has every word that can come on it, and is None if code may make up others.
    `is_fed` is False only if nothing can send on it.
    """

    name: str
    topic: str
    payload: Payload
    sampled: bool
    prospects: dict[str, Prospect]
    vocabulary: list[str] | None = None
    sayable: list[str] | None = None
    is_fed: bool = True


class Surroundings(BaseModel):
    """What lies round the controller's source, and so decides which of it can run.

    `entries` are the names that the bench calls. The source `is_whole` if no other code of the
    controller's can call into it. `topics_are_known` if only the channels reach its subscriptions,
    under the names that it gives them. `spelt` has its texts that the bench's code has too.
    """

    inputs: list[InputInfo]
    entries: list[str] = []
    is_whole: bool = False
    topics_are_known: bool = False
    outputs: list[str] = []  # their topics, on which a node can hear itself
    spelt: list[str] = []
