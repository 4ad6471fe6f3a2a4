"""Which files under a folder are checked, and which of them as one recording."""

import shutil
from pathlib import Path

import pytest
from outcomes import summary_of
from ros.bags.robot_bag import periodic, write_bag
from ros.bags.robot_shift import BENCH, GOOD, MAP, joints, words

from cdv_bench.campaign.recordings import bags_in
from cdv_bench.core.errors import InputError
from cdv_bench.ros.bags.reader import Bag


@pytest.fixture
def put(tmp_path_factory):
    """Writes a lone MCAP file with a message at each time."""

    def write(file, *times):
        topics = {"/ask": words(*((time, "well?") for time in times))}
        file.parent.mkdir(parents=True, exist_ok=True)
        (write_bag(tmp_path_factory.mktemp("put") / "bag", topics) / "bag.mcap").rename(file)

    return write


def grouped(*paths):
    return [[file.name for file in bag.files] for bag in bags_in(paths)]


def test_every_bag_is_found_once_at_any_depth(tmp_path, put):
    write_bag(tmp_path / "a", {"/ask": words((1, "x"))})
    for name in ("a/extra.mcap", "a/in/deep/renamed_0.mcap", ".old/B.MCAP", "top_0.mcap"):
        put(tmp_path / name, 1)
    (tmp_path / "a/up").symlink_to(tmp_path)
    (tmp_path / "._top_0.mcap").write_text("attributes")
    assert grouped(tmp_path, tmp_path / "a") == [
        ["top_0.mcap"], ["B.MCAP"], ["a.mcap"], ["extra.mcap"], ["renamed_0.mcap"]
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("first", "second", "times", "is_one"),
    [
        ("run_0", "run_1", (5.01, 9), True),
        ("run_9", "run_10", (4.99, 9), True),
        ("0_run_2026_01_01-10_00_00", "1_run_2026_01_01-10_00_05", (5.01, 9), True),
        ("run_1", "run_2", (0, 5), False),
        ("run_0", "run_1", (3, 9), False),
        ("run_0", "run_1", (3600, 3605), False),
        ("run_0", "run_2", (8, 9), False),
        ("left_0", "right_1", (5.01, 9), False),
    ],
)
def test_files_are_joined_only_if_one_goes_on_from_the_other(
    tmp_path, put, first, second, times, is_one
):
    put(tmp_path / f"{first}.mcap", 0, 5)
    put(tmp_path / f"{second}.mcap", *times)
    one, other = f"{first}.mcap", f"{second}.mcap"
    assert grouped(tmp_path) == ([[one, other]] if is_one else [[one], [other]])
    assert any("read as one" in note for note in bags_in([tmp_path])[0].notes) == is_one


def test_a_last_file_that_was_only_just_begun_belongs_to_its_bag(tmp_path, put):
    put(tmp_path / "run_0.mcap", 0, 5)
    (tmp_path / "run_1.mcap").touch()
    with Bag(tmp_path) as bag:
        assert (bag.counts["/ask"], "run_1.mcap is cut off" in bag.notes[-1]) == (2, True)


def test_listed_files_that_overlap_are_read_in_time_order_and_none_may_be_missing(tmp_path, put):
    put(tmp_path / "a.mcap", 0, 2)
    put(tmp_path / "b.mcap", 1, 3)
    listing = "rosbag2_bagfile_information: {relative_file_paths: [a.mcap, bag/b.mcap]}"
    (tmp_path / "metadata.yaml").write_text(listing)
    with Bag(tmp_path) as bag:
        assert [(time - bag.start) / 1e9 for time, *_ in bag.raw(["/ask"])] == [0, 1, 2, 3]
    (tmp_path / "b.mcap").unlink()
    with pytest.raises(InputError, match=r"b\.mcap is missing"):
        Bag(tmp_path)


@pytest.mark.parametrize("name", ["metadata.yaml", "run_0.mcap.zstd"])
def test_what_is_left_unread_is_named(tmp_path, put, name):
    put(tmp_path / "run_0.mcap", 0)
    (tmp_path / name).touch()
    (bag,) = bags_in([tmp_path], (told := []).append)
    assert (bag.files, [name in line for line in told]) == ((tmp_path / "run_0.mcap",), [True])


def test_the_command_checks_on_past_a_bad_bag_and_tells_of_a_cut_one(cli, tmp_path):
    fast = {"/joint_states": ("sensor_msgs/JointState", periodic(lambda t: joints(2.0)))}
    week, out = tmp_path / "week", tmp_path / "out"
    write_bag(week / "monday/run", GOOD)
    (killed := write_bag(week / "tuesday/run", GOOD | fast)).joinpath("metadata.yaml").unlink()
    (killed / "run_0.mcap").write_bytes((killed / "run.mcap").read_bytes()[:100_000])
    (killed / "run.mcap").unlink()
    (week / "old.bag").write_text("#ROSBAG V2.0")
    ended = cli("check", BENCH, week, "--map", MAP, "--out", out)
    statuses = {test["name"]: test["status"] for test in summary_of(out)["tests"]}
    assert statuses == {"old": "error", "monday-run": "passed", "tuesday-run": "failed"}
    said = " ".join(ended.stdout.split())
    assert (ended.returncode, "run_0.mcap is cut off" in said, "ROS 1" in said) == (1, True, True)


@pytest.mark.parametrize("form", ["zip", "gztar"])
def test_a_bag_in_an_archive_is_never_passed_over_but_other_archives_are(tmp_path, put, form):
    put(tmp_path / "week" / "monday.mcap", 1)
    (tmp_path / "packed").mkdir()
    (tmp_path / "packed" / "notes.txt").write_text("It rained.")
    shutil.make_archive(tmp_path / "week" / "notes", form, tmp_path / "packed")
    assert grouped(tmp_path / "week") == [["monday.mcap"]]
    put(tmp_path / "packed" / "tuesday.mcap", 1)
    archive = shutil.make_archive(tmp_path / "week" / "older", form, tmp_path / "packed")
    with pytest.raises(InputError, match=rf"{Path(archive).name}: is an archive that may hold"):
        grouped(tmp_path / "week")


@pytest.mark.parametrize("name", ["older.7z", "linked"])
def test_what_cannot_be_looked_into_is_refused(tmp_path, put, name):
    put(tmp_path / "monday.mcap", 1)
    if name == "linked":
        (tmp_path / name).symlink_to(tmp_path / "unmounted")
    else:
        (tmp_path / name).write_bytes(b"7z")
    with pytest.raises(InputError, match=f"{name}: is "):
        grouped(tmp_path)
