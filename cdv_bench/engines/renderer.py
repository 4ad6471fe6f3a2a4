"""Colour pictures of the world's visuals, drawn by MuJoCo through OpenGL with no screen."""

import os
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple
from unittest.mock import patch

import mujoco
import numpy as np
from numpy.typing import NDArray

from cdv_bench.core.errors import InputError, Where
from cdv_bench.core.trace import Floats
from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.mjcf import geom_size
from cdv_bench.engines.plant import Body
from cdv_bench.engines.rays import Mount
from cdv_bench.engines.sizes import Sizes
from cdv_bench.scene.model import Shape
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.scene import visible

if TYPE_CHECKING:
    from mujoco.egl import GLContext

TO_GET_COLOUR = "Run `pip install pyopengl` and `sudo apt install libegl1 libgl1 libgl1-mesa-dri`."
# Each light's direction, and its ambient and diffuse shares of full brightness. They are askew and
# nearly opposed, so that the six faces of a box all differ and none is overexposed.
_LIGHTS = (((-0.5, 0.3, -0.8), 0.55, 0.45), ((0.8, -0.4, 0.2), 0.0, 0.2))


class Pinhole(NamedTuple):
    """A camera's size and intrinsics, in pixels. The first pixel's middle is at (0, 0)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    def rays(self) -> Floats:
        """(height, width, 3): the point of each pixel at a depth of 1, in the optical frame."""
        right = (np.arange(self.width) - self.cx) / self.fx
        down = (np.arange(self.height) - self.cy) / self.fy
        return np.stack(np.broadcast_arrays(right, down[:, None], 1.0), axis=2)


@cache
def _context() -> "GLContext":
    """One for the process. Mesa is kept to one thread, since the workers fill the cores."""
    with patch.dict(os.environ, LP_NUM_THREADS="0", PYOPENGL_PLATFORM="egl"):
        from mujoco.egl import GLContext

        context = GLContext(1, 1)
        context.make_current()
    return context


def driver() -> str:
    """The name of what draws. Raises whatever OpenGL does if there is nothing."""
    _context()
    from OpenGL import GL

    return GL.glGetString(GL.GL_RENDERER).decode()


class Renderer:
    """The view from an optical frame at a `pose` on a link, between two `depths` in metres.

    It has a model of its own that holds only visuals, so drawing costs the physics nothing.
    """

    def __init__(
        self,
        geometry: Geometry,
        link: str,
        pose: Pose,
        pinhole: Pinhole,
        depths: tuple[float, float],
        where: Where | None = None,
    ) -> None:
        try:
            self._gl = _context()
        except Exception as error:  # a missing library or driver shows as any of several kinds
            raise InputError(f"a Camera needs OpenGL ({error}). {TO_GET_COLOUR}", where) from None
        self._geometry, self._mount = geometry, Mount(geometry, link, pose)
        casing = self._mount.link if self._mount.is_casing else None
        self._model = model = _visuals(geometry, casing, pose, pinhole)
        self._data, self._sizes = mujoco.MjData(model), Sizes(model, geometry.plant)
        self._bodies = np.array([geometry.model.body(b.name).id for b in geometry.plant.bodies])
        self._scene = mujoco.MjvScene(model, model.ngeom + 1)
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = False
        self._scene.flags[mujoco.mjtRndFlag.mjRND_REFLECTION] = False
        self._scene.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = False
        self._options, self._camera = mujoco.MjvOption(), mujoco.MjvCamera()
        self._camera.type, self._camera.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        self._pinhole, self._depths = pinhole, depths
        self._eyes = list(self._scene.camera)
        self._gl.make_current()
        self._resources = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._resources)
        self._viewport = mujoco.MjrRect(0, 0, pinhole.width, pinhole.height)
        self._bottom_up = np.empty((pinhole.height, pinhole.width, 3), np.uint8)
        self._site = geometry.data.site(self._mount.link)

    def picture(self) -> NDArray[np.uint8]:
        """(height, width, 3) of red, green and blue, from the top left."""
        world, data = self._geometry, self._data
        if world.scales != self._sizes.scales:
            self._sizes.set(world.scales)
        world.data.xpos.take(self._bodies, 0, data.mocap_pos[:-1])
        world.data.xquat.take(self._bodies, 0, data.mocap_quat[:-1])
        data.mocap_pos[-1] = self._site.xpos
        mujoco.mju_mat2Quat(data.mocap_quat[-1], self._site.xmat)
        self._gl.make_current()
        self.draw_bare()
        return self._bottom_up[::-1].copy()

    def draw_bare(self) -> None:
        """MuJoCo's own work, of the last poses. It is also the yardstick of benchmarks."""
        model, data, scene = self._model, self._data, self._scene
        mujoco.mj_kinematics(model, data)
        mujoco.mj_camlight(model, data)
        everything = mujoco.mjtCatBit.mjCAT_ALL
        mujoco.mjv_updateScene(model, data, self._options, None, self._camera, everything, scene)
        self._set_frustum()
        mujoco.mjr_render(self._viewport, scene, self._resources)
        mujoco.mjr_readPixels(self._bottom_up, None, self._viewport, self._resources)

    def _set_frustum(self) -> None:
        """Its sides are where the picture's edges meet the near plane."""
        (width, height, fx, fy, cx, cy), (near, far) = self._pinhole, self._depths
        for eye in self._eyes:
            eye.frustum_near, eye.frustum_far = near, far
            eye.frustum_top = near * (cy + 0.5) / fy
            eye.frustum_bottom = near * (cy + 0.5 - height) / fy
            eye.frustum_width = near * width / 2 / fx
            eye.frustum_center = near * (width / 2 - cx - 0.5) / fx


