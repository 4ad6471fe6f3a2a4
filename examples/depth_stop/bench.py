"""A robot that sees only by a depth camera, and a worker who gets in its way."""

from cdv_bench import (
    Action,
    Batch,
    Bench,
    Channel,
    Controller,
    DepthCamera,
    DepthNoise,
    DiffDrive,
    Holes,
    Person,
    Point,
    RandomSequences,
    Range,
    Requirement,
    Suite,
    event,
    frame,
    separation_distance,
    signal,
    whenever,
)

worker = Person("worker", height=Range(1.55, 1.9))
robot = frame("robot/base_link")
distance = robot.distance_to(frame("worker")).named("distance to the worker", "m")

base = DiffDrive(
    "cmd_vel", "left_wheel", "right_wheel", radius=0.1, separation=0.4, max_acceleration=1.5
)
camera = DepthCamera(
    "depth",
    "robot/base_link",
    info="info",
    pose=(0.25, 0, 0.45, 0, 0, 0),
    width=80,
    height=60,
    range_max=6.0,
    rate=10.0,
    faults=[DepthNoise(Range(0.0, 0.005)), Holes(Range(0.0, 0.03))],
)


def in_the_way(name, take_posture):
    """The worker steps into the aisle, and stays until the robot has had time to get there."""

    def perform(stage, aside):
        person = stage[worker]
        person.walk((6.0, aside), 1.2)
        take_posture(person)
        stage.wait_until(distance <= 0, timeout=9.0 - stage.now)
        stage.set("over", True)

    return Action(name, perform, draws={"aside": Range(-0.2, 0.5)})


ACTIONS = {
    "stand": lambda person: None,
    "crouch": lambda person: person.crouch(),
    "fall": lambda person: person.fall(),
}

bench = Bench(
    "depth_stop",
    world="aisle.sdf",
    channels=[
        Channel("depth", "/depth/image_raw", "sensor_msgs/Image", "input", sampled=True),
        Channel("info", "/depth/camera_info", "sensor_msgs/CameraInfo", "input", sampled=True),
        Channel("cmd_vel", "/cmd_vel", "geometry_msgs/Twist", "output", sampled=True),
    ],
    controllers={
        "original": Controller(rclpy="depth_stop.py:DepthStop"),
        "mended": Controller(rclpy="depth_stop.py:DepthStop", parameters={"min_height": 0.08}),
    },
    parts=[base, camera, worker],
    signals=["over"],
    actions=[in_the_way(name, take_posture) for name, take_posture in ACTIONS.items()],
    requirements=[
        separation_distance("D1", distance, 0.5, moving=robot, near=2.0),
        Requirement(
            "D2",
            "The robot drives while nobody is within 2 m",
            whenever(distance > 2.0).hold(robot.speed > 0.5, grace=1.0),
        ),
    ],
    coverage=[
        Point("worker", bins={name: event("action", name) for name in ACTIONS}, at=event("action"))
    ],
    suite=Suite(Batch("random", RandomSequences(1), 12)),
    random=RandomSequences(1),
    duration=12.0,
    until=signal("over") > 0,
)
