import numpy as np
import pytest
from hypothesis import given, strategies as st

from cdv_bench.parts.motion import limited, spline


@pytest.mark.parametrize("orders", [1, 2, 3])
def test_a_spline_reproduces_a_polynomial_of_its_own_degree(orders):
    curve = np.polynomial.Polynomial(np.arange(1.0, 2 * orders + 1))
    knots, times = np.array([0.0, 0.4, 1.5]), np.linspace(0, 1.5, 20)
    derivatives = np.array([curve.deriv(order)(knots)[:, None] for order in range(orders)])
    np.testing.assert_allclose(spline(times, knots, derivatives)[:, 0], curve(times))


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=20), st.floats(0.01, 1), st.floats(1e-3, 1))
def test_a_limited_path_keeps_its_limits_and_arrives(targets, top, change):
    path = limited(np.array(targets)[:, None], np.zeros(1), np.zeros(1), top, change, 10_000)[:, 0]
    rates = np.diff(path, prepend=0, append=path[-1])
    assert abs(rates).max() <= top + 1e-9
    assert abs(np.diff(rates, prepend=0)).max() <= change + 1e-8
    assert path[-1] == pytest.approx(targets[-1], abs=1e-8)
