"""How a command that has results ends."""

import typer

from cdv_bench.report.markdown import markdown
from cdv_bench.report.terminal import show
from cdv_bench.report.write import write_reports
from cdv_bench.store.store import Store


def conclude(store: Store, verbose: bool, as_markdown: bool = False) -> None:
    """Write and show the reports, and exit with the campaign's code."""
    summary = write_reports(store)
    if as_markdown:
        print(markdown(summary), end="")
    else:
        show(summary, verbose)
    raise typer.Exit(summary.exit_code)
