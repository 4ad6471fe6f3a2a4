"""The handover controllers as a ROS 2 node: the same state machines, with their port on rclpy."""

from importlib import import_module

from cdv_bench import NodePort, run_as_node
from cdv_bench.benches.table.channels import CHANNELS


def main() -> None:
    run_as_node("handover", _machine, CHANNELS)


def _machine(port: NodePort) -> object:
    """The parameter `controller` names a function in this package, as `module.function`."""
    name = port.node.declare_parameter("controller", "reference.reference").value
    module, _, function = name.rpartition(".")
    return getattr(import_module(f"{__package__}.{module}"), function)(port)
