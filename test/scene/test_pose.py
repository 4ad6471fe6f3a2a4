from math import pi

import mujoco
import numpy as np
import pytest
from hypothesis import given, strategies as st

from cdv_bench.scene.pose import Pose

angles = st.tuples(*[st.floats(-pi, pi) | st.sampled_from([pi / 2, -pi / 2])] * 3)
poses = st.builds(Pose.from_rpy, st.tuples(*[st.floats(-5, 5)] * 3), angles)


@given(angles)
def test_roll_pitch_and_yaw_are_about_fixed_axes(rpy):
    expected = np.empty(4)
    mujoco.mju_euler2Quat(expected, np.array(rpy), "XYZ")
    assert Pose.from_rpy((0, 0, 0), rpy)[3:] == pytest.approx(expected)


@given(poses)
def test_a_rotation_survives_roll_pitch_and_yaw(pose):
    assert Pose.from_rpy(pose[:3], pose.rpy).rotation == pytest.approx(pose.rotation, abs=1e-6)


@given(poses, poses)
def test_an_inverse_undoes_a_composition(first, second):
    assert first.inverse() @ (first @ second) == pytest.approx(second, abs=1e-9)
