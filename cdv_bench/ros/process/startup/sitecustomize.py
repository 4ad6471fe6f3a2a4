"""Run by every Python that the controller starts, before the controller's own code."""

import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path


def _measure() -> None:
    try:
        from cdv_bench.ros.process.reporter import start_reporter
    except ImportError as error:
        print(f"cdv-bench cannot measure {sys.executable}: {error}", file=sys.stderr)
    else:
        start_reporter()


if __name__ == "sitecustomize":
    sys.path.remove(str(Path(__file__).parent))
    _ours = sys.modules.pop(__name__)
    with suppress(ImportError):  # the one that this file hides
        import_module(__name__)
    sys.modules.setdefault(__name__, _ours)
    # `ros2 run` only starts the program, and the reporter's imports would double its time.
    if [Path(word).name for word in sys.orig_argv[1:3]] != ["ros2", "run"]:
        _measure()
