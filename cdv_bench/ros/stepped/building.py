"""The preloaded library, built against the headers of the ROS release that is installed."""

import os
import sys
from functools import cache
from pathlib import Path

import rclpy

from cdv_bench.core.errors import InputError
from cdv_bench.ros.native import compiled_library
from cdv_bench.ros.stepped.protocol import macros
from cdv_bench.ros.workspaces import sourced_prefixes

_SOURCE = Path(__file__).with_name("library")
_PACKAGES = (
    *("rmw", "rcl", "rcl_yaml_param_parser", "rcutils", "rosidl_dynamic_typesupport"),
    *("rosidl_runtime_c", "rosidl_typesupport_interface", "type_description_interfaces"),
    *("service_msgs", "builtin_interfaces"),
)
# With -fexceptions, what a `std::call_once` throws can pass through. The rest keep libc's headers
# from defining or renaming the functions that the library replaces.
_FLAGS = ("-std=gnu11", "-D_GNU_SOURCE", "-U_FORTIFY_SOURCE", "-fexceptions", "-O1")


@cache
def library() -> Path:
    """Structures differ from one release to the next, so the headers count for its cached name."""
    folders = [_headers(package) for package in _PACKAGES]
    layouts = [file for folder in folders[:2] for file in sorted(folder.glob("*/*.h"))]
    sources = [_SOURCE / "stepped.h", *sorted(_SOURCE.glob("*.[ch]")), *layouts]
    return compiled_library(sources, [*_FLAGS, *macros(), *(f"-I{path}" for path in folders)])


def _headers(package: str) -> Path:
    for prefix in (*sourced_prefixes(), *Path(rclpy.__file__).parents, Path(sys.prefix)):
        if (folder := prefix / "include" / package).is_dir():
            return folder
    name = f"ros-{os.environ.get('ROS_DISTRO', 'jazzy')}-{package.replace('_', '-')}"
    cause = f"--attach stepped needs the C headers of {package}"
    raise InputError(f"{cause}; source your ROS setup, or: sudo apt install {name}")
