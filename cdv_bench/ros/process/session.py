"""One test of a controller that runs in processes of its own."""

import os
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from operator import itemgetter

from cdv_bench.attach.attachment import record_attribute
from cdv_bench.attach.controller import Controller
from cdv_bench.core.channel import Channel
from cdv_bench.core.clock import SECOND, Phase, nanos
from cdv_bench.core.errors import InputError, Overloaded
from cdv_bench.core.trace import CONTROLLER
from cdv_bench.ros.escapes import Death
from cdv_bench.ros.interfaces import absolute
from cdv_bench.ros.process.children import Children, last_lines
from cdv_bench.ros.process.commands import is_python_script
from cdv_bench.ros.process.graph import CLOCK, Graph
from cdv_bench.ros.process.pacing import MOST_LAG, Activity, Pacer
from cdv_bench.ros.process.reports import BLIND, CRASHED, WATCHED, Reports
from cdv_bench.ros.process.wall_time import WallTime
from cdv_bench.sim.stage import Stage

# Every /clock message wakes every node, so a finer physics step does not mean more of them.
SHORTEST_TICK = 0.01
# A match seen on our side may not have been seen on theirs yet.
_SETTLE = 0.3
# Seconds of wall time. A new Fast DDS reader first asks for what it has missed after 70 ms.
_HANDSHAKE = 0.15
_INSPECT_EVERY = SECOND  # asking DDS about every endpoint is too slow for each tick
_DYING = 1.0  # seconds for a process that has left the graph to give its exit code
_GLANCE = 0.001  # seconds of computing; several times what a node takes over a /clock message


