"""`cdv-bench report`."""

from pathlib import Path
from typing import Annotated

import typer

Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")]


def register(app: typer.Typer) -> None:
    app.command()(report)


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    markdown: Markdown = False,
) -> None:
    """Rebuild a results folder's reports, and exit with its campaign's code."""
    from cdv_bench.campaign.storage.store import Store
    from cdv_bench.report.markdown import markdown as as_markdown
    from cdv_bench.report.terminal import show
    from cdv_bench.report.write import write_reports

    with Store(folder) as store:
        summary = write_reports(store)
    if markdown:
        print(as_markdown(summary), end="")
    else:
        show(summary)
    raise typer.Exit(summary.exit_code)
