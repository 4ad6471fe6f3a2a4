from copy import copy
from dataclasses import replace
from types import SimpleNamespace

import pytest
import yaml
from outcomes import summary_of

from cdv_bench.campaign.recordings import Terms, check_bag
from cdv_bench.check.needs import Needs
from cdv_bench.core.bus import Bus
from cdv_bench.core.channel import Channel, Qos
from cdv_bench.core.clock import SECOND, Clock
from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import BENCH, Trace
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.ros.bags.definitions import Types
from cdv_bench.ros.bags.listener import Listener
from cdv_bench.ros.bags.reader import Bag
from cdv_bench.ros.bags.recording import Recorder
from cdv_bench.ros.bags.subject import Subject
from cdv_bench.ros.interfaces import absolute
from cdv_bench.run.runner import Runner

READY = ("set_param gaze = 1", "set_param location = 1", "set_param pressure = 1")
ASK, GO = ("tell leg", "receivesignal"), ("tell humanReady",)
TWO_TRIES = AbstractTest("two_tries", (*ASK, *GO, *ASK, *READY, *GO))


def recorded(path, **setup):
    runner = Runner(Setup(bench="table", **setup))
    recorder = Recorder(runner.bench)
    run = runner.simulate(runner.bench.space.concretise(TWO_TRIES, 3, runner.setup), [recorder])
    recorder.write(run.trace, path)
    return runner, run


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("recording") / "run.mcap"
    return path, *recorded(path)


@pytest.mark.parametrize(
    ("controller", "settings", "status"),
    [
        ("fast_put_back", {}, "failed"),
        ("reference", {"latency": "0.033", "coverage": "wide"}, "passed"),
    ],
)
def test_a_recording_gives_the_judgements_and_bins_of_its_run(
    tmp_path, controller, settings, status
):
    runner, run = recorded(tmp_path / "bag", controller=controller, settings=settings)
    simulated, read = (
        runner.judge("x", run),
        check_bag(runner.bench, Terms(), tmp_path / "bag", "x"),
    )
    assert simulated.status == status
    same = {"status", "judgements", "bins", "samples", "simulated_s"}
    assert read.model_dump(include=same) == simulated.model_dump(include=same)


def test_a_recording_keeps_every_events_time_parties_and_order(table):
    path, runner, run = table
    bench, chunks = runner.bench, []
    needs = Needs(
        events={channel.name: channel.where for channel in bench.channels if not channel.sampled}
    )
    with Bag(path) as bag:
        Listener(Subject.of(bench), needs, (), chunks.append).play(bag)
    assert [e[:4] for chunk in chunks for e in chunk.events] == [e[:4] for e in run.trace.events]


def test_a_recording_stores_each_channels_qos_as_rosbag2_reads_it(table, tmp_path):
    _, runner, run = table
    latched, *others = runner.bench.channels
    bench = copy(runner.bench)
    vars(bench)["channels"] = [replace(latched, qos=Qos(False, True, 3)), *others]
    recorder = Recorder(bench)
    recorder.start(SimpleNamespace(bus=SimpleNamespace(lines={})))
    recorder.write(run.trace, tmp_path / "bag")
    (described,) = yaml.safe_load((tmp_path / "bag/metadata.yaml").read_text()).values()
    topics = [topic["topic_metadata"] for topic in described["topics_with_message_count"]]
    texts = {topic["name"]: topic["offered_qos_profiles"] for topic in topics}
    unset = {"sec": 0, "nsec": 0}
    # The numbers are those of rmw's enums: keep last, best effort, transient local, automatic.
    expected = {"history": 1, "depth": 3, "reliability": 2, "durability": 1, "liveliness": 1}
    expected |= dict.fromkeys(["deadline", "lifespan", "liveliness_lease_duration"], unset)
    expected |= {"avoid_ros_namespace_conventions": False}
    assert yaml.safe_load(text := texts[absolute(latched.topic)]) == [expected]
    (usual,) = yaml.safe_load(texts["/cdv/events"])
    assert (usual["reliability"], usual["durability"]) == (1, 2)
    assert text.encode() in (tmp_path / "bag/bag.mcap").read_bytes()


