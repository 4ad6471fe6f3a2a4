"""Run by every Python that the controller starts, before the controller's own code."""

import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

if __name__ == "sitecustomize":
    sys.path.remove(str(Path(__file__).parent))
    _ours = sys.modules.pop(__name__)
    with suppress(ImportError):  # the one that this file hides
        import_module(__name__)
    sys.modules.setdefault(__name__, _ours)
    try:
        from cdv_bench.ros.process.reporter import start_reporter
    except ImportError as error:
        print(f"cdv-bench cannot measure {sys.executable}: {error}", file=sys.stderr)
    else:
        start_reporter()
