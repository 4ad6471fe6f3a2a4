"""One of the controller's processes, which runs only in its turns."""

import os
import select
import signal
import socket
import struct
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from cdv_bench.core.clock import NEVER, Alarm, Clock
from cdv_bench.ros.stepped.backtraces import backtrace, outermost_libc_call
from cdv_bench.ros.stepped.linux import open_process, send_signal
from cdv_bench.ros.stepped.middleware import Middleware
from cdv_bench.ros.stepped.protocol import HEAD, Op, frame
from cdv_bench.ros.stepped.refusals import cannot_step, refusal
from cdv_bench.ros.stepped.stalls import LOOK_EVERY, Stall

if TYPE_CHECKING:
    from cdv_bench.ros.stepped.family import Family

_TIMEOUT = struct.pack("ll", 0, round(LOOK_EVERY * 1e6))
_CHUNK = 1 << 16  # bytes; a larger buffer would be mapped afresh for every read
# As plain numbers, which the loop that reads frames compares more quickly.
_IDLE, _STOPPED, _TIME, _GO = map(int, (Op.IDLE, Op.STOPPED, Op.TIME, Op.GO))
# A Python thread that holds the interpreter's lock may have to finish a sleep before a report.
_LAST_TURNS = 1000


class Process:
    """It keeps its identity through an `exec`, after which the new program connects again.

    `is_command` says that the bench asked for it. `exit_code` is for the bench's own child, and
    waits for it to end.
    """

    def __init__(
        self, family: "Family", pid: int, is_command: bool, exit_code: Callable[[], int] | None
    ) -> None:
        self.pid = pid
        self.waits_on_others = False
        self.is_signalled = False
        self.middleware = Middleware(family.graph, self.post, family.computing, family.node_names)
        self._family, self._clock, self._exit_code = family, family.graph.clock, exit_code
        self._must_succeed = is_command
        self._ended = open_process(pid)
        self._socket: socket.socket | None = None
        self._unsent: list[bytes] = []
        self._due = NEVER
        self._alarm: Alarm = []
        self._is_running = self._knows_graph = False
        self._program = self._name = f"process {pid}"
        self._status: int | None = None  # negative for a signal
        self._condemned = ""
        self._frames: list[tuple[str, int]] = []
        self._handlers: dict[int, Callable[[int, int, int, bytes], bytes | None]] = {
            **self.middleware.handlers,
            Op.SEND: self._on_send,
            Op.CONTEXT: self._on_context,
            Op.LEAVE: self._on_leave,
            Op.REPORT: lambda _id, _a, _b, body: family.on_report(body),
            Op.SPAWNED: lambda pid, *_: family.adopt(pid),
            Op.SIGNALLED: lambda *_: family.note_signal(),
            Op.EXITED: lambda _id, status, *_: self._note_status(status),
            Op.CRASHED: lambda _id, number, *_: self._note_status(-number),
            Op.FRAME: self._on_frame,
        }

    def post(self, data: bytes) -> None:
        """Queue a frame, which the process gets at this instant."""
        self._unsent.append(data)
        if self._due > self._clock.now and not self._is_running:
            self.wake(self._clock.now)

    def wake(self, time: int) -> None:
        if time < self._due:
            Clock.cancel(self._alarm)
            self._due, self._alarm = time, self._clock.call_at(time, self._take_turn)

    def note_graph_change(self) -> None:
        if self._knows_graph and self.middleware.nodes:
            self._knows_graph = False
            self.post(frame(Op.GRAPH))

    def conclude(self) -> None:
        """Have it save its coverage and give its last reports. Its clock may run a little on."""
        if self._is_running or not self._socket:  # the bench's own error has cut a turn short
            return
        self._unsent, time = [frame(Op.STOP)], self._clock.now
        for _ in range(_LAST_TURNS):
            time = max(time, self._run(time))
            if time >= NEVER:
                return

    def close(self) -> None:
        """Kill it if it is alive, and return once it is gone."""
        send_signal(self._ended, signal.SIGKILL)
        select.select([self._ended], [], [])
        os.close(self._ended)
        Clock.cancel(self._alarm)
        self._due = -1  # so that nothing wakes it again
        if self._socket:
            self._socket.close()

    def _take_turn(self) -> None:
        self._due = NEVER
        due = self._run(self._clock.now)
        self.wake(self._clock.now if self._unsent else due)

    def _run(self, time: int) -> int:
        """Let it run until all of its threads wait, and give the time when it is next due."""
        self._is_running = True
        while self._socket or self._connect():
            go = HEAD.pack(0, _GO, 0, self.is_signalled, 0)
            self.is_signalled = False
            self._unsent.insert(0, HEAD.pack(0, _TIME, 0, time, 0))
            self._tell(go)
            if (due := self._listen()) is not None:
                self._is_running = False
                return due
            self._disconnect()
        self._end()
        return NEVER

    def _tell(self, last: bytes) -> None:
        assert self._socket
        data, self._knows_graph = b"".join([*self._unsent, last]), True
        self._unsent.clear()
        try:  # noqa: SIM105 (this is the hot loop)
            self._socket.sendall(data, socket.MSG_NOSIGNAL)
        except ConnectionError:  # the next read finds that it has gone
            pass

    def _listen(self) -> int | None:
        """Act on its frames until it is idle. None if it hangs up instead."""
        data, at = b"", 0
        family = self._family
        while True:
            if len(data) - at < HEAD.size:
                data, at = self._read(data[at:], HEAD.size), 0
                if not data:
                    return None
            size, op, id, a, b = HEAD.unpack_from(data, at)
            at += HEAD.size
            if op == _IDLE and self._condemned:  # it has a handler of its own for SIGABRT
                send_signal(self._ended, signal.SIGKILL)
                return None
            if op == _IDLE:
                self.waits_on_others = bool(b)
                if id and len(family.processes) > 1:
                    family.note_progress(self)
                return a
            if len(data) - at < size:
                data, at = self._read(data[at:], size), 0
                if not data:
                    return None
            body, at = data[at : at + size], at + size
            if op == _STOPPED:
                return NEVER
            if answer := self._handlers[op](id, a, b, body):
                self._tell(answer)

    def _read(self, start: bytes, size: int) -> bytes:
        """At least `size` bytes, with those at hand. None at all if it hangs up first."""
        assert self._socket
        parts, missing, stall = [start], size - len(start), None
        while missing > 0:
            try:
                part = self._socket.recv(max(missing, _CHUNK))
            except BlockingIOError:
                stall = self._watch(stall or Stall(self.pid))
                continue
            except ConnectionError:
                return b""
            if not part:
                return b""
            parts.append(part)
            missing -= len(part)
        return b"".join(parts)

    def _watch(self, stall: Stall) -> Stall:
        """End a turn that would last for ever: first with a backtrace, and then without."""
        stall.look()
        limit = self._family.hang_s
        if not stall.is_asleep and stall.cpu_s < limit:
            return stall
        send_signal(
            self._ended, signal.SIGKILL if self._condemned or not self._socket else signal.SIGABRT
        )
        if self._condemned or self._status is not None:
            return Stall(self.pid)
        if not self._socket:
            self._identify()
            cause = "a program that is linked statically, or is started without LD_PRELOAD,"
            self._condemned = cannot_step(cause)
        elif stall.is_asleep:
            self._condemned = cannot_step("the wait in {call}")
        else:
            self._condemned = (
                f"it did not let simulated time advance for {limit:g} s (--hang-timeout); a loop "
                "that waits for another thread must sleep or yield, or needs --attach process"
            )
        return Stall(self.pid)

    def _connect(self) -> bool:
        """Wait for its program to start. False if it ends instead."""
        family, stall = self._family, Stall(self.pid)
        while not (connection := family.connection_of(self.pid)):
            ready = select.select([family.server.fileno(), self._ended], [], [], LOOK_EVERY)[0]
            if ready == [self._ended]:
                return False
            if not ready:
                stall = self._watch(stall)
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, _TIMEOUT)
        self._socket = connection
        self._unsent = [frame(Op.WELCOME, a=family.next_seed(), b=family.computing)]
        self._identify()
        return True

    def _identify(self) -> None:
        with suppress(OSError):
            self._program = str(Path(f"/proc/{self.pid}/exe").readlink())
            self._name = Path(f"/proc/{self.pid}/comm").read_text().strip()

    def _disconnect(self) -> None:
        assert self._socket
        self._socket.close()
        self._socket = None
        if self.middleware.nodes:
            self._name = next(iter(self.middleware.nodes.values())).name
        self.middleware.leave()

    def _end(self) -> None:
        """A helper's status is for whoever started it to judge, but not a node's, nor a crash."""
        status = self._exit_code() if self._exit_code else self._status
        self._family.forget(self)
        trace = backtrace(self._frames)
        if self._condemned:
            cause = self._condemned.replace("{call}", outermost_libc_call(trace))
            self._family.fail(f"{self._name}: {cause}", trace)
        elif status and status < 0:
            how = f"signal {-status} ({signal.strsignal(-status)})"
            self._family.fail(f"the controller's {self._name} crashed with {how}", trace)
        elif status and self._must_succeed:
            self._family.fail(f"the controller's {self._name} exited with code {status}")
        elif status is None and self._must_succeed:
            self._family.fail(f"the controller's {self._name} was killed by a signal")

    def _note_status(self, status: int) -> None:
        self._status = status

    def _on_send(self, id: int, sequence: int, client: int, data: bytes) -> None:
        if not (remote := self.middleware.remotes.get(id)):
            self._condemned = cannot_step("publishing from a fork of a node")
            send_signal(self._ended, signal.SIGKILL)
        elif not self._family.is_over:
            remote.send(data, sequence, client)

    def _on_context(self, *_: object) -> None:
        self._must_succeed = True

    def _on_leave(self, _id: int, _a: int, _b: int, body: bytes) -> bytes:
        call, _, target = body.decode(errors="replace").partition("\n")
        self._condemned = self._condemned or refusal(call, target) or ""
        return frame(Op.ABORT if self._condemned else Op.ANSWER)

    def _on_frame(self, _id: int, address: int, _b: int, file: bytes) -> None:
        self._frames.append((os.fsdecode(file) or self._program, address))
