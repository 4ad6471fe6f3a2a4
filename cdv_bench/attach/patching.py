"""Replacing attributes for the length of a test, many times quicker than `unittest.mock` does.

These are all the modules that patch the standard library, smach or ROS. A test keeps the list.

- attach/imports.py: importlib's loading of a module, so that an import marks no test.
- attach/interpreter_state.py: `Logger.addHandler`, so that a handler ends with its test.
- attach/plain.py: starting a thread, which is refused, and the lock that a Condition sleeps on.
- attach/seeding.py: `os.urandom`, `random` and `uuid`, which draw on the test's seed.
- attach/wall_time.py: `time`, `datetime.now` and `sched`, which tell simulated time.
- check/automata.py: smach's loggers, which are silenced.
- cover/states.py: smach's step and its Concurrence, to record states and transitions.
- ros/escapes.py: rclpy's spins and a Future's result, to see exceptions that nobody reports.
- ros/lockstep/executors.py: rclpy's executors, for speed and for a fixed order.
- ros/lockstep/nodes.py: rclpy's graph queries, which ask the simulated graph.
- ros/lockstep/patches.py: rclpy's C handles, clocks, signal handlers and logging.
- ros/lockstep/system.py: exits and signals; sockets and child processes, which are refused.
- ros/lockstep/terminal.py: `sys.stdin`, `input`, `select` and `termios`, for the bench's keyboard.
- ros/lockstep/threads.py: `threading`, `queue` and `concurrent.futures`, which run as tasks.
- ros/process/launcher.py: in a launch's own process, its nodes, which get the bench's parameters.
- ros/process/reporter.py: in the controller's own processes, thread starts, exits and new nodes.
- ros/process/wall_time_patches.py: there too, clocks, sleeps and timers, to see wall time in use.
- ros/stepped/reporter.py: in a controller's own processes, the order of nodes, and polled futures.
- run/inputs.py: `os.stat`, `os.access` and `os.environ`, to note what a test reads.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

Patch = tuple[object, str, object]  # an owner, a name and its new value
StandIn = Callable[..., Any]  # it takes and gives whatever the function that it replaces does

_ABSENT = object()


@contextmanager
def applied(patches: Sequence[Patch]) -> Iterator[None]:
    """Make the replacements, and afterwards put back whatever was there."""
    saved = [(owner, name, vars(owner).get(name, _ABSENT)) for owner, name, _ in patches]
    for owner, name, value in patches:
        setattr(owner, name, value)
    try:
        yield
    finally:
        for owner, name, value in saved:
            delattr(owner, name) if value is _ABSENT else setattr(owner, name, value)
