"""Which releases of rclpy can run in this process, where lockstep replaces their internals."""

from functools import cache
from importlib.metadata import distributions
from importlib.util import find_spec

KNOWN = {"7.1": "Jazzy", "9.1": "Kilted", "10.0": "Lyrical"}


@cache
def unknown_rclpy() -> str | None:
    """Words for the installed rclpy, if there is one and lockstep was not written for it."""
    if not find_spec("rclpy"):
        return None
    for installed in distributions(name="rclpy"):
        series = ".".join(installed.version.split(".")[:2])
        return None if series in KNOWN else f"rclpy {installed.version}"
    return "an rclpy that gives no version"
