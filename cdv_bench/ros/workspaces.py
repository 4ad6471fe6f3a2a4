"""The ROS workspaces that the shell has sourced."""

import os
from pathlib import Path


def sourced_prefixes() -> list[Path]:
    """Their install folders, with an overlay before those under it."""
    return list(map(Path, filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))))
