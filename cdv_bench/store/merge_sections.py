"""What a merged campaign keeps of its parts' sections."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from cdv_bench.campaign.repeats import SECTION as UNREPEATED
from cdv_bench.generate.scenario import Scenario
from cdv_bench.store.causes import Cause, examples
from cdv_bench.store.folder import write_whole
from cdv_bench.store.sections.evidence import MOST_REPLAYS, SECTION as EVIDENCE
from cdv_bench.store.sections.shrunk import SECTION, Shrunk, shrunk_file
from cdv_bench.store.store import Store

_SCRIPTS, _PLANS = "scripts", "plans"


class _Carried(NamedTuple):
    """A shrunk failure as its part has it, and as the whole does."""

    part: Store
    before: Shrunk
    after: Shrunk


def merge_sections(parts: Sequence[Store], whole: Store) -> None:
    """What can be added up is. The rest is kept only if it is true of every part."""
    first, *others = (part.sections() for part in parts)
    for name, content in first.items():
        if name not in (SECTION, EVIDENCE) and all(each.get(name) == content for each in others):
            whole.put_section(name, content)
    if unrepeated := {test for part in parts for test in part.section(UNREPEATED) or ()}:
        whole.put_section(UNREPEATED, sorted(unrepeated))
    if scripts := dict(_scripts(parts, whole)):
        whole.put_section(_SCRIPTS, scripts)
    if tallies := [plans for part in parts if (plans := part.section(_PLANS))]:
        whole.put_section(_PLANS, _plans(tallies))
    if shrunk := _shrunk(parts, whole):
        whole.put_section(SECTION, [each.after.model_dump(mode="json") for each in shrunk])
    if evidence := dict(islice(_evidence(parts, whole, shrunk), MOST_REPLAYS)):
        whole.put_section(EVIDENCE, evidence)


def _scripts(parts: Sequence[Store], whole: Store) -> Iterator[tuple[str, Any]]:
    """A script's cases, from the part whose result was kept. Only they say that it failed."""
    cases = {
        (test.key, test.result.status): outcomes
        for part in parts
        for name, outcomes in (part.section(_SCRIPTS) or {}).items()
        for test in [part.test(name)]
    }
    for _, key, _, result in whole.tests() if cases else ():
        if (key, result.status) in cases:
            yield result.name, cases[key, result.status]


def _plans(tallies: Sequence[Any]) -> dict[str, Any]:
    """The agents' plans that every part missed. The parts' files may be in other folders."""

    def place(plan: Any) -> tuple[str, int]:
        return Path(plan["file"]).name, plan["line"]

    everywhere = set.intersection(*(set(map(place, each["missed"])) for each in tallies))
    missed = [plan for plan in tallies[0]["missed"] if place(plan) in everywhere]
    return tallies[0] | {"covered": tallies[0]["total"] - len(missed), "missed": missed}


def _shrunk(parts: Sequence[Store], whole: Store) -> list[_Carried]:
    """For each cause, the very test that one unsharded campaign would have shrunk."""
    made = {
        (Cause(entry.requirement, entry.cause), part.test(entry.test).key): (part, entry)
        for part in parts
        for entry in map(Shrunk.model_validate, part.section(SECTION) or [])
    }
    kept: list[_Carried] = []
    for cause, example in examples(whole).items():
        part, entry = made.get((cause, whole.test(example.name).key), (None, None))
        if part and entry and (part.folder / entry.file).is_file():
            file = shrunk_file(example.name, [each.after for each in kept])
            write_whole(whole.folder / file, Scenario.load(part.folder / entry.file).to_text())
            moved = entry.model_copy(update={"test": example.name, "file": file})
            kept.append(_Carried(part, entry, moved))
    return kept


def _evidence(
    parts: Sequence[Store], whole: Store, shrunk: Sequence[_Carried]
) -> Iterator[tuple[str, Any]]:
    """It is kept under a shrunk test's file or a test's name, and merging may change either."""
    stored = {part: part.section(EVIDENCE) or {} for part in parts}
    for part, before, after in shrunk:
        if before.file in stored[part]:
            yield after.file, stored[part][before.file]
    by_key = {
        test.key: stored[part][test.result.name]
        for part in parts
        for test in part.tests(only_failing=True)
        if test.result.name in stored[part]
    }
    for test in whole.tests(only_failing=True):
        if test.key in by_key:
            yield test.result.name, by_key[test.key]
