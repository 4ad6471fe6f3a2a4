from math import inf, nan, pi

import pytest
from rehearsal import messages, rehearse

from cdv_bench import Channel, Part, Person, Voice, frame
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


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (lambda stage: stage[PERSON].reach("right_hnd", (0, 0, 0), 1.0), "mean 'right_hand'"),
        (lambda stage: stage[PERSON].reach("right_hand", 1.0, 1.0), "3 finite numbers"),
        (lambda stage: stage[PERSON].reach("right_hand", torso, 1.0), "3 finite numbers"),
        (lambda stage: stage[PERSON].look((nan, 0, 0)), "3 finite numbers"),
        (lambda stage: stage[PERSON].look((1, 0, 0), -1), "cannot take -1 s"),
        (lambda stage: stage[PERSON].walk((inf, 0), 1.0), "2 finite numbers"),
        (lambda stage: stage[PERSON].walk((1, 0), inf), "above zero and finite"),
        (lambda stage: stage.read(frame("head").x), "nothing measures head.x"),
        (lambda stage: stage.wait_until(lambda: True), "expected a signal"),
    ],
)
def test_a_mistake_in_an_action_names_its_line(script, words):
    with pytest.raises(InputError, match=rf"test_people.py:\d+: .*{words}"):
        act(script)


def test_a_part_that_needs_a_later_one_says_so():
    class Greeter(Part):
        def start(self, stage):
            stage[PERSON].stop()

    with pytest.raises(InputError, match="this Person must come earlier"):
        rehearse(Greeter(), PERSON)
