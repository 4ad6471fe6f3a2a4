"""`cdv-bench diff`."""

from pathlib import Path
from typing import Annotated

import typer

from cdv_bench.cli.commands.report import Markdown


def diff(
    before: Annotated[Path, typer.Argument(metavar="BEFORE", help="The baseline's results.")],
    after: Annotated[Path, typer.Argument(metavar="AFTER", help="The results to hold to it.")],
    markdown: Markdown = False,
) -> None:
    """Compare two campaigns. A new failure or lost coverage exits with 1."""
    from cdv_bench.report.diff import compare
    from cdv_bench.report.markdown import document
    from cdv_bench.report.terminal import show_comparison

    comparison = compare(before, after)
    if markdown:
        print(document(comparison.verdict.text, comparison.cautions, comparison.tables()), end="")
    else:
        show_comparison(comparison)
    raise typer.Exit(comparison.exit_code)


COMMANDS = [diff]
