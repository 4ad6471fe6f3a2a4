"""Reading what a command left in its results folder."""

import json
import time

import pytest


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def eventually(condition, seconds=120):
    """Wait for another process, generously, since the machine may be busy."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"still false after {seconds} s")
        time.sleep(0.05)
    return value
