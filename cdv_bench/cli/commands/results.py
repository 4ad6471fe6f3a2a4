"""The commands that read results folders and run no test."""

import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from cdv_bench.cli.options import FailUnder, Out, Verbose

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]
Folders = Annotated[list[Path], typer.Argument(metavar="DIR...", help="Results folders.")]
Markdown = Annotated[bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")]
Suite = Annotated[Path, typer.Option(metavar="DIR", help="The folder to save the scenarios in.")]
Distinct = Annotated[
    bool, typer.Option("--distinct", help="Keep one failing test for each cause, not every one.")
]


def report(folder: Folder, markdown: Markdown = False, verbose: Verbose = False) -> None:
    """Rebuild a results folder's reports, and exit with its campaign's code."""
    from cdv_bench.cli.conclusion import conclude
    from cdv_bench.store.store import Store

    with Store(folder) as store:
        conclude(store, verbose, markdown)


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


def merge(
    folders: Folders, out: Out = None, fail_under: FailUnder = None, verbose: Verbose = False
) -> None:
    """Join campaigns of one bench, such as its shards."""
    from cdv_bench.cli.conclusion import conclude
    from cdv_bench.store import merge as merging
    from cdv_bench.store.store import Store, created

    with ExitStack() as stack:
        parts = [stack.enter_context(Store(folder)) for folder in folders]
        header = merging.merged_header(parts, fail_under)
        whole = stack.enter_context(created(out, header, parts[0].description))
        merging.merge(parts, whole)
        conclude(whole, verbose)


def regression(folder: Folder, out: Suite, distinct: Distinct = False) -> None:
    """Save the fewest tests that keep a campaign's coverage and failures."""
    from cdv_bench.store.regression import save_suite
    from cdv_bench.store.store import Store

    with Store(folder) as store:
        suite, setup = save_suite(store, out, distinct), store.header.setup
        print(f"Kept {len(suite)} of {len(store)} tests in {out}. Run them with:")
    command = ["cdv-bench", "run", setup.bench, "--regression", out, *setup.options()]
    print(" ", shlex.join(map(str, command)))


COMMANDS = [report, diff, merge, regression]
