"""What every agent under test offers, be it a node, a state machine or an AgentSpeak agent."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cdv_bench.core.channel import Plain
from cdv_bench.testing.conversation import Message
from cdv_bench.testing.sandbox import Sandbox


@dataclass(frozen=True)
class Description:
    """An agent's definition and structure, and what it offers, each by name with its type."""

    running: bool
    behaviours: list[str]
    parameters: Mapping[str, object] = field(default_factory=dict)
    timers: Mapping[str, float] = field(default_factory=dict)
    initial: str | None = None
    transitions: list[tuple[str, str, str]] = field(default_factory=list)
    publishes: Mapping[str, str] = field(default_factory=dict)
    subscribes: Mapping[str, str] = field(default_factory=dict)
    serves: Mapping[str, str] = field(default_factory=dict)
    calls: Mapping[str, str] = field(default_factory=dict)


class Subject(ABC):
    """`inner` is the user's own object, whose state a test may read and set."""

    name: str
    inner: Any
    lab: Sandbox

    @abstractmethod
    def describe(self) -> Description: ...

    def hears(self, name: str) -> bool:
        """Whether `deliver` takes messages of this name. Those on ROS topics go by the graph."""
        return False

    def deliver(self, sender: str, name: str, value: Plain) -> None:
        raise NotImplementedError

    @property
    def sent(self) -> list[Message]:
        return [message for message in self.lab.conversation if message.sender == self.name]
