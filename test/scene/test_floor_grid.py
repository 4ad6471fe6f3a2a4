import runpy

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.files import shipped
from cdv_bench.scene.floor_grid import floor_grid
from cdv_bench.scene.model import Link, Model, Shape
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.scene import load_scene


def model_of(shape):
    return Model("m", Where("m"), (Link("m/l", Where("m"), collisions=(shape,)),))


@pytest.fixture(scope="module")
def house():
    return load_scene(shipped("worlds/house.sdf")).models.values()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.tuples(*[st.floats(-3, 3)] * 3))
def test_a_turned_box_blocks_the_cells_under_its_part_between_the_heights(rpy):
    pose, size = Pose.from_rpy((1, -2, 0.3), rpy), np.array([1.5, 0.3, 0.4])
    grid = floor_grid([model_of(Shape("box", tuple(size), pose))], 0.2, 0.5, cell=0.1)
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (20_000, 3)) * size
    points = points @ pose.rotation.T + pose[:3]
    points = points[(points[:, 2] > 0.2) & (points[:, 2] < 0.5), :2]
    columns, rows = ((points - grid.corner) // 0.1).astype(int).T
    assert grid.blocked[rows, columns].all()
    for row, column in np.argwhere(grid.blocked):
        assert np.abs(points - grid.centre(row, column)).max(axis=1).min() < 0.05 + 0.04


def test_a_ball_blocks_only_what_is_between_the_heights():
    ball = model_of(Shape("sphere", (1.0,), Pose(z=1)))
    area = floor_grid([ball], 0, 0.2, cell=0.01).blocked.sum() * 0.01**2
    assert area == pytest.approx(np.pi * 0.6**2, rel=0.04)
    assert not floor_grid([ball], 2.1, 3).blocked.any()


def test_doorways_and_the_floor_under_a_table_are_free_to_what_is_low_enough(house):
    low, tall, lintels = (floor_grid(house, 0.02, high) for high in (0.5, 1.8, 2.2))
    assert [grid.is_blocked(0.5, -2.5) for grid in (low, tall)] == [False, True]
    assert [grid.is_blocked(4.5, 0.9) for grid in (tall, lintels)] == [False, True]
    assert [tall.is_blocked(x, 0.9) for x in (3.97, 4.02, 4.97, 5.02)] == [True, False, False, True]


def test_a_body_half_a_metre_wide_reaches_every_room_of_the_house_and_cannot_leave(house):
    grid = floor_grid(house, 0.02, 1.8, cell=0.1)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(grid.blocked, 2), (5, 5))
    is_free, reached = ~windows.any(axis=(2, 3)), np.zeros_like(grid.blocked)
    reached[grid.cell_at(0, 0)] = True
    for _ in range(200):
        for axis, shift in (0, 1), (0, -1), (1, 1), (1, -1):
            reached |= np.roll(reached, shift, axis) & is_free
    assert all(reached[grid.cell_at(*at)] for at in [(5, 2.5), (5.7, -2), (8, -2), (9.1, 3)])
    assert not reached[0].any()


def test_the_house_is_as_its_generator_writes_it():
    for name, text in runpy.run_path(shipped("models/house/generate.py"))["files"]().items():
        assert shipped(f"models/house/{name}").read_text() == text


def test_a_floor_too_large_for_its_cells_is_refused():
    with pytest.raises(InputError, match="over the limit"):
        floor_grid([model_of(Shape("box", (1000, 1000, 1)))], 0, 1)
