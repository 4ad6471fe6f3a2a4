"""A protocol as the property of a requirement, and as a gate on the bus or among agents."""

from collections.abc import Sequence
from copy import copy
from operator import attrgetter
from pathlib import Path

from pydantic import JsonValue

from cdv_bench.agentspeak.messages import Message
from cdv_bench.check.needs import Needs
from cdv_bench.check.node import duration
from cdv_bench.check.protocol.events import is_message
from cdv_bench.check.protocol.machine import Machine
from cdv_bench.check.protocol.monitor import Conversation
from cdv_bench.check.protocol.parser import load_protocol
from cdv_bench.check.protocol.projection import project
from cdv_bench.check.protocol.split import blind_spot
from cdv_bench.check.verdict import Failure, Judgement, Verdict
from cdv_bench.core.bus import Gate
from cdv_bench.core.clock import NEVER, SECOND
from cdv_bench.core.errors import InputError, Where, caller
from cdv_bench.core.trace import HELD, Event, Trace
from cdv_bench.terms.terms import (
    Operand,
    Struct,
    Term,
    Var,
    event_term,
    is_atom,
    message_term,
    show,
)

_MAX_WARNINGS = 10  # the first few tell the story, and each is stored with the test


class Protocol:
    """The events on the channels that a `.gt` file names must follow it.

    `file` is relative to the Python file that names it. Silence for `timeout` seconds, where the
    protocol may not end, is a warning. `only` projects it onto some participants.
    """

    holds_back = False

    def __init__(
        self, file: str | Path, *, timeout: float | None = None, only: Sequence[str] = ()
    ) -> None:
        self.file = Path(caller().file).parent / file
        self.files = (self.file,)
        self.timeout = NEVER if timeout is None else duration(timeout, "timeout")
        self.definition = load_protocol(self.file)
        only = (only,) if isinstance(only, str) else only
        self.machine = Machine(project(self.definition, only) if only else self.definition)

    def __repr__(self) -> str:
        return f"follows {self.file.name}"

    @property
    def branches(self) -> list[str]:
        """Everything that a judgement can list as covered."""
        return self.machine.branches

    @property
    def needs(self) -> Needs:
        """The channels whose events the protocol names."""
        return Needs(events=self._channels())

    def _channels(self) -> dict[str, Where]:
        found: dict[str, Where] = {}
        for take in self.definition.takes():
            where = self.definition.at(take.line)
            for shape in self.machine.vocabulary.expansions(take.pattern):
                if not is_message(shape) or not is_atom(shape.args[2]):
                    cause = f"{show(shape)} names no channel, as msg(From, To, channel, Value) does"
                    raise InputError(cause, where)
                found.setdefault(shape.args[2].functor, where)
        return found

    def monitor(self) -> "ProtocolMonitor":
        """A new monitor, for one trace."""
        return ProtocolMonitor(self.machine, frozenset(self._channels()), self.timeout)

    def among_agents(self) -> "Referee":
        """An `on_send` for a System of AgentSpeak agents."""
        return Referee(self.machine, self.holds_back)

    def blind_spot(self, *groups: Sequence[str]) -> str | None:
        """How monitors of these groups of participants could miss a violation, if they could."""
        return blind_spot(self.definition, groups)


class GatedProtocol(Protocol):
    """A message that would violate the protocol is held back, and its sender told."""

    holds_back = True

    def gate(self, events: Sequence[Event]) -> Gate:
        """A gate for one test, whose recorded `events` it follows as they grow."""
        return _BusGate(self.machine, frozenset(self._channels()), events)


