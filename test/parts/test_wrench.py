from contextlib import closing
from functools import partial

import numpy as np
import pytest
import wrist_cell as cell
from rehearsal import messages, rehearse
from table_operator import ENGINES, use_harmonic

from cdv_bench import Bias, Channel, JointStates, Noise, Wrench, frame, joint
from cdv_bench.core.errors import InputError
from cdv_bench.engines.gazebo.gauges import wrench_in
from cdv_bench.engines.load_probes import EffortProbe, SupportProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene

G, TOOL = cell.GRAVITY, 1.0
CHANNELS = [
    Channel("wrist", "/wrist", "geometry_msgs/WrenchStamped", "input"),
    Channel("joints", "/joint_states", "sensor_msgs/JointState", "input"),
]
JOINTS = ("lift", "tilt", "grip")
LIFTED = 1.0 + cell.WRIST + cell.GRIPPER + TOOL
ARM = cell.Arm()


def at(trace, channel, seconds):
    return next(value for time, value in messages(trace, channel) if time >= seconds - 1e-9)


def wrench(trace, seconds):
    both = at(trace, "wrist", seconds)["wrench"]
    return [both[kind][axis] for kind in ("force", "torque") for axis in "xyz"]


def tour(stage):
    move = stage[ARM]
    stage.sleep(0.5)
    stage.world.push("left", (7, 0, 0))
    stage.sleep(0.1)
    stage.world.push("wrist", (0, 0, 9))
    stage.sleep(0.4)
    move("lift", 0.2, 0.5)
    move("tilt", 0.5, 0.5)
    stage.sleep(0.5)
    move("tilt", 0.0, 0.5)
    move("lift", -0.4, 1.5)


def run(folder, engine="mujoco", faults=(), seconds=5.0, **world):
    sensors = [
        Wrench("wrist", "palm", rate=100, faults=faults),
        JointStates("joints", JOINTS, rate=100),
    ]
    acted = partial(rehearse, channels=CHANNELS, script=tour, draws={"wrist.seed": 1})
    scene = cell.cell(folder, TOOL, **world)
    return acted(ARM, *sensors, scene=scene, engine=engine, seconds=seconds)[1]


