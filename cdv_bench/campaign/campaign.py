"""Tests and other jobs, run on a pool and kept in a store, so that any loop can be resumed."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

from cdv_bench.campaign.evidence.sketches import Sketchbook, Wanted, sketched
from cdv_bench.core.errors import BenchError, InputError, Where
from cdv_bench.generate.scenario import Scenario
from cdv_bench.run.feedback import simulate_with_feedback
from cdv_bench.run.result import Error, TestResult
from cdv_bench.store.store import Store, StoredTest, key_of
from cdv_bench.workers.jobs import NOT_THE_CONTROLLERS, Function, Job, Lost, Pool, Reply

if TYPE_CHECKING:
    from cdv_bench.bench import Bench
    from cdv_bench.run.runner import Runner

# Called with what is being counted, how many there will be, and whether the one just done failed.
Progress = Callable[[str, int | None, bool], None]
# The job that runs one test in a worker. Some record or probe the test as it runs.
Simulate = Callable[["Runner", Scenario], TestResult]


def run_test(
    runner: "Runner", scenario: Scenario, wanted: Wanted | None = None, *, steers: bool = False
) -> TestResult:
    try:
        run, feedback = (
            simulate_with_feedback(runner, scenario)
            if steers
            else (runner.simulate(scenario), None)
        )
        result = runner.judge(scenario.name, run)
        result.feedback = feedback
        return sketched(result, runner.bench.requirements, run.trace, wanted) if wanted else result
    except InputError as error:
        raise InputError(f"{error.cause} (in the test {scenario.name})", error.where) from None


def run_with_feedback(
    runner: "Runner", scenario: Scenario, wanted: Wanted | None = None
) -> TestResult:
    """The result that `run_test` gives, with its `feedback` filled in."""
    return run_test(runner, scenario, wanted, steers=True)


def result_of(scenario: Scenario, answer: TestResult | Lost) -> TestResult:
    if not isinstance(answer, Lost):
        return answer
    return TestResult(name=scenario.name, status="error", error=Error(**answer._asdict()))


def was_lost(result: TestResult) -> bool:
    """Whether the bench could not finish a test, which says nothing of the controller."""
    return result.error is not None and result.error.kind in NOT_THE_CONTROLLERS


def scenario_key(scenario: Scenario) -> str:
    """The same for the same test, wherever its bench's files are."""
    return key_of(scenario.model_dump_json(exclude={"setup"}))


