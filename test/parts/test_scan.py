from math import inf, nan, pi

import numpy as np
import pytest
from rehearsal import messages, rehearse

from cdv_bench import BadBeams, Channel, LaserScan, RangeNoise
from cdv_bench.core.errors import InputError

CHANNELS = [Channel("scan", "/scan", "sensor_msgs/msg/LaserScan", "input")]


def scans(seed=1, **options):
    scanner = LaserScan("scan", "laser", **options)
    _, trace = rehearse(scanner, scene="corridor", channels=CHANNELS, draws={"scan.seed": seed})
    return messages(trace, "scan")


def test_each_beam_lies_at_its_declared_angle_and_each_scan_has_its_time():
    found = scans(beams=50, angles=(2.0, 1.0), rate=5)
    assert [scan["header"]["stamp"] for _, scan in found[:3]] == [0.0, 0.2, 0.4]
    scan = found[-1][1]
    angles = scan["angle_min"] + scan["angle_increment"] * np.arange(50)
    assert angles[-1] == pytest.approx(scan["angle_max"])
    assert scan["ranges"] == pytest.approx(2 / np.sin(angles), abs=1e-3)  # the left wall


def test_a_scanner_measures_from_its_own_pose_in_its_link():
    scan = scans(beams=2, angles=(0, pi), pose=(0, 0.5, 0, 0, 0, pi / 2))[0][1]
    assert scan["ranges"] == pytest.approx([1.5, 2.5], abs=1e-3)  # the left wall, and the right


def test_ranges_outside_the_limits_are_infinite_on_their_own_side():
    scan = scans(beams=4, range_min=3, range_max=12)[0][1]
    assert scan["angle_min"] == -pi
    assert scan["ranges"].tolist() == [4.0, -inf, inf, -inf]


@pytest.mark.parametrize("value", [inf, nan, 0.0])
def test_bad_beams_are_one_run_in_some_scans(value):
    fault = BadBeams(value, 0.5, width=0.1, gap=0.2)
    ranges = np.array([scan["ranges"] for _, scan in scans(range_max=30, faults=[fault])])
    bad = np.isclose(ranges, value, equal_nan=True)
    assert set(bad.sum(axis=1)) == {0, 36}
    assert {np.ptp(np.flatnonzero(row)) for row in bad if row.any()} == {35}


def test_range_noise_has_its_sigma_and_follows_the_seed():
    def noisy(seed):
        found = scans(seed, angles=(1.0, 2.0), faults=[RangeNoise(0.02)])
        return np.array([scan["ranges"] for _, scan in found])

    assert noisy(1).std(axis=0).mean() == pytest.approx(0.02, rel=0.1)
    assert (noisy(1) == noisy(1)).all()
    assert (noisy(1) != noisy(2)).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"angles": (-90, 90)}, "radians"),
        ({"beams": 10**6}, "beams"),
        ({"range_max": 0}, "range_min"),
    ],
)
def test_an_impossible_scanner_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        LaserScan("scan", "laser", **options)
