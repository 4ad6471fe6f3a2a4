"""Joining the results of several campaigns of one bench, such as the shards of a CI matrix."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from cdv_bench.core.errors import InputError, Where
from cdv_bench.generate.scenario import Scenario
from cdv_bench.store.causes import Cause, examples
from cdv_bench.store.description import PlanInfo
from cdv_bench.store.fingerprint import changed_files
from cdv_bench.store.folder import write_whole
from cdv_bench.store.header import Header, differences, lacking_from
from cdv_bench.store.provenance import with_files_read
from cdv_bench.store.relocation import Relocation
from cdv_bench.store.sections.evidence import (
    MOST_REPLAYS,
    PASSES,
    SECTION as EVIDENCE,
    Shown,
    closest_passes,
    fitted,
)
from cdv_bench.store.sections.mutation import SECTION as MUTATION
from cdv_bench.store.sections.plans import SECTION as PLANS, PlanCoverage
from cdv_bench.store.sections.scripts import SECTION as SCRIPTS
from cdv_bench.store.sections.shrunk import SECTION as SHRUNK, Shrunk, shrunk_file, shrunk_in
from cdv_bench.store.sections.unrepeated import SECTION as UNREPEATED
from cdv_bench.store.store import Store, StoredTest


def merged_header(parts: Sequence[Store], fail_under: float | None = None) -> Header:
    """The header of the whole. Parts whose counts cannot be added are refused."""
    for part in parts:
        if not part.finished:
            cause = "did not finish. Run its command again with --resume, then merge"
            raise InputError(cause, Where(part.folder))
        if objection := _objection(parts[0], part):
            cause = f"cannot be merged with {parts[0].folder}: {objection}"
            raise InputError(cause, Where(part.folder))
    headers = [part.header for part in parts]
    generators = dict.fromkeys(header.generator for header in headers)
    thresholds = [header.fail_under for header in headers if header.fail_under is not None]
    shards = _shards(headers)
    suites = sorted({run for header in headers for run in header.sharded_suites} & {*shards})
    completed = any(not any(lacking_from(shards[run])) for run in suites)
    sought = sorted({id for header in headers for id in header.options.get("--requirement", ())})
    return Header(
        command="merge",
        setup=headers[0].setup,
        generator="+".join(generators),
        seed=headers[0].seed,
        whole_suite=completed or any(header.whole_suite for header in headers),
        merged_shards=shards,
        sharded_suites=suites,
        options={"--requirement": sought} if sought else {},
        fail_under=max(thresholds, default=None) if fail_under is None else fail_under,
        sources=headers[0].sources,
        provenance=[
            run for part in parts for run in with_files_read(part.header.provenance, part.inputs)
        ],
    )


def merge(parts: Sequence[Store], whole: Store) -> None:
    """Copy each test once."""
    whole.start_timing(already_s=max(part.wall_s for part in parts))
    relocations = {part: _relocation(part, parts[0]) for part in parts}
    for part in parts:
        files = part.description.compiled.items()
        whole.add_compiled({relocations[part](name): file for name, file in files})
    for position, (part, test) in enumerate(_distinct(parts)):
        log = part.failure_path(test.result.name, ".log")
        output = log.read_text("utf-8", errors="replace") if test.scenario and log.is_file() else ""
        moved = relocations[part](test.result)
        whole.add(test._replace(position=position, result=moved), output)
    _merge_sections(parts, whole)
    whole.mark(finished=True)


def _shards(headers: Sequence[Header]) -> dict[str, list[tuple[int, int]]]:
    held: dict[str, list[tuple[int, int]]] = {}
    for header in headers:
        # A run that was not split is its own only shard, and makes up for any that are missing.
        merged = header.command == "merge"
        own = header.merged_shards if merged else {header.run: [header.shard or (1, 1)]}
        held |= {run: sorted({*held.get(run, ()), *shards}) for run, shards in own.items()}
    return held


def _objection(first: Store, other: Store) -> str | None:
    if first.description.name != other.description.name:
        return f"its bench is {other.description.name!r}, not {first.description.name!r}"
    if first.description.simulated != other.description.simulated:
        return "one holds simulations and the other recordings"
    if first.section(MUTATION) != other.section(MUTATION):
        return "a mutation score holds for its own tests only; give `mutate` all of them"
    if first.description.coverage_model() != other.description.coverage_model():
        return "its requirements or its coverage model differ"
    changes = differences(_what_was_tested(first.header), _what_was_tested(other.header))
    changes = changes or changed_files(first.header.sources, other.header.sources)
    return "; ".join(changes or _changed_compiled(first, other)) or None


def _changed_compiled(first: Store, other: Store) -> list[str]:
    """A launch file's programs are in no fingerprint, but their measured sources are stored."""
    ours, theirs = first.description.compiled, other.description.compiled
    pairs = _same_compiled(other, first).items()
    changed = (name for name, twin in pairs if theirs[name].text != ours[twin].text)
    return [f"{Path(name).name} is not the same" for name in changed]


def _same_compiled(part: Store, first: Store) -> dict[str, str]:
    """Which of the first's C and C++ files each of a part's is, by its name in its package."""
    ours = {file.name: path for path, file in first.description.compiled.items()}
    theirs = part.description.compiled.items()
    twins = {path: ours[file.name] for path, file in theirs if file.name in ours}
    return twins | {path: path for path, _ in theirs if path in first.description.compiled}


