"""Small robots whose speeds and distances can be worked out by hand."""


def solid(geometry, xyz="0 0 0", rpy="0 0 0", tag="collision"):
    return f'<{tag}><origin xyz="{xyz}" rpy="{rpy}"/><geometry><{geometry}/></geometry></{tag}>'


def hung(name, parent, kind, xyz="0 0 0", axis="0 0 1", inside=""):
    """A link, and a joint of the same name from its parent."""
    return (
        f'<link name="{name}">{inside}</link><joint name="{name}" type="{kind}">'
        f'<parent link="{parent}"/><child link="{name}"/><origin xyz="{xyz}"/>'
        f'<axis xyz="{axis}"/><limit lower="-9" upper="9" effort="500" velocity="20"/></joint>\n'
    )


def written(folder, text):
    (folder / "robot.urdf").write_text(f'<robot name="r">\n{text}</robot>')
    return folder / "robot.urdf"


ROD = 'box size="1 0.02 0.02"'
WHEEL = solid('cylinder radius="0.1" length="0.04"', rpy="1.5707963 0 0")
# Its corners are 0.5 m from the middle of its axle.
CART = (
    '<link name="footprint"/>'
    + hung("chassis", "footprint", "fixed", "0 0 0.1", inside=solid('box size="0.8 0.6 0.1"'))
    + hung("left", "chassis", "continuous", "0 0.25 0", "0 1 0", WHEEL)
    + hung("right", "chassis", "continuous", "0 -0.25 0", "0 1 0", WHEEL)
)


def arm(limb=None):
    """A limb that swings about z, 0.5 m up, with a tool frame 1 m out."""
    limb = solid(ROD, "0.5 0 0") if limb is None else limb
    base = solid('box size="0.1 0.1 0.1"')
    return (
        f'<link name="base">{base}</link>\n'
        + hung("limb", "base", "revolute", "0 0 0.5", inside=limb)
        + hung("tool", "limb", "fixed", "1 0 0")
    )
