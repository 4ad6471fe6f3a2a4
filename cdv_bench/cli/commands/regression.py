"""`cdv-bench regression`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]
Suite = Annotated[Path, typer.Option(metavar="DIR", help="The folder to save the scenarios in.")]
Distinct = Annotated[
    bool, typer.Option("--distinct", help="Keep one failing test for each cause, not every one.")
]


def regression(folder: Folder, out: Suite, distinct: Distinct = False) -> None:
    """Save the fewest tests that keep a campaign's coverage and failures."""
    from cdv_bench.store.regression import save_suite
    from cdv_bench.store.store import Store

    with Store(folder) as store:
        suite, setup = save_suite(store, out, distinct), store.header.setup
        print(f"Kept {len(suite)} of {len(store)} tests in {out}. Run them with:")
    options = ["--controller", setup.controller, "--world", setup.world, "--attach", setup.attach]
    options += [word for pair in setup.settings.items() for word in ("--set", "=".join(pair))]
    command = ["cdv-bench", "run", setup.bench, "--regression", out, *options]
    print(" ", shlex.join(map(str, command)))


COMMANDS = [regression]
