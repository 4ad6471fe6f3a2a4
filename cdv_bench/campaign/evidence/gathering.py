"""Choosing the failures and the closest passes to replay, and replaying them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from itertools import islice
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, NamedTuple

from cdv_bench.campaign.campaign import Campaign
from cdv_bench.campaign.evidence.plots import events, plots, window_round
from cdv_bench.campaign.repeats import compare, spot_check
from cdv_bench.generate.scenario import Scenario
from cdv_bench.store.causes import Cause, causes
from cdv_bench.store.sections import evidence
from cdv_bench.store.sections.evidence import Shown
from cdv_bench.store.sections.shrunk import shrunk_in
from cdv_bench.store.store import Store
from cdv_bench.workers.jobs import NOT_THE_CONTROLLERS, Lost

if TYPE_CHECKING:
    from cdv_bench.run.runner import Runner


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
    closest = evidence.closest_passes(store.results())
    sketches = {test: campaign.sketchbook.closest_pass(test, closest[test]) for test in closest}
    passed = {test: sketch for test, sketch in sketches.items() if sketch}
    # Whoever replays one test wants to watch it. In a campaign, scenes are not worth a replay each.
    is_watched = store.header.command == "replay"
    lacking = {test: closest[test] for test in closest if is_watched or test not in passed}
    # Outside lockstep a replay has another margin, so it would not show the pass in question.
    passes = list(islice(_passes(store, lacking), evidence.MOST_PASSES)) if repeatable else []
    failed: Shown = {}
    for place, suspect, answer in _replays(campaign, failures + passes):
        (failed if place < len(failures) else passed)[suspect.key] = answer
    _keep(campaign, failed, {test: passed[test] for test in closest if test in passed})


def gather_in_haste(campaign: Campaign) -> None:
    """After an interruption: the failures that need no replay."""
    _keep(campaign, {}, {})


def _replays(
    campaign: Campaign, suspects: list[Suspect]
) -> Iterator[tuple[int, Suspect, dict[str, object]]]:
    if not suspects:
        return
    job = partial(replayed, columns=campaign.pool.call(_columns))
    answers = campaign.compute(job, suspects, "plots", keep=False)
    for place, (suspect, answer) in enumerate(zip(suspects, answers, strict=True)):
        if not isinstance(answer, Lost):
            compare(campaign.store, suspect.key, suspect.digest, answer.pop("digest"))
            yield place, suspect, answer
        elif answer.kind not in NOT_THE_CONTROLLERS:
            compare(campaign.store, suspect.key, suspect.digest, "")


def _keep(campaign: Campaign, failed: Shown, passed: Shown) -> None:
    """Sketches fill what room the replayed failures leave. A resumed campaign keeps its own."""
    earlier = campaign.store.section(evidence.SECTION) or {}
    for test in _failing_in_turn(campaign.store):
        sketch = campaign.sketchbook.failure(test) or earlier.get(test)
        if sketch and len(failed) < evidence.MOST_REPLAYS:
            failed.setdefault(test, sketch)
    for section, content in evidence.fitted(failed, passed).items():
        if content:
            campaign.store.put_section(section, content)


def _passes(store: Store, plotted: Mapping[str, list[str]]) -> Iterator[Suspect]:
    for _, _, saved, result in map(store.test, plotted):
        if saved:
            yield Suspect(result.name, saved, plotted[result.name], result.digest)


def _failing_in_turn(store: Store) -> list[str]:
    names = defaultdict(list)
    for result in store.results(only_failing=True):
        # A script may fail though no requirement does.
        for cause in (causes(result) or [Cause("", "")]) if result.status == "failed" else ():
            names[cause].append(result.name)
    return list(dict.fromkeys(evidence.in_turn(names.values())))


def _suspects(store: Store) -> Iterator[Suspect]:
    requirements = [requirement.id for requirement in store.description.requirements]
    for shrunk in shrunk_in(store):
        if shrunk.requirement in requirements:
            scenario = Scenario.load(store.folder / shrunk.file)
            yield Suspect(shrunk.file, scenario, [shrunk.requirement], shrunk.digest)
    for _, _, saved, result in map(store.test, _failing_in_turn(store)):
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
    from cdv_bench.campaign.evidence.views import Views
    from cdv_bench.engines.drives import Puppet

    puppets = [
        drive.frame
        for drive in runner.drives
        if isinstance(drive, Puppet) and not drive.if_model_has
    ]
    poses = Poses(runner.scene, puppets)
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
    window = window_round(focus, result.simulated_s)
    requirements = [
        requirement
        for requirement in runner.bench.requirements
        if requirement.id in suspect.plotted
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
