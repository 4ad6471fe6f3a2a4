"""Neither two runs nor two frames of reference are judged as one."""

import pytest
from ros.bags.robot_bag import periodic, write_bag
from rosbags.rosbag2 import StoragePlugin, Writer

from cdv_bench.campaign.recordings import Terms, check_bag
from cdv_bench.core.errors import InputError
from cdv_bench.generate.scenario import Setup
from cdv_bench.ros.bags.definitions import Types
from cdv_bench.ros.bags.finding import BagFiles
from cdv_bench.ros.bags.reader import Bag
from cdv_bench.run.loading import load_bench

BENCH = """from cdv_bench import *
bench = Bench("apart", world=shipped("worlds/table.sdf"), channels=[],
    controllers={"c": Controller(process="true")},
    requirements=[Requirement("APART", "Apart", always(frame("gripper").range_to("head") > 1)),
        Requirement("UP", "Upright", always(frame("head").z > 1))])"""


def logged(path, seconds, storage="MCAP"):
    """A bag's one file, with messages written in just this order."""
    types, kind = Types(), "std_msgs/msg/Float64"
    raw = types.encoder(kind)({"data": 1.0})
    with Writer(path, version=8, storage_plugin=StoragePlugin[storage]) as writer:
        connection = writer.add_connection("/gap", kind, typestore=types.store)
        for time in seconds:
            writer.write(connection, round(time * 1e9), raw)
    return next(file for file in path.iterdir() if file.suffix != ".yaml")


@pytest.mark.parametrize(("storage", "cut"), [("MCAP", 0), ("MCAP", 20), ("SQLITE3", 0)])
def test_a_reset_in_the_log_times_is_refused(tmp_path, storage, cut):
    file = logged(tmp_path / "bag", [1, 2, 3, 4, 0.5, 1.5], storage)
    file.write_bytes(file.read_bytes()[: -cut or None])
    with pytest.raises(InputError, match=r"/gap goes back from 4\.00 s to 0\.50 s"):
        Bag(file)


def test_a_reset_between_the_files_of_a_split_bag_is_refused(tmp_path):
    files = logged(tmp_path / "first", [1, 2, 3]), logged(tmp_path / "second", [0.5, 4])
    with pytest.raises(InputError, match="as on a reset"):
        Bag(BagFiles(tmp_path, files))


def test_a_small_correction_of_the_clock_is_no_reset(tmp_path):
    with Bag(logged(tmp_path / "bag", [1, 2, 1.9, 3])) as bag:
        assert bag.counts["/gap"] == 4


def poses(frame_id, z):
    pose = {"position": {"z": z}, "orientation": {"w": 1}}
    message = {"header": {"frame_id": frame_id}, "pose": pose}
    return "geometry_msgs/PoseStamped", periodic(lambda _: message)


@pytest.mark.parametrize(
    ("frame_id", "origin", "verdict"),
    [
        ("camera", "/head", "not_checked"),
        ("camera", "/head pose", "not_checked"),
        ("/map", "/head", "passed"),
        ("world", "{topic: /head, frame_id: map}", "passed"),
    ],
)
def test_poses_in_different_frames_are_not_compared(tmp_path, frame_id, origin, verdict):
    (tmp_path / "bench.py").write_text(BENCH)
    (tmp_path / "map.yaml").write_text(f"gripper: /gripper\nhead: {origin}")
    bag = write_bag(tmp_path / "bag", {"/gripper": poses("map", 0), "/head": poses(frame_id, 2)})
    bench = load_bench(Setup(bench=str(tmp_path / "bench.py")))
    result = check_bag(bench, Terms.of(tmp_path / "map.yaml", (), False), bag, "bag")
    assert [found.verdict for found in result.judgements.values()] == [verdict, "passed"]
    assert result.status == ("passed" if verdict == "passed" else "error")
    assert not result.error or "'map' on /gripper and 'camera' on /head" in result.error.message
