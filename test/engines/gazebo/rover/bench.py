"""The rover drives at the wall and stops for what its lidar sees, while somebody steps in."""

import cdv_bench as cdv

VISITOR = cdv.Person("visitor")


def careful(port):
    scans = port.subscribe("scan")
    while True:
        is_clear = min(scans.take()["ranges"][60:121]) > 1.2
        port.publish("cmd_vel", {"linear": {"x": 0.5 if is_clear else 0.0}})


def step_in(stage, speed):
    stage[VISITOR].walk((1.6, 0.0), speed)


gap = cdv.frame("robot").distance_to(cdv.frame("visitor"))
RANDOM = cdv.RandomSequences(cdv.Integers(1, 1))
bench = cdv.Bench(
    "rover",
    world="hall.sdf",
    channels=[cdv.Channel("scan", "/scan", "sensor_msgs/LaserScan", "input", sampled=True)],
    parts=[cdv.GazeboTopics("bridge.yaml", faults={"scan": [cdv.RangeNoise(0.005)]}), VISITOR],
    actions=[cdv.Action("step_in", step_in, draws={"speed": cdv.Range(1.0, 1.4)})],
    controllers={"careful": cdv.Controller(plain="bench.py:careful")},
    requirements=[
        cdv.Requirement("R1", "It keeps clear", cdv.whenever(cdv.now > 0).hold(gap > 0.6)),
        cdv.Requirement(
            "R2", "It sets off", cdv.whenever(cdv.now > 2).hold(cdv.frame("robot").x > 0.1)
        ),
    ],
    random=RANDOM,
    duration=2.5,
)
