from math import isnan

import numpy as np
import pytest
from rehearsal import messages, rehearse

from cdv_bench import (
    Action,
    Channel,
    Chatter,
    Choice,
    Delay,
    Failure,
    JointStates,
    LaserScan,
    Mishear,
    Noise,
    PeopleDetector,
    Person,
    Range,
    Sensor,
    Sometimes,
    Voice,
    now,
    signal,
)
from cdv_bench.benches.table import poses
from cdv_bench.core.errors import InputError
from cdv_bench.generate.actions import Alphabet
from cdv_bench.generate.scenario import Scenario, Setup, Step
from cdv_bench.generate.space import Space

WORDS = [Channel("s", "/s", "std_msgs/msg/String", "input")]


def received(sensor, type_name, kind, at=0.3, lasts=0.3):
    """(seconds, message, age in seconds) of what arrives in a second, and the trace."""
    got = []

    def listen(stage):
        stage.subscribe("s", lambda value: got.append((stage.now, value, stage.bus["s"].age / 1e9)))

    draws = {"s.seed": 0, "s.failure": kind, "s.failure.at": at, "s.failure.lasts": lasts}
    channels = [Channel("s", "/s", type_name, "input")]
    return got, rehearse(sensor, channels=channels, script=listen, draws=draws, seconds=1.0)[1]


def clock_readings(kind, *others, **timing):
    sensor = Sensor("s", now, rate=10, faults=[Failure(late=0.2), *others])
    return received(sensor, "std_msgs/msg/Float64", kind, **timing)


@pytest.mark.parametrize(
    ("kind", "meanwhile"),
    [
        ("silent", []),
        ("stale", [(0.3, 0.2, 0.1), (0.4, 0.2, 0.2), (0.5, 0.2, 0.3)]),
        ("late", [(0.5, 0.3, 0.2), (0.6, 0.4, 0.2), (0.6, 0.5, 0.1)]),
        ("unknown", [(time, np.nan, 0) for time in (0.3, 0.4, 0.5)]),
        ("out_of_range", [(time, 1e6, 0) for time in (0.3, 0.4, 0.5)]),
    ],
)
def test_a_sensor_fails_for_the_time_drawn_and_its_signals_say_so(kind, meanwhile):
    got, trace = clock_readings(kind)
    good = [(time / 10, time / 10, 0) for time in (1, 2, 6, 7, 8, 9)]
    np.testing.assert_allclose(got, [*good[:2], *meanwhile, *good[2:]], atol=1e-9)
    for name in ("s.faulty", "s.failure", f"s.{kind}"):
        failing = trace.times[signal(name).evaluate(trace) > 0] / 1e9
        assert (failing[0], failing[-1]) == pytest.approx((0.3, 0.59))


def test_a_failure_can_be_off_or_for_good_or_from_the_start():
    assert len(clock_readings(False)[0]) == 9
    assert len(clock_readings("silent", lasts="forever")[0]) == 2
    assert clock_readings("stale", at=0, lasts="forever")[0] == []


def test_a_stale_message_keeps_its_age_through_a_delay():
    got, _ = clock_readings("stale", Delay(0.05), lasts="forever")
    assert got[-1] == pytest.approx((0.95, 0.2, 0.75))


def test_a_stale_message_keeps_its_stamp_and_an_unknown_one_gets_a_new_one():
    joints = JointStates("s", [poses.FINGER], rate=10, faults=[Failure()])
    got, _ = received(joints, "sensor_msgs/msg/JointState", "stale", lasts="forever")
    assert got[-1][1]["header"]["stamp"] == pytest.approx(0.2)
    got, _ = received(joints, "sensor_msgs/msg/JointState", "unknown", lasts="forever")
    assert got[-1][1]["header"]["stamp"] == pytest.approx(0.9)
    assert isnan(got[-1][1]["position"][0])


def test_only_what_a_scanner_measures_goes_out_of_range():
    scanner = LaserScan("s", "person/torso", beams=4, faults=[Failure(out_of_range=-1.0)])
    got, _ = received(scanner, "sensor_msgs/msg/LaserScan", "out_of_range", lasts="forever")
    assert got[-1][1]["ranges"].tolist() == [-1] * 4
    assert got[-1][1]["range_max"] == 12


def test_a_tracker_that_sees_someone_reports_them_at_an_unknown_place():
    person = Person("person")
    view = {
        "field_of_view": (6.2, 3.1),
        "range_min": 0.01,
        "faults": [Failure("unknown", at=0.3, lasts="forever")],
    }
    detector = PeopleDetector("s", "robot", person, rate=10, **view)
    channels = [Channel("s", "/s", "geometry_msgs/PoseArray", "input")]
    draws = {"s.seed": 0, "s.failure": "unknown"}
    trace = rehearse(person, detector, channels=channels, draws=draws, seconds=0.5)[1]
    seen = [isnan(message["poses"][0]["position"]["x"]) for _, message in messages(trace, "s")]
    assert seen == [False] * 3 + [True] * 2


def test_a_reading_that_has_no_place_for_an_unknown_value_is_lost():
    switch = Sensor("s", now > 0, rate=10, faults=[Failure()])
    assert len(received(switch, "std_msgs/msg/Bool", "unknown", lasts="forever")[0]) == 2


