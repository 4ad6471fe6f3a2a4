"""`cdv-bench merge`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from cdv_bench.cli.options import FailUnder, Out, Verbose

Folders = Annotated[list[Path], typer.Argument(metavar="DIR...", help="Results folders.")]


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


COMMANDS = [merge]
