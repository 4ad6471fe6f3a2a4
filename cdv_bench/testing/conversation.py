"""The messages of one unit test, whatever carried them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from cdv_bench.agentspeak.parser import parse_formula
from cdv_bench.check.matching import ANY, matches
from cdv_bench.core.channel import Plain
from cdv_bench.terms.terms import show
from cdv_bench.terms.unify import match

TERM = "term"  # the type of an AgentSpeak message
RESPONSE = "response"  # the name of a service's answer
_SHOWN = 60  # about a screen of messages under a failed test


@dataclass(frozen=True, eq=False)
class Message:
    """`name` is a topic, a service, a channel or a performative; `time` is in seconds.

    A topic's messages have no receiver. `answer` replies to a question or a service request.
    """

    time: float
    sender: str
    receiver: str | None
    name: str
    value: Plain
    type: str = ""
    answer: Callable[[Plain], object] | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        to = f" -> {self.receiver}" if self.receiver else ""
        value = show(self.value) if self.type == TERM else repr(self.value)
        return f"{self.sender}{to}: {self.name} {value}"

    def __getitem__(self, key: str) -> Plain:
        return self.value[key]

    def fits(self, wanted: object) -> bool:
        """A value, a set of them, some fields or a predicate; for a term, text to unify with."""
        if self.type == TERM and isinstance(wanted, str):
            return match(parse_formula(wanted), self.value) is not None
        return matches(wanted, self.value)

    @property
    def fields(self) -> list[str]:
        return list(self.value) if isinstance(self.value, Mapping) else []


def wanted_text(name: str | None, value: Plain) -> str:
    return (name or "any message") + ("" if value is ANY else f" {value!r}")


class Conversation(list[Message]):
    def __str__(self) -> str:
        earlier = [f"({len(self) - _SHOWN} earlier messages)"] * (len(self) > _SHOWN)
        lines = [f"{message.time:9.3f} s  {message}" for message in self[-_SHOWN:]]
        return "\n".join(earlier + lines) or "(no messages)"
