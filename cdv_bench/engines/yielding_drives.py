"""The force with which a robot presses on springs, given that its drives saturate."""

from collections.abc import Iterator

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.grips import Loose, opposed
from cdv_bench.engines.plant import LAG_STEPS, Body

_AT_END = 1e-4  # rad or m from the end of a range: a servo only ever comes near its target
_PLAY = 5e-3  # rad or m: a joint that a jolt of the arm lifts this little is still at its stop
_SQUEEZE = 1e-3  # m for a radian or a metre of a joint: less is rounding, and closes no gripper

Push = tuple[Body, Floats, Floats, Floats]  # a force, a torque and their point


class YieldingDrives:
    """A servo is rigid until it saturates, so below that a spring's force is just its own.

    A saturated joint is a mass under a constant effort. Against flesh it would ring at any usual
    step, so its force is that at the end of the step: backward Euler.

    A joint cannot give at the end of its range, nor by closing on what it grips. There the load
    passes through it, to the stronger joints behind.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._model, self._data, plant = geometry.model, geometry.data, geometry.plant
        self._timestep = plant.timestep
        self._servos = {
            int(self._model.joint(joint.name).dofadr[0]): (
                at,
                joint,
                plant.mode(joint) == "position",
            )
            for at, joint in enumerate(plant.servos)
        }
        self._geometry, self._footings = geometry, geometry.footings
        self._objects = [Loose(geometry, b.name, ()) for b in plant.bodies if b.kind == "free"]
        self.restart()
        self._jointed: dict[int, Body] = {}  # by freedom, but for mimics and the joints of bases
        self._slides: dict[int, float] = {}  # the speeds that the bases' sliding joints are told
        size = self._model.nv
        self._efforts = np.full(size, np.inf)
        self._folding = np.eye(size)  # a mimic joint's load is its leader's
        self._floating = np.zeros(size, dtype=bool)
        for body in plant.bodies:
            dof = int(self._model.body(body.name).dofadr[0])
            if body.kind == "free":  # its turning is left out: the floor holds a base level
                self._floating[dof : dof + 3] = True
            elif body.joint and (mimic := body.joint.mimic):
                self._folding[dof, dof] = 0.0
                self._folding[dof, self._model.joint(mimic.joint).dofadr[0]] = mimic.multiplier
            elif body.joint:
                passive = plant.mode(body.joint) == "passive"
                self._efforts[dof] = 0.0 if passive else body.joint.effort
                if body.joint.name in plant.scene.joints:
                    self._jointed[dof] = body

    def restart(self) -> None:
        """Nothing presses on the robot."""
        self._saturated: set[int] = set()  # the freedoms that gave in the last step
        self._stopped: dict[tuple[int, bool], float] = {}  # where, by freedom and load's sign

    def jacobian(self, geom: int, point: Floats, normal: Floats) -> Floats:
        """How far a geom's point advances along a normal, for a unit of each freedom."""
        linear = np.empty((3, self._model.nv))
        mujoco.mj_jac(self._model, self._data, linear, None, point, self._model.geom_bodyid[geom])
        return normal @ linear @ self._folding

    def forces(
        self, springs: Floats, depths: Floats, ahead: Floats, jacobian: Floats
    ) -> tuple[Floats, list[Push]]:
        """In N, of `springs` (N/m) at `depths` (m), which will be `ahead` if no speed changes,
        and the pushes by which stops bear what their joints cannot."""
        self._read_bases()
        bias = self._data.qfrc_bias @ self._folding
        loaded = np.abs(jacobian).max(axis=0) > 1e-9
        spare = dict.fromkeys(np.flatnonzero(self._floating & loaded).tolist(), 0.0)
        # One that springs back a little stays saturated while it presses on, or it would chatter.
        for dof in sorted(self._saturated & self._servos.keys()):
            pressed = np.maximum(springs * (depths + jacobian[:, dof] * self._demand(dof)), 0.0)
            load = float(pressed @ jacobian[:, dof])
            is_over = load * self._demand(dof) > 0 and abs(load + bias[dof]) > self._efforts[dof]
            if is_over and self._stop_of(dof, load) is None:
                spare[dof] = np.copysign(self._efforts[dof], load) - bias[dof]
        stopped: dict[int, float] = {}
        while True:
            forces = self._implicit(springs, ahead, jacobian, spare) if spare else springs * depths
            forces = np.maximum(forces, 0.0)
            loads = forces @ jacobian
            left = np.copysign(self._efforts, loads) - bias
            over = loaded & (loads != 0) & (np.abs(loads + bias) > self._efforts)
            over[[*spare, *stopped]] = False
            if not over.any():
                break
            weakest = min(np.flatnonzero(over).tolist(), key=lambda dof: left[dof] / loads[dof])
            if (stop := self._stop_of(weakest, loads[weakest])) is None:
                spare[weakest] = left[weakest]
            else:
                stopped[weakest] = stop
        self._saturated = set(spare)
        self._stopped = {(dof, loads[dof] > 0): stop for dof, stop in stopped.items()}
        if not stopped:
            return forces, []
        giving, accelerations = list(spare), np.zeros(self._model.nv)
        unopposed = np.array(list(spare.values())) - loads[giving]
        accelerations[giving] = np.linalg.solve(self._inertia(giving)[:, giving], unopposed)
        pushes: list[Push] = []
        for dof, stop in stopped.items():
            borne = loads[dof] - self._kept(dof, stop, loads[dof], left[dof], accelerations)
            pushes += _along_joint(self._geometry, self._jointed[dof], borne)
        return forces, pushes

    def _stop_of(self, dof: int, load: float) -> float | None:
        """The position at which a freedom is stopped from giving to a load, if it is there."""
        if not (body := self._jointed.get(dof)) or not (joint := body.joint):
            return None
        position = float(self._data.joint(joint.name).qpos[0])
        if abs((before := self._stopped.get((dof, load > 0), np.inf)) - position) < _PLAY:
            return before
        if (position - joint.lower if load > 0 else joint.upper - position) < _AT_END:
            return position
        for loose in self._objects:
            for first, second in opposed(loose.pads()):
                place = first.point, first.normal
                own, other = (self.jacobian(pad.geom, *place)[dof] for pad in (first, second))
                if (own - other) * np.sign(load) > _SQUEEZE:
                    return position
        return None

    def _kept(self, dof: int, stop: float, load: float, left: float, others: Floats) -> float:
        """The engines have no stops for servos, and would ring on a light finger's. So the load is
        taken off the joint, but for what holds it at the stop against its own drive, given the
        accelerations of the `others`."""
        if dof in self._servos and self._demand(dof) * load <= 0:
            return 0.0
        joint, step = self._data.joint(self._model.dof_jntid[dof]), self._timestep
        braking = -(joint.qvel[0] + (joint.qpos[0] - stop) / (LAG_STEPS * step)) / step
        inertia = self._inertia([dof])[0]
        return float(left - inertia @ others - inertia[dof] * braking)

    def _inertia(self, dofs: list[int]) -> Floats:
        """These rows of the mass matrix."""
        inertia = np.empty((len(dofs), self._model.nv))
        for row, unit in zip(inertia, np.eye(self._model.nv)[dofs], strict=True):
            mujoco.mj_mulM(self._model, self._data, row, unit)
        return inertia

    def _read_bases(self) -> None:
        """What a base's joints are told, and can exert, depends on its heading and its slip."""
        data = self._data
        for base in self._footings:
            dofs = slice(base.dof, base.dof + 3)
            twist, yaw = data.ctrl[base.slot : base.slot + 3].tolist(), data.qpos[base.place + 2]
            self._efforts[dofs] = base.traction.efforts(twist, yaw, data.qvel[dofs].tolist())
            self._slides.update(enumerate(base.traction.slides(twist, yaw), base.dof))

    def _demand(self, dof: int) -> float:
        """How far a servo is told to go in the next step, in rad or m."""
        index, joint, by_position = self._servos[dof]
        target, most = self._data.ctrl[index], joint.velocity * self._timestep
        if by_position:
            way = (joint.clamp(target) - self._data.joint(joint.name).qpos[0]) / LAG_STEPS
        else:
            way = self._slides.get(dof, target) * self._timestep
        return float(min(max(way, -most), most))

    def _implicit(
        self, springs: Floats, ahead: Floats, jacobian: Floats, spare: dict[int, float]
    ) -> Floats:
        """`spare` has the freedoms that give, each with the effort that it has for the springs."""
        dofs = list(spare)
        inertia = self._inertia(dofs)
        giving = jacobian[:, dofs]
        response = self._timestep**2 * np.linalg.solve(inertia[:, dofs], giving.T).T
        compliance = np.diag(1 / springs) + response @ giving.T
        depths = ahead + response @ list(spare.values())
        forces, pressing = np.zeros(len(springs)), np.ones(len(springs), dtype=bool)
        while True:  # flesh cannot pull, so a spring that would is left out
            among = np.ix_(pressing, pressing)
            forces[pressing] = np.linalg.solve(compliance[among], depths[pressing])
            if not forces.min() < 0:
                return forces
            pressing[slack := forces.argmin()], forces[slack] = False, 0.0


