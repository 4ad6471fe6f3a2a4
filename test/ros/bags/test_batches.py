import numpy as np
import pytest
from hypothesis import given, strategies as st
from rosbags.typesys import get_types_from_msg

from cdv_bench.core.errors import InputError
from cdv_bench.ros.bags.batches import batches
from cdv_bench.ros.bags.definitions import Types

KIND, TYPES = "acme/msg/Mixed", Types()
TYPES.require("std_msgs/msg/Header")
TYPES.store.register(get_types_from_msg("uint8 tag\nfloat64[] values\nbool on", "acme/msg/Part"))
FIELDS = "string name\nPart[] parts\nint16[3] trio\nstring[] words\nstd_msgs/Header header\nint64 n"
TYPES.store.register(get_types_from_msg(FIELDS, KIND))

WORDS = st.sampled_from(["", "a", "b", "é", "abcde"])
PARTS = st.fixed_dictionaries(
    {
        "tag": st.integers(0, 255),
        "values": st.lists(st.floats(-9, 9), max_size=2),
        "on": st.booleans(),
    }
)
MESSAGES = st.fixed_dictionaries(
    {
        "name": WORDS,
        "parts": st.lists(PARTS, max_size=2),
        "trio": st.lists(st.integers(-999, 999), min_size=3, max_size=3),
        "words": st.lists(WORDS, max_size=2),
        "header": st.fixed_dictionaries({"stamp": st.sampled_from([0.0, 7.25]), "frame_id": WORDS}),
        "n": st.integers(-(2**63), 2**63 - 1),
    }
)


def one_of(batch, index):
    if isinstance(batch, dict):
        return {key: one_of(value, index) for key, value in batch.items()}
    if isinstance(batch, np.ndarray):
        return batch[..., index].tolist()
    return [one_of(item, index) for item in batch] if isinstance(batch, list) else batch


@given(st.lists(st.tuples(MESSAGES, st.booleans()), max_size=12))
def test_batches_hold_the_values_that_rosbags_wrote_in_either_byte_order(messages):
    store, encode = TYPES.store, TYPES.encoder(KIND)
    raws = [
        bytes(
            store.serialize_cdr(store.deserialize_cdr(encode(m), KIND), KIND, little_endian=little)
        )
        for m, little in messages * 2
    ]
    found = {
        place: one_of(batch, index)
        for places, batch in batches(store.fielddefs, KIND, raws)
        for index, place in enumerate(places)
    }
    assert found == dict(enumerate(message for message, _ in messages * 2))


@pytest.mark.parametrize(
    "damage",
    [
        lambda raw: b"",
        lambda raw: raw[:-1],
        lambda raw: raw + bytes(8),
        lambda raw: b"\7" + raw[1:],
        lambda raw: raw[:12] + b"\xff" * 40,
    ],
)
def test_a_damaged_message_is_refused(damage):
    raw = bytes(TYPES.encoder(KIND)({}))
    with pytest.raises(InputError, match="not a acme/msg/Mixed"):
        list(batches(TYPES.store.fielddefs, KIND, [raw, damage(raw)]))
