"""A progress bar on a terminal, and a line now and then in a log."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_LOG_EVERY_S = 30.0  # often enough to show CI that the job is alive


class ProgressDisplay:
    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._counting: tuple[str, int | None] | None = None
        self._done = self._failed = 0
        self._logged = time.monotonic()

    def __call__(self, label: str, total: int | None, failed: bool) -> None:
        if (label, total) != self._counting or self._done == total:
            self.close()
            self._counting, self._done, self._failed = (label, total), 0, 0
        self._done += 1
        self._failed += failed
        failures = f", {self._failed} failing" if self._failed else ""
        text = f"{label}: {self._done}{f'/{total}' if total else ''}{failures}"
        if sys.stderr.isatty():
            self._bar = self._bar or _started_bar(total)
            self._bar.update(self._bar.task_ids[0], completed=self._done, description=text)
        elif time.monotonic() - self._logged > _LOG_EVERY_S:
            self._logged = time.monotonic()
            print(text, file=sys.stderr)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None


def _started_bar(total: int | None) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    columns = BarColumn(), TextColumn("{task.description}", markup=False), TimeRemainingColumn()
    bar = Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=5,
        redirect_stdout=sys.stdout.isatty(),
    )
    bar.add_task("", total=total)
    bar.start()
    return bar
