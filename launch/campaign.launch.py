"""Runs a campaign, and exits with its code."""

import shlex

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from cdv_bench.ros.launching import bench_action

OPTIONS = ("world", "controller", "attach", "generator", "tests", "seed", "jobs", "speed", "out")


def campaign(context):
    given = context.launch_configurations
    options = [f"--{name}={given[name]}" for name in OPTIONS if given[name]]
    options += [f"--set={setting}" for setting in shlex.split(given["set"])]
    options += shlex.split(given["options"])
    return [bench_action("run", given["bench"], *options, final=given["exit"] == "true")]


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("bench", default_value="table", description="A name or a file"),
            *(
                DeclareLaunchArgument(name, default_value="", description=f"As --{name}")
                for name in OPTIONS
            ),
            DeclareLaunchArgument("set", default_value="", description="KEY=VALUE KEY=VALUE..."),
            DeclareLaunchArgument("options", default_value="", description="Any other options"),
            DeclareLaunchArgument(
                "exit",
                default_value="true",
                choices=["true", "false"],
                description="End the launch with the campaign, and exit with its code",
            ),
            OpaqueFunction(function=campaign),
        ]
    )
