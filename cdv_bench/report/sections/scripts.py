"""How each OTML script fared."""

import shlex
from collections.abc import Iterator, Mapping

from cdv_bench.report.blocks import Cell, JunitCase, Listing, Section, Table, Tone
from cdv_bench.report.wording import counted, share
from cdv_bench.store.sections.scripts import ScriptRun, script_runs
from cdv_bench.store.store import Store

_MOST_TOLD, _MOST_ROWS = 10, 1000


def section(content: object, store: Store) -> Section:
    sessions = script_runs(content)
    cases = [case for cases in sessions.values() for case in cases]
    failed = [case for case in cases if case.outcome != "passed"]
    told = [
        Listing(f"{case.where}: {case.message}", case.details, _command(store, name))
        for name, own in sessions.items()
        for case in own
        if case.outcome != "passed"
    ]
    notes = [line for case in cases if case.outcome == "passed" for line in case.details]
    prompts = list(dict.fromkeys(notes))[:_MOST_TOLD]
    unasked = [Listing("Prompts passed over", prompts)] if prompts else []
    columns = ["Run of", "Script", "Outcome", "Seconds"]
    table = Table("Scripts", columns, list(_rows(sessions))[:_MOST_ROWS], ["Seconds"])
    return Section(
        "Scripts",
        f"{share(len(cases) - len(failed), len(cases))} passed.",
        blocks=[*told[:_MOST_TOLD], *unasked],
        details=[*told[_MOST_TOLD:_MOST_ROWS], table],
        problems=[f"{counted(len(failed), 'script')} failed."] * bool(failed),
        suites=[
            (name, [_case(case) for case in cases]) for name, cases in sessions.items() if cases
        ],
    )


def _command(store: Store, name: str) -> str:
    return shlex.join(store.test(name).result.command)


def _rows(sessions: Mapping[str, list[ScriptRun]]) -> Iterator[list[str | Cell]]:
    for name, cases in sessions.items():
        for case in cases:
            tone: Tone = "good" if case.outcome == "passed" else "bad"
            yield [name, case.name, Cell(case.outcome, tone), f"{case.seconds:.2f}"]


def _case(case: ScriptRun) -> JunitCase:
    message = f"{case.where}: {case.message}"
    detail = "\n".join([message, *case.details])
    return JunitCase(case.name, case.outcome, message, detail, case.seconds)
