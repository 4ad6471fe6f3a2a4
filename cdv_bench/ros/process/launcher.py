"""Runs a launch file with every node on simulated time. It fails as soon as one of them does.

`ros2 launch` would do neither: it cannot set parameters, and exits with 0 after a node's crash.
"""

import json
import os
import sys
from typing import Any

import yaml
from launch.actions import IncludeLaunchDescription, RegisterEventHandler
from launch.event_handlers import OnProcessExit
from launch.launch_description import LaunchDescription
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch.launch_service import LaunchService
from launch_ros.actions import Node, SetParameter, SetParametersFromFile, SetRemap
from launch_ros.descriptions import ComposableNode

from cdv_bench.attach.patching import Patch, applied
from cdv_bench.ros.arguments import overriding_file


def _on_exit(event: Any, context: Any) -> None:
    """An orderly shutdown could outlast the test. The supervisor clears the other nodes away."""
    if (code := event.returncode) and not context.is_shutdown:
        os._exit(code if code > 0 else 128 - code)


def _setting(flag: str, text: str) -> object:
    name, _, value = text.partition(":=")
    if flag == "--params-file":
        return SetParametersFromFile(text)
    is_remap = flag in ("-r", "--remap")
    return SetRemap(name, value) if is_remap else SetParameter(name, yaml.safe_load(value))


def _given_last(kind: type[Any], parameters: list[object]) -> Patch:
    """A node's own `parameters=` beat whatever a launch sets for all, so ours are added to them."""
    make = kind.__init__

    def make_with_ours(node: object, **options: Any) -> None:
        make(node, **options | {"parameters": [*(options.get("parameters") or ()), *parameters]})

    return kind, "__init__", make_with_ours


def main(
    file: str,
    arguments: dict[str, str],
    settings: list[list[str]],
    parameter_files: list[str],
    parameters: dict[str, object],
) -> int:
    given = {"use_sim_time": "true", **arguments}
    actions = [
        RegisterEventHandler(OnProcessExit(on_exit=_on_exit)),
        *(_setting(*setting) for setting in settings),
        IncludeLaunchDescription(AnyLaunchDescriptionSource(file), launch_arguments=given.items()),
    ]
    service = LaunchService()
    service.include_launch_description(LaunchDescription(actions))
    patches: list[Patch] = [
        _given_last(Node, [*parameter_files, overriding_file(parameters)]),
        _given_last(ComposableNode, [*parameter_files, parameters]),  # it is sent them as values
    ]
    with applied(patches):
        return service.run()


if __name__ == "__main__":
    sys.exit(main(**json.loads(sys.argv[1])))
