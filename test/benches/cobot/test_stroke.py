from itertools import pairwise

import pytest
from hypothesis import given, settings, strategies as st

from cdv_bench.benches.cobot.stroke import Stroke

_CHANGES = st.lists(st.tuples(st.integers(1, 40), st.sampled_from([0.0, 0.2, 0.7])), max_size=6)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.floats(0.05, 2.0), _CHANGES, st.sampled_from([1.2, 3.0]))
def test_a_stroke_never_turns_back_or_overshoots_whenever_its_limit_changes(goal, changes, braking):
    stroke, now = Stroke([0.0], [goal], lever=1.0), 0.0
    for ticks, limit in [*changes, (1, 0.2)]:
        points = stroke.replan(now := now + 0.04 * ticks, limit, braking)
        assert points[0]["time_from_start"] > 0
        assert points[-1]["velocities"] == [0]
        assert all(point["velocities"][0] <= limit for point in points)
        assert points[-1]["positions"][0] <= goal + 1e-9
        for before, after in pairwise(points):
            assert after["time_from_start"] > before["time_from_start"]
            assert after["positions"][0] >= before["positions"][0] - 1e-9
    assert points[-1]["positions"] == [pytest.approx(goal)]
    assert stroke.ends == pytest.approx(now + points[-1]["time_from_start"], abs=1.1e-3)
    assert stroke.left == 0
