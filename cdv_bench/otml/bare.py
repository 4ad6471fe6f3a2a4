"""The bench for scripts that name none: some nodes, or nothing but the facilitator."""

import shlex

from cdv_bench.attach.controller import Controller
from cdv_bench.bench import Bench
from cdv_bench.check.patterns import never
from cdv_bench.check.requirement import Requirement
from cdv_bench.check.sources import event
from cdv_bench.core.files import shipped
from cdv_bench.otml.agents import SCRIPT


def bench(nodes: str = "", ros_args: str = "") -> Bench:
    """Both settings are words as a shell splits them."""
    controller = Controller(plain="cdv_bench.otml.nobody:idle")
    if nodes:
        controller = Controller(rclpy=shlex.split(nodes), ros_args=shlex.split(ros_args))
    return Bench(
        "scripts",
        world=shipped("models/floor/model.sdf"),
        channels=[],
        controllers={"nodes" if nodes else "none": controller},
        requirements=[
            Requirement("scripts", "Every script passes", never(event(SCRIPT, "failed")))
        ],
        events=[SCRIPT],
        words={SCRIPT: ["passed", "failed"]},
    )
