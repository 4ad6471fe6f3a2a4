"""A node that dies is an error under every ROS attachment, however quietly it goes."""

import os
from contextlib import closing
from unittest.mock import patch

import pytest
from ros.lockstep.echo import echo_runner, play

pytestmark = pytest.mark.ros

MAIN = """
import os, sys, threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from rclpy.executors import MultiThreadedExecutor

def fail(*_):
    raise {error}

def quietly(function, *args):
    with suppress(BaseException):
        function(*args)

def main():
    rclpy.init()
    node = Echo()
    on_word = lambda react: node.create_subscription(String, "in", react, 10)
    {main}
"""
PLANTED = "ValueError('planted')"
SPIN = "; rclpy.spin(node)"
DEATHS = {
    "main logs it": ("on_word(fail); quietly(rclpy.spin, node)", PLANTED, "planted"),
    "main lives on": (
        "on_word(fail); quietly(rclpy.spin, node); threading.Event().wait()",
        PLANTED,
        "/echo",
    ),
    "a last spin": (
        "on_word(fail); quietly(rclpy.spin, node); rclpy.spin_once(node, timeout_sec=0)",
        PLANTED,
        "planted",
    ),
    "os._exit": ("on_word(fail); quietly(rclpy.spin, node); os._exit(0)", PLANTED, "planted"),
    "many threads": (
        "on_word(fail); node.create_timer(0.1, lambda: None); "
        "quietly(rclpy.spin, node, MultiThreadedExecutor(2))",
        PLANTED,
        "planted",
    ),
    "interrupt caught": ("on_word(fail); quietly(rclpy.spin, node)", "KeyboardInterrupt", "Keyb"),
    "interrupt": ("on_word(fail)" + SPIN, "KeyboardInterrupt", "KeyboardInterrupt"),
    "exit caught": ("on_word(fail); quietly(rclpy.spin, node)", "SystemExit(3)", "code 3"),
    "a thread exits": (
        "threading.excepthook = id; on_word(lambda _: threading.Thread(target=fail).start())"
        + SPIN,
        "SystemExit(3)",
        "SystemExit: 3",
    ),
    "an unread future": (
        "pool = ThreadPoolExecutor(); on_word(lambda _: pool.submit(fail))" + SPIN,
        PLANTED,
        "nobody read",
    ),
    "a refusal": (
        "from cdv_bench.ros.port import NodePort; "
        "port = NodePort(rclpy.create_node('port'), []); "
        "on_word(lambda _: quietly(port.publish, 'absent', 1))" + SPIN,
        PLANTED,
        "unknown output channel 'absent'",
    ),
}
SURVIVALS = {
    "it spins on": ("on_word(fail); quietly(rclpy.spin, node)" + SPIN, PLANTED),
    "it exits with 0": ("on_word(fail); quietly(rclpy.spin, node)", "SystemExit"),
    "the future is read": (
        "pool = ThreadPoolExecutor(); on_word(lambda _: pool.submit(fail).exception())" + SPIN,
        PLANTED,
    ),
}


def cases(table, also_as_process):
    """A process takes seconds to start, so only what differs there is run again."""
    pairs = [(name, "rclpy") for name in table]
    pairs += [(name, attach) for name in also_as_process for attach in ("stepped", "process")]
    return pytest.mark.parametrize(("name", "attach"), pairs)


def error_of(folder, attach, main, error):
    imports = MAIN.format(main=main, error=error)
    options = {"imports": imports, "controller": "speed=20", "target": "main"}
    with patch.dict(os.environ), closing(echo_runner(folder, attach=attach, **options)) as runner:
        return play(runner).error


@cases(DEATHS, ["main lives on", "os._exit", "a thread exits", "an unread future", "a refusal"])
def test_a_quiet_death_is_an_error_with_its_cause(tmp_path, name, attach):
    main, error, words = DEATHS[name]
    assert words in error_of(tmp_path, attach, main, error).message


@cases(SURVIVALS, ["it spins on"])
def test_an_exception_that_the_node_deals_with_is_no_error(tmp_path, name, attach):
    assert error_of(tmp_path, attach, *SURVIVALS[name]) is None
