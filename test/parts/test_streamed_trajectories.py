"""A stream of short trajectories moves a joint as fast as it asks."""

import pytest
from rehearsal import rehearse

from cdv_bench import Channel, TrajectoryServo

CHANNELS = [Channel("arm", "/arm", "trajectory_msgs/JointTrajectory", "output")]
AHEAD, BURST = 0.1, 0.3  # s: when each point is due, and how long the joint is to turn at 1 rad/s


@pytest.mark.parametrize("with_velocities", [False, True])
@pytest.mark.parametrize("rate", [50, 100])
def test_the_drives_lag_does_not_hide_a_streamed_burst_of_speed(rate, with_velocities):
    def stream(port):
        while True:
            due = port.now() + AHEAD
            point = {"positions": [min(due, BURST)], "time_from_start": AHEAD}
            point["velocities"] = [float(due < BURST)] * with_velocities
            port.publish("arm", {"joint_names": ["hip_rotor"], "points": [point]})
            port.sleep(1 / rate)

    servo = TrajectoryServo("arm", ["hip_rotor"], allow_nonzero_velocity_at_trajectory_end=True)
    stage, trace = rehearse(servo, channels=CHANNELS, controller=stream, seconds=0.8)
    assert stage.error is None
    assert 0.99 < trace.signals["hip_rotor.velocity"].max() < 1.25
