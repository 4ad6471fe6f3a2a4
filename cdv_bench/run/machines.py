"""Finding the smach machines that a name on the command line stands for."""

from contextlib import closing, suppress

import smach

from cdv_bench.attach.source import Source
from cdv_bench.core.blame import blame
from cdv_bench.core.errors import CdvError, InputError, Where
from cdv_bench.cover.states import Machines, watch_states
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner


class _Found(BaseException):
    """Stops a machine before its first state runs."""


def machines_of_bench(setup: Setup) -> Machines:
    """Those that the bench's controller runs in a test with no actions."""
    with closing(Runner(setup)) as runner:
        scenario = runner.bench.space.concretise(AbstractTest("idle", ()), 0, runner.setup)
        run = runner.simulate(scenario)
    if not run.states:
        cause = run.error.message if run.error else "it ran none in a test with no actions"
        raise InputError(f"found no smach machine in the controller: {cause}")
    return run.states


def machines_in(target: str) -> Machines:
    """`module:name` is a machine, or a function without parameters that makes or runs one."""

    def stop(_: str) -> None:
        raise _Found

    source = Source(target, Where("--machine"))
    with watch_states(stop) as machines, suppress(_Found):
        try:
            found = source.load()
            machine = found if isinstance(found, smach.State) else found()
            getattr(machine, "execute", lambda: None)()
        except CdvError:
            raise
        except Exception as error:
            raise blame(error, Where(target)) from None
    if not machines:
        raise InputError("is no smach machine, and neither makes nor runs one", Where(target))
    return machines
