"""The program that a worker runs: load the bench once, then answer jobs until told to stop."""

import _thread
import faulthandler
import fcntl
import gc
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from cdv_bench.core.errors import CdvError, InputError, Overloaded
from cdv_bench.workers.jobs import Job, Lost, Met

if TYPE_CHECKING:
    from cdv_bench.generate.scenario import Setup
    from cdv_bench.run.runner import Runner

# Both are ignored by default, so they cannot kill a worker that has not set its handlers yet.
ASK_PULSE = signal.SIGURG
ASK_STACK = signal.SIGWINCH
PULSE_BYTES = 64
_sending = _thread.RLock()  # any thread may meet an input


def main(channel: int, notes: int, lifeline: int) -> None:
    """`notes` is a file shared with the parent: the pulse, and after it any dumped stack."""
    for descriptor in (channel, notes, lifeline):
        os.set_inheritable(descriptor, False)
    _prepare_to_die(lifeline)
    faulthandler.enable(notes, all_threads=False)
    faulthandler.register(ASK_STACK, notes, all_threads=False)
    connection = Connection(channel)
    sys.path[:] = connection.recv()
    gc.disable()  # until the bench has loaded, since almost all that is made until then stays
    from cdv_bench.run.inputs import watching
    from cdv_bench.run.runner import Runner

    with watching(lambda inputs: _send(connection, Met(inputs))) as watcher:
        runner = _attempt(_load, *connection.recv())
        if isinstance(runner, Runner):
            watcher.loaded()
            # Unpacking a job may import its module, which is no part of any test.
            _serve(connection, runner, notes, watcher.looking_away()(pickle.loads))
        else:
            _reply(connection, runner)


def _serve(
    connection: Connection, runner: "Runner", notes: int, unpack: Callable[[bytes], object]
) -> None:
    _answer_pulses(runner, notes)
    gc.freeze()
    gc.enable()
    _reply(connection, None)
    while (job := _attempt(unpack, connection.recv_bytes())) is not None:
        answer = _attempt(job.function, runner, job.argument) if isinstance(job, Job) else job
        _reply(connection, answer)
    runner.close()


def _load(setup: "Setup", expected: dict[str, str] | None, hang_s: float) -> "Runner":
    """One that starts late, or on another machine, must not mix in results of other code."""
    from cdv_bench.run.runner import Runner
    from cdv_bench.store.fingerprint import changed_files, fingerprint

    if expected and (changes := changed_files(expected, fingerprint(setup))):
        raise InputError(f"a worker cannot join the campaign as it began: {'; '.join(changes)}")
    runner = Runner(setup)
    runner.attachment.hang_s = hang_s
    return runner


def _prepare_to_die(lifeline: int) -> None:
    """With the parent, and before it if memory runs out. Elsewhere, a closed channel ends us."""
    if sys.platform != "linux":
        return
    # The kernel signals our whole group when the parent's end closes, even in a native hang.
    # PR_SET_PDEATHSIG was rejected: it follows the parent's thread, and spares our children.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, -os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")


def _answer_pulses(runner: "Runner", notes: int) -> None:
    def answer(*_: object) -> None:
        pulse = f"{id(runner.clock)} {runner.clock and runner.clock.now}"
        os.pwrite(notes, pulse.encode().ljust(PULSE_BYTES), 0)

    signal.signal(ASK_PULSE, answer)
    signal.siginterrupt(ASK_PULSE, False)


def _attempt(function: Callable[..., object], *arguments: object) -> object:
    try:
        return function(*arguments)
    except Overloaded as error:
        return Lost("bench", str(error), "")
    except CdvError as error:
        return error
    except MemoryError:
        return Lost("memory", "the worker ran out of memory", traceback.format_exc())
    except (Exception, SystemExit, KeyboardInterrupt) as error:
        return Lost("bench", f"{type(error).__name__}: {error}", traceback.format_exc())


def _reply(connection: Connection, value: object) -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError, AttributeError):  # a controller may have closed it
            stream.flush()
    _send(connection, value)


def _send(connection: Connection, value: object) -> None:
    with _sending:
        connection.send(value)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
    os._exit(0)  # a thread that a controller left behind must not keep us alive
