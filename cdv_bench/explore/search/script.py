"""Putting steps into a test that has been run, within the length that the bench declares."""

from itertools import takewhile
from random import Random

from cdv_bench.explore.search.aiming import Aim
from cdv_bench.explore.search.timeline import Timeline
from cdv_bench.generate.scenario import Scenario, Step

_TAIL = 0.1  # of a test's steps, that may be cut off to make room

_Added = list[tuple[int, Step]]  # each comes before the old step at that place


class Script:
    """Edits to a test's steps, named by their old places. Each edit says whether it was allowed.

    A step is spare if it only sets a disturbance going, and did so after the time `kept`.
    """

    def __init__(
        self, aim: Aim, scenario: Scenario, timeline: Timeline, kept: float, random: Random
    ) -> None:
        self._aim, self._scenario = aim, scenario
        self._added: _Added = []
        self._dropped: set[int] = set()
        begun = enumerate(zip(scenario.actions, timeline.step_starts, strict=False))
        self._spare = [
            at
            for at, (text, start) in begun
            if aim.is_instant(text) and aim.onset(text, start, timeline) > kept
        ]
        random.shuffle(self._spare)

    def insert(self, at: int, step: Step) -> bool:
        """Where there is no room, a spare step or the last one makes way."""
        added, dropped = [*self._added, (at, step)], self._dropped
        if self._aim.queues(step.action):
            template = self._aim.template(step.action)
            others = (self._aim.template(own.action) for to, own in self._added if to == at)
            rivals = self._queued(at, template)
            if template in others or not rivals <= set(self._spare):
                return False
            dropped = dropped | rivals
        length = len(self._scenario.steps)
        last = max(set(range(length)) - dropped, default=0)
        spare = [own for own in self._spare if own not in dropped][:1]
        tail = [last] if last > at and last >= (1 - _TAIL) * length else []
        return any(self._edit(added, dropped | set(room)) for room in ([], spare, tail))

    def replace(self, at: int, step: Step) -> bool:
        is_there = at not in self._dropped
        return is_there and self._edit([*self._added, (at, step)], self._dropped | {at})

    def applied_to(self, scenario: Scenario) -> Scenario:
        """`scenario` has the old actions, perhaps with other draws."""
        steps = _edited(scenario, self._added, self._dropped)
        return self._aim.variation.with_steps(scenario, steps) or scenario

    def _queued(self, at: int, template: str) -> set[int]:
        """The steps of a template that a new one at a place would have to wait behind."""
        aim, actions = self._aim, self._scenario.actions
        before = takewhile(lambda own: aim.is_instant(actions[own]), range(at - 1, -1, -1))
        return {own for own in (*before, at) if aim.template(actions[own]) == template}

    def _edit(self, added: _Added, dropped: set[int]) -> bool:
        actions = [step.action for step in _edited(self._scenario, added, dropped)]
        if is_allowed := self._aim.variation.allows(actions, len(self._scenario.steps)):
            self._added, self._dropped = added, dropped
        return is_allowed


def _edited(scenario: Scenario, added: _Added, dropped: set[int]) -> list[Step]:
    kept = [(at, step) for at, step in enumerate(scenario.steps) if at not in dropped]
    return [step for _, step in sorted([*added, *kept], key=lambda placed: placed[0])]
