"""Our quick CDR against rclpy's own."""

import pytest
from hypothesis import given, strategies as st

from cdv_bench.ros.interfaces import interface
from cdv_bench.ros.messages import encoder

pytestmark = pytest.mark.ros

TEXT = st.text(st.characters(codec="utf-8"), max_size=9)
NUMBERS = st.lists(st.floats(allow_nan=False, width=32), max_size=3)


def check(message):
    from rclpy.serialization import deserialize_message, serialize_message

    from cdv_bench.ros.cdr import from_cdr, to_cdr

    cls, theirs = type(message), serialize_message(message)
    expected = deserialize_message(theirs, cls)
    assert deserialize_message(to_cdr(message), cls) == expected
    assert from_cdr(theirs, cls) == expected


@pytest.mark.parametrize(
    "name", ["arrays", "basic_types", "empty", "multi_nested", "nested", "strings"]
)
def test_rclpys_own_fixtures_come_through(name):
    from test_msgs import message_fixtures

    for message in getattr(message_fixtures, f"get_msg_{name}")():
        check(message)


@given(TEXT, TEXT, NUMBERS, NUMBERS)
def test_numbers_are_aligned_after_text_and_lists_of_any_length(frame, text, first, second):
    header, speed = {"frame_id": frame}, {"linear": {"y": sum(first[:1])}}
    values = {
        "nav_msgs/Odometry": {"header": header, "child_frame_id": text, "twist": {"twist": speed}},
        "sensor_msgs/LaserScan": {"header": header, "ranges": first, "intensities": second},
        "sensor_msgs/CameraInfo": {"distortion_model": text, "d": first, "binning_x": 3},
        "sensor_msgs/Image": {"encoding": text, "step": 7, "data": list(frame.encode())},
        "geometry_msgs/Twist": speed,
        "sensor_msgs/JointState": {"name": [frame, text][: len(first)], "velocity": second},
        "sensor_msgs/PointCloud2": {"fields": [{"name": text, "count": 1}], "data": [1, 2, 3]},
        "visualization_msgs/MarkerArray": {
            "markers": [
                {"ns": frame, "text": text, "points": [{"x": x} for x in second], "lifetime": 0.25}
                for _ in first
            ]
        },
    }
    for name, value in values.items():
        check(encoder(interface(name))(value, 1_500_000_000))
