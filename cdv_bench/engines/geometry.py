"""The world's state and its measurement. MuJoCo's kinematics and sensors serve both engines."""

import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, product
from math import hypot

import mujoco
import numpy as np

from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Floats, label_column
from cdv_bench.engines.deferred import DeferredColumns
from cdv_bench.engines.distances import FAR, Distances, is_worth_culling
from cdv_bench.engines.footing import Footing
from cdv_bench.engines.mjcf import STAND_IN, Mjcf
from cdv_bench.engines.plant import Body, Plant, check_meshes
from cdv_bench.engines.probes import ContactProbe, PoseProbe, Probe, SpeedProbe, VelocityProbe
from cdv_bench.engines.sizes import Sizes
from cdv_bench.engines.speeds import Cloud, Fastest, clouds, motion_columns
from cdv_bench.scene.elements import add
from cdv_bench.scene.model import Link
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.solids import is_usable, measured

# Left alone, MuJoCo also writes its warnings to a file in the working folder.
mujoco.set_mju_user_warning(lambda text: print(f"MuJoCo: {text}", file=sys.stderr))

_BARE_LENGTH = 0.05  # m: a shapeless link this short lies within the solids on either side of it


class Geometry:
    """Probes are compiled to sensors, so that a step costs no Python for each of them.

    The readings begin with those that `_sensed` names: first the ones that are columns as they
    are, then those from which speeds are worked out. The rest are a run for each distance, with
    a reading for each pair of shapes. Distances of many pairs have no sensors, and are culled.

    `labels` are the columns that hold the number of a name, each with its names. An engine calls
    the `recorders` after each step.
    """

    def __init__(self, plant: Plant, probes: Sequence[Probe]) -> None:
        self.plant = plant
        self._mjcf = Mjcf(plant)
        self._sensors: list[Probe] = []
        self._posable: dict[VelocityProbe, str] = {}  # with its body
        self._clouds: dict[Probe, list[Cloud]] = {}
        self._pairs: dict[Probe, list[tuple[str, str]]] = {}
        self._culled: dict[Probe, tuple[list[str], list[str]]] = {}
        self.contact_sides: dict[ContactProbe, tuple[list[str], list[str]]] = {}
        self._stood_in: dict[str, list[str]] = {}  # link: the geoms of its visuals
        for probe in dict.fromkeys(probes):
            probe.compile(self)
        speeds = sorted(self._clouds, key=lambda probe: not _is_origin(self._clouds[probe]))
        self.labels: dict[str, Sequence[str]] = {}
        self.columns = _columns([*self._sensors, *speeds]) + self._place_distances()
        self._direct = len(_columns(self._sensors))
        self._place_speeds([self._clouds[probe] for probe in speeds])
        self._runs = np.cumsum([len(self._sensed), *map(len, self._pairs.values())])[:-1]
        for first, second in chain(*self._pairs.values()):
            add(self._mjcf.root, "sensor/distance", geom1=first, geom2=second, cutoff=FAR)
        runs = zip(self._runs, self._pairs.items(), strict=True)
        named = [at + np.arange(len(pairs)) for at, (p, pairs) in runs if _label(p) in self.labels]
        self._named_runs = np.array([np.resize(run, max(map(len, named))) for run in named])
        self.model = self._mjcf.compile()
        self.data = mujoco.MjData(self.model)
        self.footings = [Footing(self.model, self.data, plant, it) for it in plant.bases.values()]
        self._sizes = Sizes(self.model, plant)
        groups = [(self.ids(first), self.ids(second)) for first, second in self._culled.values()]
        self._distances = Distances(self.model, self.data, groups) if groups else None
        self.recorders: list[Callable[[], None]] = []
        if self._distances:
            self.recorders.append(self._distances.track.record)
        self.costly = self._place_costly()

    def sense(self, probe: Probe, *sensors: str, **attributes: str) -> None:
        """The probe's columns are the readings of these MJCF sensors, as they are."""
        if probe not in self._sensors:
            self._sensors.append(probe)
            for sensor in sensors:
                add(self._mjcf.root, f"sensor/{sensor}", **attributes)

    def difference_when_posed(self, probe: VelocityProbe, link: Link) -> None:
        """A puppet or a carried body has no velocity of its own, so its poses must give one."""
        if (body := self.plant.placed[link.name][0]).kind in ("free", "puppet"):
            self._posable[probe] = body.name

    def sense_speed(self, probe: SpeedProbe) -> None:
        """The probe's column is the speed of its fastest point."""
        self._clouds[probe] = clouds(self.plant, probe)

    def sense_distance(self, probe: Probe, *groups: Sequence[str]) -> None:
        """The probe's column is the least distance between two groups of links or models."""
        first, second = self.sides(probe, *groups)
        kinds = {geom.get("name"): geom.get("type", "") for geom in self._mjcf.root.iter("geom")}
        if not is_worth_culling(*([kinds[geom] for geom in side] for side in (first, second))):
            self._pairs[probe] = list(product(first, second))
        else:
            self._culled[probe] = first, second

    def sides(self, probe: Probe, *groups: Sequence[str]) -> tuple[list[str], list[str]]:
        """The names of the geoms of two groups of links or models, which must share none."""
        sides = []
        for names in groups:
            links = self.plant.scene.group(names, probe.where)
            sides.append([geom for link in links for geom in self._geoms(link)])
            if not sides[-1]:
                cause = f"{', '.join(names)} has no collision shape to measure a distance from"
                raise InputError(cause, probe.where)
            for link in links:
                _require_solid(self.plant, link)
        if shared := sorted(set(sides[0]) & set(sides[1])):
            raise InputError(
                f"{link_of(shared[0])} is on both sides of a distance or a contact", probe.where
            )
        return sides[0], sides[1]

    @property
    def scales(self) -> Mapping[str, float]:
        """The posed models that are larger or smaller in this test, each with its factor."""
        return self._sizes.scales

    def ids(self, geoms: Iterable[str]) -> list[int]:
        return [self.model.geom(name).id for name in geoms]

    def motions_of(self, bodies: Collection[str]) -> list[tuple[int, int]]:
        """Where the pose and the velocity begin in the readings, for each frame on these bodies."""
        return [
            (self._sensed.index(f"{probe.frame}.x"), self._sensed.index(probe.columns[0]))
            for probe, body in self._posable.items()
            if body in bodies
        ]

    def _place_distances(self) -> tuple[str, ...]:
        """Their columns. Where there is a choice of links, a label says which are the nearest."""
        for probe, pairs in self._pairs.items():
            if len(set(names := pair_names(pairs))) > 1:
                self.labels[_label(probe)] = names
        columns = [*_columns(self._pairs), *self.labels]
        for probe, sides in self._culled.items():
            self.labels[_label(probe)] = pair_names(product(*sides))
            columns += probe.columns[0], _label(probe)
        return tuple(columns)

    def _place_speeds(self, measures: Sequence[Sequence[Cloud]]) -> None:
        """Adds the sensors that speeds come from. All clouds are worked out in one go."""
        spread = [measure for measure in measures if not _is_origin(measure)]
        every = list(chain(*spread))
        for cloud in chain(*measures):
            VelocityProbe(cloud.frame).compile(self)
        for frame in [probe.frame for probe in self._posable] + [cloud.frame for cloud in every]:
            PoseProbe(frame).compile(self)
        self._sensed = _columns(self._sensors)
        index = {name: at for at, name in enumerate(self._sensed)}
        self._origins = [index[f"{m[0].frame}.vx"] for m in measures if _is_origin(m)]
        self._motions = np.array([[index[n] for n in motion_columns(c.frame)] for c in every])
        self._first_clouds = np.cumsum([0, *map(len, spread)])[:-1]
        self._spread = every
        self._fastest = Fastest(every) if every else None

    def _geoms(self, link: Link) -> list[str]:
        """Visuals that stand in for collision shapes are added when first measured. Nothing
        collides with them and no ray sees them, so that measuring changes no test."""
        body, pose = self.plant.placed[link.name]
        visuals = measured(link)[len(link.collisions) :]
        if link.name not in self._stood_in:
            if body.kind != "fixed" or body.model.joints:
                check_meshes(replace(link, collisions=tuple(visuals)))
            names = self._stood_in[link.name] = []
            for number, shape in enumerate(visuals):
                placed = replace(shape, pose=pose @ shape.pose)
                names += self._mjcf.add_stand_in(f"{link.name}{STAND_IN}{number}", placed, body)
        return [*self._mjcf.geoms[link.name], *self._stood_in[link.name]]

    def _place_costly(self) -> list[DeferredColumns]:
        first, end = self._direct + len(self._origins), len(self.columns)
        self._cloud_columns = slice(first, first + len(self._first_clouds))
        self._culled_columns = slice(end - 2 * len(self._culled), end)
        self._new_motions: list[Floats] = []
        costly = [DeferredColumns(self._cloud_columns, self._fill_speeds)] if self._fastest else []
        if self._distances:
            costly.append(DeferredColumns(self._culled_columns, self._distances.fill))
        return costly

    def present(self) -> Floats:
        """The columns as the data stands, after a change that was no step."""
        row = np.empty((1, len(self.columns)))
        self._new_motions = []
        self._from_sensors(self.data.sensordata[None], row)
        if self._fastest:
            self._fill_speeds(row[:, self._cloud_columns])
        if self._distances:
            self._distances.start(row[0, self._culled_columns])
        return row[0]

    def to_columns(self, readings: Floats, out: Floats) -> None:
        """The columns after each step since this or `present` was last called."""
        self._from_sensors(readings, out)
        for columns in self.costly:
            columns.fill(out)

    def _fill_speeds(self, out: Floats) -> None:
        assert self._fastest
        motions, self._new_motions = np.concatenate(self._new_motions), []
        speeds = self._fastest(motions.swapaxes(0, 1))
        np.maximum.reduceat(speeds.T, self._first_clouds, 1, None, out)

    def _from_sensors(self, readings: Floats, out: Floats) -> None:
        """Fills all but the costly columns."""
        out[:, : self._direct] = readings[:, : self._direct]
        for column, first in enumerate(self._origins, self._direct):
            np.hypot.reduce(readings[:, first : first + 3], 1, out=out[:, column])
        if self._fastest:
            self._new_motions.append(readings.take(self._motions, 1))
        column = self._cloud_columns.stop
        if len(self._runs):
            first, column = column, column + len(self._runs)
            np.minimum.reduceat(readings, self._runs, 1, None, out[:, first:column])
        if len(self._named_runs):
            first, column = column, column + len(self._named_runs)
            out[:, first:column] = readings.take(self._named_runs, 1).argmin(2)

    def pose_of(self, body: Body) -> tuple[Floats, Floats]:
        """The position and quaternion of a puppet or a free body, as views that can be written."""
        found = self.model.body(body.name)
        if body.kind == "puppet":
            return self.data.mocap_pos[found.mocapid[0]], self.data.mocap_quat[found.mocapid[0]]
        pose = self.data.joint(found.jntadr[0]).qpos
        return pose[:3], pose[3:]

    def link_pose(self, link: str) -> Pose:
        """Where any link is in the world."""
        site, quaternion = self.data.site(self.plant.scene.link(link).name), np.empty(4)
        mujoco.mju_mat2Quat(quaternion, site.xmat)
        return Pose(*site.xpos.tolist(), *quaternion.tolist())

    def velocity_of(self, body: Body) -> Floats:
        """A free body's linear velocity in the world's axes, and angular in its own, as a view."""
        return self.data.joint(self.model.body(body.name).jntadr[0]).qvel

    def restart(
        self,
        joints: Mapping[str, float],
        poses: Mapping[str, Sequence[float]],
        scales: Mapping[str, float],
    ) -> None:
        self.resize(scales)
        for columns in self.costly:
            columns.restart()
        mujoco.mj_resetData(self.model, self.data)
        scene = self.plant.scene
        starts = {scene.joint(name).name: position for name, position in joints.items()}
        for joint in scene.joints.values():
            leader, multiplier, offset = joint.mimic or (joint.name, 1.0, 0.0)
            start = scene.joints[leader].clamp(starts.get(leader, 0.0))
            self.data.joint(joint.name).qpos = multiplier * start + offset
        poses = dict(poses)
        for footing in self.footings:
            model = footing.chassis.model
            for name in [name for name in poses if scene.link(name) is model.root]:
                place = slice(footing.place, footing.place + 3)
                self.data.qpos[place] = footing.chassis.positions(Pose(*poses.pop(name)))
        for name, pose in (self._sizes.followers(poses) | poses).items():
            position, quaternion = self.pose_of(self.plant.body(name, ("free", "puppet")))
            position[:], quaternion[:] = pose[:3], pose[3:]

    def resize(self, scales: Mapping[str, float]) -> None:
        """Whatever is worked out from the sizes of shapes has to be worked out again here."""
        if scales == self._sizes.scales:
            return
        self._sizes.set(scales)
        if self._spread:
            self._fastest = Fastest([self._sizes.scaled(cloud) for cloud in self._spread])


