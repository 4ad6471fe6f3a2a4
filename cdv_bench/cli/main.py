"""The `cdv-bench` command: finds the commands, and turns errors into exit codes."""

import codecs
import gc
import locale
import os
import signal
import sys
import traceback
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path

import typer

from cdv_bench.core.errors import BenchError, CdvError

INTERRUPTED = 130
# New objects between two searches for cycles. With Python's own 700, a short command spends a
# tenth of its time going through modules that are never freed.
_COLLECTING_EVERY = 100_000
_ABOUT = "Coverage-driven verification of robot controllers that work next to people."
_EXIT_CODES = (
    "Exit codes: 0 no failure; 1 a requirement failed or had to be exercised and was not, the "
    "controller crashed or hung, or coverage is too low; 2 bad usage or input; 3 the bench could "
    "not finish its work; 130 interrupted."
)


def build_app() -> typer.Typer:
    # Help is plain text, because importing Rich would double the time that it takes.
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback(help=_ABOUT, epilog=_EXIT_CODES)(_common_options)
    for file in sorted(Path(__file__).with_name("commands").glob("[!_]*.py")):
        module, parent = import_module(f"cdv_bench.cli.commands.{file.stem}"), app
        if hasattr(module, "GROUP"):
            parent = typer.Typer(help=module.GROUP, rich_markup_mode=None)
            app.add_typer(parent, name=file.stem)
        for command in module.COMMANDS:
            parent.command()(command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("cdv-bench", version("cdv_bench"))
        raise typer.Exit


_VERSION = typer.Option(False, "--version", callback=_print_version, help="Print the version.")


def _common_options(version: bool = _VERSION) -> None:
    pass


def _restart_in_utf8() -> None:
    """Start again in Python's UTF-8 mode, unless the locale is UTF-8 already.

    File names, and the files that benches and controllers open, are then the same on every
    machine. Python fixes its encodings at start-up, and the workers inherit the variable.
    """
    if not sys.flags.utf8_mode and codecs.lookup(locale.getencoding()).name != "utf-8":
        command = [sys.executable, "-X", "utf8", *sys.orig_argv[1:]]
        os.execve(sys.executable, command, os.environ | {"PYTHONUTF8": "1"})


def main() -> None:
    _restart_in_utf8()
    gc.set_threshold(_COLLECTING_EVERY)
    for number in (signal.SIGINT, signal.SIGTERM):  # a script's background job ignores the first
        signal.signal(number, signal.default_int_handler)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr does
    try:
        build_app()(prog_name="cdv-bench")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except CdvError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BenchError.exit_code)
    except Exception:
        # Python's own code for this is 1, which would read as a failed requirement.
        traceback.print_exc()
        sys.exit(BenchError.exit_code)