class Session:
    """Each tick waits for the controller, delivers what it said, and then tells it the time."""

    def __init__(
        self,
        stage: Stage,
        controller: Controller,
        channels: Sequence[Channel],
        commands: list[list[str]],
        reports: Reports,
        variables: Mapping[str, str],
    ) -> None:
        self.matched: set[str] = set()
        self._stage, self._controller, self._reports = stage, controller, reports
        self._inputs = [CLOCK, *(c for c in channels if c.direction == "input" and c.required)]
        self._tick = max(stage.step, SHORTEST_TICK)
        self._speed = min(controller.speed, 1.0)
        self._lingered = 0.0
        self._has_begun = self._keeps_to_wall = False
        self._unconnected = {c.name for c in channels if c.direction == "input" and c.sampled}
        self._told = self._taken_in = -1  # the last time on /clock, and the last they have read
        with ExitStack() as opened:
            self.graph = opened.enter_context(
                closing(Graph(stage.bus, channels, self._before_input))
            )
            is_python = not controller.process or all(map(is_python_script, commands))
            self._wall_time = opened.enter_context(closing(WallTime(is_python)))
            env = {**os.environ, "PYTHONUNBUFFERED": "1", **variables}
            env |= reports.environment() | self._wall_time.environment()
            self._children = Children(commands, controller.folder, env)
            opened.callback(self._children.stop)
            self._activity = opened.enter_context(closing(Activity(self._children.pids)))
            self._opened = opened.pop_all()
        self._pacer = Pacer(self._tick, self._activity)
        stage.open_peer = self.graph.open_peer
        stage.clock.call_every(nanos(self._tick), self._on_tick, Phase.TELL_TIME)
        stage.clock.call_every(_INSPECT_EVERY, self._inspect, Phase.SENSE)

    def wait_ready(self, once_connected: Callable[[], None]) -> None:
        """`once_connected` may take wall time: it is called before the bench keeps to that."""
        while obstacle := self._obstacle():
            if self._children.exit_code() == 0:
                self._fail(f"the controller ended before the test began: {obstacle}")
            elif self._is_overdue():
                self._inspect()
                self._fail(f"{obstacle}{self._nearest_topics()}")
            self._stage.sleep(self._tick)
        self._stage.sleep(_SETTLE)
        self._inspect()
        once_connected()
        if self._ignores_clock():
            self._wall_time.use = "does not subscribe to /clock"
            self.graph.stamp_by_wall()
            self._stage.sleep(_SETTLE)  # for its latest readings to bear such stamps
        self._wall_time.look(has_begun=False)
        self._has_begun = True
        self._check_wall_time()
        self._speed = self._controller.speed
        self._unconnected.clear()  # from here on, the controller is given no time for free

    def settle(self) -> None:
        """A process that has just crashed takes a moment to die."""
        self._check_wall_time()
        self._pacer.await_calm(_SETTLE)
        self._deliver()  # too late for the trace, but not for a crash
        if self._reports.departures or self.matched - self.graph.matched():
            self._await_exit()
        self._check_alive()
        self._inspect()
        if self._reports.is_blind:
            self._fail(BLIND)
        for _, kind, value in self._reports.conclude():
            if kind == CRASHED:
                self._fail(*value)

    def stop(self) -> None:
        with self._opened:
            print(self._children.output(), end="", file=sys.stderr)
            self._reports.conclude()

    def _on_tick(self) -> None:
        if not self._has_stirred():  # until they listen, time only runs away from them
            self._lingered += self._pacer.linger(self._has_stirred)
        self._check_wall_time()
        if not self._keeps_to_wall:
            self._pacer.finish(self._speed)
        elif (lag := self._pacer.keep_to_wall()) > MOST_LAG:
            self._stage.finish(self._overloaded(lag))
        self._deliver()
        self._check_alive()
        self._pacer.begin()
        self._tell_time()
        if self.graph.peer:
            self.graph.spin()

    def _check_wall_time(self) -> None:
        if self._keeps_to_wall:
            return
        self._wall_time.look(self._has_begun)
        if not (use := self._wall_time.use):
            return
        if (speed := self._controller.speed) != 1:
            cause = (
                f"the controller {use}, so its verdicts at speed {speed:g} would be wrong. "
                "Use --attach stepped, which simulates wall time too, or --speed 1"
            )
            self._stage.finish(InputError(cause, self._controller.where))
        elif self._has_begun:
            self._keeps_to_wall = True
            self._pacer.forgive()

    def _overloaded(self, lag: float) -> Overloaded:
        return Overloaded(
            f"the controller {self._wall_time.use}, and this machine fell {lag * 1000:.0f} ms "
            f"behind the wall clock at {self._stage.now:.2f} s, so the test has no verdict. "
            "Use --attach stepped, or fewer --jobs on a quieter machine"
        )

    def _tell_time(self) -> None:
        self._told = self._stage.clock.now
        self.graph.publish_clock()

    def _before_input(self) -> None:
        """Have the controller's clock show the time at which a message is sent.

        DDS keeps no order between topics, so each must be taken in before the other is sent.
        Otherwise two readings could come at one time, and a rate be divided by zero.
        """
        if self._unconnected:
            self._await_handshakes()
        now = self._stage.clock.now
        if self._taken_in == now or CLOCK.name not in self.matched:
            return
        if self._told != now:
            self._await_idle()
            self._tell_time()
        self._await_idle()
        self._taken_in = now

    def _await_idle(self) -> None:
        """A node that is never idle would cost the bench all the wall time that it has."""
        self._pacer.await_idle(_GLANCE if self._keeps_to_wall else self._tick)

    def _await_handshakes(self) -> None:
        """Stop time for a new subscription, whose first readings would otherwise come in a heap."""
        if connected := self._unconnected & self.graph.matched():
            self._unconnected -= connected
            self.matched |= self.graph.matched()
            time.sleep(_HANDSHAKE)
            self._pacer.await_calm(_SETTLE)
            self._pacer.begin()

    def _await_exit(self) -> None:
        idle, cpu = 0.0, self._activity.cpu_seconds()
        while not self._has_ended() and idle + self._activity.cpu_seconds() - cpu < _DYING:
            self._pacer.begin()
            idle += self._pacer.linger(self._has_ended)

    def _has_ended(self) -> bool:
        return self._children.exit_code() is not None

    def _has_stirred(self) -> bool:
        if self._has_begun or CLOCK.name in self.matched:
            return True
        self.matched |= self.graph.matched()
        return CLOCK.name in self.matched or self._may_ignore_clock() or self._has_ended()

    def _ignores_clock(self) -> bool:
        """A node may have subscribed, and then have turned use_sim_time off. Or it has ended."""
        heard = self.graph.matched()
        is_there = bool(heard or self.graph.has_publishers()) and not self._has_ended()
        return CLOCK.name not in heard and is_there

    def _may_ignore_clock(self) -> bool:
        """At speed 1, a node that has shown itself in any other way need not listen to it."""
        return self._controller.speed == 1 and bool(self.matched or self.graph.has_publishers())

    def _deliver(self) -> None:
        bus = self._stage.bus
        heard = [(sent, True, name, value) for sent, name, value in self.graph.take()]
        heard += [(sent, False, kind, value) for sent, kind, value in self._reports.take()]
        for _, is_message, name, value in sorted(heard, key=itemgetter(0)):
            if is_message:
                bus[name].publish(value, CONTROLLER)
            elif name == CRASHED:
                self._fail(*value)
            elif name == WATCHED:
                record_attribute(self._stage, *value)
            else:
                bus.record(name, value, CONTROLLER)

    def _inspect(self) -> None:
        self.matched |= self.graph.matched()
        for fault in self.graph.faults():
            self._fail(fault)

    def _check_alive(self) -> None:
        if (code := self._children.exit_code()) and not self._stage.error:
            how = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"code {code}"
            last = last_lines(self._children.output())
            self._fail(f"the controller exited with {how}", "\n".join(last))

    def _obstacle(self) -> str | None:
        self.matched |= self.graph.matched()
        heard = self.matched | ({CLOCK.name} if self._may_ignore_clock() else set())
        if missing := [channel.topic for channel in self._inputs if channel.name not in heard]:
            hint = "; a node needs use_sim_time, or speed 1" if missing == [CLOCK.topic] else ""
            return f"the controller never subscribed to {', '.join(missing)}{hint}"
        ready = self._controller.ready
        if ready is not None and not self._stage.read(ready) > 0:
            return f"the controller never became ready: {ready} stayed false"
        return None

    def _is_overdue(self) -> bool:
        """Time spent waiting for a core does not count."""
        stage = self._stage
        spent = self._lingered + max(stage.now, self._activity.cpu_seconds())
        is_ending = stage.command_buffer.remaining * stage.step <= _SETTLE + 2 * self._tick
        return spent > self._controller.startup or is_ending

    def _nearest_topics(self) -> str:
        expected = {absolute(channel.topic) for channel in self._inputs}
        others = sorted(set(self.graph.listened_topics()) - expected - {"/parameter_events"})
        return f" (it listens to {', '.join(others)})" if others else ""

    def _fail(self, cause: str, detail: str = "") -> None:
        self._stage.finish(Death(cause, detail).as_error())
