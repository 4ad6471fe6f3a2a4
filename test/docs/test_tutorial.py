"""Follows the tutorial as a reader would: its commands, its edits and the output it shows."""

import os
import re
import subprocess
from pathlib import Path

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial" / "first-bench.md"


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
        assert any(re.fullmatch(pattern, each) for each in printed), f"{line!r} is not in\n{said}"


def test_the_tutorial_does_what_it_says(tmp_path):
    blocks = re.findall(r"^```(console|diff)\n(.*?)^```", TUTORIAL.read_text(), re.M | re.S)
    assert len(blocks) >= 8
    for language, text in blocks:
        if language == "diff":
            edit(tmp_path, text)
            continue
        for command, *shown in map(str.splitlines, re.split(r"^\$ ", text, flags=re.M)[1:]):
            run(tmp_path, command, shown)
