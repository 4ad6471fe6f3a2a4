from math import atan2, hypot, pi, tau

import numpy as np
import pytest
from sensor_yard import block, listen, yard
from table_operator import ENGINES

from cdv_bench import BodyTracker, Channel, Failure, Noise, PeopleDetector, Person, Range
from cdv_bench.core.errors import InputError
from cdv_bench.ros.bags.definitions import Types

PLACES = {"ahead": (2.5, -0.6), "behind": (-3, 0), "beyond_the_wall": (5, 0)}
PEOPLE = [Person(name) for name in PLACES]
INCLUDED = "".join(
    f"<include><uri>model://person</uri><name>{name}</name><pose>{x} {y} 0 0 0 0</pose></include>"
    for name, (x, y) in PLACES.items()
)


def detect(folder, more="", type="geometry_msgs/PoseArray", run=(), **options):
    detector = PeopleDetector("people", "robot/head", PEOPLE, **options)
    channels = [Channel("people", "/people", type, "input", sampled=True)]
    return listen(yard(folder, INCLUDED + more), *PEOPLE, detector, channels=channels, **dict(run))


def spots(message):
    return np.array([[pose["position"][axis] for axis in "xyz"] for pose in message["poses"]])


@pytest.mark.parametrize("engine", ENGINES)
def test_it_reports_whoever_is_in_view_and_not_behind_a_wall(tmp_path, engine):
    (message,) = detect(tmp_path, run={"engine": engine})["people"]
    assert message["header"] == {"stamp": 0.0, "frame_id": "head"}
    assert spots(message) == pytest.approx(np.array([[2.5, -0.6, 1.65 / 2 - 1]]), abs=0.06)


def test_it_may_see_all_round_but_not_out_of_range_or_through_a_screen(tmp_path):
    def xs(*more, **options):
        heard = detect(tmp_path, *more, field_of_view=(tau, pi / 2), frame="world", **options)
        return [round(pose["position"]["x"], 1) for pose in heard["people"][0]["poses"]]

    assert xs() == [2.5, -3]
    assert xs(range_max=2.9) == [2.5]
    assert xs(block("screen", "0.1 2 2", "-2 0 1")) == [2.5]
    assert xs(block("counter", "0.1 2 1", "-2 0 0.5")) == [2.5, -3]


def test_misses_and_noise_come_as_drawn(tmp_path):
    run = {"seconds": 20, "draws": {"people.misses": 0.3}}
    heard = detect(tmp_path, run=run, misses=Range(0, 0.5), noise=0.05)
    found = [spots(message)[0] for message in heard["people"] if message["poses"]]
    assert len(found) / len(heard["people"]) == pytest.approx(0.7, abs=0.07)
    assert np.std(found, axis=0) == pytest.approx(0.05, rel=0.15)
    assert heard.trace.signals["people.people"].mean() == pytest.approx(0.7, abs=0.07)


def test_false_alarms_come_at_their_rate_last_a_while_and_lie_in_view(tmp_path):
    heard = detect(tmp_path, run={"seconds": 30}, misses=1, false_alarms=4, field_of_view=(1, 1))
    every = [tuple(spot) for message in heard["people"] for spot in spots(message).round(6)]
    assert len(set(every)) == pytest.approx(120, rel=0.2)
    assert len(every) / len(set(every)) / 15 == pytest.approx(0.55, abs=0.12)
    assert all(abs(atan2(y, x)) <= 0.5 and 0.3 <= hypot(x, y) <= 8 for x, y, _ in every)
    assert heard.trace.signals["people.false"].mean() == pytest.approx(4 * 0.55, rel=0.3)
    assert not heard.trace.signals["people.people"].any()


def test_markers_and_detections_have_a_box_of_the_persons_size(tmp_path):
    kind, types = "visualization_msgs/msg/MarkerArray", Types()
    raw = types.encoder(kind)(detect(tmp_path, type=kind)["people"][0])
    (marker,) = types.decoder(kind)(bytes(raw))["markers"]
    assert marker["scale"]["z"] == pytest.approx(1.65, abs=0.08)
    (found,) = detect(tmp_path, type="vision_msgs/Detection3DArray")["people"][0]["detections"]
    assert found["bbox"]["size"] == marker["scale"]
    assert found["results"][0]["hypothesis"]["class_id"] == "person"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"misses": 30}, "chance"),
        ({"field_of_view": (360, 60)}, "radians"),
        ({"type": "tf2_msgs/TFMessage"}, "PeopleDetector sends whole messages of"),
    ],
)
def test_an_impossible_detector_is_refused(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        detect(tmp_path, **options)


SENDERS = [(part, kind) for part in (BodyTracker, PeopleDetector) for kind in part.messages]


def sent(folder, part, kind, *faults, **options):
    tracker = part("people", "robot/head", PEOPLE, faults=faults, **options)
    channels = [Channel("people", "/people", kind, "input", sampled=True)]
    draws = {"people.failure": "unknown"}
    return listen(yard(folder, INCLUDED), *PEOPLE, tracker, channels=channels, draws=draws)[
        "people"
    ]


def leaves(message, path=()):
    if not isinstance(message, dict | list):
        return {path: message}
    items = message.items() if isinstance(message, dict) else enumerate(message)
    return {at: leaf for key, part in items for at, leaf in leaves(part, (*path, key)).items()}


@pytest.mark.parametrize(("part", "kind"), SENDERS)
def test_a_fault_changes_where_people_are_and_no_lifetime_or_colour(tmp_path, part, kind):
    """ROS has no message with a NaN for a lifetime."""
    (true,), (failed,) = (
        map(leaves, sent(tmp_path, part, kind, *faults))
        for faults in ([], [Failure(at=0, lasts="forever")])
    )
    assert {at[-2] for at in true if true[at] != failed[at]} in ({"position"}, {"translation"})


@pytest.mark.parametrize(("part", "kind"), SENDERS)
def test_with_nobody_in_view_noise_changes_nothing_and_a_failure_sends_nothing(
    tmp_path, part, kind
):
    empty = sent(tmp_path, part, kind, range_max=1.0)
    assert sent(tmp_path, part, kind, Noise(0.1), range_max=1.0) == empty != []
    assert sent(tmp_path, part, kind, Failure(at=0, lasts="forever"), range_max=1.0) == []
