import pytest

from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.run.runner import Runner

pytestmark = pytest.mark.ros

BENCH = """
import cdv_bench as cdv

keyboard = cdv.Keyboard()


class Typing(cdv.Part):
    def start(self, stage):
        stage.spawn(lambda: (stage.sleep(1), stage[keyboard].type("ab\\n")))


bench = cdv.Bench(
    "keys",
    world=cdv.shipped("models/floor/model.sdf"),
    channels=[cdv.Channel("out", "/out", "std_msgs/String", "output", field="data")],
    parts={parts},
    controllers={{"node": cdv.Controller(rclpy="node.py:main")}},
    requirements=[cdv.Requirement("R", "Time passes", cdv.always(cdv.now >= 0))],
    duration=2,
)
"""
NODE = """
import os, select, sys, termios, time, tty
import rclpy
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn as Answer
from std_msgs.msg import String

def main():
    rclpy.init()
    node = LifecycleNode("typist")
    out = node.create_publisher(String, "out", 10)
    say = lambda what: out.publish(String(data=str(what)))
    {body}
"""


def run(folder, body, parts="[keyboard, Typing()]"):
    (folder / "bench.py").write_text(BENCH.format(parts=parts))
    (folder / "node.py").write_text(NODE.format(body=body))
    runner = Runner(Setup(bench=str(folder / "bench.py")))
    done = runner.simulate(Scenario(name="keys", setup=runner.setup, steps=[]))
    runner.close()
    said = [event for event in done.trace.events if event.name == "out"]
    return [(round(event.time / 1e9, 2), event.value) for event in said], done.error


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("say(input('?'))", [(1.2, "ab")]),
        ("say(sys.stdin.read(1))", [(1.2, "a")]),
        ("tty.setraw(sys.stdin.fileno()); say(sys.stdin.read(1))", [(1.0, "a")]),
        ("tty.setcbreak(sys.stdin); time.sleep(1.15); say(os.read(0, 9))", [(1.15, "b'ab'")]),
        ("time.sleep(1.05); tty.setraw(0); say(sys.stdin.read(1))", [(1.1, "b")]),
        ("old = termios.tcgetattr(0); tty.setraw(0); termios.tcsetattr(0, 0, old); "
         "say(sys.stdin.read(1))", [(1.2, "a")]),
        ("[say(len(select.select([sys.stdin], [], [], 0.7)[0])) for _ in 'ab']",
         [(0.7, "0"), (1.2, "1")]),
    ],
    ids=["input", "waits for Enter", "raw", "cbreak", "flushed", "restored", "select"],
)  # fmt: skip
def test_keys_reach_a_node_when_a_terminal_would_pass_them_on(tmp_path, body, said):
    assert run(tmp_path, body) == (said, None)


def test_with_no_keyboard_reading_one_is_an_error_that_the_node_cannot_catch(tmp_path):
    said, error = run(tmp_path, "try: input()\n    except BaseException: say('on')", "[]")
    assert said == []
    assert "give the bench a Keyboard" in error.message


@pytest.mark.parametrize("answer", ["SUCCESS", "FAILURE"])
def test_a_lifecycle_manager_activates_a_node_or_says_why_not(tmp_path, answer):
    body = (
        f"node._callbacks[10] = lambda _: (say('configured'), Answer.{answer})[1]; "
        "node._callbacks[13] = lambda _: (say('active'), Answer.SUCCESS)[1]; rclpy.spin(node)"
    )
    said, error = run(tmp_path, body, "[cdv.LifecycleManager('/typist')]")
    if answer == "SUCCESS":
        assert ([text for _, text in said], error) == (["configured", "active"], None)
    else:
        assert "/typist failed to configure" in error.message
