"""Plays one scenario on Gazebo at real time, to be watched."""

import shlex

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction

from cdv_bench.generate.scenario import Scenario
from cdv_bench.ros.launching import live_actions
from cdv_bench.run.loading import load_bench

YES_OR_NO = {"default_value": "true", "choices": ["true", "false"]}


def live(context):
    given = context.launch_configurations
    bench = load_bench(Scenario.load(given["scenario"]).setup)
    options = shlex.split(given["options"])
    gui, final = given["gui"] == "true", given["exit"] == "true"
    return live_actions(given["scenario"], options, bench.gazebo_topics, gui, final, bench.parts)


def generate_launch_description():
    return LaunchDescription(
        [
            DeclareLaunchArgument("scenario", description="A saved test, such as a failure's file"),
            DeclareLaunchArgument("gui", description="Start Gazebo's GUI", **YES_OR_NO),
            DeclareLaunchArgument("options", default_value="", description="More replay options"),
            DeclareLaunchArgument("exit", description="End the launch with the test", **YES_OR_NO),
            OpaqueFunction(function=live),
        ]
    )
