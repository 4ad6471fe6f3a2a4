"""The delivery controllers as ROS 2 nodes: the same code, with its port on rclpy."""

from cdv_bench import run_as_node
from cdv_bench.benches.corridor.channels import CHANNELS


def reference() -> None:
    from cdv_bench.benches.corridor.reference import reference

    run_as_node("courier", reference, CHANNELS)


def careless() -> None:
    from cdv_bench.benches.corridor.careless import careless

    run_as_node("courier", careless, CHANNELS)
