"""Follows the step-by-step pages as a reader would: their files, commands, edits and output."""

import os
import re
import subprocess
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
# A block whose first line is a comment with a file's name is that whole file.
FILE_NAME = re.compile(r"(?:# |<!-- )(\w+\.\w+)(?: -->)?\n")


def edit(folder, diff):
    header, *lines = diff.splitlines()
    file = folder / header.removeprefix("--- ")
    old, new = ("".join(f"{line[1:]}\n" for line in lines if line[0] != sign) for sign in "+-")
    assert file.read_text().count(old) == 1, diff
    file.write_text(file.read_text().replace(old, new))


def run(folder, command, shown):
    """The lines shown are printed in that order. `…` stands for any text."""
    environment = {**os.environ, "COLUMNS": "200"}
    done = subprocess.run(
        command, shell=True, cwd=folder, env=environment, capture_output=True, text=True
    )
    said = f"$ {command}\n{done.stdout}{done.stderr}"
    assert done.returncode == any("FAILED" in line for line in shown), said
    printed = (" ".join(line.split()) for line in done.stdout.splitlines())
    for line in shown:
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
        assert any(re.fullmatch(pattern, text) for text in printed), f"{line!r} is not in\n{said}"


@pytest.mark.parametrize(
    "page",
    [
        "tutorial/first-bench.md",
        pytest.param("tutorial/mobile-robot.md", marks=pytest.mark.ros),
        "how-to/own-parts.md",
        pytest.param("how-to/write-a-bench.md", marks=pytest.mark.ros),
    ],
)
def test_a_page_does_what_it_says(page, tmp_path):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)
    assert "console" in dict(blocks)
    for language, text in blocks:
        if named := FILE_NAME.match(text):
            (tmp_path / named[1]).write_text(text)
        elif language == "diff":
            edit(tmp_path, text)
        elif language == "console":
            for command, *shown in map(str.splitlines, re.split(r"^\$ ", text, flags=re.M)[1:]):
                run(tmp_path, command, shown)
