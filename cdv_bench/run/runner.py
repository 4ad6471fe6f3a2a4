"""A test as a pure function: from a scenario to its trace, and on to its result."""

import random
import traceback
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from cdv_bench.attach.attachment import Arcs, Attachment
from cdv_bench.attach.kinds import attachment_kind
from cdv_bench.bench import MAX_STEPS
from cdv_bench.check.needs import Needs
from cdv_bench.core.blame import blame, blaming
from cdv_bench.core.clock import SECOND, Clock, Tracer, nanos
from cdv_bench.core.errors import BenchError, ControllerError, InputError, Where
from cdv_bench.core.trace import ACTION, CALL, CONTROLLER, STATE, Trace
from cdv_bench.cover.calls import CallWatcher, resolve_calls
from cdv_bench.cover.code import CodeRecorder
from cdv_bench.cover.deliveries import Delivered
from cdv_bench.cover.gcov.counters import Counted
from cdv_bench.cover.judge import Findings, Judge
from cdv_bench.cover.states import Machines, watch_states
from cdv_bench.engines.world import World
from cdv_bench.generate.scenario import Scenario, Setup, Step
from cdv_bench.parts.live_agent import plans_chosen
from cdv_bench.parts.readings import Readings
from cdv_bench.parts.scripted_people import scripted_people
from cdv_bench.run import wiring
from cdv_bench.run.deliveries import Deliveries
from cdv_bench.run.loading import complete, controller_of, load_bench
from cdv_bench.run.lookout import Lookout
from cdv_bench.run.message_checks import MessageChecks, check_senders
from cdv_bench.run.result import MISTAKE, Error, TestResult
from cdv_bench.run.sent_nans import blamed_for_nans
from cdv_bench.run.vacuity import check_can_fail
from cdv_bench.run.words import Hearing, doubtful_words
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import WATCH_PERIOD, Rig, Stage

Director = Callable[[Stage], None]

# Seconds between looks at open deadlines. A look costs about as much as simulating this long.
_RUN_ON_STRIDE = 0.25


class Run(NamedTuple):
    trace: Trace
    code: Arcs | None
    states: Machines
    error: Error | None
    cut_off: bool = False
    findings: Findings | None = None  # if the trace had to be judged to know that it was complete
    plans: Sequence[int] = ()
    compiled: Counted = Counted()
    stopped_early: bool = False  # `findings` then has only the failures that ended it
    delivered: dict[str, Delivered] | None = None


