"""Actions for ROS 2 launch files and launch tests. Importing this needs no ROS."""

import atexit
import json
import os
import sys
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cdv_bench.core.errors import InputError
from cdv_bench.parts.gazebo_topics import GazeboTopics
from cdv_bench.ros.isolation import LAUNCH_PID, LENT_DOMAIN, isolate
from cdv_bench.ros.process import supervisor


def bench_action(*arguments: object, env: Mapping[str, str] = {}, final: bool = False) -> Any:
    """Runs `cdv-bench`. If `final`, the launch ends with it, and exits with its code."""
    from launch.actions import ExecuteProcess

    return ExecuteProcess(
        cmd=[sys.executable, "-P", "-m", "cdv_bench", *map(str, arguments)],
        name="cdv-bench",
        additional_env={"PYTHONUNBUFFERED": "1", **env},
        output="screen",
        output_format="{line}",
        on_exit=_end_launch if final else None,
    )


def bench_against_launch(*arguments: object) -> Any:
    """Runs one test, given as to `cdv-bench`, on the nodes that this launch itself starts.

    Those nodes are confined to the loopback and the bench's domain from this call on.
    """
    env = {LENT_DOMAIN: str(isolate()), LAUNCH_PID: str(os.getpid())}
    return bench_action(*arguments, "--attach", "process", "--jobs", 1, env=env)


def live_actions(
    scenario: str,
    options: Sequence[str],
    bridged: Sequence[str],
    gui: bool,
    final: bool,
    parts: Sequence[object] = (),
) -> list[Any]:
    """One scenario on Gazebo at real time, in a domain and partition that viewers share."""
    from launch.actions import ExecuteProcess, LogInfo

    if any(topic.partition("@")[0].strip("/") == "clock" for topic in bridged):
        raise InputError("/clock cannot be in gazebo_topics: the bench itself publishes it")
    domain, partition = isolate(), f"cdv-live-{uuid.uuid4().hex[:8]}"
    gazebo = {"GZ_PARTITION": partition, "GZ_IP": "127.0.0.1", "GZ_RELAY": ""}
    viewers = {"gazebo-gui": ["gz", "sim", "-g"]} if gui else {}
    for part in parts:
        if isinstance(part, GazeboTopics):
            bridged = [*bridged, *bridge_arguments(part)]
    if bridged:
        viewers["bridge"] = ["ros2", "run", "ros_gz_bridge", "parameter_bridge", *bridged]
    paced = ["--world", "gazebo", "--attach", "process", "--speed", "1", "--jobs", "1", *options]
    env = {LENT_DOMAIN: str(domain), "CDV_GAZEBO_SHOW": partition}
    watch = f"ROS_DOMAIN_ID={domain} ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST"
    return [
        LogInfo(msg=f"To watch from another terminal: export {watch} GZ_PARTITION={partition}"),
        *(
            ExecuteProcess(cmd=kept(command), name=name, additional_env=gazebo)
            for name, command in viewers.items()
        ),
        bench_action("replay", Path(scenario).absolute(), *paced, env=env, final=final),
    ]


def bridge_arguments(topics: GazeboTopics) -> list[str]:
    """The bench itself serves the controller, through its faults and on its own clock. So the
    topics that it relays are moved under /gazebo, and only the ignored ones keep their names."""
    moved = dict.fromkeys(topic for topic in topics.bridged if topic not in topics.ignored)
    rules = [word for topic in moved for word in ("-r", f"{topic}:=/gazebo{topic}")]
    return ["--ros-args", "-p", f"config_file:={json.dumps(str(topics.file))}", *rules]


def kept(command: Sequence[str]) -> list[str]:
    """The command, wrapped so that all of its descendants end with the launch, even a killed one.

    A launch signals only the process that it started, and `ros2 run` passes no signal on.
    """
    return [sys.executable, "-IS", supervisor.__file__, "-", json.dumps([list(command)])]


def _end_launch(event: Any, context: Any) -> Any:
    from launch.actions import Shutdown

    # The launch service knows only 0 and 1, and raising here would leave its other processes.
    if event.returncode:
        atexit.register(_exit, event.returncode if event.returncode > 0 else 128 - event.returncode)
    return None if context.is_shutdown else Shutdown(reason="the bench has finished")


def _exit(code: int) -> None:
    sys.stdout.flush()
    os._exit(code)
