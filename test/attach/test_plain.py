from contextlib import closing
from textwrap import dedent, indent

import pytest

from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner

BENCH = """\
from cdv_bench import Action, Bench, Channel, Controller, Requirement, event, never, shipped

bench = Bench(
    "plain",
    world=shipped("models/floor/model.sdf"),
    channels=[
        Channel("in", "/in", "std_msgs/String", "input", field="data"),
        Channel("out", "/out", "std_msgs/String", "output", field="data"),
    ],
    controllers={"it": Controller(plain="controller.py:run")},
    requirements=[Requirement("Q", "It keeps quiet", never(event("out")))],
    actions=[Action("ask", lambda stage: (stage.sleep(1), stage.publish("in", "hello")))],
    duration=60,
)
"""


@pytest.fixture
def play(tmp_path):
    def play(body):
        head = "import _thread, asyncio, queue, sched, threading\ndef run(port):\n"
        body = indent(f"port.subscribe('in')\n{dedent(body)}\n", "    ")
        (tmp_path / "controller.py").write_text(head + body)
        (tmp_path / "bench.py").write_text(BENCH)
        with closing(Runner(Setup(bench=str(tmp_path / "bench.py")))) as runner:
            test = AbstractTest("one", ("ask",))
            return runner.simulate(runner.bench.space.concretise(test, 0, runner.setup))

    return play


@pytest.mark.parametrize(
    ("refused", "words"),
    [
        ("threading.Timer(1, print).start()", "cannot start a thread"),
        ("_thread.start_new_thread(print, ())", "cannot start a thread"),
        ("port.publish('otu', 'a')", "unknown channel 'otu'"),
        ("port.subscribe('out')", "not an input"),
        ("port.publish('out', {'data': 'a'})", "`data` alone"),
        ("port.publish('out', object())", "cannot hold"),
        ("while True: port.sleep(0)", "without letting time pass"),
    ],
)
def test_a_refusal_cannot_be_caught(play, refused, words):
    error = play(f"try:\n    {refused}\nexcept BaseException:\n    pass").error
    assert words in error.message
    assert "controller.py:5" in error.message


@pytest.mark.parametrize("kind", ["KeyboardInterrupt", "asyncio.CancelledError", "GeneratorExit"])
def test_whatever_the_controller_raises_is_its_own_error(play, kind):
    error = play(f"raise {kind}").error
    assert kind.rpartition(".")[2] in error.message
    assert 'controller.py", line 4' in error.traceback


@pytest.mark.parametrize(
    ("wait", "seconds"),
    [
        ("s = sched.scheduler(); s.enter(0.1, 1, s.enter, (30.1, 1, int)); s.run()", 30.2),
        ("threading.Event().wait(30)", 30),
        ("q = queue.Queue(); port.listen('in', lambda word: q.put(word)); q.get(timeout=30)", 1),
    ],
)
def test_the_standard_librarys_waits_take_simulated_time(play, wait, seconds):
    run = play(f"{wait}\nport.publish('out', 'done')")
    assert [e.time / 1e9 for e in run.trace.events if e.name == "out"] == [pytest.approx(seconds)]
