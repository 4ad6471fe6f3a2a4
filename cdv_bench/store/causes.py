"""What went wrong in a test, in terms that are equal when the failures are of one kind."""

import re
from typing import NamedTuple

from cdv_bench.generate.scenario import Scenario
from cdv_bench.run.result import TestResult
from cdv_bench.store.store import Store

_PARTICULARS = re.compile(r"(?<![\w:])-?(0x[0-9a-f]+|\d+(\.\d+)?(e[-+]?\d+)?)")


class Cause(NamedTuple):
    """`subject` is a requirement's id or, for an error, its kind."""

    subject: str
    text: str


def causes(result: TestResult) -> list[Cause]:
    found = [
        Cause(name, judgement.failure.cause)
        for name, judgement in result.judgements.items()
        if judgement.failure
    ]
    if error := result.error:
        found.append(Cause(error.kind, _PARTICULARS.sub("N", error.message)))
    return found


def examples(store: Store) -> dict[Cause, Scenario]:
    """For each cause, in the order first seen, the earliest of its shortest tests."""
    chosen: dict[Cause, Scenario] = {}
    for _, _, scenario, result in store.tests(only_failing=True):
        for cause in causes(result):
            if scenario and (cause not in chosen or len(scenario.steps) < len(chosen[cause].steps)):
                chosen[cause] = scenario
    return chosen
