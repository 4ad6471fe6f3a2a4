"""Run this to write the part of docs/reference/commands.md that comes from the commands."""

import re
from pathlib import Path

from typer.main import get_command

from cdv_bench.cli.main import build_app

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "commands.md"
MARK = "<!-- The rest is written by `python test/command_reference.py`. -->\n"


def page():
    commands = dict(sorted(_leaves(get_command(build_app()))))
    shared = {_row(option) for option in _options(commands["run"])}
    parts = [
        "| Command | Job |\n|---|---|",
        *(f"| [`{n}`](#{n.replace(' ', '-')}) | {_summary(c)} |" for n, c in commands.items()),
        _section("run", commands.pop("run"), set()),
        *(_section(name, command, shared) for name, command in commands.items()),
    ]
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n" + "\n".join(parts) + "\n"


def _leaves(group, prefix=""):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from _leaves(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


def _summary(command):
    return " ".join(command.help.partition("\n\n")[0].split())


def _options(command):
    return [
        parameter
        for parameter in command.params
        if parameter.param_type_name == "option" and not parameter.hidden
    ]


def _section(name, command, shared):
    arguments = [
        parameter for parameter in command.params if parameter.param_type_name == "argument"
    ]
    usage = " ".join(["cdv-bench", name, *map(_spelt, arguments)])
    own = [row for row in map(_row, [*arguments, *_options(command)]) if row not in shared]
    common = [f"`{option.opts[0]}`" for option in _options(command) if _row(option) in shared]
    parts = [f"\n## {name}", f"`{usage}`", " ".join(command.help.split())]
    parts += ["\n".join(["| | Meaning |", "|---|---|", *own])] if own else []
    parts += [f"As for `run`: {', '.join(common)}."] if common else []
    return "\n\n".join(parts)


def _spelt(parameter):
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        return value
    return parameter.opts[0] if parameter.is_flag else f"{parameter.opts[0]} {value}"


def _row(parameter):
    text = re.sub(r"\s*\[default: (.*)\]", r" Default: \1.", parameter.help or "")
    if type(parameter.default) in (int, float, str) and parameter.default != "":
        text += f" Default: {parameter.default}."
    cells = (f"`{_spelt(parameter)}`", text.strip())
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(page())
