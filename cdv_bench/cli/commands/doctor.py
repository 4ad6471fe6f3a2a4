"""`cdv-bench doctor`."""

import sys

import typer

from cdv_bench.core.errors import BenchError


def doctor() -> None:
    """Say what is installed, what is missing, and how to get it."""
    from cdv_bench.scaffold.doctor import examine

    print(f"Python {sys.version.split()[0]} at {sys.executable}")
    usable = True
    for need, works, detail in examine():
        name = f"{need.name} {detail}".rstrip() if works else need.name
        print(f"{'ok' if works else 'missing':8}{name} (for {need.purpose})")
        if not works:
            print(f"{'':8}Why: {detail}\n{'':8}Fix: {need.remedy}")
        usable &= works or not need.essential
    raise typer.Exit(0 if usable else BenchError.exit_code)


COMMANDS = [doctor]
