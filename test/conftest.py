import os
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

ROOT = Path(__file__).parents[1]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# Hypothesis also draws constants from whichever of our modules are loaded, so that a test's
# examples would depend on the tests that ran before it. No setting turns that off.
providers.is_local_module_file = lambda path: False

os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", GZ_IP="127.0.0.1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each command that a test runs compiles all
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

# A shell's background job starts with Ctrl-C ignored, and the tests of it would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

PARTS = {
    "gazebo": ("Gazebo's Python bindings", lambda: find_spec("gz")),
    "ros": ("rclpy", lambda: find_spec("rclpy")),
    "opengl": ("PyOpenGL", lambda: find_spec("OpenGL")),
    "browser": ("Chromium", lambda: shutil.which("chromium") or shutil.which("chromium-browser")),
}


def pytest_runtest_setup(item):
    """Skip a test whose real part is missing, unless CDV_REQUIRE says it must be here."""
    required = os.environ.get("CDV_REQUIRE", "").split()
    for marker, (part, present) in PARTS.items():
        if item.get_closest_marker(marker) and not present():
            (pytest.fail if marker in required else pytest.skip)(f"not installed: {part}")


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the published data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def cli(tmp_path_factory):
    """Runs the real command, by default in a scratch folder."""

    def run(*args, cwd=None, env=None):
        return subprocess.run(
            [str(Path(sys.executable).with_name("cdv-bench")), *map(str, args)],
            cwd=cwd or tmp_path_factory.mktemp("cwd"),
            env={**os.environ, "COLUMNS": "200", **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )

    return run