def mimic_reactions(
    geometry: Geometry, body: Body, force: Floats, torque: Floats, point: Floats
) -> Iterator[Push]:
    """The pushes by which a linkage hands a push's load from mimic joints to their leaders.

    Gazebo has no such linkage, and MuJoCo's gives under a load.
    """
    above: Body | None = body
    while above:
        if above.joint and (mimic := above.joint.mimic):
            joint = geometry.data.joint(above.joint.name)
            moment = torque + np.cross(point - joint.xanchor, force)
            load = float(joint.xaxis @ (force if above.joint.kind == "prismatic" else moment))
            bodies = geometry.plant.bodies
            leader = next(b for b in bodies if b.joint and b.joint.name == mimic.joint)
            yield from _along_joint(geometry, above, -load)
            yield from _along_joint(geometry, leader, load * mimic.multiplier)
        above = above.parent


def _along_joint(geometry: Geometry, body: Body, effort: float) -> Iterator[Push]:
    """An effort in a body's joint, as a push on the body and its reaction on the parent."""
    assert body.joint
    joint, none = geometry.data.joint(body.joint.name), np.zeros(3)
    for pushed, sign in ((body, 1), (body.parent, -1)):
        if pushed and pushed.kind != "fixed":
            load = sign * effort * joint.xaxis
            force, torque = (load, none) if body.joint.kind == "prismatic" else (none, load)
            yield pushed, force, torque, joint.xanchor
