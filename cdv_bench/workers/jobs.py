"""What is sent to a worker, what comes back, and what every pool does with them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from cdv_bench.core.errors import BenchError, CdvError
from cdv_bench.run.input_states import Inputs, add_inputs

if TYPE_CHECKING:
    from cdv_bench.run.runner import Runner

Function = Callable[["Runner", Any], object]
NOT_THE_CONTROLLERS = ("killed", "bench", "mistake")


class Job(NamedTuple):
    """A module-level `function(runner, argument)`, to be called with a worker's Runner."""

    function: Function
    argument: object


class Lost(NamedTuple):
    """Why a job gave no answer: `hang`, `crash`, `memory`, or one of `NOT_THE_CONTROLLERS`."""

    kind: str
    message: str
    traceback: str = ""


class Reply(NamedTuple):
    """`value` is the job's answer or a `Lost`. `output` is the end of what it printed.

    `inputs` are those that the worker has met since its last reply.
    """

    value: Any
    output: str = ""
    inputs: Inputs | None = None


class Met(NamedTuple):
    """A worker's word, at any time, that the user's code has met these inputs."""

    inputs: Inputs


class Limits(NamedTuple):
    """What the watchdog allows a worker. With no `memory_mb`, it gets a share of the machine."""

    hang_s: float = 10.0
    memory_mb: int | None = None


class Pool(ABC):
    """Workers, each with a Runner for the same setup."""

    def __init__(self) -> None:
        self._unreported: Inputs = {}
        self._report: Callable[[Inputs], object] = partial(add_inputs, self._unreported)

    def report_inputs(self, report: Callable[[Inputs], object]) -> None:
        """Tell `report` what jobs have read so far, and from now on before each one's answer."""
        report(self._unreported)
        self._report = report

    @abstractmethod
    def hold_to(self, fingerprint: dict[str, str]) -> None:
        """From now on, a worker that starts with other files than these is an error."""

    @property
    @abstractmethod
    def capacity(self) -> int:
        """How many jobs to have submitted at once, so that no worker waits for one."""

    @abstractmethod
    def submit(self, ticket: int, job: Job) -> None: ...

    @abstractmethod
    def collect(self) -> list[tuple[int, Reply]]:
        """The jobs that have ended, after a short wait if none has."""

    @abstractmethod
    def close(self) -> None:
        """Stop at once, whatever is running. It may be called again."""

    def call(self, function: Function, argument: object = None) -> Any:
        """One job's answer. Losing it is an error."""
        ((_, reply),) = self.map(function, [argument])
        if isinstance(reply.value, Lost):
            raise BenchError(f"{reply.value.message}\n{reply.value.traceback}".rstrip())
        return reply.value

    def map(self, function: Function, arguments: Iterable[object]) -> Iterator[tuple[int, Reply]]:
        """Each index and reply, as they finish. Read it to its end or close the pool."""
        return self.run((index, Job(function, given)) for index, given in enumerate(arguments))

    def run(self, jobs: Iterable[tuple[int, Job]]) -> Iterator[tuple[int, Reply]]:
        """Take jobs only as there is room for them. A CdvError in one is raised here."""
        jobs, running = iter(jobs), 0
        while True:
            for ticket, job in islice(jobs, max(0, self.capacity - running)):
                self.submit(ticket, job)
                running += 1
            if not running:
                return
            for ticket, reply in self.replies():
                running -= 1
                yield ticket, reply

    def replies(self) -> Iterator[tuple[int, Reply]]:
        """As `collect`, but inputs are reported, and a CdvError in a job is raised."""
        for ticket, reply in self.collect():
            if reply.inputs:
                self._report(reply.inputs)
            if isinstance(reply.value, CdvError):
                raise reply.value
            yield ticket, reply

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
