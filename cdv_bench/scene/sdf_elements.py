"""SDF's vocabulary: which elements are read, which cannot change a trace, and their values."""

from math import radians

from cdv_bench.core.xml_file import Node
from cdv_bench.scene.elements import SDF_SIZES, TENSOR, moderate, quaternion_pose
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.spelling import check_attributes, check_one_solid

SIZES = SDF_SIZES | {"cone": {"radius": 1, "length": 1}}
_AXIS = ("xyz limit dynamics mimic use_parent_model_frame", "initial_position")
# For each element: the children that are read, then those that cannot change a trace.
_CHILDREN = {
    "world": (
        "include model actor frame joint gravity physics state plugin cdv:world",
        "gui scene light atmosphere magnetic_field spherical_coordinates audio wind road",
    ),
    "include": (
        "uri name pose static placement_frame plugin cdv:arg experimental:params",
        "namespace",
    ),
    "model": (
        "link joint frame model include pose static self_collide plugin",
        "allow_auto_disable enable_wind",
    ),
    "frame": ("pose", ""),
    "link": (
        "pose inertial collision visual sensor gravity kinematic self_collide velocity_decay",
        "light enable_wind must_be_base_link projector audio_sink audio_source battery "
        "particle_emitter",
    ),
    "inertial": ("pose mass inertia density fluid_added_mass", "auto_inertia_params"),
    "inertia": (" ".join(TENSOR), ""),
    "collision": ("pose geometry surface density", "laser_retro max_contacts auto_inertia_params"),
    "visual": (
        "pose geometry material plugin",
        "cast_shadows laser_retro transparency visibility_flags meta",
    ),
    "surface": ("friction bounce contact", "soft_contact"),
    "friction": ("ode", "torsional bullet"),
    "ode": ("mu mu2 slip1 slip2", "fdir1"),
    "mesh": ("uri scale submesh", "convex_decomposition"),
    **{solid: (" ".join(sizes), "") for solid, sizes in SIZES.items()},
    "plane": ("size normal", ""),
    "joint": (
        "parent child pose axis axis2 sensor",
        "physics gearbox_ratio gearbox_reference_body thread_pitch screw_thread_pitch",
    ),
    "axis": _AXIS,
    "axis2": _AXIS,
    "limit": ("lower upper effort velocity", "stiffness dissipation"),
    "dynamics": ("damping friction spring_stiffness", "spring_reference"),
    "mimic": ("multiplier offset reference", ""),
    "actor": ("pose script plugin", "skin animation static"),
    "script": ("loop delay_start trajectory", "auto_start"),  # Gazebo starts every script
    "trajectory": ("waypoint", ""),
    "waypoint": ("time pose", ""),
}
_ATTRIBUTES = {
    "model": ("name", "canonical_link", "placement_frame"),
    "include": ("merge",),
    "frame": ("name", "attached_to"),
    "inertial": ("auto",),
    "mesh": ("optimization",),
}
_CHECKED_WHEN_READ = ("model", "include", "actor")


def checked(node: Node) -> Node:
    """Refuses by name whatever in an element is neither read nor harmless."""
    read, passed_over = (names.split() for names in _CHILDREN[node.tag])
    check_attributes(node, _ATTRIBUTES.get(node.tag, ()))
    for child in node.all("*"):
        if child.tag in read:
            if child.tag in _CHILDREN and child.tag not in _CHECKED_WHEN_READ:
                checked(child)
        elif child.tag not in passed_over and not is_extension(child):
            raise child.error(f"is not supported in <{node.tag}>, which takes: {', '.join(read)}")
    check_one_solid(node)
    return node


def is_extension(node: Node) -> bool:
    """SDF lets any tool add elements under a namespace of its own."""
    return ":" in node.tag and not node.tag.startswith(("cdv:", "xacro:"))


def flag(node: Node, attribute: str | None = None, default: bool = False) -> bool:
    text = node.value(attribute, str(default)).lower()
    if text not in ("true", "false", "1", "0"):
        raise node.error(f"must be true or false, not {text!r}")
    return text in ("true", "1")


def written_pose(owner: Node) -> Pose:
    """The numbers of an element's <pose>, in whichever frame that is relative to."""
    node = owner.optional("pose")
    check_attributes(node, ("relative_to", "frame", "rotation_format", "degrees"))
    form = node.value("rotation_format", "euler_rpy")
    if form == "quat_xyzw":
        x, y, z, *turn = moderate(node, node.numbers(None, 7, (0, 0, 0, 0, 0, 0, 1)))
        return quaternion_pose(node, (x, y, z), turn)
    if form != "euler_rpy":
        raise node.error(f"has the rotation_format {form!r}, and not euler_rpy or quat_xyzw")
    numbers = moderate(node, node.numbers(None, 6, (0,) * 6))
    unit = radians(1) if flag(node, "degrees") else 1.0
    return Pose.from_rpy(numbers[:3], [angle * unit for angle in numbers[3:]])


def relative_to(owner: Node) -> str:
    """The frame that an element's <pose> names, if any."""
    node = owner.optional("pose")
    if node.value("frame", ""):
        raise node.error("has frame=, which SDF 1.7 renamed; write relative_to=")
    return node.value("relative_to", "")


def plain_pose(owner: Node) -> Pose:
    """The pose of an element that cannot name a frame."""
    if relative_to(owner):
        raise owner.child("pose").error(f"cannot be relative_to a frame in this <{owner.tag}>")
    return written_pose(owner)
