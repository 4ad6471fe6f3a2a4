"""The joints' frames are made from the joint states, as robot_state_publisher makes them."""

from math import atan2, inf, remainder, tau
from pathlib import Path

import numpy as np
import pytest
from rehearsal import rehearse

from cdv_bench import Bias, Channel, Delay, Failure, JointStates, Stuck, Transforms
from cdv_bench.core.errors import InputError
from cdv_bench.scene.pose import Pose

ARM = Path(__file__).with_name("arm") / "arm.urdf"
CHANNELS = [
    Channel(name, f"/{name}", "sensor_msgs/JointState", "input", sampled=True)
    for name in ("joint_states", "spare")
]


def frames(*sensors, child="upper_arm", draws=(), **options):
    """For each transform of a resting arm in 1 s: when it is sent, its stamp and its angle."""
    transforms, rows = Transforms(["shoulder", "elbow"], **options), []

    def script(stage):
        def note(message):
            for it in (it for it in message["transforms"] if it["child_frame_id"] == child):
                origin = stage.world.scene.link(child).pose
                turned = origin.inverse() @ Pose(0, 0, 0, *it["transform"]["rotation"].values())
                angle = 2 * atan2(turned.qx + turned.qy + turned.qz, turned.qw)
                rows.append((stage.now, it["header"]["stamp"], angle))

        transforms.follow(stage, note)

    draws = {"joint_states.seed": 0, "spare.seed": 0, **dict(draws)}
    setting = {"channels": CHANNELS, "draws": draws, "scene": ARM, "seconds": 1.0}
    rehearse(transforms, *sensors, script=script, **setting)
    return np.array(rows).reshape(-1, 3)


def states(*faults, channel="joint_states", rate=10):
    return JointStates(channel, ["shoulder"], rate=rate, faults=faults)


@pytest.mark.parametrize(
    ("kind", "value", "meanwhile"),
    [
        ("silent", 0, []),
        ("stale", 0, []),
        ("late", 0, [(0.5, 0.3, 0), (0.6, 0.4, 0), (0.6, 0.5, 0)]),
        ("unknown", 0, [(time, time, np.nan) for time in (0.3, 0.4, 0.5)]),
        ("out_of_range", 1e6, [(time, time, remainder(1e6, 2 * tau)) for time in (0.3, 0.4, 0.5)]),
        ("out_of_range", inf, [(time, time, np.nan) for time in (0.3, 0.4, 0.5)]),
        ("out_of_range", {"name": ["shoulder"]}, []),
    ],
)
def test_a_failure_of_the_joint_states_reaches_the_frames(kind, value, meanwhile):
    failure = Failure(at=0.3, lasts=0.3, late=0.2, out_of_range=value)
    rows = frames(states(failure), draws={"joint_states.failure": kind})
    before, after = ([(t, t, 0) for t in times] for times in ((0.1, 0.2), (0.6, 0.7, 0.8, 0.9)))
    np.testing.assert_allclose(rows, [*before, *meanwhile, *after], atol=1e-3)


def test_so_do_a_bias_a_delay_and_a_reading_that_is_stuck():
    sent, stamps, angles = frames(states(Bias(0.25), Delay(0.03))).T
    assert (sent - stamps, angles) == (pytest.approx(0.03), pytest.approx(0.25, abs=1e-3))
    assert len(frames(states(Stuck(0.9)))) < len(sent) / 2


def test_the_rate_is_the_most_that_is_passed_on():
    assert np.diff(frames(states(rate=100), rate=20)[:, 1]) == pytest.approx(0.05)


def test_a_joint_that_no_sensor_reports_is_exact():
    _, stamps, angles = frames(states(Bias(0.25)), child="forearm").T
    assert (np.diff(stamps), angles) == (pytest.approx(0.05), pytest.approx(0, abs=0.01))


def test_of_two_sensors_the_one_on_the_usual_topic_is_followed():
    angles = frames(states(Bias(1.0), channel="spare"), states(Bias(0.25)))[:, 2]
    assert angles == pytest.approx([0.25] * 9, abs=1e-3)


def test_a_rate_that_is_a_slip_of_units_is_refused():
    with pytest.raises(InputError, match="at most 1000 Hz"):
        Transforms(["shoulder"], rate=50_000)
