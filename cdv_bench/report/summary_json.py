"""summary.json, which users' scripts read."""

import json

from cdv_bench.check.verdict import VERDICTS
from cdv_bench.report.stops import worst_stops
from cdv_bench.report.summary import Summary
from cdv_bench.report.tally import RequirementTally, Row
from cdv_bench.report.wording import percent

FORMAT = 1


def summary_json(summary: Summary) -> str:
    """One test a line, so that the file can be searched and compared."""
    head = json.dumps(_head(summary) | summary.stored, indent=1).removesuffix("\n}")
    unjudged = dict.fromkeys(summary.tally.requirements, "not_checked")
    tests = ",".join(f"\n  {json.dumps(_test(row, unjudged))}" for row in summary.tally.rows)
    return f'{head},\n "tests": [{tests}\n ]\n}}\n'


def _head(summary: Summary) -> dict[str, object]:
    header, tally = summary.header, summary.tally
    return {
        "format": FORMAT,
        "bench": summary.description.name,
        **header.setup.model_dump(include={"world", "controller", "attach", "settings"}),
        **header.model_dump(include={"command", "generator", "seed", "whole_suite"}),
        "partial": not summary.finished,
        "tests_stored": summary.tests_stored,
        "repeatable": summary.repeatable,
        "exit_code": summary.exit_code,
        "verdict": summary.verdict,
        "problems": summary.problems,
        "gaps": list(summary.gates.gaps.values()),
        "simulated_s": round(summary.simulated_s, 9),
        "wall_s": summary.wall_s,
        "assumptions": summary.description.assumptions,
        "requirements": {name: _requirement(counts) for name, counts in tally.requirements.items()},
        "unverified": summary.unverified,
        "provenance": [run.model_dump() for run in summary.runs],
        "code": {
            "statement_percent": percent(*summary.code.statements),
            "branch_percent": percent(*summary.code.branches),
        },
        "states": {
            "transition_percent": percent(*summary.machines.transitions),
            "untaken": summary.machines.untaken,
        },
        "unshown": summary.unshown.as_json(),
        "functional_percent": summary.functional_percent,
        "bins": {
            name: {bin_name: point.hits[bin_name] for bin_name in point.info.bins}
            for name, point in tally.points.items()
        },
    }


def _requirement(tally: RequirementTally) -> dict[str, object]:
    return {
        **{verdict: tally.counts[verdict] for verdict in VERDICTS},
        "exercised": tally.exercised,
        "unexercised_properties": tally.idle_properties,
        "activations": tally.activations,
        "worst_margin": tally.worst_margin,
        "worst_test": tally.worst_test,
        **tally.info.model_dump(include={"text", "unit", "waived", "bins"}),
        "covered": dict.fromkeys(tally.info.branches, 0) | dict(sorted(tally.covered.items())),
        **({"stops": _stops(tally)} if tally.stops else {}),
    }


def _stops(tally: RequirementTally) -> dict[str, object]:
    worst = worst_stops(tally.stops).items()
    found = {kind: {"test": test, **stop.model_dump()} for kind, (test, stop) in worst}
    return {"count": len(tally.stops), **found}


def _test(row: Row, unjudged: dict[str, str]) -> dict[str, object]:
    test = {
        "name": row.name,
        "status": row.status,
        "digest": row.digest,
        "simulated_s": row.simulated_s,
        "verdicts": unjudged | row.verdicts,
        "bins": row.bins,
    }
    if row.failures:
        test["failures"] = {name: failure.model_dump() for name, failure in row.failures.items()}
    if row.stops:
        test["stops"] = {
            name: [stop.model_dump() for stop in stops] for name, stops in row.stops.items()
        }
    if row.error:
        test["error"] = row.error.model_dump()
    return test