@pytest.mark.ros
def test_ros_itself_decodes_every_topic_of_a_recording_to_the_same_values(table):
    from rclpy.serialization import deserialize_message
    from rosbags.rosbag2 import Reader

    from cdv_bench.ros.interfaces import interface
    from cdv_bench.ros.messages import to_plain

    with Reader(table[0]) as reader, Bag(table[0]) as bag:
        assert {"/cdv/signals", "/cdv/events", "/clock", "/joint_states"} < bag.topics.keys()
        last = {connection.topic: raw for connection, _, raw in reader.messages()}
        ours = {topic: value for _, topic, value in bag.messages(bag.topics)}
    for topic, kind in bag.topics.items():
        assert repr(to_plain(deserialize_message(last[topic], interface(kind)))) == repr(
            ours[topic]
        )


def test_a_users_own_type_is_found_in_a_sourced_workspace(table, tmp_path, monkeypatch):
    bench = table[1].bench
    own = replace(
        bench, channels=[*bench.channels, Channel("grip", "/grip", "acme/Grip", "output")]
    )
    with pytest.raises(InputError, match=r"test_recording.py:\d+: .*acme/msg/Grip"):
        Recorder(own)
    (folder := tmp_path / "share/acme/msg").mkdir(parents=True)
    (folder / "Grip.msg").write_text("Finger[2] fingers  # both\ngeometry_msgs/Pose pose\n")
    (folder / "Finger.msg").write_text("uint8 OPEN=1\nfloat32 force\n")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    Recorder(own)
    types = Types()
    value = types.decoder("acme/msg/Grip")(types.encoder("acme/msg/Grip")({}))
    assert (value["fingers"], value["pose"]["orientation"]["w"]) == ([{"force": 0.0}] * 2, 1.0)


def test_two_channels_on_one_topic_are_refused(table):
    bench = table[1].bench
    twin = replace(bench.channels[0], name="twin")
    with pytest.raises(InputError, match="and 'twin' share /"):
        Recorder(replace(bench, channels=[*bench.channels, twin]))


def test_replay_records_a_bag_that_check_judges_alike(cli, table, tmp_path):
    runner = table[1]
    scenario = runner.bench.space.concretise(TWO_TRIES, 1, runner.setup)
    (tmp_path / "test.json").write_text(scenario.model_dump_json())
    replayed = cli(
        "replay",
        "test.json",
        "--controller",
        "fast_put_back",
        "--record",
        "run.mcap",
        "--out",
        "a",
        cwd=tmp_path,
    )
    checked = cli("check", "table", "run.mcap", "--out", "b", cwd=tmp_path)
    assert checked.returncode == replayed.returncode == 1, checked.stderr + replayed.stderr
    first, second = (summary_of(tmp_path / name) for name in "ab")
    assert first["tests"][0]["verdicts"] == second["tests"][0]["verdicts"]
    assert first["bins"] == second["bins"]


@pytest.mark.parametrize("sampled", [True, False])
def test_late_messages_that_arrive_together_keep_their_own_stamps(table, tmp_path, sampled):
    _, runner, run = table
    channel = Channel("gap", "/gap", "sensor_msgs/Range", "input", field="range", sampled=sampled)
    bench = copy(runner.bench)
    object.__setattr__(bench, "channels", [channel])
    recorder, bus = Recorder(bench), Bus(Clock(), [channel])
    recorder.start(SimpleNamespace(bus=bus, clock=bus.clock))
    bus.clock.now = 3 * SECOND
    for age in (2, 1, 0):
        bus["gap"].publish(0.5, BENCH, age * SECOND)
    recorder.write(Trace(run.trace.times, run.trace.signals, bus.events), tmp_path / "late.mcap")
    with Bag(tmp_path / "late.mcap") as bag:
        assert [message["header"]["stamp"] for *_, message in bag.messages(["/gap"])] == [1, 2, 3]
