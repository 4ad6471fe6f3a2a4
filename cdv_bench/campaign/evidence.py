"""What a failure's page shows. Traces are not stored, so a few failures are replayed for it."""

import json
from collections import defaultdict
from itertools import chain, zip_longest
from typing import TYPE_CHECKING, Any

from cdv_bench.campaign.campaign import Campaign
from cdv_bench.campaign.jobs import Lost
from cdv_bench.campaign.result import TestResult
from cdv_bench.campaign.store import Store
from cdv_bench.generate.scenario import Scenario

if TYPE_CHECKING:
    from cdv_bench.campaign.runner import Runner

MOST_REPLAYS = 12
MOST_PACED_REPLAYS = 1  # they take real time
MOST_BYTES = 2_000_000


def gather(campaign: Campaign) -> None:
    """Add the section `evidence`, by test name. Call it last: workers rebuild their world."""
    store = campaign.store
    most = MOST_REPLAYS if store.description.repeatable else MOST_PACED_REPLAYS
    tests = [test for test in map(store.test, _by_cause_in_turn(store)[:most]) if test.scenario]
    if not tests:
        return
    failures = [(test.scenario, test.result) for test in tests]
    answers = campaign.compute(replayed, failures, "failure plots", keep=False)
    kept, room = {}, MOST_BYTES
    for test, answer in zip(tests, answers, strict=True):
        if not isinstance(answer, Lost) and (size := len(json.dumps(answer))) <= room:
            kept[test.result.name], room = answer, room - size
    store.put_section("evidence", kept)


def _by_cause_in_turn(store: Store) -> list[str]:
    """So that a rare kind of failure is not crowded out by a common one."""
    causes = defaultdict(list)
    for result in store.results(only_failing=True):
        for cause in _causes(result):
            causes[cause].append(result.name)
    return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*causes.values())))))


def _causes(result: TestResult) -> dict[tuple[str, str], float]:
    """The time of each failure, by requirement and cause."""
    judged = result.judgements.items()
    return {(name, each.failure.cause): each.failure.time for name, each in judged if each.failure}


def replayed(runner: "Runner", failure: tuple[Scenario, TestResult]) -> dict[str, Any]:
    """A worker's job. Times are in seconds."""
    from cdv_bench.campaign.evidence_motion import Poses, animation
    from cdv_bench.campaign.evidence_plots import events, plots

    scenario, original = failure
    run = runner.simulate(scenario, [Poses(runner.scene)])
    again = runner.judge(scenario.name, run)
    causes, failed = _causes(again), {name for name, _ in _causes(original)}
    times = sorted(causes.values())
    focus = min((causes or _causes(original)).values())
    window = max(0.0, min(focus, again.simulated_s) - 8), min(again.simulated_s, focus + 3)
    requirements = [each for each in runner.bench.requirements if each.id in failed]
    return {
        "duration": again.simulated_s,
        "failures": times,
        "window": window,
        "caution": "" if causes == _causes(original) else _DIFFERED[bool(causes)],
        "plots": plots(requirements, run.trace, window),
        "events": events(run.trace, focus),
        "animation": animation(runner.scene, run.trace, window),
    }


_DIFFERED = {
    False: "What follows is from a replay, which did not fail: this test does not repeat exactly.",
    True: "What follows is from a replay, which failed differently: it does not repeat exactly.",
}
