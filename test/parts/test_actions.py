import pytest
from rehearsal import messages, rehearse

from cdv_bench import Channel, Publish, Ramp, Range, Wait
from cdv_bench.core.errors import InputError

CHANNELS = [Channel("in", "/in", "std_msgs/msg/Float64", "input")]


def act(script):
    return rehearse(channels=CHANNELS, script=script)[1]


def test_ready_actions_wait_publish_and_ramp():
    def script(stage):
        Ramp("drain", "in", 1.0, Range(0, 1), 1.0, rate=2, wait=False).perform(stage, end=0.2)
        Wait("pause", 0.7).perform(stage)
        Publish("set {n}", "in", lambda n: n * 2, values={"n": [4]}).perform(stage, n=4)

    assert messages(act(script), "in") == [(0, 1), (0.5, 0.6), (0.7, 8), (1, pytest.approx(0.2))]


def test_a_ramp_takes_over_from_one_that_is_still_running():
    def script(stage):
        Ramp("drain", "in", 1.0, 0.0, 2.0, rate=2, wait=False).perform(stage)
        stage.sleep(0.7)
        Ramp("charge", "in", 5.0, 6.0, 1.0, rate=1).perform(stage)

    assert messages(act(script), "in") == [(0, 1), (0.5, 0.75), (0.7, 5), (1.7, 6)]


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (lambda: Wait("pause", "3"), "got '3'"),
        (lambda: Ramp("drain", "in", 1, 0, Range(-1, 1)), "from 0 up"),
        (lambda: Ramp("drain", "in", 1, 0, 1, rate=0), "a rate is above 0"),
        (lambda: Publish("set", "in", Range(0, 1)), "give draws="),
    ],
)
def test_an_action_that_cannot_be_as_declared_is_refused_at_its_line(declare, words):
    with pytest.raises(InputError, match=rf"test_actions.py:\d+: .*{words}"):
        declare()
