"""A gripper that points down from a lift, with a tool between its fingers, over a bench."""

import numpy as np
from movers import solid

from cdv_bench import Part
from cdv_bench.engines.drives import JointDrive

GRAVITY = 9.81
WRIST, PALM, FINGER = 0.7, 0.5, 0.05  # kg; the sensor is between the wrist and the palm
GRIPPER = PALM + 2 * FINGER
LIFT_EFFORT, GRIP_EFFORT = 150.0, 120.0
TOOL = (0.0, 0.0, 1.1)  # its middle. It is a bar 0.3 m long, along x, and 3 cm thick.
OPEN, SHUT = 0.03, 0.0  # the fingers touch the tool at 0.015
BENCH_TOP = 0.8


def _link(name, mass, shape=""):
    inertia = " ".join(f'i{axes}="{mass * 1e-3 * (axes[0] == axes[1])}"' for axes in _TENSOR)
    inertial = f'<inertial><mass value="{mass}"/><inertia {inertia}/></inertial>'
    return f'<link name="{name}">{inertial}{shape}</link>'


def _joint(name, kind, parent, child, xyz="0 0 0", rpy="0 0 0", inside=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}" rpy="{rpy}"/>{inside}</joint>'
    )


def _axis(xyz, effort, velocity, lower=-1.5):
    limit = f'<limit lower="{lower}" upper="1.5" effort="{effort}" velocity="{velocity}"/>'
    return f'<axis xyz="{xyz}"/>{limit}'


_TENSOR = ("xx", "yy", "zz", "xy", "xz", "yz")
_PAD = 'box size="0.06 0.01 0.06"'
_BLOCK = 'box size="0.04 0.04 0.04"'  # its flat face makes more contacts than the arm has joints
# The palm is upside down, so its z points at the floor.
ARM = f"""<robot name="arm"><link name="world"/>
{_link("carriage", 1.0)}{_link("wrist", WRIST, solid(_BLOCK, "-0.4 0 -0.05"))}
{_link("palm", PALM, solid('box size="0.06 0.1 0.02"'))}
{_link("left", FINGER, solid(_PAD, "0 0.005 0"))}{_link("right", FINGER, solid(_PAD, "0 -0.005 0"))}
{_joint("lift", "prismatic", "world", "carriage", "0 0 1.25",
        inside=_axis("0 0 1", LIFT_EFFORT, 1))}
{_joint("tilt", "revolute", "carriage", "wrist", inside=_axis("0 1 0", 100, 2))}
{_joint("mount", "fixed", "wrist", "palm", "0 0 -0.05", "3.141592653589793 0 0")}
{_joint("grip", "prismatic", "palm", "left", "0 0 0.1", inside=_axis("0 1 0", GRIP_EFFORT, 0.1, 0))}
{_joint("twin", "prismatic", "palm", "right", "0 0 0.1",
        inside=_axis("0 -1 0", GRIP_EFFORT, 0.1, 0) + '<mimic joint="grip"/>')}
</robot>"""  # fmt: skip


def _box(name, pose, size, inside=""):
    shape = f'<collision name="box"><geometry><box><size>{size}</size></box></geometry></collision>'
    return f'<link name="{name}"><pose>{pose} 0 0 0</pose>{inside}{shape}</link>'


def cell(folder, mass=1.0, person=(0.6, 0.0), shelf=BENCH_TOP - 0.4):
    """The world's file. A `shelf` is a surface at that height, below the wrist's own block."""
    sides = {"xx": 0.0018, "yy": 0.0909, "zz": 0.0909}
    inertia = "".join(f"<i{axes}>{mass * sides.get(axes, 0) / 12}</i{axes}>" for axes in _TENSOR)
    inertial = f"<inertial><mass>{mass}</mass><inertia>{inertia}</inertia></inertial>"
    (folder / "arm.urdf").write_text(ARM)
    (folder / "cell.sdf").write_text(f"""<sdf version="1.9"><world name="cell">
      <gravity>0 0 {-GRAVITY}</gravity>
      <model name="bench"><static>true</static>
        {_box("top", f"0 0 {BENCH_TOP - 0.05}", "0.5 0.6 0.1")}
        {_box("shelf", f"-0.4 0 {shelf - 0.05}", "0.1 0.1 0.1")}</model>
      <model name="tool"><pose>{" ".join(map(str, TOOL))} 0 0 0</pose>
        {_box("bar", "0 0 0", "0.3 0.03 0.03", inertial)}</model>
      <include><uri>arm.urdf</uri><name>arm</name></include>
      <include><uri>model://person</uri><name>person</name>
        <pose>{person[0]} {person[1]} 0 0 0 3.141592653589793</pose></include>
    </world></sdf>""")
    return folder / "cell.sdf"


class Arm(Part):
    """Starts with the tool in its grip, or else with the tool on the bench. In a test it is a
    function that sets a joint's target, at once or over some seconds."""

    drives = tuple(map(JointDrive, ("lift", "tilt", "grip")))

    def __init__(self, holding=True):
        self.holding = holding

    def arrange(self, draws, joints, poses):
        joints["grip"] = 0.0149 if self.holding else OPEN
        if not self.holding:
            poses["tool"] = (0, 0.2, BENCH_TOP + 0.015, 1, 0, 0, 0)

    def start(self, stage):
        def move(joint, target, seconds=0.0):
            column = stage.command_buffer.columns([f"{joint}.position"])
            start, steps = stage.command_buffer.current(column), max(round(seconds / stage.step), 1)
            share = (1 - np.cos(np.pi * np.arange(1, steps + 1) / steps))[:, None] / 2
            stage.command_buffer.play(column, start + share * (target - start))
            stage.sleep(seconds) if seconds else None

        if self.holding:
            move("grip", SHUT)
        return move
