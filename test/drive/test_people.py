from math import pi

import pytest
from rehearsal import messages, rehearse

from cdv_bench import Channel, Person, Publish, Ramp, Range, Voice, Wait, frame
from cdv_bench.core.errors import InputError

CHANNELS = [Channel("in", "/in", "std_msgs/msg/Float64", "input")]
VOICE = Voice("in")
PERSON = Person("person", voice=VOICE)
hand, torso = frame("right_hand"), frame("torso")


def act(script):
    reads = [hand.speed, hand.x, torso.speed, torso.x]
    return rehearse(VOICE, PERSON, channels=CHANNELS, reads=reads, script=script)[1]


def test_a_reach_peaks_at_its_speed_and_ends_on_its_target():
    trace = act(lambda stage: stage[PERSON].reach("right_hand", (0.3, 0.24, 0.85), 0.8))
    assert hand.speed.evaluate(trace).max() == pytest.approx(0.8, abs=0.005)
    assert hand.x.evaluate(trace)[-1] == pytest.approx(0.3)


def test_a_walker_faces_the_way_and_takes_their_hands_along():
    trace = act(lambda stage: stage[PERSON].walk((0.86, 2.0), 1.0))
    assert torso.speed.evaluate(trace).max() == pytest.approx(1.0)
    assert (torso.y.evaluate(trace)[-1], torso.yaw.evaluate(trace)[-1]) == pytest.approx(
        (2, pi / 2)
    )
    assert hand.x.evaluate(trace)[-1] == pytest.approx(0.86 + 0.24)


def test_stopping_cuts_a_walk_short():
    def script(stage):
        stage[PERSON].walk((0.86, 9.0), 1.0, wait=False)
        stage.sleep(1.2)
        stage[PERSON].stop()

    assert torso.y.evaluate(act(script))[-1] == pytest.approx(1.0)


def test_the_trace_has_what_was_said_and_what_was_heard():
    trace = act(lambda stage: stage[PERSON].speak("stop"))
    assert messages(trace, "said") == messages(trace, "in") == [(0, "stop")]


def test_a_misspelt_link_names_the_line():
    with pytest.raises(InputError, match=r"test_people.py:\d+: .*mean 'right_hand'"):
        act(lambda stage: stage[PERSON].reach("right_hnd", (0, 0, 0), 1.0))


def test_ready_actions_wait_publish_and_ramp():
    def script(stage):
        Ramp("drain", "in", 1.0, Range(0, 1), 1.0, rate=2, wait=False).perform(stage, end=0.2)
        Wait("pause", 0.7).perform(stage)
        Publish("set {n}", "in", lambda n: n * 2, values={"n": [4]}).perform(stage, n=4)

    assert messages(act(script), "in") == [(0, 1), (0.5, 0.6), (0.7, 8), (1, pytest.approx(0.2))]