class Runner:
    """One bench with its world and controller, loaded once and used for test after test."""

    def __init__(self, setup: Setup) -> None:
        self.setup = complete(setup)
        self.bench = bench = load_bench(self.setup)
        self.kind = attachment_kind(self.setup.attach)
        self.attachment = self._attach()
        self.clock: Clock | None = None
        self._has_begun = False  # whether the latest test's controller became ready
        wiring.check_channels(bench)
        check_senders(bench)
        wiring.check_events(bench, [self.attachment])
        self._words = doubtful_words(bench, self.attachment.source, self.kind.in_process)
        self._deliveries = Deliveries(bench)
        readings = Readings(wiring.readings(bench, [self.attachment]))
        self._parts: list[Part[Any]] = [readings, self._deliveries, *bench.parts]
        self._parts += [] if self.kind.over_ros else [MessageChecks(bench)]
        self._gates = [
            check.gate
            for requirement in bench.requirements
            for check in requirement.properties
            if hasattr(check, "gate")
        ]
        source = self.attachment.source
        self._calls = resolve_calls(bench.needs.calls, source.code.values() if source else ())
        self._recorder = CodeRecorder(source.files if source else ())
        self.scene = bench.load_scene()
        self._parts += (actors := scripted_people(self.scene, bench.parts))
        self.drives = [drive for part in (*bench.parts, *actors) for drive in part.drives]
        self._rig: Rig | None = None
        self._rigged_for: object = None
        wiring.check_readable(bench, self.attachment.controller, self._rig_for(()))
        self.world.check_plugins()
        check_can_fail(bench, self.world)

    @property
    def world(self) -> World:
        return self._rig_for(()).world

    def run(self, scenario: Scenario, stop_on: Collection[str] = ()) -> TestResult:
        """A test that `stop_on` ends early has no digest, and no judgements but those failures.

        Such a result is not one to store or show: run the test again, whole, for that.
        """
        return self.judge(scenario.name, self.simulate(scenario, stop_on=stop_on))

    def judge(self, name: str, run: Run) -> TestResult:
        trace = run.trace
        starts = [event.time / SECOND for event in trace.events if event.name == ACTION]
        if run.findings and run.stopped_early:
            seconds = trace.times[-1] / SECOND
            return TestResult.of(name, run.findings, simulated_s=seconds, step_starts=starts)
        with blaming(self.bench.where):
            findings = run.findings or self._judged(trace).finish()
            measures = {key: float(measure(trace)) for key, measure in self.bench.measures.items()}
        result = TestResult.of(
            name,
            findings,
            run.error,
            digest=_digest(trace, self.bench.where),
            simulated_s=trace.times[-1] / SECOND,
            step_starts=starts,
            cut_off=run.cut_off,
            code={**(run.code or {}), **run.compiled.arcs} if run.compiled.arcs else run.code,
            compiled=run.compiled.files,
            states=run.states,
            plans=run.plans,
            delivered=run.delivered,
            measures=measures,
            unheard=Hearing(self._words).feed(trace.events, run.states).unheard,
        )
        return blamed_for_nans(result, self.bench, trace)

    def simulate(
        self,
        scenario: Scenario,
        observers: Sequence[Part[Any]] = (),
        *,
        measure_code: bool = True,
        stop_on: Collection[str] = (),
        director: Director | None = None,
    ) -> Run:
        """Act a scenario out. `observers` start before the bench's own parts, and may read more.

        The test may end soon after a requirement fails whose id is in `stop_on`. A `director` runs
        in place of the scenario's steps, and ends the test in place of `until` and `duration`.
        """
        _seed(scenario)
        parts = [*observers, *self._parts]
        duration = self.bench.step * MAX_STEPS if director else self.bench.duration
        with blaming(self.bench.where):
            stage = Stage(self._rig_for(observers), parts, scenario.draws, duration)
            with self._watching(stage, measure_code) as states:
                watched = [one for one in self.bench.requirements if one.id in stop_on]
                lookout = Lookout(stage, watched) if watched else None
                return self._act_out(stage, scenario, states, lookout, director)

    def run_controller_alone(self, scenario: Scenario) -> None:
        """Start the controller as the test would, but with no parts, and stop it once it blocks."""
        _seed(scenario)
        stage = Stage(self._rig_for(()), (), scenario.draws, self.bench.step)
        with self._watching(stage, measure_code=False):
            try:
                self.attachment.start(stage)
                stage.clock.run_before(1)
            finally:
                self.attachment.stop(stage)

    def close(self) -> None:
        self.attachment.close()
        if self._rig:
            self._rig.world.close()

    def _watching(self, stage: Stage, measure_code: bool) -> AbstractContextManager[Machines]:
        """Follow the controller's code, calls and states on this stage."""
        self.clock, stage.clock.tracer = stage.clock, self._tracer(stage, measure_code)
        return watch_states(partial(stage.record, STATE, sender=CONTROLLER))

    def _act_out(
        self,
        stage: Stage,
        scenario: Scenario,
        states: Machines,
        lookout: Lookout | None,
        director: Director | None,
    ) -> Run:
        attachment = self.attachment
        try:
            stage.bus.gates += [gate(stage.bus.events) for gate in self._gates]
            attachment.start(stage)
            stage.start_parts()
            performed: list[Step] = []
            stage.spawn(self._perform, stage, scenario, performed, director)
            trace, findings = self._run(stage)
            attachment.settle(stage)
            if lookout and lookout.failures:
                failures = Findings(lookout.failures, {}, {})
                return Run(trace, None, {}, None, findings=failures, stopped_early=True)
            error, delivered = self._error(stage), self._deliveries.of(stage)
            states = {name: machine.model_copy(deep=True) for name, machine in states.items()}
        finally:
            code: Arcs | None = self._recorder.take()
            attachment.stop(stage)
            self._recorder.take()  # what teardown ran counts for no test
            compiled = attachment.counters.collect()
        if not self.kind.in_process:
            code, states = attachment.coverage(), attachment.states()
        is_unfinished = bool(director) or len(performed) < len(scenario.steps)
        cut_off = not error and stage.timed_out and is_unfinished
        plans = plans_chosen(self._parts, stage)
        return Run(
            trace, code, states, error, cut_off, findings, plans, compiled, delivered=delivered
        )

    def _run(self, stage: Stage) -> tuple[Trace, Findings | None]:
        """Run the test, and on until its open deadlines are settled. Most are judged only once."""
        trace = stage.run()
        if stage.is_over:
            return trace, None
        judge = self._judged(trace)
        if judge.follow_deadlines(int(trace.times[-1]), partial(stage.run_on, _RUN_ON_STRIDE)):
            return stage.trace(), None
        return trace, judge.finish()

    def _judged(self, trace: Trace) -> Judge:
        judge = Judge(self.bench.requirements, self.bench.coverage)
        judge.feed(trace)
        return judge

    def _perform(
        self, stage: Stage, scenario: Scenario, performed: list[Step], director: Director | None
    ) -> None:
        self._has_begun = False
        self.attachment.wait_ready(stage)
        self._has_begun = True
        if director:
            director(stage)
            return
        for step in scenario.steps:
            stage.record(ACTION, step.action)
            call = self.bench.space.alphabet.resolve(step.action)
            with blaming(call.action.where):
                call.perform(stage, step.draws)
            performed.append(step)
        if self.bench.until is not None:
            while stage.wait_until(self.bench.until) and stage.is_busy():
                stage.sleep(WATCH_PERIOD)
            stage.pause()

    def _error(self, stage: Stage) -> Error | None:
        """What the controller did wrong. A mistake in an action, or in any other task of the
        bench's, costs this test too. A fault of the bench as a whole is raised instead.
        """
        task = stage.clock.failed
        if error := stage.error or (task and task.error):
            theirs = isinstance(error, ControllerError) or (task and task.owner.is_controller)
            if not (theirs or stage.error or isinstance(error, BenchError)):
                return _mistake(error, self.bench.where)
            if not theirs or isinstance(error, InputError):
                raise error
            return _explained(error)
        wiring.check_fed(self.bench, stage.bus)
        for part in self.bench.parts:
            part.check_run(stage)
        if cause := stage.world.breakdown():
            return Error(kind="exception", message=cause)
        fault = next(wiring.miswirings(self.bench, self.attachment), None)
        ready = self.attachment.controller.ready
        if not fault and ready is not None and not self._has_begun:
            fault = f"the controller never became ready: {ready} stayed false"
        return Error(kind="miswired", message=fault) if fault else None

    def _attach(self) -> Attachment:
        try:
            build: type[Attachment] = resolve_name(self.kind.implementation)
        except ModuleNotFoundError as error:
            cause = f"--attach {self.setup.attach} needs ROS 2, and {error.name} is not importable"
            raise InputError(f"{cause}; source your ROS setup, or see `cdv-bench doctor`") from None
        bench = self.bench
        return build(controller_of(bench, self.setup), bench.channels, bench.needs.calls)

    def _tracer(self, stage: Stage, measure_code: bool) -> Tracer | None:
        recorder = self._recorder if measure_code else None
        if not self._calls:
            return recorder
        on_call = partial(stage.record, CALL, sender=CONTROLLER)
        return CallWatcher(self._calls, on_call, recorder)

    def _rig_for(self, observers: Sequence[Part[Any]]) -> Rig:
        """The world, built again only if these observers measure something new."""
        bench = self.bench
        extra = Needs.union(signal.needs for part in observers for signal in part.reads)
        probes = (bench.needs | extra).probes
        held = wiring.declared_signals(bench, [self.attachment, self._parts[0], *observers])
        if not self._rig or self._rigged_for != (probes, held):
            if self._rig:
                self._rig.world.close()
            world = World(self.scene, self.setup.world, probes, self.drives, nanos(bench.step))
            self._rig = Rig(world, nanos(bench.step), bench.channels, dict.fromkeys(held))
            self._rigged_for = probes, held
        return self._rig


