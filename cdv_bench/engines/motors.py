"""Joint servos for MuJoCo, from its own actuators, so that they cost no Python in a step.

Each is a cascade, like a real drive's. The first actuator turns the target into a demand for speed,
within the joint's rated speed. The second is the velocity feedback. The joint limits their sum to
its rated effort.
"""

from math import isfinite
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.elements import add
from cdv_bench.engines.plant import Plant

# Gains per unit of inertia, in steps: no overshoot, and 3.4 steps behind the target. Much more
# damping than 1 chatters wherever the effort limit makes a step explicit.
_DAMPING, _STIFFNESS = 1.2, 0.35
LAG_STEPS = _DAMPING / _STIFFNESS
# A joint whose load can grow past _MOST_MISMATCH times that of the zero pose gets a motor with
# _MOTOR_SHARE of its heaviest load's inertia, and is tuned for _LOAD_SHARE of that load.
_MOST_MISMATCH, _MOTOR_SHARE, _LOAD_SHARE, _POSES = 2.0, 0.7, 0.45, 64
_SPIN_UP_STEPS = 2  # to its rated speed, at its rated effort
_LEAST_ARMATURE = {"prismatic": 3.0, "revolute": 0.01, "continuous": 0.01}


def add_motors(root: Element, plant: Plant) -> None:
    """The first controls are the servos' targets. The others stay at zero."""
    for joint in plant.servos:
        node = add(root, "actuator/general", joint=joint.name, biastype="affine")
        node.attrib.update(forcerange="-1 1")
        if plant.mode(joint) == "position" and isfinite(joint.lower):
            node.set("ctrlrange", f"{joint.lower} {max(joint.upper, joint.lower + 1e-9)}")
    for joint in plant.servos:
        add(root, "actuator/general", joint=joint.name, biastype="affine")


def tune_motors(model: mujoco.MjModel, plant: Plant) -> None:
    """Gives each joint a geared motor's inertia, and gains to match, so that it is stiff and stable
    at any step, whatever its links weigh."""
    step, servos = plant.timestep, plant.servos
    dofs = [model.joint(joint.name).dofadr[0] for joint in servos]
    for joint, dof in zip(servos, dofs, strict=True):
        rated = joint.effort * _SPIN_UP_STEPS * step / joint.velocity
        least = max(model.dof_M0[dof], _LEAST_ARMATURE[joint.kind])
        if plant.mode(joint) == "velocity" and not plant.scene.model_of(joint).fixed:
            least = max(least, _vehicle_inertia(model, model.dof_bodyid[dof]))
        model.dof_armature[dof] = max(rated if isfinite(rated) else 0, least)
    mujoco.mj_setConst(model, mujoco.MjData(model))
    inertias = _design_inertias(model, plant, dofs)
    mujoco.mj_setConst(model, mujoco.MjData(model))
    for index, (joint, inertia) in enumerate(zip(servos, inertias, strict=True)):
        damping, stiffness = _DAMPING * inertia / step, _STIFFNESS * inertia / step**2
        by_position = plant.mode(joint) == "position"
        model.actuator_gainprm[index, 0] = stiffness if by_position else damping
        model.actuator_biasprm[index, 1] = -stiffness if by_position else 0.0
        model.actuator_forcerange[index] *= damping * joint.velocity
        model.actuator_biasprm[len(servos) + index, 2] = -damping


def _design_inertias(model: mujoco.MjModel, plant: Plant, dofs: list[int]) -> Floats:
    """What to tune each joint for. An arm's zero pose is often upright, where its first joint has
    next to nothing to turn; tuned for that, it would ring when the arm is stretched out."""
    motors, at_zero = model.dof_armature[dofs], model.dof_M0[dofs]
    most = _heaviest(model, plant)[dofs] - motors
    ringing = most + motors > _MOST_MISMATCH * at_zero
    ringing &= np.array([plant.mode(joint) == "position" for joint in plant.servos], dtype=bool)
    model.dof_armature[dofs] = np.where(ringing, np.maximum(motors, _MOTOR_SHARE * most), motors)
    return np.where(ringing, model.dof_armature[dofs] + _LOAD_SHARE * most, at_zero)


def _heaviest(model: mujoco.MjModel, plant: Plant) -> Floats:
    """Each degree of freedom's greatest inertia, motor included, over a fixed sample of poses."""
    data, random = mujoco.MjData(model), np.random.default_rng(0)
    joints = [joint for joint in plant.scene.joints.values() if isfinite(joint.lower)]
    places = [model.joint(joint.name).qposadr[0] for joint in joints]
    most, diagonal = np.zeros(model.nv), model.M_rowadr + model.M_rownnz - 1
    for _ in range(_POSES):
        data.qpos[places] = [random.uniform(joint.lower, joint.upper) for joint in joints]
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_makeM):
            stage(model, data)
        most = np.maximum(most, data.M[diagonal])
    return most


def _vehicle_inertia(model: mujoco.MjModel, wheel: int) -> float:
    """The whole robot's mass, as a wheel that moves it feels it."""
    radius = model.geom_rbound[model.geom_bodyid == wheel].max(initial=0.0)
    return model.body_subtreemass[model.body_rootid[wheel]] * radius**2
