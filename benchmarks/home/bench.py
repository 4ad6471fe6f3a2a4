"""The courier in the furnished house among five people, for `cells.py`."""

from controller import COMMAND, inputs

import cdv_bench as cdv


def bench(sees: bool = False):
    """If it `sees`, the robot also has a depth camera with a cloud, and a body tracker."""
    crowd, robot = cdv.Crowd(5, wanders=True), cdv.frame("robot")
    base = cdv.DiffDrive("cmd_vel", "left_wheel", "right_wheel", radius=0.1, separation=0.4)
    sight = [
        cdv.DepthCamera("depth", "laser", points="points", width=80, height=60, rate=10.0),
        cdv.BodyTracker("bodies", "laser", crowd.people, field_of_view=(2.5, 2.5)),
    ]
    strikes = crowd.frame.touches(robot) & (robot.speed > 0.1)
    clearance = robot.distance_to(cdv.frame("house"))
    return cdv.Bench(
        "home",
        world="world.sdf",
        channels=[COMMAND, *inputs(sees)],
        controllers={
            "roam": cdv.Controller(
                plain="controller.py:roam", rclpy="node.py:main", parameters={"sees": sees}
            )
        },
        parts=[
            crowd,
            base,
            cdv.LaserScan("scan", "laser", beams=360, rate=10.0),
            cdv.Odometry("odom", base),
            *(sight if sees else ()),
        ],
        actions=[cdv.Wait("wait", 20)],
        suite=cdv.Suite(cdv.Batch("random", cdv.RandomSequences(1), 10)),
        requirements=[
            cdv.Requirement("R1", "It strikes nobody", cdv.never(strikes)),
            cdv.Requirement("R2", "It keeps off the furniture", cdv.always(clearance > 0.01)),
        ],
        duration=20,
    )
