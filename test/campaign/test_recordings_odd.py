"""Bags as recorders really leave them."""

import re
import sqlite3
from contextlib import closing

import pytest
from ros.bags.robot_bag import EPOCH, periodic, write_bag
from ros.bags.robot_shift import BENCH, GOOD, MAP, check, unpassed, words
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from cdv_bench.campaign.recordings import Terms, bags_in, check_bag
from cdv_bench.core.errors import InputError
from cdv_bench.generate.scenario import Setup
from cdv_bench.ros.bags.definitions import Types
from cdv_bench.ros.bags.reader import Bag
from cdv_bench.run.loading import load_bench


def judged(path):
    (bag,) = bags_in([path])
    result = check_bag(load_bench(Setup(bench=str(BENCH))), Terms.of(MAP, (), False), bag, "bag")
    return result.status, result.digest


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return judged(write_bag(tmp_path_factory.mktemp("clean") / "bag", GOOD))


def edit(bag, *statements):
    with closing(sqlite3.connect(next(bag.glob("*.db3")))) as database, database:
        for statement in statements:
            database.execute(statement)


@pytest.mark.parametrize(("storage", "mode"), [("MCAP", "FILE"), ("SQLITE3", "MESSAGE")])
def test_compression_changes_nothing(tmp_path, clean, storage, mode):
    assert judged(write_bag(tmp_path / "bag", GOOD, storage, compression=mode)) == clean


def test_the_files_that_a_killed_recorder_left_are_one_bag_in_their_order(tmp_path, clean):
    (folder := tmp_path / "bags/shift").mkdir(parents=True)
    for number, start, end in ((2, 0, 1.1), (10, 1.1, 4)):
        part = {
            k: (kind, [m for m in all_ if start <= m[0] < end]) for k, (kind, all_) in GOOD.items()
        }
        next(write_bag(tmp_path / str(number), part).glob("*.mcap")).rename(
            folder / f"shift_{number}.mcap"
        )
    assert judged(folder) == judged(folder.parent) == clean


def test_stale_or_edited_metadata_changes_nothing(tmp_path, clean):
    metadata = (bag := write_bag(tmp_path / "bag", GOOD)) / "metadata.yaml"
    text = re.sub(
        r"nanoseconds_since_epoch: \d+", "nanoseconds_since_epoch: 0", metadata.read_text()
    )
    metadata.write_text(text.replace("name: /reply", "name: /renamed"))
    assert judged(bag) == clean


def test_a_definition_that_cannot_be_read_matters_only_if_its_topic_does(tmp_path, clean):
    bag = write_bag(tmp_path / "bag", GOOD | {"/odd": ("std_msgs/Bool", [(1, {})])}, "SQLITE3")
    spoil = "UPDATE message_definitions SET encoded_message_definition = '?' WHERE topic_type"
    edit(bag, f"{spoil} = 'std_msgs/msg/Bool'")
    assert judged(bag) == clean
    edit(bag, f"{spoil} = 'std_msgs/msg/Int32'")
    with pytest.raises(InputError, match="bag: its definition of std_msgs/msg/Int32 cannot be"):
        judged(bag)


def test_a_type_whose_definition_the_recorder_did_not_find_is_read_as_the_standard(tmp_path, clean):
    file = next(write_bag(tmp_path / "bag", GOOD).glob("*.mcap"))
    head, _, summary = file.read_bytes().rpartition(b"ros2msg")
    file.write_bytes(head + b"unknown" + summary)
    assert judged(file) == clean


def test_an_sqlite_definition_that_the_recorder_did_not_find_is_the_standard(tmp_path, clean):
    bag = write_bag(tmp_path / "bag", GOOD, "SQLITE3")
    edit(bag, "UPDATE message_definitions SET encoding = 'unknown' WHERE topic_type LIKE '%Int32'")
    assert judged(bag) == clean


def test_a_topic_stored_without_its_slash_is_the_same_topic(tmp_path, clean):
    topics = {topic.lstrip("/"): messages for topic, messages in GOOD.items()}
    assert judged(write_bag(tmp_path / "bag", topics)) == clean


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("name = '/ask'", "/ask carries both"),
        ("serialization_format = 'json'", "/cmd_vel is stored as 'json'"),
    ],
)
def test_a_topic_that_would_be_misread_is_refused(tmp_path, change, cause):
    bag = write_bag(tmp_path / "bag", GOOD, "SQLITE3")
    edit(bag, f"UPDATE topics SET {change} WHERE name = '/cmd_vel'")
    with pytest.raises(InputError, match=cause):
        judged(bag)


@pytest.mark.parametrize(("woken", "verdict"), [(500, "passed"), (3, "failed")])
def test_time_before_the_recorder_had_a_clock_is_no_delay(tmp_path, woken, verdict):
    topics = {"/ask": words((0, "well?")), "/machine": words((woken, "Busy"))}
    bench, terms = load_bench(Setup(bench=str(BENCH))), Terms.of(MAP, (), False)
    result = check_bag(bench, terms, write_bag(tmp_path / "bag", topics, epoch=0), "bag")
    assert result.judgements["STATE"].verdict == verdict
    assert ["at 500 s" in note for note in result.notes] == [True] * (verdict == "passed")


def test_a_bag_without_definitions_has_humbles_types(tmp_path):
    kind, humble = "sensor_msgs/msg/Range", get_typestore(Stores.ROS2_HUMBLE)
    with Writer(bag := tmp_path / "bag", version=8, storage_plugin=StoragePlugin.SQLITE3) as writer:
        topic = writer.add_connection("/sonar", kind, typestore=humble)
        writer.write(topic, EPOCH, bytes(Types().encoder(kind)({"range": 0.5}))[:-4])
    edit(bag, "DELETE FROM message_definitions")
    with Bag(bag) as opened:
        assert [value["range"] for *_, value in opened.messages(["/sonar"])] == [0.5]


def test_a_spike_between_two_ticks_of_the_clock_is_seen(tmp_path):
    clock = ("rosgraph_msgs/Clock", periodic(lambda t: {"clock": t}, rate=5))
    spike = ("geometry_msgs/Twist", periodic(lambda t: {"linear": {"x": 2.0 * (t == 1.1)}}))
    result = check(tmp_path, {"/clock": clock, "/cmd_vel": spike}, use_sim_time=True)
    assert unpassed(result) == {"FIELD": "failed"}


def test_a_clock_that_goes_back_is_refused(tmp_path):
    clock = ("rosgraph_msgs/Clock", periodic(lambda t: {"clock": t % 2}))
    with pytest.raises(InputError, match="bag: /clock goes back to 0 s"):
        check(tmp_path, {"/clock": clock, "/ask": words()}, use_sim_time=True)
