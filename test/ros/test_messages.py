import json
from contextlib import nullcontext

import numpy as np
import pytest

from cdv_bench.core.channel import Channel, Qos
from cdv_bench.core.errors import InputError, Where
from cdv_bench.ros.interfaces import channel_type, check_signal, interface, type_name
from cdv_bench.ros.messages import channel_decoder, channel_encoder, decoder, encoder, to_plain

pytestmark = pytest.mark.ros

FIXTURES = [
    "arrays",
    "basic_types",
    "bounded_sequences",
    "defaults",
    "empty",
    "multi_nested",
    "nested",
    "strings",
    "unbounded_sequences",
    "wstrings",
]


def over_the_wire(message):
    from rclpy.serialization import deserialize_message, serialize_message

    return deserialize_message(serialize_message(message), type(message))


@pytest.mark.parametrize("name", FIXTURES)
def test_every_kind_of_field_survives_a_trip_through_json(name):
    from test_msgs import message_fixtures

    for fixture in getattr(message_fixtures, f"get_msg_{name}")():
        message = over_the_wire(fixture)
        plain = json.loads(json.dumps(to_plain(message)))
        rebuilt = encoder(type(message))(plain, 0)
        assert rebuilt == message
        assert over_the_wire(rebuilt) == message


@pytest.mark.parametrize("name", ["test_msgs/Defaults", "test_msgs/Arrays", "nav_msgs/Odometry"])
def test_fields_left_out_keep_their_defaults(name):
    cls = interface(name)
    assert encoder(cls)({}, 0) == cls()


def test_a_header_is_stamped_unless_the_value_has_a_stamp():
    encode = encoder(interface("sensor_msgs/JointState"))
    assert to_plain(encode({"header": {"frame_id": "a"}}, 1_500_000_000))["header"] == {
        "stamp": 1.5,
        "frame_id": "a",
    }
    assert encode({"header": {"stamp": 0.25}}, 10**9).header.stamp.nanosec == 250_000_000


def test_a_message_shares_nothing_with_its_value_or_with_the_next_message():
    encode = encoder(interface("sensor_msgs/JointState"))
    value = {"name": ["a"], "position": np.array([1.0])}
    first = encode(value, 0)
    first.name.append("b")
    first.position[0] = 2.0
    first.effort.append(3.0)
    second = to_plain(encode(value, 0))
    assert (second["name"], second["position"], second["effort"]) == (["a"], [1.0], [])


def test_a_channel_with_a_field_carries_that_field_alone():
    channel = Channel("v", "/v", "geometry_msgs/TwistStamped", "input", field="twist.linear.x")
    message = channel_encoder(channel)(2, 5)
    assert (message.twist.linear.x, message.header.stamp.nanosec) == (2.0, 5)
    assert channel_decoder(channel)(message) == 2.0


def test_an_actions_wrapper_messages_convert_too():
    request = interface("test_msgs/Fibonacci", "action").Impl.SendGoalService.Request
    assert decoder(request, "goal.order")(encoder(request)({"goal": {"order": 3}}, 0)) == 3


@pytest.mark.parametrize("name", ["std_msgs/Bool", "std_msgs/msg/Bool", " std_msgs.msg.Bool"])
def test_a_type_may_be_written_in_any_usual_way(name):
    assert type_name(interface(name)) == "std_msgs/msg/Bool"


@pytest.mark.parametrize(
    ("name", "field", "expected"),
    [
        ("std_msgs/Strng", None, "Did you mean 'std_msgs/String'"),
        ("std_msg/String", None, "Did you mean 'std_msgs'"),
        ("String", None, "write package/Name"),
        ("geometry_msgs/Twist", "liner.x", "Did you mean 'linear'"),
        ("geometry_msgs/Twist", "linear.x.y", "single value"),
        ("sensor_msgs/LaserScan", "ranges.first", "is a list"),
        ("nav_msgs/Odometry", "pose.covariance.36", "is a list"),
    ],
)
def test_a_wrong_type_or_field_names_its_line_and_the_nearest_name(name, field, expected):
    with pytest.raises(InputError, match=expected) as raised:
        channel_type(Channel("c", "/c", name, "input", field=field))
    assert raised.value.where.file == __file__


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("std_msgs/String", {"date": "x"}, "Did you mean 'data'"),
        ("std_msgs/String", "x", "is a dict of its fields"),
        ("std_msgs/String", {"data": 1}, "does not fit std_msgs/msg/String.data"),
        ("std_msgs/UInt8", {"data": 256}, "does not fit"),
        ("std_msgs/Int32", {"data": 1.5}, "does not fit"),
        ("std_msgs/Bool", {"data": "false"}, "true or false"),
        ("sensor_msgs/JointState", {"name": "elbow"}, "expected a list"),
        ("sensor_msgs/Imu", {"orientation_covariance": [0.0]}, "expected 9 items"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(name, value, expected):
    with pytest.raises(InputError, match=expected):
        encoder(interface(name))(value, 0)


def test_a_qos_mismatch_has_a_reason():
    from cdv_bench.ros.qos import mismatch, profile

    assert "Best effort" in mismatch(profile(Qos(reliable=False)), profile(Qos()))
    assert "Volatile" in mismatch(profile(Qos()), profile(Qos(latched=True)))
    assert mismatch(profile(Qos(latched=True)), profile(Qos(reliable=False))) is None


@pytest.mark.parametrize("installed", [True, False])
@pytest.mark.parametrize(
    ("name", "field", "path", "expected"),
    [
        ("geometry_msgs/Twist", None, "linear.x", None),
        ("geometry_msgs/TwistStamped", "twist", "angular.z", None),
        ("sensor_msgs/LaserScan", None, "ranges.3", None),
        ("sensor_msgs/LaserScan", None, "header.stamp", None),
        ("my_own_msgs/Thing", None, "anything", None),
        ("geometry_msgs/Twist", None, "linaer.x", "Did you mean 'linear'"),
        ("geometry_msgs/Twist", None, "linear", "name one of its parts: x, y, z"),
        ("sensor_msgs/LaserScan", None, "ranges", "name one of its parts: 0"),
        ("sensor_msgs/Imu", None, "orientation_covariance.9", "not an index"),
        ("std_msgs/String", "data", "", "use latest"),
    ],
)
def test_a_signal_must_be_a_number_in_its_message(
    monkeypatch, installed, name, field, path, expected
):
    if not installed:
        monkeypatch.setattr("cdv_bench.ros.interfaces.find_spec", lambda package: None)
    channel = Channel("c", "/c", name, "output", field=field)
    with pytest.raises(InputError, match=expected) if expected else nullcontext():
        check_signal(channel, path, Where("bench.py", 3))


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [
        ("std_msgs/Float64MultiArray", "data.0", 0.5),
        ("trajectory_msgs/JointTrajectory", "points.0.positions", [1.0, 2.0]),
        ("trajectory_msgs/JointTrajectory", "points.0.time_from_start", -1.5),
        ("geometry_msgs/PointStamped", "header.stamp", 2.0),
        ("rosgraph_msgs/Clock", "clock", 1.25),
    ],
)
def test_any_dotted_field_can_stand_for_its_message(name, field, value):
    cls = interface(name)
    assert decoder(cls, field)(over_the_wire(encoder(cls, field)(value, 7))) == value


def test_a_time_alone_is_its_seconds():
    cls = interface("builtin_interfaces/Duration")
    assert (encoder(cls)(1.5, 0), to_plain(cls(sec=2))) == (cls(sec=1, nanosec=500_000_000), 2.0)
