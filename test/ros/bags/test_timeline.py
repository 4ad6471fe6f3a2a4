import numpy as np
from hypothesis import given, strategies as st

from cdv_bench.core.trace import Event
from cdv_bench.ros.bags.definitions import Types
from cdv_bench.ros.bags.sources import number
from cdv_bench.ros.bags.taps import SignalTap
from cdv_bench.ros.bags.timeline import Inlet, Timeline

STEP, TIMEOUT = 10_000, 35_000
KIND, TYPES = "sensor_msgs/msg/Temperature", Types()
ENCODE = TYPES.encoder(KIND)
MESSAGES = st.lists(st.tuples(st.integers(0, 60), st.booleans(), st.booleans()), min_size=1)


@given(MESSAGES)
def test_each_sample_holds_the_latest_fresh_message_wherever_chunks_end(messages):
    chunks, sent, now = [], [], 0
    timeline = Timeline(["x"], STEP, chunks.append)
    tap = SignalTap(["x"], number("x", "temperature", 1.0, None), None, TIMEOUT / 1e9, False)
    timeline.inlets.append(inlet := Inlet(TYPES.require(KIND), KIND, [tap]))
    for value, (gap, is_event, cut) in enumerate(messages):
        now += gap * 1000
        if cut:
            timeline.advance(now)
        if is_event:
            timeline.events.append(Event(now, "a", "b", "e", value))
        else:
            header = {"frame_id": ["a", "b", "a long name"][value % 3]}
            inlet.add(now, bytes(ENCODE({"header": header, "temperature": value})))
            sent.append((now, value))
    timeline.finish(now)

    times = np.concatenate([chunk.times for chunk in chunks])
    values = np.concatenate([chunk.signals["x"] for chunk in chunks])
    fresh = [[v for t, v in sent if time - TIMEOUT <= t <= time] or [np.nan] for time in times]
    whole = times % 1000 == 0  # the others are of messages that share their instant
    np.testing.assert_array_equal(values[whole], np.array([piece[-1] for piece in fresh])[whole])
    assert (np.diff(times) > 0).all()
    assert {value for time, value in sent if time} <= set(values)
    assert sum(len(chunk.events) for chunk in chunks) == len(messages) - len(sent)
    assert all(event.time <= chunk.times[-1] for chunk in chunks for event in chunk.events)
