"""How a command that has results ends."""

import typer

from cdv_bench.campaign.storage.store import Store
from cdv_bench.report.terminal import show
from cdv_bench.report.write import write_reports


def conclude(store: Store) -> None:
    """Write and show the reports, and exit with the campaign's code."""
    summary = write_reports(store)
    show(summary)
    raise typer.Exit(summary.exit_code)
