from contextlib import ExitStack, closing
from importlib.util import find_spec

import pytest

# These modules import rclpy as they load. The `ros` tests one folder up report its absence.
collect_ignore_glob = [] if find_spec("rclpy") else ["test_*.py"]


@pytest.fixture
def sim():
    from cdv_bench.ros.lockstep.simulation import Simulation

    with Simulation() as simulation:
        yield simulation


@pytest.fixture
def run(sim):
    """Runs `body(node)` as a program's main for some seconds, and gives what it returned."""
    import rclpy

    def run(body, seconds=10.0, arguments=()):
        results = []

        def main():
            rclpy.init()
            results.append(body(rclpy.create_node("node")))

        main.__module__ = body.__module__
        sim.start(main, arguments)
        sim.advance(seconds)
        assert results, "the program is still blocked"
        return results[0]

    return run


@pytest.fixture
def spin():
    """Spins a node for some seconds."""
    import rclpy

    def spin(node, seconds, executor=None):
        rclpy.spin_until_future_complete(node, rclpy.task.Future(), executor, seconds)

    return spin


@pytest.fixture
def build(tmp_path):
    """Makes a runner for the node and bench of `echo.py`."""
    from ros.lockstep.echo import echo_runner

    with ExitStack() as runners:
        yield lambda *args, **changes: runners.enter_context(
            closing(echo_runner(tmp_path, *args, **changes))
        )
