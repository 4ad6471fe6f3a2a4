import json

import pytest

from cdv_bench.core import blame
from cdv_bench.core.errors import Where

OURS, STANDARD = blame.__file__, json.__file__
LOOSE = "/home/me/node.py"
BUILT = "/ws/install/cell/lib/python3.12/site-packages/cell/node.py"
SCIPY = "/usr/lib/python3/dist-packages/scipy/optimize.py"
RCLPY = "/opt/ros/jazzy/lib/python3.12/site-packages/rclpy/node.py"


@pytest.mark.parametrize(
    ("stack", "blamed"),
    [
        ([OURS, LOOSE, STANDARD, "<frozen importlib._bootstrap>"], LOOSE),
        ([OURS, LOOSE, SCIPY], LOOSE),
        ([OURS, RCLPY, BUILT, RCLPY, OURS], BUILT),
        ([OURS, RCLPY, STANDARD], None),
    ],
)
def test_the_users_line_is_found_among_ours_and_the_libraries(stack, blamed):
    assert blame.users_line(map(Where, stack)) == (blamed and Where(blamed))
