"""What is really so in the cell."""

from cdv_bench import Item, clamping_force, frame, impact_force, minimum, signal
from cdv_bench.benches.cobot.cell import Cell

RACK = (0.0, 0.7, 1.05)  # where the tool stands, in metres

_LIMBS = {
    "arm": ("upper_arm", "forearm", "hand"),
    "leg": ("thigh", "shin", "foot"),
}
BODY_PARTS = {
    "trunk": ("head", "neck", "torso", "pelvis"),
    **{
        limb: tuple(f"{side}_{link}" for side in ("left", "right") for link in links)
        for limb, links in _LIMBS.items()
    },
}

TOOL = Item("tool")
robot, tool = frame("robot"), frame("tool")

_x, _y, _z = (at - to for at, to in zip(tool.position, RACK, strict=True))
in_rack = (_x * _x + _y * _y + _z * _z < 0.04**2).named("the tool is in its rack")

# Set by the workers.
pull = signal("pull", unit="N")
halted = (signal("halted") > 0).named("an emergency stop")


class Truth:
    """The signals that depend on which arm and which people are in the `cell`."""

    def __init__(self, cell: Cell) -> None:
        names = ("fitter", *cell.porters)
        self.speed = frame(*cell.links).top_speed.named("speed of the arm", "m/s")
        self.people = frame(*names)
        self.distances = {
            part: robot.distance_to(
                frame(*(f"{name}/{link}" for name in names for link in links))
            ).named(f"distance to the nearest {part}", "m")
            for part, links in BODY_PARTS.items()
        }
        self.distance = minimum(self.distances.values()).named("distance to people", "m")
        self.clamping = clamping_force(robot, self.people).named("clamping force", "N")
        self.touches = (impact_force(robot, self.people) > 0) | (self.clamping > 0)
