"""Drives worlds/table.sdf by hand, without a bench."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from cdv_bench.benches.table import poses
from cdv_bench.core.files import shipped
from cdv_bench.engines.drives import JointDrive, Puppet
from cdv_bench.engines.probes import DistanceProbe, JointProbe, PoseProbe, VelocityProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene

ENGINES = ["mujoco", pytest.param("gazebo", marks=pytest.mark.gazebo)]
GRIPPER = ("gripper", "left_finger", "right_finger")
STEP = 0.01
HARMONIC = Path(__file__).parents[1] / ".conda-harmonic" / "bin" / "python"


def use_harmonic(monkeypatch):
    if not HARMONIC.exists():
        required = "gazebo" in os.environ.get("CDV_REQUIRE", "")
        (pytest.fail if required else pytest.skip)("not installed: Gazebo Harmonic")
    monkeypatch.setenv("CDV_GAZEBO_PYTHON", str(HARMONIC))


@cache
def table_world(engine):
    joints = (*poses.JOINTS, poses.FINGER)
    moving = ("gripper", "left_hand", *poses.LEGS)
    probes = [
        *map(JointProbe, (*joints, "finger_twin")),
        *map(PoseProbe, moving),
        *map(VelocityProbe, moving[:3]),
        DistanceProbe(("left_hand",), GRIPPER),
        DistanceProbe(("left_hand",), ("leg1",)),
    ]
    drives = [*map(JointDrive, joints), *map(Puppet, ("torso", "head", "left_hand", "right_hand"))]
    return World(load_scene(shipped("worlds/table.sdf")), engine, probes, drives)


class Operator:
    """One test on a world: sends smooth commands and keeps every row."""

    def __init__(self, world, **start):
        self.world = world
        row, self.command = world.reset(**start)
        self.rows = row[None]

    @classmethod
    def at_home(cls, world):
        joints = dict(zip(poses.JOINTS, poses.HOME, strict=True))
        return cls(world, joints=joints | {poses.FINGER: poses.FINGER_OPEN})

    def __getitem__(self, column):
        return self.rows[:, self.world.columns.index(column)]

    def place(self, frame):
        return np.array([self[f"{frame}.{axis}"][-1] for axis in "xyz"])

    def run(self, commands, steps):
        out = np.empty((steps, len(self.world.columns)))
        self.world.step(commands, out)
        self.rows = np.concatenate([self.rows, out])

    def wait(self, seconds):
        self.run(self.command, round(seconds / STEP))

    def set(self, inputs):
        for name, value in inputs.items():
            self.command[self.world.inputs.index(name)] = value

    def ramp(self, inputs, speed):
        """A straight line at `speed` in the input that has furthest to go."""
        start = self.command.copy()
        self.set(inputs)
        steps = int(np.abs(self.command - start).max() / speed / STEP) + 1
        self.run(np.linspace(start, self.command, steps + 1)[1:], steps)

    def arm(self, *waypoints):
        for waypoint in waypoints:
            names = (f"{joint}.position" for joint in poses.JOINTS)
            self.ramp(dict(zip(names, waypoint, strict=True)), 0.22)

    def finger(self, position):
        self.wait(0.1)
        self.ramp({"finger.position": position}, poses.FINGER_SPEED)
        self.wait(0.2)

    def hand(self, place):
        self.ramp({f"left_hand.{axis}": part for axis, part in zip("xyz", place, strict=True)}, 0.5)

    def offer(self, leg):
        self.arm(poses.APPROACH[leg], poses.GRASP[leg])
        self.finger(poses.FINGER_CLOSED)
        self.arm(*poses.LIFT[leg], poses.OFFER)
        self.wait(0.5)

    def put_back(self, leg):
        self.arm(*reversed(poses.LIFT[leg]), poses.GRASP[leg])
        self.finger(poses.FINGER_OPEN)
        self.arm(poses.APPROACH[leg])