class Campaign:
    """A loop that is deterministic resumes by running again: the store answers what it knows."""

    def __init__(
        self, bench: "Bench", store: Store, pool: Pool | None, progress: Progress | None = None
    ) -> None:
        self.bench = bench
        self.store = store
        self.setup = store.header.setup
        self.sketchbook = Sketchbook()
        self._pool = pool
        self._progress = progress or (lambda label, total, failed: None)
        self._positions = count()
        self._resumed = len(store) > 0
        self._running: dict[int, tuple[str, Scenario]] = {}  # by position, with each one's key
        self._unread: dict[int, TestResult] = {}

    @property
    def pool(self) -> Pool:
        if self._pool is None:
            raise BenchError(f"`{self.store.header.command}` has no workers to simulate with")
        return self._pool

    def stop(self) -> None:
        """End the workers now. The store stays open, for the reports."""
        if self._pool:
            self._pool.close()

    def run(
        self,
        scenarios: Iterable[Scenario],
        positions: Iterable[int] | None = None,
        simulate: Simulate = run_test,
    ) -> None:
        """Run and store tests, in constant memory. A shard gives its tests' own positions."""
        placed = zip(scenarios, self._positions if positions is None else positions, strict=False)
        self._finish(placed, simulate, lambda *_: None)

    def evaluate(
        self, scenarios: Iterable[Scenario], simulate: Simulate = run_test
    ) -> list[TestResult]:
        """Run and store tests, and give their results in the same order."""
        results: dict[int, TestResult] = {}
        self._finish(zip(scenarios, self._positions, strict=False), simulate, results.__setitem__)
        return [results[position] for position in sorted(results)]

    def start(
        self, scenarios: Iterable[Scenario], simulate: Simulate = run_test
    ) -> Iterator[TestResult]:
        """As `evaluate`, but it waits for a result only as that is read, so more can be started.

        Read them all before the pool is given any other work.
        """
        tests = list(zip(scenarios, self._positions, strict=False))
        for position, job in self._jobs(tests, simulate, self._unread.__setitem__):
            self.pool.submit(position, job)
        return (self._awaited(position) for _, position in tests)

    def record(self, key: str, produce: Callable[[], TestResult]) -> TestResult:
        """Store a test that has no scenario, such as a bag. `key` identifies its input."""
        position, key = next(self._positions), key_of(key)
        result = self._known(position, key)
        result = result or self.store.add(StoredTest(position, key, None, produce()))
        return self._counted(position, result)

    def compute(
        self,
        function: Function,
        arguments: Iterable[object],
        label: str = "jobs",
        keep: bool = True,
        counted: bool = True,
    ) -> list[Any]:
        """`function(runner, argument)` in the workers: each answer or its `Lost`, in order.

        With `keep`, arguments and answers are JSON data, and a resumed campaign reuses them.
        If not `counted`, the progress display does not take them for all that there will be.
        """
        arguments = list(arguments)
        keys = [_job_key(function, argument) if keep else "" for argument in arguments]
        answers = {i: _decoded(text) for i, key in enumerate(keys) if (text := self.store.job(key))}
        jobs = [
            (i, Job(function, argument)) for i, argument in enumerate(arguments) if i not in answers
        ]
        for index, reply in self.pool.run(jobs):
            answers[index] = self._kept(keys[index], reply.value) if keep else reply.value
            self._progress(label, len(jobs) if counted else None, False)
        return [answers[index] for index in range(len(arguments))]

    def _finish(
        self,
        tests: Iterable[tuple[Scenario, int]],
        simulate: Simulate,
        take: Callable[[int, TestResult], None],
    ) -> None:
        for position, reply in self.pool.run(self._jobs(tests, simulate, take)):
            take(position, self._stored(position, reply))

    def _jobs(
        self,
        tests: Iterable[tuple[Scenario, int]],
        simulate: Simulate,
        take: Callable[[int, TestResult], None],
    ) -> Iterator[tuple[int, Job]]:
        """For the tests that are not in the store. `take` is given the others' results."""
        for scenario, position in tests:
            key = scenario_key(scenario)
            if result := self._known(position, key):
                take(position, self._counted(position, result))
            else:
                self._running[position] = key, scenario
                yield position, Job(self._sketching(simulate), scenario)

    def _awaited(self, position: int) -> TestResult:
        while position not in self._unread:
            self._unread |= {at: self._stored(at, reply) for at, reply in self.pool.replies()}
        return self._unread.pop(position)

    def _stored(self, position: int, reply: Reply) -> TestResult:
        key, scenario = self._running.pop(position)
        test = StoredTest(position, key, scenario, result_of(scenario, reply.value))
        return self._counted(position, self.store.add(test, reply.output))

    def _sketching(self, simulate: Simulate) -> Simulate:
        for plain in (run_test, run_with_feedback):
            if simulate is plain:
                return partial(plain, wanted=self.sketchbook.wanted)
        return simulate

    def _known(self, position: int, key: str) -> TestResult | None:
        stored = self.store.test_at(position) if self._resumed else None
        if stored and stored.key != key:
            cause = f"cannot be resumed: its test {stored.result.name!r} is no longer the same"
            raise InputError(cause, Where(self.store.folder))
        return stored.result if stored else None

    def _counted(self, position: int, result: TestResult) -> TestResult:
        self._progress("tests", self.store.header.planned, result.status != "passed")
        return self.sketchbook.take(position, result)

    def _kept(self, key: str, value: object) -> object:
        """The answer as a resumed campaign will read it, so that both go the same way."""
        text = json.dumps({"lost" if isinstance(value, Lost) else "value": value})
        if not (isinstance(value, Lost) and value.kind in NOT_THE_CONTROLLERS):
            self.store.put_job(key, text)
        return _decoded(text)


def _job_key(function: Function, argument: object) -> str:
    return key_of(json.dumps([function.__module__, function.__qualname__, argument]))


def _decoded(text: str) -> object:
    answer = json.loads(text)
    return Lost(*answer["lost"]) if "lost" in answer else answer["value"]
