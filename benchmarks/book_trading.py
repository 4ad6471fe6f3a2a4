"""Mutation scores of the book-trading tests: unit level alone, agent level alone, and both.

    python benchmarks/book_trading.py

Needs rclpy. Further arguments, such as `--jobs 1`, go to `cdv-bench mutate-pytest`.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "book_trading"
LEVELS = {
    "unit": "test_units.py",
    "agent": "test_agents.py",
    "both": "test_units.py test_agents.py",
}


def score(program, tests):
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "score.json")
        command = [Path(sys.executable).with_name("cdv-bench"), "mutate-pytest", program]
        options = ["--pytest", tests, "--json", result, *sys.argv[1:]]
        subprocess.run([*command, *options], cwd=EXAMPLE, stdout=subprocess.DEVNULL, check=True)
        return json.loads(result.read_text())


if __name__ == "__main__":
    for program in ("buyer.py", "seller.py"):
        for level, tests in LEVELS.items():
            found = score(program, tests)
            counts = "{killed} of {total} killed, {equivalent} equivalent".format(**found)
            print(f"{program:<10}{level:<6}{found['percent']:6.1f}%  ({counts})")
