"""Routes over a floor, against distances and searches that are worked out the slow way."""

from itertools import pairwise
from math import dist

import numpy as np
from hypothesis import assume, given, settings, strategies as st

from cdv_bench.parts.ways.floor import TIGHT, Disc, Floor
from cdv_bench.parts.ways.wavefront import reachable, shortest
from cdv_bench.scene.floor_grid import FloorGrid

CELL, SIDE = 0.05, 80
WALLS = st.lists(
    st.tuples(
        *[st.integers(0, SIDE - 1)] * 2, st.integers(1, SIDE), st.integers(1, 8), st.booleans()
    ),
    min_size=1,
    max_size=7,
)
SPOTS = st.tuples(*[st.floats(0.01, SIDE * CELL - 0.01)] * 2)


def floor_with(walls, side=SIDE):
    blocked = np.zeros((side, side), dtype=bool)
    for row, column, length, width, is_upright in walls:
        (blocked.T if is_upright else blocked)[row : row + width, column : column + length] = True
    return Floor(FloorGrid(blocked, (0.0, 0.0), CELL))


def gaps(floor, points):
    """From each point to the nearest blocked square."""
    centres = (np.argwhere(floor.grid.blocked)[:, ::-1] + 0.5) * CELL
    outside = np.maximum(abs(points[:, None] - centres) - CELL / 2, 0)
    return np.linalg.norm(outside, axis=2).min(axis=1)


def along(corners):
    return np.concatenate(
        [np.linspace(a, b, int(dist(a, b) / 0.02) + 2) for a, b in pairwise(corners)]
    )


def steps_from(is_open, start):
    steps, queue = {start: 0}, [start]
    for row, column in queue:
        for cell in (row + 1, column), (row - 1, column), (row, column + 1), (row, column - 1):
            is_on_grid = 0 <= cell[0] < is_open.shape[0] and 0 <= cell[1] < is_open.shape[1]
            if is_on_grid and is_open[cell] and cell not in steps:
                steps[cell] = steps[row, column] + 1
                queue.append(cell)
    return steps


@given(st.integers(0, 2**31), st.integers(1, 12), st.integers(1, 12))
@settings(max_examples=150, deadline=None)
def test_the_wave_finds_what_a_queue_finds(seed, rows, columns):
    random = np.random.default_rng(seed)
    is_open = random.random((rows, columns)) < 0.7
    start, goal = (tuple(random.integers((rows, columns)).tolist()) for _ in range(2))
    is_open[start] = True
    steps, cells = steps_from(is_open, start), shortest(is_open, start, goal)
    assert set(map(tuple, np.argwhere(reachable(is_open, start)).tolist())) == set(steps)
    assert (cells is None) == (goal not in steps)
    if cells:
        assert (cells[0], cells[-1], len(cells)) == (start, goal, steps[goal] + 1)
        assert all(dist(a, b) == 1 and is_open[b] for a, b in pairwise(cells))


@given(WALLS, SPOTS, SPOTS)
@settings(max_examples=120, deadline=None)
def test_routes_keep_clear_and_are_found_where_there_is_one(walls, start, goal):
    floor = floor_with(walls)
    assume(not floor.is_inside(start))
    route, cells = floor.route(start, goal), [floor.grid.cell_at(*spot) for spot in (start, goal)]
    is_wide = floor.room >= TIGHT
    if is_wide[cells[0]] and cells[1] in steps_from(is_wide, cells[0]):
        assert route
    if route:
        points = along([start, *route])
        room = gaps(floor, points)
        is_midway = np.minimum(*(np.hypot(*(points - end).T) for end in (start, goal))) > 0.85
        assert route[-1] == goal
        assert room.min() > 0
        assert room[is_midway].min(initial=1.0) > TIGHT - CELL


@given(WALLS)
@settings(max_examples=10, deadline=None)
def test_room_is_the_distance_to_the_nearest_solid(walls):
    floor = floor_with(walls)
    cells = np.argwhere(floor.room >= 0)[::23]
    wanted = np.minimum(gaps(floor, (cells[:, ::-1] + 0.5) * CELL), 0.5)
    assert np.allclose(floor.room[tuple(cells.T)], wanted, atol=1e-6)


@given(SPOTS, SPOTS, SPOTS, st.floats(0.3, 0.9))
@settings(max_examples=50, deadline=None)
def test_routes_go_round_discs(start, goal, middle, radius):
    assume(min(dist(start, middle), dist(goal, middle)) > radius + 0.15)
    if route := floor_with([]).detour(start, goal, [Disc(*middle, radius)]):
        assert np.hypot(*(along([start, *route]) - middle).T).min() > radius - 0.12
    else:  # the disc shuts one of the two into a corner of the grid
        assert all(min(at, SIDE * CELL - at) < radius + 0.1 for at in middle)


def test_a_detour_is_found_however_far_it_leads():
    floor = floor_with([(10, 0, 380, 1, False)], side=400)
    assert max(x for x, _ in floor.route((1.0, 0.2), (1.0, 1.0))) > 19


def test_a_gap_narrower_than_a_body_is_no_way():
    def through(cells):
        walls = [(40, 0, 30, 2, False), (40, 30 + cells, SIDE, 2, False)]
        return floor_with(walls).route((1.0, 1.0), (1.0, 3.0))

    assert through(10)
    assert not through(7)


def test_someone_on_a_sofa_gets_off_it_and_a_goal_can_be_beyond_the_grid():
    floor = floor_with([(20, 20, 20, 8, False), (50, 20, 40, 2, False)])
    route = floor.route((1.5, 1.35), (1.5, 50.0))
    assert route[-1] == (1.5, 50.0)
    assert gaps(floor, along(route[:-1])).min() > TIGHT - CELL
