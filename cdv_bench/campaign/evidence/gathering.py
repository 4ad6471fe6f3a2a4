"""Choosing the failures to replay, and replaying them."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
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

_BEFORE, _AFTER = 8.0, 3.0  # the seconds around a failure that are kept in most detail


class Suspect(NamedTuple):
    """`key` is a test's name or a shrunk test's file. `failed` lists requirements."""

    key: str
    scenario: Scenario
    failed: list[str]
    digest: str


def gather(campaign: Campaign) -> None:
    """Add the section `evidence`. Call it last, since it makes workers rebuild their world."""
    store = campaign.store
    spot_check(campaign)
    most = evidence.MOST_REPLAYS if store.description.repeatable else evidence.MOST_PACED_REPLAYS
    if not (suspects := list(islice(_suspects(store), most))):
        return
    columns = campaign.pool.call(_columns)
    answers = campaign.compute(
        partial(replayed, columns=columns), suspects, "failure plots", keep=False
    )
    kept, room = {}, evidence.MOST_BYTES
    for suspect, answer in zip(suspects, answers, strict=True):
        if isinstance(answer, Lost):
            if answer.kind not in NOT_THE_CONTROLLERS:
                compare(store, suspect.key, suspect.digest, "")
            continue
        compare(store, suspect.key, suspect.digest, answer.pop("digest"))
        # Views have their own limit, so that they never cost another failure its plots.
        if (size := len(json.dumps(answer | {"views": []}, separators=(",", ":")))) <= room:
            kept[suspect.key], room = answer, room - size
    store.put_section(evidence.SECTION, kept)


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
    from cdv_bench.campaign.evidence.motion import Poses, animation
    from cdv_bench.campaign.evidence.plots import events, plots
    from cdv_bench.campaign.evidence.views import Views
    from cdv_bench.engines.drives import Puppet

    poses = Poses(runner.scene)
    with TemporaryFile() as spool:
        views = Views(runner.bench.parts, spool)
        run = runner.simulate(suspect.scenario, [poses, views])
        result = runner.judge(suspect.scenario.name, run)
        failed_at = {
            name: judgement.failure.time
            for name, judgement in result.judgements.items()
            if judgement.failure and name in suspect.failed
        }
        times = sorted(failed_at.values())
        seen = views.around(times or [result.simulated_s], run.trace)
    focus = min([*times, result.simulated_s])
    window = max(0.0, focus - _BEFORE), min(result.simulated_s, focus + _AFTER)
    requirements = [
        requirement for requirement in runner.bench.requirements if requirement.id in suspect.failed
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
        "window": window,
        "plots": plots(requirements, run.trace, window),
        "events": events(run.trace, focus),
        "animation": animation(runner.scene, run.trace, window, focus, puppets, scales),
        "views": seen,
    }