def _what_was_tested(header: Header) -> dict[str, object]:
    setup = header.setup
    settings = {f"--set {key}": value for key, value in setup.settings.items()}
    controller = Path(setup.controller or "").name
    return {"controller": controller, "world": setup.world, "attach": setup.attach, **settings}


def _distinct(parts: Sequence[Store]) -> Iterator[tuple[Store, StoredTest]]:
    """Shards interleave, back into generation order; other campaigns follow one another."""
    # A test that does not repeat exactly may have failed in one part and passed in another.
    failed = {test.key for part in parts for test in part.tests(only_failing=True)}
    runs: dict[str, list[Store]] = {}
    for part in parts:
        runs.setdefault(part.header.run, []).append(part)
    seen = set()
    for shards in runs.values():
        for part, test in heapq.merge(*map(_tests, shards), key=lambda pair: pair[1].position):
            if test.key not in seen and (test.key in failed) == (test.result.status != "passed"):
                seen.add(test.key)
                yield part, test


def _tests(part: Store) -> Iterator[tuple[Store, StoredTest]]:
    return ((part, test) for test in part.tests())


def _relocation(part: Store, first: Store) -> Relocation:
    theirs, ours = sorted(part.description.sources), sorted(first.description.sources)
    return Relocation(dict(zip(theirs, ours, strict=False)) | _same_compiled(part, first))


class _Carried(NamedTuple):
    """A shrunk failure as its part has it, and as the whole does."""

    part: Store
    before: Shrunk
    after: Shrunk


def _merge_sections(parts: Sequence[Store], whole: Store) -> None:
    """What can be added up is. The rest is kept only if it is true of every part."""
    first, *others = (part.sections() for part in parts)
    for name, content in first.items():
        if name not in (SHRUNK, EVIDENCE, PASSES) and all(
            other.get(name) == content for other in others
        ):
            whole.put_section(name, content)
    if unrepeated := {test for part in parts for test in part.section(UNREPEATED) or ()}:
        whole.put_section(UNREPEATED, sorted(unrepeated))
    if scripts := dict(_scripts(parts, whole)):
        whole.put_section(SCRIPTS, scripts)
    if tallies := [plans for part in parts if (plans := part.section(PLANS))]:
        whole.put_section(PLANS, _plans([*map(PlanCoverage.model_validate, tallies)]))
    if shrunk := _shrunk(parts, whole):
        whole.put_section(SHRUNK, [carried.after.model_dump(mode="json") for carried in shrunk])
    failed = dict(islice(_evidence(parts, whole, shrunk), MOST_REPLAYS))
    for name, shown in fitted(failed, _passes(parts, whole)).items():
        if shown:
            whole.put_section(name, shown)


def _scripts(parts: Sequence[Store], whole: Store) -> Iterator[tuple[str, object]]:
    """A script's cases, from the part whose result was kept. Only they say that it failed."""
    cases = {
        (test.key, test.result.status): outcomes
        for part in parts
        for name, outcomes in (part.section(SCRIPTS) or {}).items()
        for test in [part.test(name)]
    }
    for _, key, _, result in whole.tests() if cases else ():
        if (key, result.status) in cases:
            yield result.name, cases[key, result.status]


def _plans(tallies: Sequence[PlanCoverage]) -> dict[str, object]:
    """The agents' plans that every part missed. The parts' files may be in other folders."""

    def place(plan: PlanInfo) -> tuple[str, int | None]:
        return Path(plan.file).name, plan.line

    everywhere = set.intersection(*(set(map(place, tally.missed)) for tally in tallies))
    missed = [plan for plan in tallies[0].missed if place(plan) in everywhere]
    return PlanCoverage.of(tallies[0].total, missed).model_dump()


def _shrunk(parts: Sequence[Store], whole: Store) -> list[_Carried]:
    """For each cause, the very test that one unsharded campaign would have shrunk."""
    made = {
        (Cause(entry.requirement, entry.cause), part.test(entry.test).key): (part, entry)
        for part in parts
        for entry in shrunk_in(part)
    }
    kept: list[_Carried] = []
    for cause, example in examples(whole).items():
        part, entry = made.get((cause, whole.test(example.name).key), (None, None))
        if part and entry and (part.folder / entry.file).is_file():
            file = shrunk_file(example.name, [carried.after for carried in kept])
            write_whole(whole.folder / file, Scenario.load(part.folder / entry.file).to_text())
            moved = entry.model_copy(update={"test": example.name, "file": file})
            kept.append(_Carried(part, entry, moved))
    return kept


def _evidence(
    parts: Sequence[Store], whole: Store, shrunk: Sequence[_Carried]
) -> Iterator[tuple[str, dict[str, object]]]:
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


def _passes(parts: Sequence[Store], whole: Store) -> Shown:
    """The closest pass of the whole was that of its own part, which may have plotted it."""
    by_result = {
        (test.key, test.result.digest): shown
        for part in parts
        for name, shown in (part.section(PASSES) or {}).items()
        for test in [part.test(name)]
    }
    passes: Shown = {}
    for name, closest in closest_passes(whole.results()).items():
        test = whole.test(name)
        shown = by_result.get((test.key, test.result.digest), {})
        if kept := [own for own in shown.get("requirements", ()) if own in closest]:
            plots = [plot for plot in shown["plots"] if plot["requirement"] in kept]
            passes[name] = shown | {"requirements": kept, "plots": plots}
    return passes
