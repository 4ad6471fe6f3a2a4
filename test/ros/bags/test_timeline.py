import numpy as np
from hypothesis import given, strategies as st

from cdv_bench.core.trace import Event
from cdv_bench.ros.bags.timeline import Timeline, Track

STEP, TIMEOUT = 10, 35
MESSAGES = st.lists(st.tuples(st.integers(0, 60), st.booleans(), st.booleans()), min_size=1)


@given(MESSAGES)
def test_each_sample_holds_the_latest_fresh_message_wherever_chunks_end(messages):
    chunks, sent, now = [], [], 0
    timeline = Timeline(["x"], STEP, chunks.append)
    timeline.tracks = [Track(["x"], TIMEOUT, is_periodic=False)]
    for value, (gap, is_event, cut) in enumerate(messages):
        now += gap
        if cut:
            timeline.advance(now)
        if is_event:
            timeline.events.append(Event(now, "a", "b", "e", value))
        else:
            timeline.tracks[0].times.append(now)
            timeline.tracks[0].rows.append([value])
            sent.append((now, value))
    timeline.finish(now)

    times = np.concatenate([chunk.times for chunk in chunks])
    values = np.concatenate([chunk.signals["x"] for chunk in chunks])
    fresh = [[v for t, v in sent if time - TIMEOUT <= t <= time] or [np.nan] for time in times]
    np.testing.assert_array_equal(values, [each[-1] for each in fresh])
    assert (np.diff(times) > 0).all()
    assert set(dict(sent).values()) <= set(values)
    assert sum(len(chunk.events) for chunk in chunks) == len(messages) - len(sent)
    assert all(event.time <= chunk.times[-1] for chunk in chunks for event in chunk.events)
