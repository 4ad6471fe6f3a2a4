"""What is really so in the cell."""

from collections.abc import Sequence

from cdv_bench import (
    Item,
    Signal,
    all_of,
    any_of,
    clamping_force,
    event,
    frame,
    impact_force,
    joint,
    latch,
    latest,
    minimum,
    now,
    signal,
)
from cdv_bench.benches.cobot.cell import Cell

RACK = (0.0, 0.7, 1.05)  # where the tool stands, in metres
OFFERED = (0.695, 0.0, 1.11)  # m: where it is between the fingers
SENSORS = ("bodies", "wrench", "joint_states")  # those that the arm must not move without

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
robot, tool, rack = frame("robot"), frame("tool"), frame("furniture/rack")


def _tool_is_at(place: Sequence[float], within: float) -> Signal:
    x, y, z = (at - to for at, to in zip(tool.position, place, strict=True))
    return x * x + y * y + z * z < within**2


def in_phase(*phases: str) -> Signal:
    """What the robot says that it is doing. H18 holds that to the truth."""
    return latest("phase") == set(phases)


in_rack = _tool_is_at(RACK, 0.04).named("the tool is in its rack")
presented = _tool_is_at(OFFERED, 0.02).named("the tool is between the fingers")

# Set by the workers.
pull = signal("pull", unit="N")
halted = (signal("halted") > 0).named("an emergency stop")

# No robot can keep a tool that is let go before its fingers have closed, or as they open to a pull.
# Their command must first come back from beyond the tool, so opening takes up to 0.35 s.
_let_go = TOOL.held_by_person.falls
_unthanked = ~event("robot_voice", "got it").within_last(0.2)
_after_a_pull = _let_go & (pull > 0).steady_for(0.25).within_last(0.05)
fumbled = latch(
    (_let_go & ~TOOL.held_by_robot & _unthanked)
    | (TOOL.held_by_robot.falls & _after_a_pull.within_last(0.35))
).named("the fitter has fumbled the tool")


class Truth:
    """The signals that depend on which arm and which people and sensors the `cell` has."""

    def __init__(self, cell: Cell, sensor_errors: bool) -> None:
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
        self._joints, self.poses = [joint(name).position for name in cell.joints], cell.poses
        self.swing, gripper = joint(cell.joints[0]), cell.gripper
        from_open = abs(joint(gripper.joint).position - gripper.open)
        self.closure = (from_open / gripper.travel).named("the fingers' share of their travel")
        self.is_open = (self.closure < 0.1).named("the fingers are open")

        def fault(name: str) -> Signal:
            return signal(name) > 0 if sensor_errors else now < 0

        self.failed = {
            name: fault(f"{name}.failure").named(f"a failure of {name}")
            for name in (*SENSORS, "voice")
        }
        missing = signal("bodies.bodies", initial=0) < len(names)
        self.untracked = (self.failed["bodies"] | fault("bodies.dropout") | missing).named(
            "a loss of the tracker"
        )
        self.losses = (self.untracked, *(self.failed[name] for name in SENSORS[1:]))
        self.blind = any_of(self.losses)
        self.turn_left = abs(self._joints[0] - cell.poses.grasp[0]).named("turn to the rack", "rad")

    def is_at(self, pose: Sequence[float], within: float = 0.04) -> Signal:
        """Each joint is `within` so many radians of a pose: by default, 3 cm at the fingers."""
        return all_of(abs(at - to) < within for at, to in zip(self._joints, pose, strict=True))
