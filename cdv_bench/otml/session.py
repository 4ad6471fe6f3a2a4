"""One script or index, run against a system of its own. This is a job for a worker."""

import json
import os
import select
from math import inf
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from cdv_bench.campaign.evidence.sketches import Wanted, sketched
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import CdvError, InputError, Where
from cdv_bench.generate.scenario import Scenario
from cdv_bench.otml.agents import SCRIPT, BenchAgents
from cdv_bench.otml.facilitator import Facilitator
from cdv_bench.otml.index import Group, Plan, read_plan
from cdv_bench.otml.script import Expect, Prompt, Script, Send
from cdv_bench.otml.traffic import Traffic, Unmet
from cdv_bench.run.result import Sketch, TestResult
from cdv_bench.run.runner import Runner
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage
from cdv_bench.store.sections.scripts import ScriptRun

_START_UP, _DISCOVERY = 20.0, 1.0  # seconds, for nodes in other processes


class SessionResult(BaseModel):
    """`result` has the verdicts and coverage of the bench, over all the `cases` together."""

    result: TestResult
    cases: list[ScriptRun] = []
    sketch: Sketch | None = None


class Session(Part[None]):
    """`terminal` is the device on which to prompt, if someone is there."""

    def __init__(self, runner: Runner, path: Path, plan: Plan, terminal: str | None) -> None:
        self.cases: list[ScriptRun] = []
        self._bench, self._path, self._plan, self._terminal = runner.bench, path, plan, terminal
        self._in_process, self._paced = runner.kind.in_process, runner.kind.paced
        self.scenario = _scenario(runner, path, plan.system)

    def start(self, stage: Stage) -> None:
        self._stage, self._traffic = stage, Traffic(stage.clock)
        self._agents = BenchAgents(stage, self._bench, self.scenario, self._traffic)

    def run(self, stage: Stage) -> None:
        if not self._in_process and stage.open_peer:
            peer = stage.open_peer()
            peer.wait_until(lambda: peer.offers().nodes, _START_UP, poll=True)
            stage.sleep(_DISCOVERY * (not self._bench.channels))
        self._facilitator = Facilitator(stage, self._traffic, self._agents)
        stage.spawn(self._agents.act)
        self._run(self._plan, ())
        stage.finish()

    def _run(self, plan: Plan, rounds: tuple[int, ...]) -> bool:
        """After a failure the round is finished, but no other is begun."""
        if not isinstance(plan, Group):
            return self._run_script(plan, rounds)
        for number in range(1, plan.rounds + 1):
            inner = (*rounds, number) if plan.rounds > 1 else rounds
            if [item for item in plan.items if not self._run(item, inner)]:
                return False
        return True

    def _run_script(self, script: Script, rounds: tuple[int, ...]) -> bool:
        name = os.path.relpath(script.path, self._path.parent)
        name += f" (round {'.'.join(map(str, rounds))})" * bool(rounds)
        if self.cases:
            self._traffic.pending.clear()
        self.cases.append(case := ScriptRun(name=name, where=str(script.path)))
        began, self._facilitator.folder = self._stage.now, script.path.parent
        try:
            self._take_steps(script, case)
            case.outcome, case.where, case.message = "passed", "", ""
        except Unmet as unmet:
            case.outcome, case.where = "failure", str(unmet.where or case.where)
            case.message, case.details = unmet.cause, case.details + unmet.details
        except CdvError as error:
            case.outcome, case.message = "failure", error.cause
        case.seconds = self._stage.now - began
        self._stage.record(SCRIPT, "passed" if case.outcome == "passed" else "failed", SCRIPT)
        return case.outcome == "passed"

    def _take_steps(self, script: Script, case: ScriptRun) -> None:
        self._traffic.settle()  # the controller runs until it first waits
        self._facilitator.look_around()
        for step in script.steps:
            case.where = str(step.where)
            if isinstance(step, Send):
                self._facilitator.send(step.term)
            elif isinstance(step, Expect):
                self._facilitator.expect(step)
            elif not self._prompt(step):
                case.details.append(f"{step.where}: nobody was there to prompt: {step.message}")
        self._traffic.settle()
        self._facilitator.look_around()

    def _prompt(self, prompt: Prompt) -> bool:
        if self._terminal is None:
            return False
        with open(os.open(self._terminal, os.O_RDWR | os.O_NOCTTY), "r+b", 0) as terminal:  # noqa: PTH123
            text = "".join(char for char in prompt.message if char.isprintable() or char == "\n")
            terminal.write(f"\n{text}\nPress Enter to go on. ".encode())
            # Paced, it runs on meanwhile. In lockstep a nanosecond shows the watchdog that we live.
            while not select.select([terminal], [], [], 0 if self._paced else 0.05)[0]:
                self._stage.sleep(0.05 if self._paced else 1e-9)
            terminal.readline()
        return True


def run_session(runner: Runner, job: dict[str, Any]) -> dict[str, Any]:
    """`job` has the `path`, the test's `name`, the `terminal`, and whether to `plot_passes`.

    The answer is a SessionResult.
    """
    path = Path(job["path"])
    session = Session(runner, path, read_plan(path), job.get("terminal"))
    run = runner.simulate(session.scenario, [session], director=session.run)
    result = runner.judge(job["name"], run)
    if run.error and session.cases and session.cases[-1].outcome == "error":
        session.cases[-1].message = run.error.message
    if result.status == "passed" and any(case.outcome != "passed" for case in session.cases):
        result = result.model_copy(update={"status": "failed"})
    if not session.cases and not result.error:
        raise InputError("ran no script", Where(path))
    wanted = Wanted({} if job.get("plot_passes") else dict.fromkeys(result.judgements, -inf))
    ends = [end.time for end in run.trace.events if end.name == SCRIPT and end.value == "failed"]
    stopped = {"The script": ends[0] / SECOND} if ends else {}
    sketch = sketched(result, runner.bench.requirements, run.trace, wanted, stopped).sketch
    return SessionResult(result=result, cases=session.cases, sketch=sketch).model_dump(mode="json")


def _scenario(runner: Runner, path: Path, system: dict[str, str]) -> Scenario:
    """The draws for the whole test and, for a passive script, the actions that it watches."""
    space = runner.bench.space
    if "scenario" in system:
        file = path.parent / system["scenario"]
        return space.check(Scenario.load(file).but(setup=runner.setup), file)
    try:
        given = {"seed": system.get("seed", 0), "draws": json.loads(system.get("draws", "{}"))}
        return space.check(Scenario(name=SCRIPT, setup=runner.setup, steps=[], **given))  # type: ignore[arg-type]
    except (ValueError, RecursionError):
        raise InputError("seed is a whole number, and draws a JSON object", Where(path)) from None
    except InputError as error:
        raise InputError(error.cause, Where(path)) from None
