from functools import partial

import numpy as np
import pytest
import rehearsal
from rehearsal import messages

from cdv_bench import (
    BadBeams,
    Channel,
    Choice,
    Delay,
    Dropout,
    Garble,
    Ghosts,
    Latency,
    Noise,
    Part,
    Person,
    Range,
    RangeNoise,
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


class OpenFingers(Part):
    """With every joint at zero, the shut fingers start inside the first leg and throw it out."""

    def arrange(self, draws, joints, _):
        joints[poses.FINGER] = poses.FINGER_OPEN

    def start(self, stage):
        pass


rehearse = partial(rehearsal.rehearse, OpenFingers())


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
        (lambda: Sensor("s", leg.z, faults=[Dropout(0)]), "a Dropout of 0 never happens"),
        (lambda: Sensor("s", leg.z, faults=[Stuck(Range(0, 0))]), "never happens"),
        (lambda: Sensor("s", leg.z, faults=[Ghosts(0)]), "never happens"),
        (lambda: Dropout(5), "from 0 to 1, not 5"),
        (lambda: Dropout(Choice([0, Range(0.1, 0.5)]), gap=2), "make it 0.3 or less"),
        (lambda: Delay(Range(-1, 1)), "from 0 up"),
        (lambda: Latency("s", "0.1"), "got '0.1'"),
        (lambda: Noise(float("nan")), "got nan"),
        (lambda: Sensor("s", leg.z, faults=Noise(0.1)), "a list of faults"),
        (lambda: Sensor("s", leg), "reads a signal"),
    ],
)
def test_a_sensor_or_fault_that_cannot_be_as_declared_is_refused_at_its_line(declare, words):
    with pytest.raises(InputError, match=rf"test_sensors.py:\d+: .*{words}"):
        declare()


@pytest.mark.parametrize(
    ("fault", "wanted"),
    [
        (Noise(0.1), "numbers"),
        (Garble(1), "words"),
        (Stuck(1, at="on"), "readings like 'on'"),
        (RangeNoise(0.1), "a scan"),
        (BadBeams(0, 1), "a scan"),
    ],
)
def test_a_fault_on_the_wrong_kind_of_reading_is_refused(fault, wanted):
    sensor = contact("s", hand, leg, faults=[fault])
    with pytest.raises(InputError, match=f"needs {wanted}, and the sensor gives False"):
        rehearse(sensor, channels=TRUTH, draws={"s.seed": 1})


def test_a_drawn_delay_and_a_channels_latencies_add_up():
    latencies = [Latency("s", 0.04), Latency("s", 0.06)]
    trace = height(Delay(Range(0, 1)), others=latencies, **{"s.delay": 0.25})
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
    lost = messages(height(Dropout(0.1), seconds=100), "s")
    talker = Sensor("s", leg.z, message=str, faults=[Garble(0.1)])
    garbled = messages(rehearse(talker, channels=NUMBER, draws={"s.seed": 1}, seconds=100)[1], "s")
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
        (proximity("s", hand, leg), NUMBER, 0.365, -0.005),
    ],
)
def test_ready_sensors_follow_the_person(sensor, channels, before, after):
    def script(stage):
        stage[PERSON].look((0.4, 0.2, 0.975), wait=False)
        stage[PERSON].reach("right_hand", (0.4 + 0.0175 + poses.HAND_RADIUS - 0.005, 0.2, 1), 1.0)

    readings = messages(rehearse(PERSON, sensor, channels=channels, script=script)[1], "s")
    assert [readings[0][1], readings[-1][1]] == pytest.approx([before, after], abs=0.01)
