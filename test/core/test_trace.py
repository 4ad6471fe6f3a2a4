import numpy as np
from hypothesis import given, strategies as st

from cdv_bench.core.trace import Event, Trace, held

TIMES = np.arange(10) * 10


def trace(x=0.0, events=()):
    return Trace(TIMES, {"x": np.full(10, x)}, [Event(time, "a", "b", "e") for time in events])


@given(st.lists(st.integers(0, 90)).map(sorted), st.integers(1, 12))
def test_chunks_hold_each_event_once_with_the_sample_that_follows_it(events, size):
    whole = trace(events=events)
    chunks = list(whole.chunks(size))
    assert [event for chunk in chunks for event in chunk.events] == whole.events
    assert np.concatenate([chunk.times for chunk in chunks]).tolist() == TIMES.tolist()
    for chunk in chunks:
        assert all(chunk.times[0] - 10 < event.time <= chunk.times[-1] for event in chunk.events)


def test_the_digest_sees_one_bit_of_a_signal_and_one_nanosecond_of_an_event():
    variants = [trace(1.0), trace(np.nextafter(1.0, 2)), trace(1.0, [5]), trace(1.0, [6])]
    assert len({variant.digest() for variant in variants}) == 4
    assert trace(1.0).digest() == variants[0].digest()


def test_a_held_value_is_unknown_until_its_first_change():
    column = held(TIMES[:5], [15, 30, 30, 99], [1.0, 2.0, 3.0, 4.0])
    np.testing.assert_array_equal(column, [np.nan, np.nan, 1.0, 3.0, 3.0])


def test_numpys_numbers_have_the_digest_of_pythons():
    def digest(*values):
        return Trace(TIMES, {}, [Event(0, "a", "b", "note", values)]).digest()

    assert digest(np.int64(3), np.bool_(True), np.float32(0.5)) == digest(3, True, 0.5)
