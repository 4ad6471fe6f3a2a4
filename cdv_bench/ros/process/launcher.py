"""Runs a launch file with every node on simulated time. It fails as soon as one of them does.

`ros2 launch` would do neither: it cannot set parameters, and exits with 0 after a node's crash.
"""

import json
import os
import sys
from typing import Any

from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription, RegisterEventHandler
from launch.event_handlers import OnProcessExit
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch_ros.actions import SetParameter, SetParametersFromFile, SetRemap


def _on_exit(event: Any, context: Any) -> None:
    """An orderly shutdown could outlast the test. The keeper clears the other nodes away."""
    if (code := event.returncode) and not context.is_shutdown:
        os._exit(code if code > 0 else 128 - code)


def main(
    file: str,
    arguments: dict[str, str],
    parameter_files: list[str],
    parameters: dict[str, Any],
    remap: dict[str, str],
) -> int:
    given = {"use_sim_time": "true", **arguments}
    actions = [
        RegisterEventHandler(OnProcessExit(on_exit=_on_exit)),
        *map(SetParametersFromFile, parameter_files),
        *(SetParameter(*each) for each in {**parameters, "use_sim_time": True}.items()),
        *(SetRemap(*each) for each in remap.items()),
        IncludeLaunchDescription(AnyLaunchDescriptionSource(file), launch_arguments=given.items()),
    ]
    service = LaunchService()
    service.include_launch_description(LaunchDescription(actions))
    return service.run()


if __name__ == "__main__":
    sys.exit(main(**json.loads(sys.argv[1])))
