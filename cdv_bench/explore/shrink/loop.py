"""Shrinking one failure for each distinct cause in a campaign, all of them side by side."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from cdv_bench.campaign.campaign import Campaign, result_of, scenario_key
from cdv_bench.campaign.repeats import compare_result
from cdv_bench.explore.shrink.shrinker import Shrinker, Sighting
from cdv_bench.explore.shrink.story import story
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.space import Space
from cdv_bench.run.result import TestResult
from cdv_bench.store.causes import Cause, causes, examples
from cdv_bench.store.folder import write_whole
from cdv_bench.store.sections.shrunk import SECTION, Shrunk, shrunk_file
from cdv_bench.workers.jobs import NOT_THE_CONTROLLERS, Lost

if TYPE_CHECKING:
    from cdv_bench.run.runner import Runner

MOST_CAUSES = 10  # so that a thoroughly broken controller does not take all day
_IN_PASSING = {"mujoco": 50, "gazebo": 15}  # simulations for each cause; Gazebo's are slower
_SLOW_TO_SHOW = ("hang", "memory", "crash")


class Shrinking:
    """One failure on its way to being small. `proposal` is what to simulate next, if anything.

    `seen` is the last whole test that showed it. `stop_on` says where a proposal may end early.
    """

    def __init__(self, cause: Cause, scenario: Scenario, space: Space, budget: int) -> None:
        self.cause, self.original = cause, scenario
        self.shrinker = Shrinker(scenario, space, budget)
        self.seen: tuple[Scenario, TestResult] | None = None
        self._glimpsed: Scenario | None = None  # a later one that showed it, and was ended early
        self._is_confirming = False
        self._proposals = self.shrinker.proposals()
        self.proposal = next(self._proposals, None)

    @property
    def stop_on(self) -> list[str]:
        """The first test is compared with the stored one, and the last is saved: both run whole."""
        return [self.cause.subject] if self.seen and not self._is_confirming else []

    def tell(self, result: TestResult) -> None:
        assert self.proposal
        sighting = _sighting(result, self.cause)
        if sighting.shown and (result.digest or result.error):
            self.seen, self._glimpsed = (self.proposal, result), None
        elif sighting.shown:
            self._glimpsed = self.proposal
        try:
            self.proposal = self._proposals.send(sighting)
        except StopIteration:
            self.proposal = None if self._is_confirming else self._glimpsed
            self._is_confirming = True


def shrink_in_passing(campaign: Campaign, budget: int | None) -> None:
    """After a run. Unless asked to, it leaves alone what is slow to show or does not repeat."""
    if budget is not None:
        shrink_failures(campaign, budget)
    elif campaign.store.description.repeatable:
        shrink_failures(campaign, _IN_PASSING[campaign.setup.world], _SLOW_TO_SHOW)


def shrink_failures(campaign: Campaign, budget: int, left_alone: Iterable[str] = ()) -> None:
    """For each cause, try at most `budget` scenarios. Writes the files and the section."""
    store, space = campaign.store, campaign.bench.space
    skipped = {*NOT_THE_CONTROLLERS, *left_alone}
    found = [example for example in examples(store).items() if example[0].subject not in skipped]
    cases = [Shrinking(cause, scenario, space, budget) for cause, scenario in found[:MOST_CAUSES]]
    is_repeatable = store.description.repeatable  # or the last, whole run might not show it
    while open_cases := [(case, case.proposal) for case in cases if case.proposal]:
        proposed = [
            (scenario.model_dump(mode="json"), case.stop_on if is_repeatable else [])
            for case, scenario in open_cases
        ]
        answers = campaign.compute(verdicts_of, proposed, label="shrinking", counted=False)
        for (case, scenario), answer in zip(open_cases, answers, strict=True):
            lost = isinstance(answer, Lost)
            result = result_of(scenario, answer) if lost else TestResult.model_validate(answer)
            if scenario == case.original and not case.seen:  # a later equal may be ended early
                compare_result(store, result)
            case.tell(result)
    kept: list[Shrunk] = []
    for case in cases:
        if case.seen:
            kept.append(_save(campaign, case, *case.seen, kept))
    if kept:
        store.put_section(SECTION, [shrunk.model_dump(mode="json") for shrunk in kept])


def verdicts_of(runner: "Runner", job: tuple[object, list[str]]) -> dict[str, object]:
    scenario, stop_on = job
    result = runner.run(Scenario.model_validate(scenario), stop_on)
    return result.model_dump(mode="json", exclude={"code", "states", "bins", "samples", "measures"})


def _sighting(result: TestResult, cause: Cause) -> Sighting:
    judgement = result.judgements.get(cause.subject)
    if cause not in causes(result):
        return Sighting(False, judgement.margin if judgement else None)
    if judgement and judgement.failure:
        return Sighting(True, begun=sum(at <= judgement.failure.time for at in result.step_starts))
    return Sighting(True, begun=len(result.step_starts) if result.digest else None)


def _save(
    campaign: Campaign, case: Shrinking, small: Scenario, result: TestResult, others: list[Shrunk]
) -> Shrunk:
    file = shrunk_file(small.name, others)
    saved = small.but(origin="shrunk", beliefs={})
    write_whole(campaign.store.folder / file, saved.to_text())
    return Shrunk(
        test=small.name,
        requirement=case.cause.subject,
        cause=case.cause.text,
        file=file,
        digest=result.digest,
        story=story(small, campaign.bench.space, result, case.cause.subject),
        actions_before=len(case.original.steps),
        actions_after=len(small.steps),
        simulations=case.shrinker.simulations,
        key=scenario_key(saved),
    )