def test_a_person_speaks_out_of_turn_and_can_be_misheard():
    voice = Voice("s", faults=[Mishear(["stop", "go"], 1.0)])
    person = Person("person", voice=voice)
    draws = {"s.seed": 0, "person.remark1": "stop", "person.remark2": False}
    chatter = Chatter(person, ["stop"], at=0.5)
    _, trace = rehearse(voice, person, chatter, channels=WORDS, draws=draws, seconds=1.0)
    assert messages(trace, "said") == [(0.5, "stop")]
    assert messages(trace, "s") == [(0.5, "go")]


def test_sometimes_has_its_chance_and_shrinks_to_off():
    domain = Sometimes(Choice({"a": 3, "b": 1}), 0.4)
    picks = [domain.pick(chance / 1000 + 1e-6) for chance in range(1000)]
    assert [picks.count(value) for value in (False, "a", "b")] == [600, 300, 100]
    assert domain.simplest is False
    assert Sometimes(chance=1).pick(0.0) is True


def test_a_scenario_from_before_a_misbehaviour_was_added_has_it_off():
    nearly_always = Sometimes(Range(1, 2), 1, otherwise=0.0)
    action = Action("go", lambda stage, hurry: None, draws={"hurry": nearly_always})
    space = Space(Alphabet([action]), {"slip": nearly_always})
    old = Scenario(name="old", setup=Setup(bench="b"), steps=[Step(action="go")])
    assert space.check(old).draws == {"slip": 0.0}
    assert space.check(old).steps[0].draws == {"hurry": 0.0}
    assert space.repair(old).steps[0].draws["hurry"] >= 1  # a step that a search adds is drawn


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (lambda: Failure("slient"), "silent"),
        (lambda: Failure([]), "needs weights"),
        (lambda: Failure(chance=-1), "above 0"),
        (lambda: Failure(lasts=0), "never fail"),
        (lambda: Failure(lasts="always"), "'always'"),
        (lambda: Failure(at=-1), "from 0 up"),
        (lambda: Failure(late=Range(1, 2)), "late= is a number"),
        (lambda: Mishear("stop"), "a list of words"),
        (lambda: Chatter(Person("person"), ["stop"]), "voice="),
    ],
)
def test_a_misbehaviour_that_could_never_happen_is_refused(declare, words):
    with pytest.raises(InputError, match=words):
        declare()


def test_an_action_begins_a_failure_and_a_later_one_takes_over():
    failure, got = Failure(chance=0), []
    sensor = Sensor("s", now, rate=10, faults=[failure])

    def script(stage):
        stage.subscribe("s", got.append)
        failure.begin(stage, "silent", 0.5, after=0.15)
        failure.begin(stage, "stale", 0.4, after=0.35)

    channels = [Channel("s", "/s", "std_msgs/msg/Float64", "input")]
    rehearse(sensor, channels=channels, script=script, draws={"s.seed": 0}, seconds=0.95)
    assert list(sensor.draws) == ["s.seed"]
    assert got == pytest.approx([0.1, 0.1, 0.1, 0.1, 0.1, 0.8, 0.9])


def test_a_second_spell_of_lateness_is_as_late_as_the_first():
    failure, ages = Failure(chance=0, late=0.5), {}
    sensor = Sensor("s", now, rate=10, faults=[failure])

    def script(stage):
        stage.subscribe("s", lambda taken: ages.update({round(taken, 1): stage.now - taken}))
        failure.begin(stage, "late", 0.2, after=0.05)
        failure.begin(stage, "late", "forever", after=0.35)

    channels = [Channel("s", "/s", "std_msgs/msg/Float64", "input")]
    rehearse(sensor, channels=channels, script=script, draws={"s.seed": 0}, seconds=1.15)
    assert [ages[taken] for taken in (0.4, 0.5, 0.6)] == pytest.approx([0.5] * 3)


def test_an_action_fails_every_sensor_that_shares_the_failure():
    failure = Failure(chance=0)
    sensors = [Sensor(name, now, rate=10, faults=[failure]) for name in "ab"]
    channels = [Channel(name, f"/{name}", "std_msgs/Float64", "input") for name in "ab"]
    _, trace = rehearse(
        *sensors,
        channels=channels,
        script=lambda stage: failure.begin(stage, "silent", "forever", after=0.15),
        draws={"a.seed": 0, "b.seed": 0},
        seconds=0.5,
    )
    assert [len(messages(trace, name)) for name in "ab"] == [2, 2]


@pytest.mark.parametrize(
    ("kind", "meanwhile"), [("unknown", []), ("out_of_range", [255] * 3), (False, [3, 4, 5])]
)
def test_a_channel_of_whole_numbers_gets_only_what_its_type_can_hold(kind, meanwhile):
    level = Sensor("s", now * 10, rate=10, faults=[Noise(0.01), Failure()])
    got = [value for _, value, _ in received(level, "std_msgs/UInt8", kind)[0]]
    assert got == [1, 2, *meanwhile, 6, 7, 8, 9]
    assert {type(value) for value in got} == {int}
