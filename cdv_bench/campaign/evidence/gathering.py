"""Choosing the failures and the closest passes to replay, and replaying them."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from math import inf
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, NamedTuple

from cdv_bench.campaign.campaign import Campaign
from cdv_bench.campaign.repeats import compare, spot_check
from cdv_bench.generate.scenario import Scenario
from cdv_bench.store.causes import causes
from cdv_bench.store.sections import evidence
from cdv_bench.store.sections.shrunk import shrunk_in
from cdv_bench.store.store import Store
from cdv_bench.workers.jobs import NOT_THE_CONTROLLERS, Lost

if TYPE_CHECKING:
    from cdv_bench.run.runner import Runner

Shown = dict[str, dict[str, object]]  # what the page shows of each suspect, by its key

_BEFORE, _AFTER = 8.0, 3.0  # the seconds around a failure that are kept in most detail


class Suspect(NamedTuple):
    """`key` is a test's name or a shrunk test's file. `plotted` lists requirements."""

    key: str
    scenario: Scenario
    plotted: list[str]
    digest: str


def gather(campaign: Campaign) -> None:
    """Add `evidence` and `passes`. Call it last, since it makes workers rebuild their world."""
    store = campaign.store
    spot_check(campaign)
    repeatable = store.description.repeatable
    most = evidence.MOST_REPLAYS if repeatable else evidence.MOST_PACED_REPLAYS
    failures = list(islice(_suspects(store), most))
    # Outside lockstep a replay has another margin, so it would not show the pass in question.
    passes = list(islice(_closest_passes(store), evidence.MOST_PASSES)) if repeatable else []
    if not (suspects := failures + passes):
        return
    columns = campaign.pool.call(_columns)
    answers = campaign.compute(
        partial(replayed, columns=columns),
        suspects,
        "failure plots" if failures else "plots",
        keep=False,
    )
    failed: Shown = {}
    passed: Shown = {}
    for place, (suspect, answer) in enumerate(zip(suspects, answers, strict=True)):
        if not isinstance(answer, Lost):
            compare(store, suspect.key, suspect.digest, answer.pop("digest"))
            (failed if place < len(failures) else passed)[suspect.key] = answer
        elif answer.kind not in NOT_THE_CONTROLLERS:
            compare(store, suspect.key, suspect.digest, "")
    for section, content in _fitted(failed, passed).items():
        if content:
            store.put_section(section, content)


def _fitted(failed: Shown, passed: Shown) -> dict[str, Shown]:
    """By section, as much as the page has room for."""
    failures: Shown = {}
    passes: Shown = {}
    room = evidence.MOST_BYTES
    for key, answer in failed.items():
        # Views have their own limit, so that they never cost another failure its plots.
        if (size := _size(answer | {"views": []})) <= room:
            failures[key], room = answer, room - size
    room += evidence.MOST_PASS_BYTES
    # Every pass gets its plots before any gets its scene, which is many times their size.
    for key, answer in passed.items():
        if (size := _size(bare := answer | {"animation": None, "views": []})) <= room:
            passes[key], room = bare, room - size
    for key, bare in passes.items():
        if (size := _size(passed[key]) - _size(bare)) <= room:
            passes[key], room = passed[key], room - size
    return {evidence.SECTION: failures, evidence.PASSES: passes}


def _size(content: object) -> int:
    return len(json.dumps(content, separators=(",", ":")))


def _closest_passes(store: Store) -> Iterator[Suspect]:
    """Each test that passed some requirements with less margin than any other test did."""
    closest: dict[str, tuple[float, str]] = {}
    for result in store.results():
        for name, found in result.judgements.items():
            margin = inf if found.margin is None else found.margin
            if found.verdict == "passed" and (name not in closest or margin < closest[name][0]):
                closest[name] = margin, result.name
    plotted = defaultdict(list)
    for name, (_, test) in closest.items():
        plotted[test].append(name)
    for _, _, saved, result in map(store.test, plotted):
        if saved:
            yield Suspect(result.name, saved, plotted[result.name], result.digest)


def _suspects(store: Store) -> Iterator[Suspect]:
    requirements = [requirement.id for requirement in store.description.requirements]
    for shrunk in shrunk_in(store):
        if shrunk.requirement in requirements:
            scenario = Scenario.load(store.folder / shrunk.file)
            yield Suspect(shrunk.file, scenario, [shrunk.requirement], shrunk.digest)
    names = defaultdict(list)
    for result in store.results(only_failing=True):
        for cause in causes(result) if result.status == "failed" else ():
            names[cause].append(result.name)
    for _, _, saved, result in map(store.test, dict.fromkeys(evidence.in_turn(names.values()))):
        if saved:
            failed = [cause.subject for cause in causes(result)]
            yield Suspect(result.name, saved, failed, result.digest)


def _columns(runner: "Runner", _: None) -> list[str]:
    return list(runner.world.columns)


def replayed(
    runner: "Runner", suspect: Suspect, columns: Collection[str] = ()
) -> dict[str, object]:
    """A worker's job. `columns` are what the world records in a plain run. Times are in seconds."""
    from cdv_bench.campaign.evidence.motion import Poses, animation, pairs
    from cdv_bench.campaign.evidence.plots import events, plots
    from cdv_bench.campaign.evidence.views import Views
    from cdv_bench.engines.drives import Puppet

    poses = Poses(runner.scene)
    with TemporaryFile() as spool:
        views = Views(runner.bench.parts, spool)
        run = runner.simulate(suspect.scenario, [poses, views])
        result = runner.judge(suspect.scenario.name, run)
        failures = {
            name: judgement.failure
            for name, judgement in result.judgements.items()
            if judgement.failure and name in suspect.plotted
        }
        failed_at = {name: failure.time for name, failure in failures.items()}
        times = sorted(failed_at.values())
        seen = views.around(times or [result.simulated_s], run.trace)
    focus = min([*times, result.simulated_s])
    window = max(0.0, focus - _BEFORE), min(result.simulated_s, focus + _AFTER)
    requirements = [
        requirement
        for requirement in runner.bench.requirements
        if requirement.id in suspect.plotted
    ]
    puppets = [
        drive.frame
        for drive in runner.drives
        if isinstance(drive, Puppet) and not drive.if_model_has
    ]
    sizes = (part.scales(suspect.scenario.draws) for part in runner.bench.parts)
    scales = {model: scale for size in sizes for model, scale in size.items()}
    return {
        "digest": poses.left_out_of(run.trace, columns).digest(),
        "duration": result.simulated_s,
        "failures": times,
        "failed_at": failed_at,
        "requirements": suspect.plotted,
        "window": window,
        "plots": plots(requirements, run.trace, window),
        "events": events(run.trace, focus),
        "animation": animation(runner.scene, run.trace, window, focus, puppets, scales),
        "pairs": list(pairs(failures.values(), runner.scene)),
        "views": seen,
    }