def _seed(scenario: Scenario) -> None:
    random.seed(scenario.seed)
    np.random.seed(scenario.seed % 2**32)


def _digest(trace: Trace, where: Where) -> str:
    try:
        return trace.digest()
    except AttributeError as error:  # from the conversion of what may be NumPy's
        cause = "events and messages hold numbers, text, lists and dicts"
        raise InputError(f"{cause}, not {error.obj!r:.60}", where) from None


def _mistake(error: BaseException, otherwise: Where) -> Error:
    told = error if isinstance(error, InputError) else blame(error, otherwise)
    raised = error.__cause__ or error
    # Our own refusals say all that there is to say in their one line.
    text = "" if isinstance(raised, InputError) else "".join(traceback.format_exception(raised))
    return Error(kind=MISTAKE, message=str(told), traceback=text)


def _explained(error: BaseException) -> Error:
    while type(error).__module__.startswith("smach") and error.__context__:
        error = error.__context__  # smach wraps what a state raises
    kind = "" if isinstance(error, ControllerError) else f"{type(error).__name__}: "
    notes = "\n".join(getattr(error, "__notes__", ()))  # such as another process's last words
    text = "".join(traceback.format_exception(error)) if error.__traceback__ else notes
    return Error(kind="exception", message=f"{kind}{error}", traceback=text)
