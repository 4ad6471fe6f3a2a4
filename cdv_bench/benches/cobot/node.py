"""The controllers as a ROS 2 node: the same code, with its port on rclpy."""

from importlib import import_module

from cdv_bench import NodePort, run_as_node
from cdv_bench.benches.cobot.cell import OWN_CELL
from cdv_bench.benches.cobot.channels import CHANNELS


def main() -> None:
    run_as_node("handover", _controller, CHANNELS)


def _controller(port: NodePort) -> object:
    """The parameter `controller` is `module:class`, and `cell` is the arm's file."""
    declare = port.node.declare_parameter
    name = declare("controller", f"{__package__}.reference:Handover").value
    module, _, kind = name.partition(":")
    return getattr(import_module(module), kind)(port, declare("cell", OWN_CELL).value)
