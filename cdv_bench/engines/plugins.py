"""Which of a scene's Gazebo plugins run, and what that asks of the plant."""

from collections.abc import Collection, Iterator
from pathlib import Path

from cdv_bench.core.errors import InputError, unknown
from cdv_bench.engines.drives import PluginDrive
from cdv_bench.scene.declarations import Declaration, is_onlooker, plugin_assumptions, system_of
from cdv_bench.scene.model import Model
from cdv_bench.scene.scene import Scene

RENDERED = (
    *("gpu_lidar", "gpu_ray", "camera", "depth_camera", "depth", "rgbd_camera", "rgbd"),
    *("thermal_camera", "thermal", "segmentation", "segmentation_camera", "wideanglecamera"),
)
# The systems that read each type of sensor: their files' and their classes' names.
SENSOR_SYSTEMS = {
    **dict.fromkeys(RENDERED, ("sensors", "Sensors")),
    **{"imu": ("imu", "Imu"), "contact": ("contact", "Contact"), "navsat": ("navsat", "NavSat")},
    "force_torque": ("forcetorque", "ForceTorque"),
    "magnetometer": ("magnetometer", "Magnetometer"),
    "air_pressure": ("air-pressure", "AirPressure"),
}
# The bench starts these itself, once each and in an order that repeats.
_OURS = {"physics", "usercommands", "scenebroadcaster"}
_OURS |= {name.lower() for _, name in SENSOR_SYSTEMS.values()}
# These would open a DDS participant or a port, or write files, outside the bench's control.
_NEVER_RUN = ("ros2control", "websocket", "logrecord", "videorecorder")
# A model's plugins with one of these in their names leave it where it is.
_HARMLESS = ("publisher", "battery", "touch", "thermal", "sensor", "wheelslip", "p3d", "detector")


class Plugins:
    """`running` has each plugin that Gazebo is given, with its model, or None for the world's.

    A plugin that works a `driven` joint is left out, since the bench's own part stands in for it.
    `joints` are left to the plugins, and `links` must not be merged into their parents."""

    def __init__(self, scene: Scene, drive: PluginDrive, driven: Collection[str]) -> None:
        self.drive = drive
        self.running: list[tuple[Model | None, Declaration]] = []
        self.joints: set[str] = set()
        self.links: set[str] = set()
        self._idle: list[Declaration] = []
        owners = {id(one): model for model in scene.models.values() for one in model.declarations}
        plugins = [declared for declared in scene.declarations if declared.tag == "plugin"]
        known = {name for plugin in plugins for name in _names(plugin)}
        if strange := set(drive.without) - known:
            raise unknown("plugin", min(strange), known, drive.where)
        for plugin in plugins:
            if system_of(plugin) not in _OURS:
                self._consider(owners.get(id(plugin)), plugin, driven)
        self.sensors = [declared for declared in scene.declarations if declared.tag == "sensor"]
        felt = ("contact", "force_torque")
        self.links |= {one.link for one in self.sensors if one.link and one.kind in felt}
        self.links = {name for name in self.links if scene.links[name].parent}

    @property
    def assumptions(self) -> list[str]:
        names = dict.fromkeys(plugin.name or plugin.kind for _, plugin in self.running)
        running = [f"Gazebo runs these plugins: {', '.join(names)}."] if names else []
        return [*running, *plugin_assumptions(self._idle)]

    def _consider(self, model: Model | None, plugin: Declaration, driven: Collection[str]) -> None:
        words = {f"{model.name}/{word}" for word in _words(plugin)} if model else set()
        joints = {joint.name for joint in model.joints} if model else set()
        worked = set() if is_onlooker(plugin) else joints & words
        unwanted = not set(self.drive.without).isdisjoint(_names(plugin))
        if unwanted or _mentions(plugin, _NEVER_RUN) or not worked.isdisjoint(driven):
            self._idle.append(plugin)
            return
        if reason := _obstacle(model, plugin):
            advice = f"To leave it out, give GazeboTopics without=[{_names(plugin)[0]!r}]"
            raise plugin.node.error(f"{reason}. {advice}")
        self.running.append((model, plugin))
        self.joints |= worked
        if model and _may_move(plugin):
            self.links |= words & {link.name for link in model.links}
            if model.urdf is None:  # in Gazebo, nothing else holds a caster or a hinge
                self.joints |= joints


def refuse_idle_movers(scene: Scene, moved: Collection[str]) -> None:
    """A model that stood still for want of its plugin would make the test kinder than the world.

    `moved` are the models that the bench's own parts drive."""
    for model in scene.models.values():
        for plugin in model.declarations if model.name not in moved else ():
            if plugin.tag == "plugin" and not plugin.link and _may_move(plugin):
                cause = (
                    f"may move {model.name}, which would stand still here. Run it with GazeboTopics"
                    " and --world gazebo, drive the model with a part, or take the plugin out"
                )
                raise plugin.node.error(cause)


def refusal_on_mujoco(drive: PluginDrive) -> InputError:
    parts = "".join(f"\n  {topic.name}: {topic.replacement}" for topic in drive.topics)
    cause = "GazeboTopics needs --world gazebo. On MuJoCo, these parts would replace its topics:"
    return InputError(cause + parts, drive.where)


def _obstacle(model: Model | None, plugin: Declaration) -> str | None:
    """Why a plugin cannot run."""
    if plugin.kind.startswith("libgazebo_"):
        return "is for Gazebo Classic"
    if plugin.node.all(".//include") or plugin.node.all(".//sdf"):
        return "adds models that the bench would not measure"
    if system_of(plugin) == "mecanumdrive":
        return "needs friction with a direction, which is not simulated; use OmniDrive"
    if model and (lost := _lost_joints(model, plugin)):
        return f"names the joint {lost[0]!r}, which is none of {model.name}'s own moving joints"
    if model and model.fixed and not model.joints and _may_move(plugin):
        return "may move a static model, which the bench would go on measuring where it started"
    return None


def _lost_joints(model: Model, plugin: Declaration) -> list[str]:
    """Gazebo would only warn, and a robot that stands still breaks no speed limit."""
    own = {joint.name.partition("/")[2] for joint in model.joints if "::" not in joint.name}
    settings = (one for one in plugin.node.all("*") if one.tag.endswith(("_joint", "joint_name")))
    named = (one.value(None, "") for one in settings)
    return [name for name in named if name not in own] if _may_move(plugin) else []


def _may_move(plugin: Declaration) -> bool:
    return not (is_onlooker(plugin) or _mentions(plugin, (*_HARMLESS, *_NEVER_RUN)))


def _mentions(plugin: Declaration, words: Collection[str]) -> bool:
    label = f"{plugin.name} {Path(plugin.kind).name}".lower().replace("_", "").replace("-", "")
    return any(word in label for word in words)


def _names(plugin: Declaration) -> list[str]:
    return [plugin.name.rpartition("::")[2], plugin.name, plugin.kind]


def _words(plugin: Declaration) -> Iterator[str]:
    """Any of its settings may be the name of a joint or a link, but a frame's only labels."""
    return ((one.text or "").strip() for one in plugin.node.iter() if "frame" not in one.tag)
