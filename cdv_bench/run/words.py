"""The values that requirements look for in events: `never(event(...))` holds of a misspelt one.

A value is refused before any test where all the possible ones are known. Any other must turn up
in some test, unless the controller's source spells it.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from types import CodeType

from cdv_bench.attach.controller import Controller
from cdv_bench.attach.source import Source
from cdv_bench.bench import Bench
from cdv_bench.check.matching import ABSENT, LEFT_OUT, matches, part_of
from cdv_bench.check.needs import Mention, Needs
from cdv_bench.core.channel import Channel
from cdv_bench.core.errors import InputError, Where, unknown
from cdv_bench.core.spelling import is_slip
from cdv_bench.core.trace import ACTION, BENCH, CONTROLLER, STATE, Event
from cdv_bench.cover.labels import state_labels
from cdv_bench.cover.states import Machines
from cdv_bench.ros.interfaces import (
    LIST,
    MESSAGE,
    NUMBER,
    TEXT,
    check_channel,
    field_at,
    kind_of,
    type_words,
)

Mentions = Mapping[Mention, Where]

_TEXTS_KEPT = 200  # enough to find what a slip meant, and a bound on text that never repeats


def doubtful_words(
    bench: Bench, source: Source | None = None, in_process: bool = False
) -> Mentions:
    """Refuse what can never come, and give what a verdict rests on that only a test can show."""
    vocabulary = _Vocabulary(bench, source, in_process)
    sure = {
        mention
        for mention, where in bench.judged.mentions.items()
        if vocabulary.knows(mention, where)
    }
    needs = [requirement.needs for requirement in bench.requirements if not requirement.waived]
    needs += [cover.needs_to_fail for cover in bench.coverage]
    return {
        mention: at for mention, at in Needs.union(needs).mentions.items() if mention not in sure
    }


class _Vocabulary:
    def __init__(self, bench: Bench, source: Source | None, in_process: bool) -> None:
        self._bench, self._traced = bench, source if in_process else None
        self._channels = {channel.name: channel for channel in bench.channels}
        self._spelt = {*texts_in(source.code.values())} if source else set()

    def knows(self, mention: Mention, where: Where) -> bool:
        if mention.of_sender:
            return mention.wanted in (BENCH, CONTROLLER)
        channel = self._channels.get(mention.event)
        is_typed = channel is not None and _fits_type(mention, channel, where)
        if not _is_text(mention.wanted):
            return is_typed or not mention.path or mention.event in self._bench.words
        if (listed := self._listed(mention.event)) is not None:
            self._require(mention, listed, where)
            return True
        if mention.event == STATE:
            return self._is_anothers_state(mention.wanted, where)
        return mention.wanted in self._spelt and not (channel and channel.direction == "input")

    def _listed(self, event: str) -> Collection[str] | None:
        return self._bench.space.alphabet.calls if event == ACTION else self._bench.words.get(event)

    def _require(self, mention: Mention, listed: Collection[str], where: Where) -> None:
        for word in mention.wanted if isinstance(mention.wanted, tuple) else [mention.wanted]:
            if word not in listed:
                error = unknown(f"value of {mention.event}", word, map(str, listed), where)
                advice = "" if mention.event == ACTION else "; Bench(words=...) must list them all"
                raise InputError(error.cause + advice, where)

    def _is_anothers_state(self, name: str, where: Where) -> bool:
        """Whether only another of the bench's controllers has it. If none can, it is an error."""
        if (own := self._own_states) is None or name in own:
            return False
        others = [*map(_labels_of, self._bench.controllers.values())]
        found = any(name in other for other in others if other)
        if not found and None not in others:
            raise unknown("state of the controller", name, own, where)
        return found

    @cached_property
    def _own_states(self) -> set[str] | None:
        return state_labels(self._traced.modules) if self._traced else None


def _labels_of(controller: Controller) -> set[str] | None:
    targets = controller.plain or controller.rclpy
    try:
        source = targets and Source(targets, controller.where, controller.cover)
    except InputError:
        return None
    return state_labels(source.modules) if source else None


def texts_in(constants: Iterable[object]) -> Iterator[str]:
    """The string literals of compiled code."""
    for constant in constants:
        if isinstance(constant, CodeType | tuple | frozenset):
            yield from texts_in(constant.co_consts if isinstance(constant, CodeType) else constant)
        elif isinstance(constant, str):
            yield constant


def _is_text(wanted: object) -> bool:
    words = wanted if isinstance(wanted, tuple) else (wanted,)
    return all(isinstance(word, str) for word in words) and bool(wanted)


def _fits_type(mention: Mention, channel: Channel, where: Where) -> bool:
    """False if the channel's type is not installed. A field or value that it lacks is an error."""
    path = ".".join(filter(None, [channel.field, mention.path]))
    # Looking a type up without ROS takes 0.1 s, so the usual one is taken on trust.
    is_string = type_words(channel.type)[-1] == "String" and path == "data"
    if is_string and isinstance(mention.wanted, str):
        return True
    if (cls := check_channel(channel)) is None:
        return False
    held = field_at(cls, path, where).kind
    if mention.wanted is not None and held != kind_of(mention.wanted):
        subject = mention._replace(wanted=None)
        cause = f"{subject} is {held}, so it is never {mention.wanted!r}; {_ADVICE[held]}"
        raise InputError(cause, where)
    return True


_ADVICE = {
    LIST: "give a list, or a predicate",
    MESSAGE: "give a dict of some of its fields, or the Channel a field=",
    TEXT: "give text, or a set of texts to choose from",
    NUMBER: "give a number or a Boolean, or a set of them to choose from",
}


class Hearing:
    """Which of the doubtful words one trace has not had so far."""

    def __init__(self, words: Mentions) -> None:
        self._words = dict(words)
        self._instead: dict[Mention, set[str]] = {mention: set() for mention in words}

    def feed(self, events: Iterable[Event], machines: Machines | None = None) -> "Hearing":
        """A state counts once a machine that has it runs, whether or not it is entered."""
        states = (name for machine in (machines or {}).values() for name in machine.states)
        named = {mention.event for mention in self._words}
        for event in (*events, *(Event(0, CONTROLLER, BENCH, STATE, name) for name in states)):
            if event.name in named:
                for mention in [mention for mention in self._words if mention.event == event.name]:
                    self._hear(mention, event)
        return self

    def _hear(self, mention: Mention, event: Event) -> None:
        value = event.sender if mention.of_sender else part_of(event.value, mention.path)
        is_there = value is not ABSENT and value is not LEFT_OUT
        if matches(mention.wanted, value) if _is_text(mention.wanted) else is_there:
            del self._words[mention]
        elif isinstance(value, str) and len(self._instead[mention]) < _TEXTS_KEPT:
            self._instead[mention].add(value)

    @property
    def unheard(self) -> dict[str, str]:
        """Each with its line, and a text that did come and that it may be a slip for, or ''."""
        return {
            f"{mention} ({Where(Path(where.file).name, where.line)})": self._meant(mention)
            for mention, where in self._words.items()
        }

    def _meant(self, mention: Mention) -> str:
        alike = (text for text in self._instead[mention] if is_slip(str(mention.wanted), text))
        return min(alike, default="")
