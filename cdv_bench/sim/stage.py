"""One running test: the clock, the bus and the world, kept in step."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from cdv_bench.check.signals import Signal
from cdv_bench.core.bus import Bus
from cdv_bench.core.channel import Channel, Plain
from cdv_bench.core.clock import NEVER, SECOND, Clock, Phase, Task, Wakeup, nanos, on_behalf
from cdv_bench.core.errors import ControllerError, InputError, caller
from cdv_bench.core.trace import BENCH, Floats, Trace
from cdv_bench.engines import creep, following
from cdv_bench.engines.drives import Puppet
from cdv_bench.engines.world import World
from cdv_bench.generate.domains import Drawn
from cdv_bench.sim.command_buffer import Columns, CommandBuffer
from cdv_bench.sim.part import Part, Running
from cdv_bench.sim.recorder import Recorder, row_index

WATCH_PERIOD = 0.05  # s: quicker than a person reacts, yet it lets steps run in batches
MAX_RATE = 1000.0  # Hz: that of the quickest control loops; more is a slip of units

Reader = Callable[[Sequence[float]], float]


def check_rate(rate: float) -> None:
    if not 0 < rate <= MAX_RATE:
        raise InputError(f"a rate is above 0 and at most {MAX_RATE:g} Hz", caller())


class Rig:
    """What stays the same from one test to the next: the world, and how to read it."""

    def __init__(self, world: World, step: int, channels: Sequence[Channel], held: Iterable[str]):
        self.world = world
        self.step = step
        self.channels = channels
        self.held = tuple(held)
        self._index = row_index(world.columns, self.held)
        self._samples = np.empty((0, len(world.columns)))
        self._readers: dict[int, tuple[Signal, tuple[Reader, list[str]]]] = {}

    def samples(self, count: int) -> Floats:
        """Room for a test's samples. All tests share it, since fresh pages are slow to touch."""
        if len(self._samples) < count:
            self._samples = np.empty((count, len(self.world.columns)))
        return self._samples[:count]

    def reader(self, signal: Signal) -> tuple[Reader, list[str]]:
        """The function that gives an expression, and the world's columns that it reads."""
        if id(signal) not in self._readers:
            if len(self._readers) > 1000:  # expressions that an action builds afresh each time
                self._readers.clear()
            self._readers[id(signal)] = signal, self._compiled(signal)
        return self._readers[id(signal)][1]

    def _compiled(self, signal: Signal) -> tuple[Reader, list[str]]:
        if not isinstance(signal, Signal):
            cause = f'expected a signal, such as frame("hand").x > 1, not {signal!r:.60}'
            raise InputError(cause, caller())
        columns = [column for probe in signal.needs.probes for column in probe.columns]
        for name in columns:
            if name not in self._index:
                cause = f"nothing measures {signal}; list it in the reads of the bench or the part"
                raise InputError(cause, caller())
        return signal.scalar(self._index), columns


