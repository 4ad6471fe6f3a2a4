"""A protocol among AgentSpeak agents."""

from pathlib import Path
from typing import Any

from cdv_bench.agentspeak.messages import Message
from cdv_bench.check.protocol.machine import Machine
from cdv_bench.check.protocol.monitor import Conversation
from cdv_bench.check.protocol.parser import load_protocol
from cdv_bench.core.terms import Struct, Var, message_term


class Referee:
    """Checks each `.send`.

    `violations` names each message held back, or else the first out of turn.
    """

    def __init__(self, machine: Machine, holds_back: bool) -> None:
        self.conversation = Conversation(machine)
        self.violations: list[str] = []
        self._holds_back = holds_back

    @classmethod
    def of(cls, file: Path, holds_back: bool) -> "Referee":
        return cls(Machine(load_protocol(file)), holds_back)

    def report(self) -> str:
        """A line for each message that was out of turn, or else the protocol's status."""
        file, word = (
            self.conversation.machine.definition.file,
            "held back" if self._holds_back else "violated",
        )
        lines = [f"{word}: {violation}" for violation in self.violations]
        lines += [self.conversation.status] * (self._holds_back or not lines)
        return "\n".join(f"{file}: {line}" for line in lines)

    def __call__(self, message: Message) -> bool:
        term = message_term(*message[:3], _plain(message.content))
        if self.conversation.step(term):
            return True
        if self._holds_back or not self.violations:
            self.violations.append(self.conversation.objection(term))
        return not self._holds_back


def _plain(term: Any) -> Any:
    """Content as a protocol writes it: a string is an atom, and so is an unbound variable."""
    if type(term) is Struct:
        return Struct(term.functor, _plain(term.args), _plain(term.annotations))
    if type(term) is tuple:
        return tuple(map(_plain, term))
    return Struct("_") if type(term) is Var else Struct(term) if type(term) is str else term
