"""From paths and options to sessions, and their outcomes into a campaign."""

import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from cdv_bench.campaign.campaign import Campaign
from cdv_bench.core.errors import InputError, Where
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.otml.blackboard import parameter
from cdv_bench.otml.index import Group, Plan, read_plan, runs, top_level
from cdv_bench.otml.script import Prompt, Script, Send
from cdv_bench.otml.session import SessionResult, run_session
from cdv_bench.run.result import Error, TestResult
from cdv_bench.store.provenance import with_given_files
from cdv_bench.store.sections.evidence import MOST_PASSES
from cdv_bench.store.sections.scripts import SECTION
from cdv_bench.terms.terms import Struct, Term, text_of
from cdv_bench.workers.jobs import Lost

BARE = "cdv_bench.otml.bare:bench"


class Entry(NamedTuple):
    """A script or an index that has been read without a mistake."""

    path: Path
    name: str
    plan: Plan

    @property
    def files(self) -> list[Path]:
        """Its indexes and scripts, the scenario that it watches, and the facts that it loads."""
        parts = list(_parts(self.plan, set()))
        named = [file for part in parts if isinstance(part, Script) for file in _fact_files(part)]
        if scenario := self.plan.system.get("scenario"):
            named.append(self.path.parent / scenario)
        return [*(part.path for part in parts if part.path), *filter(os.path.isfile, named)]

    def job(self, terminal: str | None = None) -> dict[str, str | None]:
        """`files` makes a resumed campaign run it again once any of them has changed."""
        scripts = [part for part in _parts(self.plan, set()) if isinstance(part, Script)]
        prompts = any(isinstance(step, Prompt) for script in scripts for step in script.steps)
        contents = b"".join(file.read_bytes() for file in self.files)
        job = {"path": str(self.path), "name": self.name, "files": sha256(contents).hexdigest()}
        return {**job, "terminal": terminal if prompts else None}


def _parts(plan: Plan, seen: set[int]) -> Iterator[Plan]:
    """A plan and all that it holds, each once."""
    if id(plan) not in seen:
        seen.add(id(plan))
        yield plan
        for item in plan.items if isinstance(plan, Group) else ():
            yield from _parts(item, seen)


def _fact_files(script: Script) -> Iterator[Path]:
    """What its `oaa_LoadData` events name, even as a trigger's action."""
    pending: list[Term] = [step.term for step in script.steps if isinstance(step, Send)]
    for term in pending:
        if type(term) is Struct and term.args:
            pending += term.args
            if term.functor == "oaa_LoadData":
                yield script.path.parent / text_of(parameter(term.args[-1], "file", ""))


def entries(paths: Sequence[Path]) -> list[Entry]:
    """Each is named by its path below the folder that they share."""
    found = list(dict.fromkeys(file.absolute() for path in paths for file in top_level(path)))
    common = Path(os.path.commonpath([file.parent for file in found]))
    named = [
        Entry(file, ".".join(file.relative_to(common).parts), read_plan(file)) for file in found
    ]
    for entry in named:
        if not runs(entry.plan):
            raise InputError("runs no script", Where(entry.path))
    return named


def setup_of(
    found: Sequence[Entry],
    bench: str | None = None,
    nodes: Sequence[str] = (),
    folder: Path = Path(),
) -> Setup:
    """What to run against: a `bench` or `nodes` if given, and otherwise what the files name."""
    if bench and nodes:
        raise InputError("give --bench or --node, not both")
    if bench or nodes:
        return _setup({"bench": bench} if bench else {"node": shlex.join(nodes)}, folder.absolute())
    if not found:
        return Setup(bench=BARE)
    first, *others = ((_named_setup(entry), entry.path) for entry in found)
    for setup, path in others:
        if setup != first[0]:
            raise InputError(f"names another system than {first[1]}; run them apart", Where(path))
    return first[0]


def _named_setup(entry: Entry) -> Setup:
    system, folder = entry.plan.system, entry.path.parent
    if "scenario" in system and "bench" not in system:
        return Scenario.load(folder / system["scenario"]).setup
    try:
        return _setup(system, folder)
    except ValueError:
        cause = 'set= takes "KEY=VALUE ...", and node= takes "module:name ..."'
        raise InputError(cause, Where(entry.path)) from None


def _setup(system: Mapping[str, str], folder: Path) -> Setup:
    def placed(name: str) -> str:
        return os.path.normpath(folder / name) if ".py:" in f"{name}:" else name

    settings = dict(pair.split("=", 1) for pair in shlex.split(system.get("set", "")))
    if "node" in system:
        settings["nodes"] = shlex.join(map(placed, shlex.split(system["node"])))
    chosen = {
        key: placed(system[key]) for key in ("controller", "attach", "world") if key in system
    }
    return Setup(bench=placed(system.get("bench", BARE)), settings=settings, **chosen)  # type: ignore[arg-type]


def outcome_of(entry: Entry, answer: object) -> SessionResult:
    if not isinstance(answer, Lost):
        return SessionResult.model_validate(answer)
    error = Error(**answer._asdict())
    return SessionResult(result=TestResult(name=entry.name, status="error", error=error))


def run_scripts(campaign: Campaign, found: Sequence[Entry], terminal: str | None = None) -> None:
    header = campaign.store.header
    hashed = with_given_files(header.provenance, (file for entry in found for file in entry.files))
    campaign.store.put_header(header.model_copy(update={"provenance": hashed}))
    # Every answer is stored, so the plots of a great many passes would weigh on the folder.
    jobs = [{**entry.job(terminal), "plot_passes": len(found) <= MOST_PASSES} for entry in found]
    system = ["--bench", campaign.setup.bench, *campaign.setup.options()]
    answers, section = campaign.compute(run_session, jobs, "scripts"), {}
    for entry, job, answer in zip(found, jobs, answers, strict=True):
        outcome = outcome_of(entry, answer)
        command = ["cdv-bench", "script", str(entry.path), *system]
        added = {"command": command, "sketch": outcome.sketch}
        produce = partial(outcome.result.model_copy, update=added)
        campaign.record(f"{entry.name} {job['files']}", produce)
        section[entry.name] = [case.model_dump() for case in outcome.cases]
    campaign.store.put_section(SECTION, section)
