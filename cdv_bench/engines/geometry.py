"""The world's state and its measurement. MuJoCo's kinematics and sensors serve both engines."""

import sys
from collections.abc import Mapping, Sequence
from itertools import product

import mujoco
import numpy as np

from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Floats
from cdv_bench.engines.elements import add
from cdv_bench.engines.mjcf import Mjcf
from cdv_bench.engines.plant import Body, Plant
from cdv_bench.engines.probes import DistanceProbe, JointProbe, PoseProbe, Probe, VelocityProbe

# Left alone, MuJoCo also writes its warnings to a file in the working folder.
mujoco.set_mju_user_warning(lambda text: print(f"MuJoCo: {text}", file=sys.stderr))

FAR = 1000.0  # m: distances are capped here
_FRAME_SENSORS = {
    PoseProbe: ("framepos", "framequat"),
    VelocityProbe: ("framelinvel", "frameangvel"),
}


class Geometry:
    """Probes are compiled to sensors, so that a step costs no Python for each of them.

    Sensor readings come in the order of the columns, with distances last: each of those is the
    least of a run of readings, one for each pair of shapes.
    """

    def __init__(self, plant: Plant, probes: Sequence[Probe]) -> None:
        self.plant = plant
        self.probes = sorted(dict.fromkeys(probes), key=lambda p: isinstance(p, DistanceProbe))
        self.columns = tuple(column for probe in self.probes for column in probe.columns)
        self._mjcf = Mjcf(plant)
        runs = [run for probe in self.probes if (run := self._add_sensors(probe))]
        self._direct = len(self.columns) - len(runs)
        self._runs = np.cumsum([self._direct, *runs])[:-1]
        self.model = self._mjcf.compile()
        self.data = mujoco.MjData(self.model)

    def _add_sensors(self, probe: Probe) -> int:
        """Gives the number of pairs of shapes, for a distance."""
        root, scene = self._mjcf.root, self.plant.scene
        if isinstance(probe, JointProbe):
            for sensor in ("jointpos", "jointvel"):
                add(root, f"sensor/{sensor}", joint=scene.joint(probe.joint, probe.where).name)
        elif isinstance(probe, PoseProbe | VelocityProbe):
            site = scene.link(probe.frame, probe.where).name
            for sensor in _FRAME_SENSORS[type(probe)]:
                add(root, f"sensor/{sensor}", objtype="site", objname=site)
        elif isinstance(probe, DistanceProbe):
            pairs = self._pairs(probe)
            for first, second in pairs:
                add(root, "sensor/distance", geom1=first, geom2=second, cutoff=FAR)
            return len(pairs)
        return 0

    def _pairs(self, probe: DistanceProbe) -> list[tuple[str, str]]:
        sides = []
        for names in (probe.first, probe.second):
            links = self.plant.scene.group(names, probe.where)
            sides.append([geom for link in links for geom in self._mjcf.geoms[link.name]])
            if not sides[-1]:
                cause = f"{', '.join(names)} has no collision shape to measure a distance from"
                raise InputError(cause, probe.where)
        if shared := sorted(set(sides[0]) & set(sides[1])):
            link = shared[0].rpartition("#")[0]
            raise InputError(f"{link} is on both sides of a distance", probe.where)
        return list(product(sides[0], sides[1]))

    def to_columns(self, readings: Floats, out: Floats) -> None:
        out[:, : self._direct] = readings[:, : self._direct]
        if len(self._runs):
            np.minimum.reduceat(readings, self._runs, 1, None, out[:, self._direct :])

    def pose_of(self, body: Body) -> tuple[Floats, Floats]:
        """The position and quaternion of a puppet or a free body, as views that can be written."""
        found = self.model.body(body.name)
        if body.kind == "puppet":
            return self.data.mocap_pos[found.mocapid[0]], self.data.mocap_quat[found.mocapid[0]]
        pose = self.data.joint(found.jntadr[0]).qpos
        return pose[:3], pose[3:]

    def velocity_of(self, body: Body) -> Floats:
        """A free body's linear velocity in the world's axes, and angular in its own, as a view."""
        return self.data.joint(self.model.body(body.name).jntadr[0]).qvel

    def restart(self, joints: Mapping[str, float], poses: Mapping[str, Sequence[float]]) -> None:
        mujoco.mj_resetData(self.model, self.data)
        scene = self.plant.scene
        starts = {scene.joint(name).name: position for name, position in joints.items()}
        for joint in scene.joints.values():
            leader, multiplier, offset = joint.mimic or (joint.name, 1.0, 0.0)
            start = scene.joints[leader].clamp(starts.get(leader, 0.0))
            self.data.joint(joint.name).qpos = multiplier * start + offset
        for name, pose in poses.items():
            position, quaternion = self.pose_of(self.plant.body(name, ("free", "puppet")))
            position[:], quaternion[:] = pose[:3], pose[3:]
