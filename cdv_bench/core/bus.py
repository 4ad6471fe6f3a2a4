"""Message delivery between the controller and the rest of the bench."""

from collections.abc import Callable, Iterable
from functools import partial

from cdv_bench.core.bulk import checksum, without_bulk
from cdv_bench.core.channel import Channel, Plain
from cdv_bench.core.clock import Clock, Phase, Wakeup
from cdv_bench.core.errors import caller, unknown
from cdv_bench.core.trace import BENCH, CONTROLLER, HELD, Event

Gate = Callable[[Event], bool]


class Line:
    """One channel during one test. Subscribers must neither block nor change a message.

    `age` is how old the `latest` message was when it arrived, in nanoseconds.
    """

    __slots__ = (
        *("age", "arrived", "bus", "channel", "is_bulky", "latency", "latest", "receiver"),
        "subscribers",
    )

    def __init__(self, bus: "Bus", channel: Channel) -> None:
        self.bus = bus
        self.channel, self.is_bulky = channel, channel.is_bulky
        self.receiver = CONTROLLER if channel.direction == "input" else BENCH
        self.latency = self.age = 0
        self.latest: Plain = None
        self.subscribers: list[Callable[[Plain], object]] = []
        self.arrived = Wakeup()

    def publish(self, value: Plain, sender: str, age: int = 0) -> bool:
        """Send a message that is already `age` nanoseconds old. False if a gate held it back."""
        clock = self.bus.clock
        if self.bus.gates and not self.channel.sampled:
            kept = without_bulk(value) if self.is_bulky else value
            event = Event(clock.now, sender, self.receiver, self.channel.name, kept)
            if not all(gate(event) for gate in self.bus.gates):
                self.bus.record(HELD, {"channel": event.name, "value": kept}, *event[1:3])
                return False
        if self.latency:
            deliver = partial(self._deliver, value, sender, age + self.latency)
            clock.call_at(clock.now + self.latency, deliver, Phase.DELIVER)
        else:
            self._deliver(value, sender, age)
        return True

    def _deliver(self, value: Plain, sender: str, age: int) -> None:
        self.latest, self.age = value, age
        if not self.channel.sampled:
            kept = without_bulk(value) if self.is_bulky else value
            self.bus.record(self.channel.name, kept, sender, self.receiver)
        elif self.is_bulky:
            name, checksums = self.channel.name, self.bus.checksums
            checksums[name] = checksum(value, checksums.get(name, 0))
        for subscriber in self.subscribers:
            subscriber(value)
        if self.arrived.waiting:
            self.arrived.notify()


class Bus:
    """Every channel's line, and the events so far. A message is an event when it arrives.

    `checksums` are of all the images or clouds that each sampled channel has carried.
    """

    def __init__(self, clock: Clock, channels: Iterable[Channel]) -> None:
        self.clock = clock
        self.lines = {channel.name: Line(self, channel) for channel in channels}
        self.events: list[Event] = []
        self.checksums: dict[str, int] = {}
        self.gates: list[Gate] = []

    def __getitem__(self, name: str) -> Line:
        try:
            return self.lines[name]
        except KeyError:
            raise unknown("channel", name, self.lines, caller()) from None

    def record(
        self, name: str, value: Plain = None, sender: str = BENCH, receiver: str = BENCH
    ) -> None:
        """Put an event in the trace."""
        self.events.append(Event(self.clock.now, sender, receiver, name, value))
