"""Times the reports, and sizes report.html, for large campaigns.

A small failing campaign of the table bench is run for real, and its results are then repeated
under new names. Each size is reported on by `cdv-bench report`, in a process of its own.

    python benchmarks/reports.py [TESTS ...]
"""

import os
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from cdv_bench.store.store import Store, StoredTest

COMMAND = [sys.executable, "-m", "cdv_bench"]
SAMPLE = "run table --controller unguarded --generator bdi --tests 60 --jobs 1"


def repeat(sample: Path, folder: Path, tests: int) -> None:
    with Store(sample) as small, Store.create(folder, small.header, small.description) as large:
        for position, test in enumerate(islice(cycle(list(small.tests())), tests)):
            result = test.result.model_copy(update={"name": f"bdi_{position + 1}"})
            large.add(StoredTest(position, str(position), test.scenario, result))
        for name, content in small.sections().items():
            large.put_section(name, content)
        large.mark(finished=True)


def measure(folder: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    child = subprocess.Popen([*COMMAND, "report", folder], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(sizes: list[int]) -> None:
    with TemporaryDirectory() as scratch:
        sample = Path(scratch, "sample")
        subprocess.run([*COMMAND, *SAMPLE.split(), "--out", sample], capture_output=True)
        print("   tests  CPU s  ms/test  peak MB  report.html MB")
        for tests in sizes:
            repeat(sample, folder := Path(scratch, str(tests)), tests)
            seconds, memory = measure(folder)
            size = (folder / "report.html").stat().st_size / 1e6
            print(
                f"{tests:8} {seconds:6.1f} {1000 * seconds / tests:8.2f} {memory:8.0f} {size:15.1f}"
            )


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [2_000, 10_000, 20_000])
