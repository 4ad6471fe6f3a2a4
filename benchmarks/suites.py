"""A bench's whole suite through the command line, against the same in another checkout.

    git worktree add /tmp/released d101e60
    python benchmarks/suites.py /tmp/released table corridor

Each checkout runs its own suite on one worker, from start-up to the report. They take turns, and
the least CPU time of each counts. Suites differ between versions, so the speed is also given for
each simulated second.
"""

import argparse
import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from mutation import ROOT, cpu_seconds


def run(checkout, bench):
    """The seconds of CPU, and the simulated ones."""
    os.environ["PYTHONPATH"] = str(checkout.resolve())
    with TemporaryDirectory() as folder:
        command = sys.executable, "-P", "-m", "cdv_bench", "run", bench, "--jobs", "1"
        seconds = cpu_seconds(*command, "--out", folder)
        summary = json.loads(Path(folder, "summary.json").read_text())
    return seconds, summary["simulated_s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    parser.add_argument("benches", nargs="+")
    parser.add_argument("--turns", type=int, default=2)
    options = parser.parse_args()
    for bench in options.benches:
        turns = [(run(options.checkout, bench), run(ROOT, bench)) for _ in range(options.turns)]
        (theirs, their_length), (ours, our_length) = map(min, zip(*turns, strict=True))
        print(f"{bench}: {ours:.1f} s for {our_length:.0f} simulated s here")
        print(f"{theirs:.1f} s for {their_length:.0f} simulated s in {options.checkout}")
        each_second = our_length / ours / (their_length / theirs)
        print(f"{theirs / ours:.2f} times as fast; {each_second:.2f} for each simulated second")


if __name__ == "__main__":
    main()
