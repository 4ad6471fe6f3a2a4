import pytest
from outcomes import summary_of
from ros.bags.robot_bag import periodic, write_bag
from ros.bags.robot_shift import BENCH, GOOD, MAP, NORTH, check, joints, odometry, unpassed, words

from cdv_bench.campaign.recordings import bags_in
from cdv_bench.core.errors import InputError


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_good_robots_bag_passes_though_its_topics_start_at_different_times(tmp_path, storage):
    result = check(tmp_path, storage=storage)
    assert (result.status, unpassed(result), result.bins) == ("passed", {}, {"questions": ["1"]})
    assert result.judgements["GAP"].margin == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("requirement", "topic", "messages"),
    [
        ("JOINT", "/joint_states", periodic(lambda t: joints(2.0 * (t == 1.003)), rate=1000)),
        ("GAP", "/lidar/nearest_mm", periodic(lambda t: {"data": 900 - 200 * t})),
        ("FRAME", "/odom", periodic(lambda t: odometry(2.0, NORTH))),
        ("FIELD", "/cmd_vel", periodic(lambda t: {"linear": {"x": t}})),
        ("STATE", "/machine", words((1.6, "Busy"))[1]),
        ("ORDER", "/reply", words((0.999, "yes"))[1]),
    ],
)
def test_each_kind_of_source_can_fail_its_requirement(tmp_path, requirement, topic, messages):
    result = check(tmp_path, {topic: (GOOD[topic][0], messages)})
    assert unpassed(result) == {requirement: "failed"}


def test_ground_truth_that_falls_silent_is_unknown_rather_than_safe(tmp_path):
    dying = ("std_msgs/Int32", periodic(lambda t: {"data": 900}, end=1.0))
    assert unpassed(check(tmp_path, {"/lidar/nearest_mm": dying})) == {"GAP": "inconclusive"}


def test_joints_may_come_from_several_publishers_of_one_topic(tmp_path):
    gripper = periodic(lambda t: {"name": ["finger"], "position": [0]}, start=0.005)
    both = ("sensor_msgs/JointState", [*GOOD["/joint_states"][1], *gripper])
    assert unpassed(check(tmp_path, {"/joint_states": both})) == {}


@pytest.mark.parametrize(
    ("change", "requirement", "words"),
    [
        ({"/reply": None}, "ORDER", "/reply is absent"),
        ({"/cmd_vel": ("geometry_msgs/Twist", [])}, "FIELD", "/cmd_vel does not carry"),
        (
            {"/joint_states": ("sensor_msgs/JointState", [(0, joints(0) | {"velocity": []})])},
            "JOINT",
            "/joint_states does not carry robot/elbow.velocity",
        ),
    ],
)
def test_a_requirement_without_its_topic_is_an_error_and_the_rest_stand(
    tmp_path, change, requirement, words
):
    result = check(tmp_path, change)
    assert (result.status, unpassed(result)) == ("error", {requirement: "not_checked"})
    assert words in result.error.message


def test_time_can_follow_the_clock_topic(tmp_path):
    slow = ("rosgraph_msgs/Clock", periodic(lambda t: {"clock": 50 + t / 4}))
    result = check(tmp_path, {"/clock": slow, "/machine": words((2.0, "Busy"))}, use_sim_time=True)
    assert (unpassed(result), result.simulated_s) == ({}, 0.75)


def test_a_channel_can_be_read_from_another_topic(tmp_path):
    (moved := tmp_path / "map.yaml").write_text(MAP.read_text() + "reply: /said frame_id\n")
    said = ("std_msgs/Header", [(1.3, {"frame_id": "yes"})])
    assert check(tmp_path, {"/reply": None, "/said": said}, moved).status == "passed"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"/ask": ("std_msgs/Bool", [(1, {})])}, "bag: /ask carries std_msgs/msg/Bool"),
        ({"/odom": words((1, "x"))}, "yaml:3: base is a frame"),
        ({"/lidar/nearest_mm": ("sensor_msgs/Range", [(1, {})])}, "yaml:2: .* fields: .* range"),
        ({"/machine": ("std_msgs/Header", [(1, {})])}, "yaml:4: unknown field 'data'"),
        ({"/cdv/events": words((1, "[1"))}, "bag: /cdv/events must carry JSON"),
        ({"/ask": words((1e9, "later"))}, "bag: time jumps"),
    ],
)
def test_a_topic_that_does_not_fit_is_refused_with_its_cause(tmp_path, change, words):
    with pytest.raises(InputError, match=words):
        check(tmp_path, change)


def test_what_is_no_bag_is_refused_with_its_name(tmp_path):
    whole = next(write_bag(tmp_path / "whole", GOOD).glob("*.mcap")).read_bytes()
    files = {"cut.mcap": whole[:60], "empty.mcap": b"", "text.db3": b"hello", "notes.txt": b""}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    write_bag(tmp_path / "silent", {"/ask": words()})
    (tmp_path / "folder").mkdir()
    for name in [*files, "silent", "folder", "nowhere", "old.bag"]:
        with pytest.raises(InputError, match=f"{name}: "):
            bags_in([tmp_path / name])


def test_the_command_exits_1_on_absent_topics_unless_they_are_left_out(cli, tmp_path):
    for day in ("monday", "tuesday"):
        write_bag(tmp_path / "bags" / day, {k: v for k, v in GOOD.items() if k != "/odom"})
    (hook := tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['rclpy'] = None")
    arguments = ("check", BENCH, tmp_path / "bags", "--map", MAP)
    ended = cli(*arguments)
    assert (ended.returncode, "/odom is absent" in ended.stdout) == (1, True)
    out = tmp_path / "out"
    ended = cli(
        *arguments, "--leave-out", "FRAME", "--out", out, env={"PYTHONPATH": str(hook.parent)}
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert [test["name"] for test in summary_of(out)["tests"]] == ["monday", "tuesday"]
    hashed = summary_of(out)["provenance"][0]["inputs"]
    assert all(any(day in file for file in hashed) for day in ("monday", "tuesday"))
