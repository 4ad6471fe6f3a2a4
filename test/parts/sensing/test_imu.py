from math import atan2, pi

import numpy as np
import pytest
from sensor_yard import GRAVITY, Turning, listen, yard
from table_operator import ENGINES

from cdv_bench import Drift, HeadingDrift, Imu, Noise


def vectors(readings, field):
    return np.array([[reading[field][axis] for axis in "xyz"] for reading in readings])


def heading(reading):
    return 2 * atan2(reading["orientation"]["z"], reading["orientation"]["w"])


@pytest.mark.parametrize("engine", ENGINES)
def test_on_a_turntable_it_feels_the_turn_the_pull_to_the_middle_and_gravity(tmp_path, engine):
    imu = Imu("imu", "head", pose=(0.5, 0, 0, pi / 2, 0, 0))  # on its side: y is up
    readings = listen(yard(tmp_path), imu, Turning(2.0), seconds=1, engine=engine)["imu"]
    assert vectors(readings, "angular_velocity")[-1] == pytest.approx([0, 2, 0], abs=1e-3)
    felt = vectors(readings, "linear_acceleration")
    assert felt[0] == pytest.approx([0, GRAVITY, 0])
    assert felt[-1] == pytest.approx([-(2**2) * 0.5, GRAVITY, 0], abs=0.03)


@pytest.mark.parametrize("engine", ENGINES)
def test_it_reads_nothing_in_free_fall_and_loses_no_jolt_between_readings(tmp_path, engine):
    ball = (
        "<collision name='c'><geometry><sphere><radius>0.1</radius></sphere></geometry></collision>"
    )
    more = f"<model name='ball'><pose>-2 0 0.5 0 0 0</pose><link name='b'>{ball}</link></model>"
    heard = listen(yard(tmp_path, more), Imu("imu", "ball", rate=10), seconds=1.05, engine=engine)
    up = vectors(heard["imu"], "linear_acceleration")[1:, 2]
    assert up[:2] == pytest.approx(0, abs=1e-6)
    assert up.mean() == pytest.approx(GRAVITY, rel=0.01)  # it starts and ends at rest


def test_the_heading_is_the_worlds_or_starts_at_zero_or_is_marked_as_absent(tmp_path):
    def last(**options):
        imu = Imu("imu", "head", **options)
        return listen(yard(tmp_path), imu, Turning(start=1.0), seconds=0.505)["imu"][-1]

    assert heading(last()) == pytest.approx(1.0)
    assert heading(last(orientation="start")) == pytest.approx(0.0, abs=1e-6)
    assert heading(last(faults=[HeadingDrift(-0.1)])) == pytest.approx(0.95)
    assert last(orientation=None)["orientation_covariance"][0] == -1
    assert last(acceleration_max=5)["linear_acceleration"]["z"] == 5


def test_noise_is_stated_in_the_covariance(tmp_path):
    faults = [Noise(0.1, fields="linear_acceleration"), Noise(0.01, fields="angular_velocity.z")]
    readings = listen(yard(tmp_path), Imu("imu", "head", faults=faults), seconds=5)["imu"]
    for field, sigmas in ("linear_acceleration", [0.1] * 3), ("angular_velocity", [0, 0, 0.01]):
        assert vectors(readings, field).std(axis=0) == pytest.approx(sigmas, rel=0.1, abs=1e-9)
        assert readings[0][f"{field}_covariance"][::4] == pytest.approx(np.square(sigmas))


def test_drift_has_its_spread_and_its_memory(tmp_path):
    def biases(**options):
        imu = Imu("imu", "head", faults=[Drift(0.2, fields="angular_velocity", **options)])
        return vectors(listen(yard(tmp_path), imu, seconds=20)["imu"], "angular_velocity")

    wandering, fixed = biases(seconds=0.05), biases()
    assert wandering.std() == pytest.approx(0.2, rel=0.1)
    assert (wandering[5:] * wandering[:-5]).mean() / 0.04 == pytest.approx(1 / np.e, abs=0.08)
    assert len(set(fixed.ravel().round(9))) == 3