class Stage:
    """What parts and actions work with. Times are in seconds.

    `step` is the physics step, `draws` the scenario's values for the whole test, and `values`
    the present row of signals. `reader(signal)` gives a quick function of `values`, for what is
    read at every sample. `world` can `carry`, `drop` and `push` things.
    """

    def __init__(
        self, rig: Rig, parts: Sequence[Part[Any]], draws: Mapping[str, Drawn], duration: float
    ) -> None:
        self.world = rig.world
        self.step = rig.step / SECOND
        self.draws = draws
        self.clock = Clock()
        self.bus = Bus(self.clock, rig.channels)
        self._rig = rig
        self.error: Exception | None = None
        self._step = rig.step
        self._last = self._limit = -(-nanos(duration) // rig.step)
        self._is_finished = False
        joints: dict[str, float] = {}
        poses: dict[str, Sequence[float]] = {}
        for part in parts:
            part.arrange(draws, joints, poses)
        scales = {model: scale for part in parts for model, scale in part.scales(draws).items()}
        self.world.resize(scales)
        for part in sorted(parts, key=lambda part: part.arranges_last):
            part.arrange_in_world(self.world, draws, joints, poses)
        row, command = self.world.reset(joints, poses, scales)
        self.command_buffer = CommandBuffer(self.world.inputs, command, self._last)
        rows = rig.samples(self._last + 1)
        self._recorder = Recorder(self.world.columns, self.world.labels, rig.held, row, rows)
        self.values = self._recorder.values
        self._deferred = self.world.defer()
        self._tickers: dict[int, list[Callable[[], object]]] = {}
        self._watchers: dict[Wakeup, Reader] = {}
        self._parts = parts
        self._under_way: list[Callable[[], bool]] = []
        self._running: dict[Part[Any], Any] = {}
        self.open_peer: Callable[[], Any] | None = None  # a ROS attachment's node on the graph
        self.plug_keyboard: Callable[[Any], None] | None = None  # if the attachment takes one

    def __getitem__(self, part: Part[Running]) -> Running:
        """A part's state in this test."""
        if part not in self._running:
            why = "must come earlier in" if part in self._parts else "is not in"
            raise InputError(f"this {type(part).__name__} {why} the bench's parts", caller())
        return self._running[part]

    @property
    def parts(self) -> Sequence[Part[Any]]:
        """All of this test's, started or not."""
        return self._parts

    @property
    def now(self) -> float:
        """The simulated seconds since the test began."""
        return self.clock.now / SECOND

    def reader(self, signal: Signal) -> Reader:
        """A quick function of `values` that gives an expression which has no memory."""
        reader, columns = self._rig.reader(signal)
        self._keep_current(columns)
        return reader

    def read(self, signal: Signal) -> float:
        """The present value of an expression that has no memory."""
        return self.reader(signal)(self.values)

    def columns(self, names: Sequence[str]) -> Callable[[], list[float]]:
        """A quick way to read many of the world's columns at once."""
        self._keep_current(names)
        places, values = [self._recorder.index[name] for name in names], self.values
        return lambda: [values[at] for at in places]

    def history(self, column: str, since: int) -> Floats:
        """One of the world's columns at each sample from number `since` to the present."""
        rows = self._recorder.rows[since : self.command_buffer.position + 1]
        return rows[:, self._recorder.index[column]]

    def set(self, name: str, value: float) -> None:
        """Give a signal that the bench or a part declares its value from now on."""
        self._recorder.hold(name, self.clock.now, value)

    def record(self, name: str, value: Plain = None, sender: str = BENCH) -> None:
        """Put an event in the trace."""
        self.bus.record(name, value, sender)

    def publish(self, channel: str, value: Plain, sender: str = BENCH) -> bool:
        """Send a message. False if a protocol gate held it back."""
        return self.bus[channel].publish(value, sender)

    def subscribe(self, channel: str, callback: Callable[[Plain], object]) -> None:
        """Call a function with each message that arrives on a channel, whoever sent it.

        The function must neither block nor change the message.
        """
        self.bus[channel].subscribers.append(on_behalf(callback))

    def sleep(self, seconds: float) -> None:
        """Block this action or spawned function while simulated time passes."""
        self.clock.sleep(nanos(seconds))

    def wait_until(self, condition: Signal, timeout: float = NEVER) -> bool:
        """Block until a condition holds, looking 20 times a second. False if time ran out."""
        holds = self.reader(condition)
        if holds(self.values) > 0:
            return True
        wakeup = Wakeup()
        self._watchers[wakeup] = holds
        try:
            return self.clock.wait(wakeup, timeout=nanos(timeout))
        finally:
            del self._watchers[wakeup]

    def spawn(self, function: Callable[..., object], *args: object) -> Task:
        """Run a blocking function beside the others."""
        return self.clock.spawn(partial(function, *args), BENCH)

    def every(self, period: float, callback: Callable[[], object]) -> None:
        """Call a function that does not block, each period, just after the world steps."""
        interval = max(nanos(period), min(self._step, nanos(1 / MAX_RATE)))
        if interval not in self._tickers:
            callbacks = self._tickers[interval] = []
            self.clock.call_every(interval, partial(_call_all, callbacks), Phase.SENSE)
        self._tickers[interval].append(on_behalf(callback))

    def keep_open(self, is_under_way: Callable[[], bool]) -> None:
        """The bench's `until` does not end the test while this function gives True."""
        self._under_way.append(is_under_way)

    def is_busy(self) -> bool:
        """Whether a person is in the middle of a motion, or something keeps the test open."""
        if self.command_buffer.will_change(self._people_columns):
            return True
        return any(is_under_way() for is_under_way in self._under_way)

    @cached_property
    def _people_columns(self) -> Columns:
        drives = (drive for part in self._parts if part.keeps_test_open for drive in part.drives)
        posed = {name for drive in drives if isinstance(drive, Puppet) for name in drive.columns}
        return self.command_buffer.columns([name for name in self.world.inputs if name in posed])

    def finish(self, error: Exception | None = None) -> None:
        """End the test with this step."""
        self.error = self.error or error
        self._is_finished = True
        self.pause()

    def pause(self) -> None:
        """Stop after this step. Unlike `finish`, this lets the test `run_on`."""
        self._last = min(self._last, self.command_buffer.position + 1)

    @property
    def is_over(self) -> bool:
        """Whether the test was finished, or its duration has run out."""
        return self._is_finished or self.command_buffer.position >= self._limit

    @property
    def timed_out(self) -> bool:
        """Whether it was the duration that ended the test."""
        return self.is_over and not self._is_finished

    def start_parts(self) -> None:
        """Start each part, in the bench's order. The runner calls this once."""
        for part in self._parts:
            self.start_part(part)
        self.every(WATCH_PERIOD, self._watch)
        self.every(following.PERIOD, self._check_drives)
        self.every(creep.PERIOD, self.world.undo_creep)

    def start_part(self, part: Part[Running]) -> Running:
        """Start a part that another one holds, so that `stage[part]` finds it."""
        running = self._running[part] = part.start(self)
        return running

    def run(self) -> Trace:
        """Step until the time is up, `finish` or `pause` is called, or a task fails."""
        self._step_to_last()
        return self.trace()

    def run_on(self, seconds: float) -> Trace | None:
        """After a pause, step for up to so long and give the new part. None if the test is over."""
        if self.is_over:
            return None
        first, known = self._last + 1, len(self.bus.events)
        self._last = min(self._last + max(nanos(seconds) // self._step, 1), self._limit)
        self._step_to_last()
        return self._recorder.trace(self._last + 1, self._step, self.bus.events[known:], first)

    def trace(self) -> Trace:
        """All that has happened, once the stage has stopped."""
        trace = self._recorder.trace(self._last + 1, self._step, self.bus.events)
        return replace(trace, checksums=dict(self.bus.checksums))

    def past(self, samples: int, events: int) -> Trace:
        """While running: the trace before the present sample, less so many samples and events."""
        self.world.catch_up()
        present = self.command_buffer.position
        end = (present - 1) * self._step
        over = [event for event in self.bus.events[events:] if event.time <= end]
        return self._recorder.trace(present, self._step, over, samples)

    def _step_to_last(self) -> None:
        clock, step, command_buffer = self.clock, self._step, self.command_buffer
        while command_buffer.position < self._last:
            clock.run_before((command_buffer.position + 1) * step)
            if clock.failed:
                self.finish()
            due = NEVER if clock.failed else clock.next_due() // step
            self._advance(min(due, self._last) - command_buffer.position)
        clock.now = self._last * step
        self.world.catch_up()

    def _keep_current(self, columns: Collection[str]) -> None:
        """From now on `values` holds these, although the world would rather work them out later."""
        if not self._deferred.isdisjoint(columns):
            self._deferred.difference_update(columns)
            self.world.catch_up(columns)
            self._recorder.show(self.command_buffer.position)

    def _advance(self, steps: int) -> None:
        command_buffer, rows = self.command_buffer, self._recorder.rows
        now = command_buffer.position
        resting = command_buffer.idle and self.world.at_rest()
        commands = command_buffer.take(steps)
        self.values[-1] = command_buffer.position * self._step / SECOND
        if resting:
            self.world.repeat(rows[now], rows[now + 1 : now + 1 + steps])
        else:
            self.world.step(commands, rows[now + 1 : now + 1 + steps])
            self._recorder.show(now + steps)

    def _check_drives(self) -> None:
        # Physics that has broken down misses its commands too, and is reported as what it is.
        if (miss := self.world.miss()) and not self.world.breakdown():
            self.finish(ControllerError(miss))

    def _watch(self) -> None:
        for wakeup, holds in self._watchers.items():
            if holds(self.values) > 0:
                wakeup.notify()


def _call_all(callbacks: Sequence[Callable[[], object]]) -> None:
    for callback in callbacks:
        callback()
