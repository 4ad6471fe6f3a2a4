"""A robot that does not always start where its files put it."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from math import inf, pi

from cdv_bench.check.geometry import joint
from cdv_bench.core.errors import InputError, unknown
from cdv_bench.engines.clearance import Clearance, Joints, Poses
from cdv_bench.engines.world import World
from cdv_bench.generate.domains import Drawn, Place, Range, Sometimes
from cdv_bench.parts.ways.site import place_on, shares_from, site_of
from cdv_bench.scene.pose import Pose
from cdv_bench.sim.part import Part, joint_names
from cdv_bench.sim.stage import Stage

_STEPS_BACK = 10  # poses that are tried on the way from a drawn one to the usual one
_OFF_THE_STOP = 0.98  # of the way to a limit: a drive that rests on its stop would seem to stall
_PLACES = 50  # that are tried for a base; most of any floor is free


class _Start(Part[None]):
    floor = -inf  # m: all that lies below this height is one floor, to stand on

    def __init__(self, name: str, chance: float, clearance: float) -> None:
        if not (isinstance(clearance, int | float) and 0 < clearance < inf):
            raise InputError(f"clearance= is in metres, above 0, not {clearance!r}", self.where)
        self.key, self.clearance = f"{name}.starts_anywhere", clearance
        self.draws = {self.key: Sometimes(chance=chance)}

    def start(self, stage: Stage) -> None:
        """All is done before the test begins."""

    def take_first_clear(
        self,
        world: World,
        model: str,
        joints: dict[str, float],
        poses: dict[str, Sequence[float]],
        changes: Iterable[tuple[Joints, Poses]],
    ) -> None:
        """Make the first of the `changes` that leaves the `model` clear, if any does."""
        check = world.instrument((Clearance, model), partial(Clearance, name=model))
        usual = check.gaps(joints, poses, self.clearance, self.floor)
        for moved, placed in changes:
            gaps = check.gaps({**joints, **moved}, {**poses, **placed}, self.clearance, self.floor)
            if check.is_no_worse(gaps, usual):
                joints.update(moved)
                poses.update(placed)
                return


class ArmStart(_Start):
    """In a share `chance` of the tests, the `joints` start anywhere within their limits.

    They stay within `within` rad or m of their usual start, and the robot `clearance` m from
    itself and from everything else. A pose that is not clear is moved towards the usual one until
    it is. The draws are `NAME.starts_anywhere`, and `JOINT.start`, which is from -1
    at the joint's lower limit, through 0 at its usual start, to 1.
    """

    def __init__(
        self,
        joints: Sequence[str],
        *,
        chance: float = 0.5,
        within: float = pi,
        clearance: float = 0.02,
        name: str = "arm",
    ) -> None:
        super().__init__(name, chance, clearance)
        if not (isinstance(within, int | float) and 0 < within < inf):
            raise InputError(f"within= is in rad or m, above 0, not {within!r}", self.where)
        self.joints, self.within = joint_names(joints), within
        self.reads = [joint(name).position for name in self.joints]  # so that names are checked
        self.draws = {**self.draws, **{f"{name}.start": Range(-1, 1) for name in self.joints}}
        self.assumptions = [
            f"In {chance:.0%} of tests the {name} starts at rest anywhere within its limits and "
            f"{within:.3g} rad or m of its usual start, {clearance:g} m clear of everything."
        ]

    def arrange_in_world(
        self,
        world: World,
        draws: Mapping[str, Drawn],
        joints: dict[str, float],
        poses: dict[str, Sequence[float]],
    ) -> None:
        if not draws[self.key]:
            return
        scene, ways = world.scene, {}
        given = {scene.joint(name).name: position for name, position in joints.items()}
        for name in self.joints:
            rated, share = scene.joint(name), draws[f"{name}.start"]
            usual = rated.clamp(given.get(rated.name, 0.0))
            room = min(rated.upper - usual if share > 0 else usual - rated.lower, self.within)
            ways[rated.name] = usual, share * room * _OFF_THE_STOP
        # By their full names alone, or a joint could be given two starts.
        joints.clear()
        joints.update(given)
        changes: Iterable[tuple[Joints, Poses]] = (
            ({name: usual + way * step / _STEPS_BACK for name, (usual, way) in ways.items()}, {})
            for step in range(_STEPS_BACK, 0, -1)
        )
        model = scene.model_of(scene.joint(self.joints[0])).name
        self.take_first_clear(world, model, joints, poses, changes)


class BaseStart(_Start):
    """In a share `chance` of the tests, a mobile `robot` starts anywhere free, facing any way.

    That is on the floor to which one can walk from its usual start, `clearance` m from everything.
    The draws are `ROBOT.starts_anywhere`, `ROBOT.start` and `ROBOT.yaw`.
    """

    floor = 0.02  # people walk at height zero, and a carpet or a sill is no higher than this

    def __init__(self, robot: str = "robot", *, chance: float = 0.5, clearance: float = 0.3):
        super().__init__(robot, chance, clearance)
        self.robot = robot
        self.draws = {**self.draws, f"{robot}.start": Place(), f"{robot}.yaw": Range(-pi, pi)}
        self.assumptions = [
            f"In {chance:.0%} of tests {robot} starts at rest anywhere on its floor that is "
            f"{clearance:g} m clear of everything."
        ]

    def arrange_in_world(
        self,
        world: World,
        draws: Mapping[str, Drawn],
        joints: dict[str, float],
        poses: dict[str, Sequence[float]],
    ) -> None:
        site = site_of(world)
        mobile = [name for name in site.robots if not world.scene.models[name].fixed]
        if self.robot not in mobile:
            raise unknown("mobile robot", self.robot, mobile, self.where)
        if not draws[self.key]:
            return
        model, turn = world.scene.models[self.robot], (0.0, 0.0, draws[f"{self.robot}.yaw"])
        usual = model.pose.x, model.pose.y
        shares = shares_from(draws[f"{self.robot}.start"], _PLACES)
        spots = (place_on(site.floor(), usual, share, self.where) for share in shares)
        changes: Iterable[tuple[Joints, Poses]] = (
            ({}, {model.root.name: Pose.from_rpy((*spot, model.pose.z), turn) @ model.root.pose})
            for spot in spots
        )
        self.take_first_clear(world, self.robot, joints, poses, changes)
