import numpy as np
import pytest
from rehearsal import messages, rehearse

from cdv_bench import (
    Channel,
    Choice,
    Delay,
    Dropout,
    Garble,
    Latency,
    Noise,
    Person,
    Range,
    Sensor,
    Stuck,
    contact,
    frame,
    gaze,
    proximity,
    signal,
)
from cdv_bench.benches.table import poses
from cdv_bench.core.errors import InputError

NUMBER = [Channel("s", "/s", "std_msgs/msg/Float64", "input")]
TRUTH = [Channel("s", "/s", "std_msgs/msg/Bool", "input")]
PERSON, hand, leg = Person("person"), frame("right_hand"), frame("leg1")


def height(*faults, seed=1, seconds=3.0, others=(), **draws):
    sensor = Sensor("s", leg.z, faults=faults)
    draws |= {"s.seed": seed}
    return rehearse(*others, sensor, channels=NUMBER, draws=draws, seconds=seconds)[1]


def test_a_sensor_reads_at_its_rate_from_time_zero():
    times, values = zip(*messages(height(), "s"), strict=True)
    assert times == pytest.approx(np.arange(60) * 0.05)
    assert values == pytest.approx([0.975] * 60, abs=1e-3)


def test_a_sensor_quicker_than_the_physics_keeps_its_rate():
    trace = rehearse(Sensor("s", leg.z, rate=500), channels=NUMBER, seconds=1.0)[1]
    assert len(messages(trace, "s")) == 500


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (lambda: Dropout(5), "from 0 to 1, not 5"),
        (lambda: Dropout(Choice([0, Range(0.1, 0.5)]), gap=2), "make it 0.3 or less"),
        (lambda: Delay(Range(-1, 1)), "from 0 up"),
        (lambda: Latency("s", "0.1"), "got '0.1'"),
        (lambda: Noise(float("nan")), "got nan"),
    ],
)
def test_a_fault_that_cannot_be_as_declared_is_refused_at_its_line(declare, words):
    with pytest.raises(InputError, match=rf"test_sensors.py:\d+: .*{words}"):
        declare()


def test_noise_on_a_truth_is_refused():
    sensor = contact("s", hand, leg, faults=[Noise(0.1)])
    with pytest.raises(InputError, match="needs one number"):
        rehearse(sensor, channels=TRUTH, draws={"s.seed": 1})


def test_a_drawn_delay_and_a_channels_latency_add_up():
    trace = height(Delay(Range(0, 1)), others=[Latency("s", 0.1)], **{"s.delay": 0.25})
    assert messages(trace, "s")[0][0] == pytest.approx(0.35)


def test_noise_has_its_deviation_and_follows_its_seed():
    def values(seed):
        return [value for _, value in messages(height(Noise(0.1), seed=seed, seconds=60), "s")]

    assert np.std(values(1)) == pytest.approx(0.1, rel=0.1)
    assert values(1) == values(1) != values(2)


@pytest.mark.parametrize("share", [0.02, 0.05, 0.1])
def test_bursts_are_short_far_apart_and_cover_their_share(share):
    trace = height(Stuck(share, at=-1.0), seconds=1500)
    faulty = signal("s.faulty").evaluate(trace)
    spells = np.diff(np.flatnonzero(np.diff(faulty))) * 0.01
    assert spells[0::2].max() <= 0.51
    assert spells[1::2].min() >= 1.99
    assert np.mean([value < 0 for _, value in messages(trace, "s")]) == pytest.approx(
        share, rel=0.2
    )


@pytest.mark.parametrize("share", [0.3, 0.9, 1.0])
def test_bursts_come_closer_together_to_cover_a_large_share(share):
    heard = messages(height(Dropout(share), seconds=100), "s")
    assert 1 - len(heard) / 2000 == pytest.approx(share, abs=0.02)


def test_a_dropout_sends_nothing_and_a_garble_noise_or_nothing():
    lost, garbled = (messages(height(kind(0.1), seconds=100), "s") for kind in (Dropout, Garble))
    assert 1700 < len(lost) < 1900
    assert 1800 < len(garbled) < 1970
    assert 30 < sum(value == "noise" for _, value in garbled) < 200


def test_a_stuck_sensor_repeats_its_last_good_reading():
    sensor = Sensor("s", hand.x, faults=[Stuck(0.5, gap=0.2)])

    def script(stage):
        stage[PERSON].walk((5.0, 0.0), 1.0)

    _, trace = rehearse(PERSON, sensor, channels=NUMBER, script=script, draws={"s.seed": 1})
    steps = np.diff([value for _, value in messages(trace, "s")])[10:]
    assert steps.min() == 0
    assert steps.max() > 0.1


@pytest.mark.parametrize(
    ("sensor", "channels", "before", "after"),
    [
        (contact("s", hand, leg), TRUTH, False, True),
        (gaze("s", frame("head"), leg, degrees=10, metres=1), TRUTH, False, True),
        (proximity("s", hand, leg), NUMBER, 0.4, -0.005),
    ],
)
def test_ready_sensors_follow_the_person(sensor, channels, before, after):
    def script(stage):
        stage[PERSON].look((0.4, 0.2, 0.975), wait=False)
        stage[PERSON].reach("right_hand", (0.4 + 0.0175 + poses.HAND_RADIUS - 0.005, 0.2, 1), 1.0)

    readings = messages(rehearse(PERSON, sensor, channels=channels, script=script)[1], "s")
    assert [readings[0][1], readings[-1][1]] == pytest.approx([before, after], abs=0.01)