class ProtocolMonitor:
    def __init__(self, machine: Machine, channels: frozenset[str], timeout: int) -> None:
        self._conversation = Conversation(machine)
        self._channels = channels
        self._timeout = timeout
        self._heard: int | None = None
        self._now = 0
        self._failure: Failure | None = None
        self._warnings: list[str] = []

    def feed(self, chunk: Trace) -> None:
        if len(chunk.times):
            self._heard = int(chunk.times[0]) if self._heard is None else self._heard
            self._now = int(chunk.times[-1])
        for event in sorted(chunk.events, key=attrgetter("time")):
            if event.name in self._channels and self._failure is None:
                self._take(event)
            elif _held(event) and event.value["channel"] in self._channels:
                self._warn([f"at {event.time / SECOND:g} s, {_held(event)} was held back"])

    def _take(self, event: Event) -> None:
        conversation, term = self._conversation, event_term(event)
        if conversation.sees(term):
            self._warn(self._silence(event.time))
            self._heard = event.time
            if not conversation.step(term):
                cause = f"{event.name} from {event.sender} is out of turn in the protocol"
                allowed = conversation.expectation().removeprefix("expected ")
                values: dict[str, JsonValue] = {"event": show(term), "allowed": allowed}
                self._failure = Failure(time=event.time / SECOND, cause=cause, values=values)

    def _silence(self, until: int) -> list[str]:
        heard, conversation = self._heard, self._conversation
        if heard is None or until - heard <= self._timeout or conversation.may_end:
            return []
        return [f"from {heard / SECOND:g} s, {conversation.silence((until - heard) / SECOND)}"]

    def _warn(self, warnings: list[str]) -> None:
        self._warnings += warnings[: _MAX_WARNINGS - len(self._warnings)]

    def deadline(self) -> int | None:
        if self._heard is None or self._timeout == NEVER or self._conversation.may_end:
            return None
        return None if self._failure else self._heard + self._timeout

    def finish(self) -> Judgement:
        conversation, warnings = self._conversation, list(self._warnings)
        verdict: Verdict = "passed" if conversation.seen else "not_checked"
        if self._failure:
            verdict = "failed"
        else:
            warnings += self._silence(self._now)
        if verdict == "passed" and not conversation.may_end:
            verdict = "inconclusive"
            warnings.append(f"the trace ended before the protocol; {conversation.expectation()}")
        return Judgement(
            verdict=verdict,
            activations=conversation.seen + bool(self._failure),
            margin=-1.0 if self._failure else None,
            failure=self._failure,
            warnings=warnings,
            covered=conversation.covered(),
        )


def _held(note: Event) -> Struct | None:
    """The message that a gate held back, if this is a note of one: a channel may be `held` too."""
    if note.name != HELD or type(note.value) is not dict or [*note.value] != ["channel", "value"]:
        return None
    return event_term(note._replace(name=note.value["channel"], value=note.value["value"]))


class _BusGate:
    """Steps on a message as it is sent, and on other events once they are recorded."""

    def __init__(self, machine: Machine, channels: frozenset[str], events: Sequence[Event]) -> None:
        self._conversation = self._before = Conversation(machine)
        self._channels = channels
        self._events = events
        self._read = 0
        self._gated: set[str] = set()
        self._passed: Struct | None = None

    def __call__(self, message: Event) -> bool:
        self._catch_up()
        if message.name not in self._channels:
            return True
        self._gated.add(message.name)
        self._before, self._passed = copy(self._conversation), event_term(message)
        return self._conversation.step(self._passed)

    def _catch_up(self) -> None:
        for event in self._events[self._read :]:
            if self._passed and _held(event) == self._passed:
                self._conversation = self._before  # a later gate refused what this one had passed
            elif event.name in self._channels and event.name not in self._gated:
                self._conversation.step(event_term(event))
            self._passed = None
        self._read = len(self._events)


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
        file = self.conversation.machine.definition.file
        word = "held back" if self._holds_back else "violated"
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


def _plain(term: Term) -> Operand:
    """Content as a protocol writes it: a string is an atom, and so is an unbound variable."""
    if type(term) is Struct:
        return Struct(term.functor, _plain(term.args), _plain(term.annotations))
    if type(term) is tuple:
        return tuple(map(_plain, term))
    return Struct("_") if type(term) is Var else Struct(term) if type(term) is str else term
