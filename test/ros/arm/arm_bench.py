from cdv_bench import (
    Bench,
    Channel,
    Controller,
    GripperAction,
    GripperServo,
    Part,
    Requirement,
    RobotDescription,
    TrajectoryAction,
    TrajectoryServo,
    Transforms,
    always,
    frame,
)

arm = TrajectoryServo("arm", ["shoulder", "elbow"], max_speed=1.0)
gripper = GripperServo("gripper", ["finger"], enforce_command_limits=True)
transforms = Transforms(["shoulder", "elbow", "finger"])


class Ending(Part):
    """When the node is done, records the transforms that would be published."""

    events = ("transforms",)

    def start(self, stage):
        fixed, moving = transforms.fixed(stage), []
        transforms.follow(stage, moving.append)

        def end(_):
            stage.record("transforms", fixed["transforms"] + moving[-1]["transforms"])
            stage.finish()

        stage.bus["done"].subscribers.append(end)


bench = Bench(
    "arm",
    world="arm.urdf",
    channels=[
        Channel("arm", "/arm", "trajectory_msgs/JointTrajectory", "output"),
        Channel("gripper", "/gripper", "std_msgs/Float64MultiArray", "output", field="data"),
        Channel("report", "/report", "std_msgs/String", "output", field="data"),
        Channel("done", "/done", "std_msgs/Empty", "output"),
    ],
    controllers={
        name: Controller(rclpy=f"planner.py:{name}", speed=3)
        for name in ("description", "topics", "transforms", "trajectories", "gripping")
    },
    parts=[
        arm,
        gripper,
        TrajectoryAction(arm, tolerance=0.01),
        GripperAction(gripper, goal_tolerance=0.001),
        RobotDescription(),
        transforms,
        Ending(),
    ],
    requirements=[
        Requirement("A", "The finger stays up", always(frame("robot/right_finger").z > 0))
    ],
    duration=60,
)
