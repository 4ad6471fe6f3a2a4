import runpy

import numpy as np
import trimesh
from hypothesis import given, settings
from hypothesis.extra.numpy import arrays
from triangle_oracle import distance, is_inside

from cdv_bench.core.files import shipped
from cdv_bench.scene.pieces import cut

obj = runpy.run_path(shipped("models/house/generate.py"))["obj"]


def test_convex_parts_are_one_piece_each():
    ball, box = trimesh.creation.icosphere(2, 0.3).triangles, trimesh.creation.box().triangles
    assert sorted(map(len, cut(np.concatenate([ball, box + 0.4])).pieces)) == [8, 162]


@settings(max_examples=15, derandomize=True, deadline=None)
@given(arrays(bool, (3, 3, 2)).filter(np.any))
def test_the_pieces_of_any_heap_of_dice_stay_within_it_and_cover_its_surface(dice):
    boxes = [np.column_stack([die, die + 1]).ravel() * 0.15 for die in np.argwhere(dice)]
    text = trimesh.util.wrap_as_stream(obj(boxes, []))
    triangles = trimesh.load_mesh(text, "obj", process=False).triangles
    pieces, random = cut(triangles).pieces, np.random.default_rng(0)
    for piece in pieces:
        for point in random.dirichlet(np.full(len(piece), 0.2), 3) @ piece:
            assert is_inside(triangles, point) or distance(triangles, point) < 0.004
    # Convex pieces of dice are boxes.
    lows, highs = (np.array([end(piece, axis=0) for piece in pieces]) for end in (np.min, np.max))
    for point in triangles.mean(axis=1):
        assert ((lows <= point + 1e-9) & (highs >= point - 1e-9)).all(axis=1).any()