def link_of(geom: str) -> str:
    return geom.rpartition("#")[0]


def _label(probe: Probe) -> str:
    return label_column(probe.columns[0], "links")


def pair_names(pairs: Iterable[tuple[str, str]]) -> list[str]:
    return [f"{link_of(first)} and {link_of(second)}" for first, second in pairs]


def _columns(probes: Iterable[Probe]) -> tuple[str, ...]:
    return tuple(column for probe in probes for column in probe.columns)


def _is_origin(measure: Sequence[Cloud]) -> bool:
    return len(measure) == 1 and not measure[0].balls.any()


def _require_solid(plant: Plant, link: Link) -> None:
    """Refuses a limb that has length but nothing to measure. A gimbal's bare links have none."""
    body = plant.placed[link.name][0]
    if not link.joint or any(is_usable(s) for part, _ in body.links for s in measured(part)):
        return
    ends = [pose[:3] for _, pose in body.links]
    ends += [child.pose[:3] for child in plant.bodies if child.parent is body]
    ends += [tuple(link.inertial.centre)] if link.inertial else []
    if (length := max(hypot(*end) for end in ends)) > _BARE_LENGTH:
        cause = f"{link.name} moves and reaches {length:.2f} m, but has no shape to measure a "
        raise InputError(cause + "distance from; give it a <collision>", link.where)
