"""Writes this folder's meshes and model.sdf from the plan below. Lengths are in metres."""

from itertools import product
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
HEIGHT, LINTEL, HALF_WALL, HALF_DOOR = 2.5, 2.1, 0.05, 0.5

# Each wall's middle line, as x from, x to, y from, y to.
WALLS = [
    (-2, 10, -4, -4), (-2, 10, 4, 4), (-2, -2, -4, 4), (10, 10, -4, 4),  # outside
    (3, 3, -4, -0.9), (3, 3, 0.9, 4),  # the living room opens into the hall between these
    (3, 10, -0.9, -0.9), (3, 8.2, 0.9, 0.9),  # the hall
    (8.2, 8.2, 0.9, 4),  # with the hall's north wall, the blind corner
    (6.5, 6.5, -4, -0.9),  # between the bedroom and the study
]  # fmt: skip
DOORS_ALONG_X = [(4.5, 0.9), (5.5, -0.9), (7.5, -0.9)]
DOORS_ALONG_Y = [(8.2, 2.4)]


def legs(x: float, y: float, height: float) -> list[tuple[float, ...]]:
    places = product((-x, x), (-y, y))
    return [(x - 0.025, x + 0.025, y - 0.025, y + 0.025, 0, height) for x, y in places]


# Each mesh is the union of some boxes, less some others. A box is its x, y and z ranges.
MESHES = {
    "walls": (
        [
            (a - HALF_WALL, b + HALF_WALL, c - HALF_WALL, d + HALF_WALL, 0, HEIGHT)
            for a, b, c, d in WALLS
        ],
        [(x - HALF_DOOR, x + HALF_DOOR, y - 0.1, y + 0.1, 0, LINTEL) for x, y in DOORS_ALONG_X]
        + [(x - 0.1, x + 0.1, y - HALF_DOOR, y + HALF_DOOR, 0, LINTEL) for x, y in DOORS_ALONG_Y],
    ),
    "table": ([(-0.7, 0.7, -0.4, 0.4, 0.71, 0.75), *legs(0.65, 0.35, 0.71)], []),
    "chair": (
        [
            (-0.21, 0.21, -0.21, 0.21, 0.42, 0.46),
            (-0.21, -0.17, -0.21, 0.21, 0.46, 0.9),
            *legs(0.185, 0.185, 0.42),
        ],
        [],
    ),
    "sofa": ([(-0.45, 0.45, -1, 1, 0, 0.8)], [(-0.25, 0.45, -0.8, 0.8, 0.42, 0.8)]),
    "shelves": (
        [(-0.18, 0.18, -0.6, 0.6, 0, 1.8)],
        [(-0.16, 0.18, -0.57, 0.57, z, z + 0.4) for z in (0.06, 0.49, 0.92, 1.35)],
    ),
}
PLASTER, WOOD, CLOTH, LEAF = "0.86 0.85 0.8", "0.62 0.45 0.28", "0.3 0.42 0.55", "0.3 0.55 0.3"
BOX = "<box><size>{} {} {}</size></box>".format

# Each link's name, its mesh or solid, x, y, z, yaw and colour.
LINKS = [
    ("walls", "walls", 0, 0, 0, 0, PLASTER),
    ("sofa", "sofa", -1.45, 2.4, 0, 0, CLOTH),
    ("coffee_table", BOX(0.6, 1, 0.4), 0, 2.4, 0.2, 0, WOOD),
    ("bookcase", "shelves", 2.75, 2.6, 0, 3.1416, WOOD),
    ("dining_table", "table", 0.5, -2.5, 0, 0, WOOD),
    ("west_chair", "chair", -0.5, -2.5, 0, 0, WOOD),
    ("east_chair", "chair", 1.55, -2.4, 0, 2.9, WOOD),
    (
        "plant",
        "<cylinder><radius>0.2</radius><length>1.2</length></cylinder>",
        2.6,
        -3.6,
        0.6,
        0,
        LEAF,
    ),
    ("counter", BOX(3.4, 0.6, 0.9), 4.75, 3.65, 0.45, 0, PLASTER),
    ("fridge", BOX(0.7, 0.7, 1.8), 6.85, 3.6, 0.9, 0, PLASTER),
    ("kitchen_table", "table", 6.3, 1.4, 0, 0, WOOD),
    ("bed", BOX(2, 1.5, 0.5), 4.05, -3.1, 0.25, 0, CLOTH),
    ("wardrobe", BOX(1.2, 0.6, 2), 3.7, -1.27, 1, 0, WOOD),
    ("desk", "table", 9.1, -3.5, 0, 0, WOOD),
    ("desk_chair", "chair", 9.1, -2.8, 0, -1.4, WOOD),
    ("study_shelves", "shelves", 6.75, -3.2, 0, 0, WOOD),
]


def obj(added: list[tuple[float, ...]], removed: list[tuple[float, ...]]) -> str:
    """One closed surface: space is diced at every box's sides, and the dice's bare faces kept."""
    boxes = np.round(np.reshape(added + removed, (-1, 3, 2)), 4)
    cuts = [np.unique(boxes[:, axis]) for axis in range(3)]
    full = np.zeros([len(cut) for cut in cuts], dtype=bool)  # the last layer stays empty
    for number, box in enumerate(boxes):
        dice = tuple(slice(*cut.searchsorted(ends)) for cut, ends in zip(cuts, box, strict=True))
        full[dice] = number < len(added)
    numbers: dict[tuple[int, ...], int] = {}
    faces = []
    for die, axis, side in product(np.argwhere(full), range(3), (0, 1)):
        out, u, v = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        if not full[tuple(die + (2 * side - 1) * out)]:
            corners = [tuple(die + side * out + step) for step in (0, u, u + v, v)][:: 2 * side - 1]
            faces.append([numbers.setdefault(corner, len(numbers) + 1) for corner in corners])
    lines = [f"v {cuts[0][i]:g} {cuts[1][j]:g} {cuts[2][k]:g}\n" for i, j, k in numbers]
    return "".join(lines + ["f {} {} {} {}\n".format(*face) for face in faces])


def sdf() -> str:
    links = ""
    for name, solid, x, y, z, yaw, colour in LINKS:
        shape = f"<mesh><uri>{solid}.obj</uri></mesh>" if solid in MESHES else solid
        links += f"""    <link name="{name}">
      <pose>{x} {y} {z} 0 0 {yaw}</pose>
      <collision name="solid"><geometry>{shape}</geometry></collision>
      <visual name="look">
        <geometry>{shape}</geometry>
        <material><ambient>{colour} 1</ambient><diffuse>{colour} 1</diffuse></material>
      </visual>
    </link>
"""
    return f"""<?xml version="1.0"?>
<!-- Written by generate.py. -->
<sdf version="1.9">
  <model name="house">
    <static>true</static>
{links}  </model>
</sdf>
"""


def files() -> dict[str, str]:
    return {f"{name}.obj": obj(*boxes) for name, boxes in MESHES.items()} | {"model.sdf": sdf()}


if __name__ == "__main__":
    for file, text in files().items():
        (HERE / file).write_text(text)
