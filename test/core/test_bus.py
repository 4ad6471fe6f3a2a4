import pytest

from cdv_bench.core.bus import Bus
from cdv_bench.core.channel import Channel
from cdv_bench.core.clock import NEVER, Clock
from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Event


@pytest.fixture
def bus():
    voice = Channel("voice", "/voice", "std_msgs/msg/String", "input")
    gaze = Channel("gaze", "/gaze", "std_msgs/msg/Bool", "input", sampled=True)
    return Bus(Clock(), [voice, gaze])


def test_a_message_is_an_event_when_it_arrives(bus):
    heard = []
    bus["voice"].subscribers.append(heard.append)
    bus["voice"].latency = 7
    bus["voice"].publish("leg", "person")
    assert heard == []
    bus.clock.run_before(NEVER)
    assert heard == ["leg"]
    assert bus.events == [Event(7, "person", "controller", "voice", "leg")]


def test_a_sampled_reading_is_not_an_event(bus):
    bus["gaze"].publish(True, "gaze")
    assert (bus["gaze"].latest, bus.events) == (True, [])


def test_a_gate_holds_a_message_back_and_its_sender_is_told(bus):
    bus.gates.append(lambda event: event.value != "ready")
    assert [bus["voice"].publish(word, "person") for word in ("leg", "ready")] == [True, False]
    assert [event.value for event in bus.events] == ["leg", {"channel": "voice", "value": "ready"}]


def test_a_misspelt_channel_names_the_line_and_the_nearest(bus):
    with pytest.raises(InputError, match=r"test_bus.py:\d+: unknown channel 'voic'.*mean 'voice'"):
        bus["voic"]
