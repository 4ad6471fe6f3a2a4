"""The rover's own plugins and sensors, on the real Gazebo."""

import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from outcomes import summary_of
from sensor_yard import listen

import cdv_bench as cdv
from cdv_bench.core.errors import BenchError, ControllerError, InputError
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene

ROVER = Path(__file__).with_name("rover")
gazebo, rendering = pytest.mark.gazebo, pytest.mark.opengl
AHEAD = 90  # the beam


@pytest.fixture
def rover(tmp_path):
    return Path(shutil.copytree(ROVER, tmp_path / "rover"))


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def drive(folder, *parts, seconds=0.1, script=None, draws=(), engine="gazebo", **options):
    topics = cdv.GazeboTopics(folder / "bridge.yaml", **options)
    stages = []

    def act(stage):
        stages.append(stage)
        stage.publish("cmd_vel", {"linear": {"x": 0.5}})
        if script:
            script(stage)
        stage.sleep(seconds - 0.015 - stage.now)
        topics.check_run(stage)

    heard = listen(
        folder / "hall.sdf",
        topics,
        *parts,
        channels=topics.connect([]),
        seconds=seconds,
        engine=engine,
        script=act,
        reads=[cdv.frame("robot/mast").x],
        draws={"gazebo.seed": 1, **dict(draws)},
    )
    heard.error = stages[0].error
    return heard


def blind(folder):
    """Without its lidar, a server starts in a fifth of the time."""
    edit(folder / "hall.sdf", 'type="gpu_lidar"', 'type="altimeter"')
    return {"ignore": ["scan"]}


@gazebo
@rendering
def test_the_plugin_drives_the_robot_and_its_lidar_reads_the_truth_with_the_stated_noise():
    heard = drive(ROVER, seconds=1.5)
    travel = heard.trace.signals["robot/mast.x"]
    assert travel[-1] == pytest.approx(0.5 * 1.5 - 0.5**2 / 4, abs=0.02)
    odom, wheels = heard["odom"][-1], heard["joint_states"][-1]
    truth = travel[round(odom["header"]["stamp"] * 100)]
    assert odom["pose"]["pose"]["position"]["x"] == pytest.approx(truth, abs=0.002)
    assert (wheels["name"], wheels["velocity"]) == (["left", "right"], pytest.approx([5, 5]))
    stamps = np.array([scan["header"]["stamp"] for scan in heard["scan"]])
    assert len(stamps) >= 14
    assert np.diff(stamps) == pytest.approx(0.1)
    assert heard["scan"][0]["header"]["frame_id"] == "mast"
    ahead = np.array([scan["ranges"][AHEAD - 10 : AHEAD + 11] for scan in heard["scan"]])
    depths = ahead * np.cos(np.radians(np.arange(-10, 11)))
    errors = depths - (3 - travel[np.rint(stamps * 100).astype(int), None])
    assert (errors.mean(), errors.std()) == pytest.approx((0, 0.01), abs=0.002)


@gazebo
@rendering
def test_a_campaign_stops_for_a_person_with_one_digest_for_one_worker_or_two(cli, tmp_path):
    digests = []
    for jobs in (1, 2):
        out = tmp_path / str(jobs)
        options = ("--world", "gazebo", "--tests", 2, "--seed", 1, "--jobs", jobs, "--out", out)
        done = cli("run", ROVER / "bench.py", *options)
        assert done.returncode == 0, done.stdout + done.stderr
        digests.append([test["digest"] for test in summary_of(out)["tests"]])
    assert digests[0] == digests[1]
    assert len(set(digests[0])) == 2


@gazebo
@rendering
def test_a_fault_acts_on_top_of_gazebos_reading():
    heard = drive(ROVER, seconds=0.3, faults={"scan": [cdv.Bias(1.0)]})
    assert heard["scan"][0]["ranges"][AHEAD] == pytest.approx(4.0, abs=0.05)


@gazebo
def test_a_robot_is_still_measured_if_a_plugin_names_its_first_link(rover):
    edit(rover / "hall.sdf", "<left_joint>", "<link_name>base</link_name><left_joint>")
    assert drive(rover, seconds=0.3, **blind(rover)).trace.signals["robot/mast.x"][-1] > 0.05


@gazebo
def test_the_helper_process_relays_the_same(rover, monkeypatch):
    options = blind(rover)
    here = drive(rover, **options)
    monkeypatch.setenv("CDV_GAZEBO_PYTHON", sys.executable)
    assert drive(rover, **options)["odom"] == here["odom"] != []


@gazebo
def test_a_topic_that_nothing_publishes_is_an_error(rover):
    edit(rover / "bridge.yaml", "/model/robot/odometry", "/odom")
    with pytest.raises(InputError, match=r"bridge.yaml:7: Gazebo never published on /odom"):
        drive(rover, **blind(rover))


@gazebo
@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        (
            "bridge.yaml",
            "/model/robot/cmd_vel",
            "cmd",
            "yaml:2: no plugin in Gazebo listens to /cmd",
        ),
        ("hall.sdf", "gz-sim-diff-drive-system", "absent", "could not load the world.*absent"),
        ("bridge.yaml", "/model/robot/odometry", "/model/robot/tf", "carries gz.msgs.Pose_V, not"),
    ],
)
def test_what_gazebo_would_run_on_without_is_an_error(rover, file, old, new, cause):
    edit(rover / file, old, new)
    with pytest.raises((InputError, BenchError), match=cause):
        drive(rover, **blind(rover))


@gazebo
def test_a_command_that_would_crash_gazebo_is_the_controllers_error(rover):
    def send(stage):
        stage.publish("cmd_vel", {"linear": {"x": float("nan")}})

    error = drive(rover, script=send, **blind(rover)).error
    assert isinstance(error, ControllerError)
    assert "cmd_vel: it holds nan" in str(error)


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("<mesh>https://models.invalid/cone.dae</mesh>", "which Gazebo might download"),
        ("<mesh>model://absent/cone.dae</mesh>", "cannot find the package or model 'absent'"),
        ("<include><uri>cone</uri></include>", "adds models that the bench would not measure"),
    ],
)
def test_gazebo_is_never_given_what_it_would_download(rover, setting, cause):
    edit(rover / "hall.sdf", "<left_joint>", f"{setting}<left_joint>")
    with pytest.raises(InputError, match=cause):
        drive(rover)


def test_a_plugin_that_names_no_joint_of_its_model_is_refused(rover):
    edit(rover / "hall.sdf", "<left_joint>left", "<left_joint>lft")
    with pytest.raises(InputError, match=r"hall.sdf:\d+: .*names the joint 'lft'"):
        drive(rover)


def test_on_mujoco_the_refusal_names_the_part_for_each_topic():
    with pytest.raises(InputError, match="needs --world gazebo") as refusal:
        drive(ROVER, engine="mujoco")
    assert "/scan: LaserScan" in str(refusal.value)
    assert "/model/robot/cmd_vel: DiffDrive" in str(refusal.value)


def test_a_model_that_only_a_plugin_would_move_is_refused_unless_a_part_drives_it():
    scene = load_scene(ROVER / "hall.sdf")
    with pytest.raises(InputError, match=r"DiffDrive.* may move robot.*GazeboTopics"):
        World(scene, "mujoco", [], []).check_plugins()
    base = cdv.DiffDrive("cmd_vel", "left", "right", radius=0.1, separation=0.4)
    World(scene, "mujoco", [], base.drives).check_plugins()
