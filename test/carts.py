"""Wheeled robots of each kind, in a world with a floor, and the parts that drive them."""

from math import cos, pi, sin

from cdv_bench import DiffDrive, OmniDrive, SteeredDrive

CORNERS = {"fl": (0.22, 0.25), "fr": (0.22, -0.25), "bl": (-0.22, 0.25), "br": (-0.22, -0.25)}
_TYRE = '<origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.1" length="0.04"/></geometry>'


def link(name, mass, collision="", centre="0 0 0"):
    moments = " ".join(f'i{axis * 2}="{mass / 100}"' for axis in "xyz")
    inertia = f'<mass value="{mass}"/><inertia {moments} ixy="0" ixz="0" iyz="0"/>'
    shape = f"<collision>{collision}</collision>" if collision else ""
    inertial = f'<inertial><origin xyz="{centre}"/>{inertia}</inertial>'
    return f'<link name="{name}_link">{inertial}{shape}</link>'


def joint(name, kind, parent, xyz, axis="0 1 0", more="", yaw=0.0):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}_link"/>'
        f'<child link="{name}_link"/><origin xyz="{xyz}" rpy="0 0 {yaw}"/><axis xyz="{axis}"/>'
        f"{more}</joint>"
    )


def wheel(name, x, y, parent="base", **options):
    return link(name, 1, _TYRE) + joint(name, "continuous", parent, f"{x} {y} 0", **options)


def steered(name, x, y):
    limit = '<limit lower="-0.6" upper="0.6" effort="50" velocity="3"/>'
    hub = joint(f"{name}_steer", "revolute", "base", f"{x} {y} 0", "0 0 1", limit)
    return link(f"{name}_steer", 0.2) + hub + wheel(name, 0, 0, f"{name}_steer")


def arm(effort=200):
    limit = f'<limit lower="-3" upper="3" effort="{effort}" velocity="3"/>'
    bar = '<origin xyz="0.2 0 0"/><geometry><box size="0.4 0.05 0.05"/></geometry>'
    mount = joint("arm", "revolute", "base", "0 0 0.7", "0 1 0", limit)
    return link("arm", 5, bar, "0.3 0 0") + mount


def two_wheels(more=""):
    """Its caster swivels, and trails."""
    fork = link("fork", 0.1) + joint("fork", "continuous", "base", "-0.2 0 -0.05", "0 0 1")
    ball = link("caster", 0.1, '<geometry><sphere radius="0.05"/></geometry>')
    caster = fork + ball + joint("caster", "continuous", "fork", "-0.03 0 0")
    return wheel("fl", 0.15, 0.25, more=more) + wheel("fr", 0.15, -0.25, more=more) + caster


_FOUR = "".join(wheel(name, *place) for name, place in CORNERS.items())
GEAR = {
    "caster": two_wheels(),
    "arm": two_wheels() + arm(),
    "skid": _FOUR,
    "mecanum": _FOUR + '<link name="mecanum"/><joint name="label" type="fixed">'
    '<parent link="base_link"/><child link="mecanum"/></joint>',
    "kiwi": "".join(
        wheel(name, 0.3 * cos(yaw), 0.3 * sin(yaw), yaw=yaw + pi / 2)
        for name, yaw in (("fl", pi / 3), ("back", pi), ("fr", -pi / 3))
    ),
    "car": "".join(
        (steered if name[0] == "f" else wheel)(name, *place) for name, place in CORNERS.items()
    ),
}


def drive_of(kind, **options):
    options = {"radius": 0.1} | options
    if kind == "car":
        return SteeredDrive("cmd_vel", ["bl", "br"], ["fl_steer", "fr_steer"], **options)
    if kind in ("mecanum", "kiwi"):
        return OmniDrive(
            "cmd_vel", ["fl", "back", "fr"] if kind == "kiwi" else [*CORNERS], **options
        )
    sides = (["fl", "bl"], ["fr", "br"]) if kind == "skid" else ("fl", "fr")
    return DiffDrive("cmd_vel", *sides, separation=0.5, **options)


def block(name, pose, size):
    shape = f"<collision name='c'><geometry><box><size>{size}</size></box></geometry></collision>"
    body = f"<static>true</static><pose>{pose}</pose><link name='l'>{shape}</link>"
    return f"<model name='{name}'>{body}</model>"


FLOOR = block("floor", "0 0 -0.5 0 0 0", "40 40 1")


def yard(folder, gear, scenery=FLOOR, pose="0 0 0.13 0 0 0"):
    """A world file. The robot is spawned a little above the floor, as launch files do."""
    body = link("base", 20, '<geometry><box size="0.6 0.3 0.1"/></geometry>')
    (folder / "cart.urdf").write_text(f'<robot name="cart">{body}{GEAR.get(gear, gear)}</robot>')
    robot = f"<include><uri>cart.urdf</uri><name>robot</name><pose>{pose}</pose></include>"
    world = folder / "yard.sdf"
    world.write_text(f"<sdf version='1.9'><world name='yard'>{robot}{scenery}</world></sdf>")
    return world
