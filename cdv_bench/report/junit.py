"""junit.xml: a suite for each requirement with a case for each test, and one for the campaign."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache

from markupsafe import escape

from cdv_bench.report.blocks import JunitCase
from cdv_bench.report.provenance import input_hashes
from cdv_bench.report.summary import HELD, Summary
from cdv_bench.report.tally import RequirementTally, Row
from cdv_bench.report.wording import moment, printable


def junit(summary: Summary) -> str:
    totals: Counter[str] = Counter()
    named = _suites(summary)
    if summary.claim and summary.exit_code == HELD:
        named = ((name, map(_tolerated, cases)) for name, cases in named)
    suites = "".join(_suite(name, cases, summary, totals) for name, cases in named)
    name = _xml(summary.description.name)
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        f'<testsuites name="{name}" {_counts(totals)} time="{summary.wall_s:.3f}">\n'
        f"{suites}</testsuites>\n"
    )


def _tolerated(case: JunitCase) -> JunitCase:
    """Where a bound decides and holds, a failing test must not turn CI red beside an exit of 0."""
    if case.outcome not in ("failure", "error"):
        return case
    return case._replace(outcome="skipped", message=f"{case.outcome}, tolerated: {case.message}")


def _suites(summary: Summary) -> Iterator[tuple[str, Iterable[JunitCase]]]:
    for name, requirement in summary.tally.requirements.items():
        yield name, _requirement_cases(summary, requirement)
    for section in summary.sections:
        yield from section.suites
    if unchecked := [row for row in summary.traceability if not row.tally]:
        yield (
            "specification",
            [JunitCase(r.entry.id, "skipped", "unverified", r.entry.text) for r in unchecked],
        )
    if cases := list(_campaign_cases(summary)):
        yield "campaign", cases


def _requirement_cases(summary: Summary, requirement: RequirementTally) -> Iterator[JunitCase]:
    info = requirement.info
    for row in summary.tally.rows:
        verdict = row.verdicts.get(info.id, "not_checked")
        if verdict == "failed":
            yield _failed(summary, row, info.id, row.name, info.text)
        elif verdict == "passed":
            yield JunitCase(row.name)
        else:
            why = f": {row.doubts[info.id]}" if info.id in row.doubts else ""
            yield JunitCase(row.name, "skipped", verdict.replace("_", " ") + why)
    if debt := summary.gates.debt(requirement):
        yield JunitCase("(exercised)", "failure", debt, info.text)
    elif not requirement.exercised:
        what = requirement.unexercised if requirement.decided_properties else "it"
        waiver = f"; waived: {info.waived}" if info.waived else ""
        why = f"no test passed or failed {what}{waiver}"
        yield JunitCase("(exercised)", "skipped", why, info.text)


def _campaign_cases(summary: Summary) -> Iterator[JunitCase]:
    """Whatever else decides the exit code, so that CI never shows green beside a failure."""
    for row in summary.tally.rows:
        if row.error:
            detail = f"{row.error.traceback}\n{summary.replay(row)}".strip()
            yield JunitCase(row.name, "error", f"{row.error.kind}: {row.error.message}", detail)
        for name in (name for name in row.failures if name not in summary.tally.requirements):
            yield _failed(summary, row, name, f"{row.name} {name}", "")
    for gate, why in summary.gates.failures.items():
        yield JunitCase(f"({gate})", "failure", why)
    yield from (JunitCase(f"({gate})", "error", why) for gate, why in summary.gates.gaps.items())
    if summary.interruption:
        yield JunitCase("(finished)", "error", summary.interruption)
    elif summary.header.fail_under:
        short = summary.shortfall
        yield JunitCase("(coverage)", "failure", short) if short else JunitCase("(coverage)")


def _failed(summary: Summary, row: Row, judged: str, name: str, text: str) -> JunitCase:
    failure = row.failures[judged]
    detail = f"{text}\nFailed {moment(failure)}\n{summary.replay(row)}".strip()
    return JunitCase(name, "failure", failure.cause, detail)


def _suite(name: str, cases: Iterable[JunitCase], summary: Summary, totals: Counter[str]) -> str:
    listed, group = list(cases), _xml(f"{summary.description.name}.{name}")
    counts: Counter[str] = Counter(case.outcome for case in listed)
    totals.update(counts)
    body = _properties(summary) + "".join(_case(case, group) for case in listed)
    return f' <testsuite name="{_xml(name)}" {_counts(counts)}>\n{body} </testsuite>\n'


def _properties(summary: Summary) -> str:
    """When it ran and on what. Each suite has them, since the format has none for a whole file."""
    if not summary.runs:
        return ""
    hashes = [(f"SHA-256 of {name}", digest) for name, digest in input_hashes(summary.runs)]
    pairs = [*summary.provenance.items(), *hashes]
    lines = (f'   <property name="{_xml(name)}" value="{_xml(text)}"/>\n' for name, text in pairs)
    return f"  <properties>\n{''.join(lines)}  </properties>\n"


def _counts(counts: Counter[str]) -> str:
    return (
        f'tests="{counts.total()}" failures="{counts["failure"]}" '
        f'errors="{counts["error"]}" skipped="{counts["skipped"]}"'
    )


def _case(case: JunitCase, group: str) -> str:
    start = f'  <testcase classname="{group}" name="{_xml(case.name)}" time="{case.seconds:g}"'
    if case.outcome == "passed":
        return f"{start}/>\n"
    outcome = f'<{case.outcome} message="{_xml(case.message)}">{_xml(case.detail)}</{case.outcome}>'
    return f"{start}>{outcome}</testcase>\n"


# Written as text, since a tree of 20,000 tests by ten requirements takes ten times as long.
@lru_cache(maxsize=2**16)
def _xml(text: str) -> str:
    return str(escape(printable(text)))
