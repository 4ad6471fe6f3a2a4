"""The program of `forks.ForkServer`. Its arguments are the message types to load."""

import ctypes
import faulthandler
import gc
import os
import random
import runpy
import sys
from contextlib import suppress
from importlib import import_module

from coverage import Coverage
from rclpy.serialization import serialize_message

from cdv_bench.ros.interfaces import interface
from cdv_bench.ros.process.reporter import start_reporter
from cdv_bench.ros.stepped.forks import NODE

_MODULES = (
    *("rclpy.action", "rclpy.executors", "rclpy.lifecycle", "rclpy.node", "smach"),
    *("cdv_bench.attach.source", "cdv_bench.ros.programs", "cdv_bench.ros.stepped.reporter"),
)
_MOST_BYTES = 1 << 18  # of a request: more than one packet can hold


def _load(types: list[str]) -> None:
    for module in _MODULES:
        with suppress(ImportError):  # the node may not need it
            import_module(module)
    for name in (*types, "rcl_interfaces/ParameterEvent"):
        serialize_message(interface(name)())
    warming = Coverage(data_file=None, branch=True, include=[__file__], config_file=False)
    warming.start()
    warming.stop()
    gc.freeze()


def _become_node() -> None:
    """The loop is in C, so that every fork starts from the very same heap."""
    request = ctypes.create_string_buffer(_MOST_BYTES)
    size = ctypes.PyDLL(None).cdv_serve_forks(request, _MOST_BYTES - 1)
    variables, _, arguments = os.fsdecode(request.raw[:size]).partition("\0\0")
    os.environ.clear()
    os.environ.update(variable.partition("=")[::2] for variable in variables.split("\0"))
    sys.argv[1:] = arguments.split("\0")
    faulthandler.disable()  # so that its handlers come before the library's, and pass on to them
    ctypes.PyDLL(None).cdv_join()
    faulthandler.enable()
    # Both were seeded as they were imported, before there was a test to take a seed from.
    for generator in filter(None, (random, sys.modules.get("numpy.random"))):
        generator.seed()


if __name__ == "__main__":
    _load(sys.argv[1:])
    _become_node()
    start_reporter()
    runpy.run_module(NODE, run_name="__main__")
