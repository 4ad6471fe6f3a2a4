"""`cdv-bench report`."""

from pathlib import Path
from typing import Annotated

import typer

from cdv_bench.cli.options import Verbose

Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")]


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    markdown: Markdown = False,
    verbose: Verbose = False,
) -> None:
    """Rebuild a results folder's reports, and exit with its campaign's code."""
    from cdv_bench.cli.conclusion import conclude
    from cdv_bench.store.store import Store

    with Store(folder) as store:
        conclude(store, verbose, markdown)


COMMANDS = [report]