@pytest.fixture(
    scope="module", params=[*ENGINES, pytest.param("harmonic", marks=pytest.mark.gazebo)]
)
def trace(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "harmonic":
            use_harmonic(patch)
        return run(tmp_path_factory.mktemp("cell"), request.param.replace("harmonic", "gazebo"))


def test_the_first_reading_is_the_grippers_weight_and_later_ones_add_the_payload(trace):
    assert wrench(trace, 0) == pytest.approx([0, 0, cell.GRIPPER * G, 0, 0, 0], abs=1e-6)
    assert wrench(trace, 0.4) == pytest.approx([0, 0, (cell.GRIPPER + TOOL) * G, 0, 0, 0], abs=0.02)
    assert at(trace, "wrist", 0.4)["header"] == {"stamp": 0.4, "frame_id": "palm"}


def test_a_push_beyond_the_sensor_is_read_in_its_own_step_and_one_before_it_is_not(trace):
    rest = np.array(wrench(trace, 0.5))
    assert (wrench(trace, 0.51) - rest)[[0, 4]] == pytest.approx([7, 0.7], rel=0.01)
    assert wrench(trace, 0.52) == pytest.approx(rest, abs=0.02)
    assert wrench(trace, 0.61) == pytest.approx(rest, abs=0.02)
    assert at(trace, "joints", 0.61)["effort"][0] == pytest.approx(LIFTED * G - 9, rel=0.001)


def test_inertia_is_read(trace):
    speeds = [at(trace, "joints", time)["velocity"][0] for time in (1.09, 1.1)]
    acceleration = (speeds[1] - speeds[0]) / 0.01
    assert acceleration > 3
    assert wrench(trace, 1.1)[2] == pytest.approx((cell.GRIPPER + TOOL) * (G + acceleration), 0.01)


def test_a_tilted_wrist_reads_in_its_own_frame_and_its_motor_holds_the_moment(trace):
    weight, moment = (cell.GRIPPER + TOOL) * G, (2 * cell.FINGER + TOOL) * G * 0.1 * np.sin(0.5)
    expected = [weight * np.sin(0.5), 0, weight * np.cos(0.5), 0, moment, 0]
    assert wrench(trace, 2.45) == pytest.approx(expected, abs=0.03)
    effort = moment + weight * 0.05 * np.sin(0.5)
    assert at(trace, "joints", 2.45)["effort"] == pytest.approx(
        [LIFTED * G, effort, -cell.GRIP_EFFORT], rel=0.01
    )


def test_a_tool_pressed_on_furniture_reads_all_that_the_lift_can_give(trace):
    pressed = cell.LIFT_EFFORT + (1.0 + cell.WRIST) * G
    assert wrench(trace, 4.9)[2] == pytest.approx(-pressed, rel=0.01)
    assert at(trace, "joints", 4.9)["effort"][0] == pytest.approx(-cell.LIFT_EFFORT, rel=0.01)


@pytest.mark.parametrize("engine", ENGINES)
def test_furniture_that_touches_the_arm_before_the_sensor_is_not_read(tmp_path, engine):
    blocked = run(tmp_path, engine, shelf=1.1)
    assert at(blocked, "joints", 4.9)["effort"][0] == pytest.approx(-cell.LIFT_EFFORT, rel=0.02)
    assert np.linalg.norm(wrench(blocked, 4.9)[:3]) == pytest.approx(1.6 * G, rel=0.02)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_worlds_later_tests_read_the_same_forces_as_its_first(tmp_path, engine):
    probes, runs = [SupportProbe("palm"), EffortProbe("lift")], []
    with closing(World(load_scene(cell.cell(tmp_path)), engine, probes, ARM.drives)) as world:
        for _ in range(3):
            first, command = world.reset({"grip": 0.0149})
            rows = np.empty((20, len(first)))
            world.step(command + np.array([0.02, 0, -0.01]), rows)
            runs.append(np.vstack([first, rows]))
    assert np.ptp(runs[0][1:, world.columns.index("lift.effort")]) > 5
    assert runs[0].tobytes() == runs[1].tobytes() == runs[2].tobytes()


def test_noise_and_bias_act_on_the_fields_that_they_name(tmp_path):
    faults = [Noise(0.5, fields="wrench.force"), Bias(-0.2, fields="wrench.torque.x")]
    noisy = run(tmp_path, faults=faults, seconds=0.5)
    readings = np.array([wrench(noisy, step / 100) for step in range(10, 50)])
    assert readings.std(axis=0) == pytest.approx([0.5] * 3 + [0] * 3, abs=0.15)
    assert readings.mean(axis=0)[3:] == pytest.approx([-0.2, 0, 0], abs=0.01)


def test_forces_and_efforts_are_signals_too(tmp_path):
    reads = [frame("palm").force[2], joint("lift").effort]
    trace = rehearse(ARM, reads=reads, scene=cell.cell(tmp_path, TOOL), seconds=1)[1]
    assert [read.evaluate(trace)[-1] for read in reads] == pytest.approx(
        [1.6 * G, LIFTED * G], 1e-3
    )


def test_joint_states_without_efforts_measure_no_force():
    reads = JointStates("joints", JOINTS, efforts=False).reads
    probes = [probe for read in reads for probe in read.needs.probes]
    assert probes
    assert not any(isinstance(probe, EffortProbe | SupportProbe) for probe in probes)


@pytest.mark.parametrize("link", ["tool", "arm", "shelf"])
def test_a_link_that_is_mounted_on_no_robot_is_refused(tmp_path, link):
    with pytest.raises(InputError, match=r"test_wrench.py:\d+: no force can be measured"):
        rehearse(Wrench("wrist", link), channels=CHANNELS, scene=cell.cell(tmp_path))


def test_gazebos_message_is_read_past_a_long_header_and_with_its_zeros_left_out():
    header = b"\x0a\x82\x01" + b"\x11" * 130
    assert wrench_in(header + b"\x12\x00\x1a\x09\x19" + np.float64(2.5).tobytes()) == [
        *(0, 0, 0, 0, 2.5, 0)
    ]
