"""Writes every report of a results folder."""

from cdv_bench.report.cobertura import cobertura
from cdv_bench.report.junit import junit
from cdv_bench.report.markdown import markdown
from cdv_bench.report.page import page
from cdv_bench.report.summary import Summary
from cdv_bench.report.summary_json import summary_json
from cdv_bench.report.traceability_csv import traceability_csv
from cdv_bench.store.folder import write_whole
from cdv_bench.store.store import Store


def write_reports(store: Store) -> Summary:
    summary = Summary(store)
    reports = {
        "summary.json": summary_json,
        "junit.xml": junit,
        "summary.md": markdown,
        "report.html": lambda summary: page(summary, store),
        "traceability.csv": traceability_csv,
    }
    if summary.code.files:
        reports["coverage.xml"] = cobertura
    for name, report in reports.items():
        write_whole(store.folder / name, report(summary))
    return summary
