"""The speed of a model's fastest point, from what a recording says of its base or its joints."""

from collections.abc import Mapping
from functools import cached_property

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.plant import Body, Plant
from cdv_bench.engines.probes import SpeedProbe
from cdv_bench.engines.speeds import Cloud, Fastest, clouds


class RecordedSpeed:
    """Each method gives m/s for each sample, or None if that much does not settle the speed.

    `joints` are those that settle it, which only those of a bolted model can.
    """

    def __init__(self, plant: Plant, probe: SpeedProbe) -> None:
        self._plant, self._probe = plant, probe
        self._clouds = clouds(plant, probe)
        chain: dict[str, Body] = {}
        for cloud in self._clouds:
            body: Body | None = plant.placed[cloud.frame][0]
            while body:
                chain[body.name], body = body, body.parent
        bolted = all(body.kind in ("fixed", "jointed") for body in chain.values())
        self._moving = [body.joint for body in chain.values() if body.joint and bolted]
        self.joints = sorted({j.mimic.joint if j.mimic else j.name for j in self._moving})

    def of_twist(self, turn: Floats | None, twist: Floats) -> Floats | None:
        """From rows of the probe's frame's quaternion, and of its velocities in the world's axes.

        With no quaternion, it is the greatest that any heading would give.
        """
        link = self._plant.scene.link(self._probe.frame)
        body, pose = self._plant.placed[link.name]
        if [cloud.frame for cloud in self._clouds] not in ([link.name], [body.name]):
            return None
        balls = self._clouds[0].balls.copy()
        if self._clouds[0].frame != link.name:
            balls[:, :3] = (balls[:, :3] - pose[:3]) @ pose.rotation
        if turn is not None:
            return Fastest([Cloud(link.name, balls)])(np.hstack([turn, twist])[None])[0]
        linear, angular = (np.linalg.norm(part, axis=1) for part in np.hsplit(twist, 2))
        level = (twist[:, 3:5] == 0).all(axis=1)  # then a point's height adds nothing
        flat, full = ((np.linalg.norm(balls[:, :n], axis=1) + balls[:, 3]).max() for n in (2, 3))
        return linear + angular * np.where(level, flat, full)

    def of_joints(
        self, positions: Mapping[str, Floats], velocities: Mapping[str, Floats]
    ) -> Floats | None:
        """From each joint's samples, by its full name."""
        if not self.joints or not all(j in positions and j in velocities for j in self.joints):
            return None
        geometry, samples = self._geometry, len(positions[self.joints[0]])
        model, data = geometry.model, geometry.data
        qpos, qvel = np.tile(model.qpos0, (samples, 1)), np.zeros((samples, model.nv))
        for joint in self._moving:
            leader, multiplier, offset = joint.mimic or (joint.name, 1.0, 0.0)
            found = model.joint(joint.name)
            qpos[:, found.qposadr[0]] = multiplier * positions[leader] + offset
            qvel[:, found.dofadr[0]] = multiplier * velocities[leader]
        readings = np.empty((samples, model.nsensordata))
        for index in range(samples):
            data.qpos, data.qvel = qpos[index], qvel[index]
            for stage in _STAGES:
                stage(model, data)
            readings[index] = data.sensordata
        speeds = np.empty((samples, 1))
        geometry.to_columns(readings, speeds)
        return speeds[:, 0]

    @cached_property
    def _geometry(self) -> Geometry:
        geometry = Geometry(self._plant, [self._probe])
        geometry.model.opt.enableflags = 0  # nothing sleeps
        return geometry


_STAGES = (
    mujoco.mj_kinematics,
    mujoco.mj_comPos,
    mujoco.mj_comVel,
    mujoco.mj_sensorPos,
    mujoco.mj_sensorVel,
)
