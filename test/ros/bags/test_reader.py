"""Files as recorders leave them: compressed, without an index, or cut off."""

import shutil
import sqlite3
import struct
from contextlib import closing

import lz4.frame
import pytest
from hypothesis import given, settings, strategies as st
from ros.bags.robot_bag import write_bag
from ros.bags.robot_shift import words

from cdv_bench.core.errors import InputError
from cdv_bench.ros.bags.reader import Bag

# Over a megabyte, for more than one MCAP chunk, and some longer than a page of SQLite's.
TEXTS = [f"{n} " * (3000 if n % 100 == 7 else 100) for n in range(3000)]
TOPICS = {"/ask": words(*((n / 100, text) for n, text in enumerate(TEXTS)))}
FORMS = [
    *((storage, mode) for storage in ("MCAP", "SQLITE3") for mode in (None, "FILE", "MESSAGE")),
    ("MCAP", "STORAGE"),
]


def read(path):
    with Bag(path) as bag:
        texts = [value["data"] for *_, value in bag.messages(["/ask"])]
        assert bag.counts["/ask"] == len(texts)
        return texts, any("cut off" in note for note in bag.notes)


@pytest.fixture(scope="module", params=FORMS, ids=str)
def file(request, tmp_path_factory):
    storage, mode = request.param
    bag = write_bag(tmp_path_factory.mktemp("form") / "bag", TOPICS, storage, compression=mode)
    (bag / "metadata.yaml").unlink()
    return next(bag.iterdir())


def cut(file, share, folder):
    whole = file.read_bytes()
    (folder / file.name).write_bytes(whole[: int(share * len(whole))])
    return folder / file.name


def test_each_form_is_read_whole_without_its_metadata(file):
    assert read(file.parent) == read(file) == (TEXTS, False)


def test_most_of_a_file_gives_much_of_its_messages(file, tmp_path):
    texts, is_cut = read(cut(file, 0.8, tmp_path))
    assert (len(texts) > len(TEXTS) / 2, is_cut) == (True, True)


@settings(max_examples=8, deadline=None)
@given(share=st.integers(0, 9900).map(lambda n: n / 10_000))
def test_a_file_cut_anywhere_gives_its_first_messages_unchanged(file, tmp_path_factory, share):
    try:
        texts, is_cut = read(cut(file, share, tmp_path_factory.getbasetemp()))
    except InputError:
        assert share < 0.3
    else:
        assert (texts, is_cut) == (TEXTS[: len(texts)], True)


def test_messages_left_in_a_write_ahead_log_are_read_and_the_files_are_untouched(tmp_path):
    bag = write_bag(tmp_path / "bag", {"/ask": words((1, "x"))}, "SQLITE3")
    with closing(sqlite3.connect(bag / "bag.db3", isolation_level=None)) as recorder:
        recorder.execute("PRAGMA journal_mode = WAL")
        recorder.execute("INSERT INTO messages SELECT 2, 1, timestamp + 1, data FROM messages")
        killed = shutil.copytree(bag, tmp_path / "run #1?")
    before = {file: file.read_bytes() for file in killed.iterdir()}
    assert read(killed) == (["x", "x"], True)
    assert {file: file.read_bytes() for file in killed.iterdir()} == before


def test_messages_that_a_kill_kept_out_of_the_index_of_times_are_read(tmp_path):
    file = write_bag(tmp_path / "bag", {"/ask": words((1, "x"))}, "SQLITE3") / "bag.db3"
    before = file.read_bytes()
    with closing(sqlite3.connect(file, isolation_level=None)) as recorder:
        recorder.execute("INSERT INTO messages SELECT 2, 1, timestamp + 1, data FROM messages")
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'timestamp_idx'"
        ((page,),), ((size,),) = recorder.execute(query), recorder.execute("PRAGMA page_size")
    torn, index = bytearray(file.read_bytes()), slice((page - 1) * size, page * size)
    torn[index] = before[index]
    file.write_bytes(torn)
    assert read(file) == (["x", "x"], True)


def test_an_sqlite_bag_may_have_any_name(tmp_path):
    bag = write_bag(tmp_path / "bag", {"/ask": words((1, "x"))}, "SQLITE3")
    assert read(bag.rename(tmp_path / "run #1? 50%20")) == (["x"], False)


def record(opcode, *fields):
    return struct.pack("<BQ", opcode, len(body := b"".join(fields))) + body


def string(text):
    return struct.pack("<I", len(text)) + text.encode()


def message(time):
    text = b"\0\1\0\0" + string(f"{time}\0")
    return record(5, struct.pack("<HIQQ", 1, 0, time, time), text)


def chunk(*times):
    packed = lz4.frame.compress(records := b"".join(map(message, times)))
    head = struct.pack("<QQQI", min(times), max(times), len(records), 0)
    return record(6, head, string("lz4"), struct.pack("<Q", len(packed)), packed)


@pytest.mark.parametrize("is_cut", [False, True])
@pytest.mark.parametrize("data", [[*map(message, (3, 1, 4, 2))], [chunk(4, 2), chunk(3, 1)]])
def test_an_mcap_file_without_an_index_is_read_in_time_order(tmp_path, data, is_cut):
    magic = b"\x89MCAP0\r\n"
    start = [
        magic,
        record(1, string("ros2"), string("")),
        record(3, b"\1\0", *map(string, ("std_msgs/msg/String", "ros2msg", "string data"))),
        record(4, b"\1\0\1\0", *map(string, ("/ask", "cdr", ""))),
    ]
    end = [bytes(50)] if is_cut else [record(15, bytes(4)), record(2, bytes(20)), magic]
    (tmp_path / "bag.mcap").write_bytes(b"".join([*start, *data, *end]))
    assert read(tmp_path) == (["1", "2", "3", "4"], is_cut)