def _visuals(geometry: Geometry, casing: str | None, eye: Pose, pinhole: Pinhole) -> mujoco.MjModel:
    """A posed body for each of the plant's, and then one for the camera's link."""
    spec = mujoco.MjSpec()
    spec.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_FALSE
    spec.visual.global_.offwidth, spec.visual.global_.offheight = pinhole.width, pinhole.height
    spec.visual.quality.offsamples = spec.visual.quality.shadowsize = 0
    spec.visual.headlight.active = 0
    for direction, ambient, diffuse in _LIGHTS:
        spec.worldbody.add_light(
            type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL,
            dir=direction,
            ambient=[ambient] * 3,
            diffuse=[diffuse] * 3,
            specular=[0.0] * 3,
            castshadow=False,
        )
    for body in geometry.plant.bodies:
        posed = spec.worldbody.add_body(name=body.name, mocap=True)
        for link, pose in body.links:
            for shape in visible(link) if link.name != casing else ():
                _add_visual(spec, posed, body, replace(shape, pose=pose @ shape.pose))
    eye @= Pose(qw=0.0, qx=1.0)  # MuJoCo's cameras look along -z, with y up
    spec.worldbody.add_body(mocap=True).add_camera(pos=eye[:3], quat=eye[3:])
    return spec.compile()


def _add_visual(spec: mujoco.MjSpec, posed: mujoco.MjsBody, body: Body, shape: Shape) -> None:
    kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
    geom = posed.add_geom(type=kind, pos=shape.pose[:3], quat=shape.pose[3:], rgba=shape.rgba)
    geom.contype = geom.conaffinity = 0
    if not shape.mesh:
        size = (*(side / 2 for side in shape.size), 1.0) if shape.kind == "plane" else None
        geom.size = (*(size or geom_size(shape)), 0.0, 0.0)[:3]
        return
    triangles = shape.mesh.surface.triangles
    # The backs of triangles are not drawn, which lets a camera see out of a robot's shell. A wall
    # that is one sheet must show from both sides, and MuJoCo takes no lone triangle.
    if (body.kind == "fixed" and not body.model.joints) or len(triangles) == 1:
        triangles = np.concatenate([triangles, triangles[:, ::-1]])
    geom.meshname = f"mesh{len(spec.meshes)}"
    spec.add_mesh(
        name=geom.meshname,
        uservert=triangles.ravel(),
        userface=np.arange(3 * len(triangles)),
        inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,
    )
