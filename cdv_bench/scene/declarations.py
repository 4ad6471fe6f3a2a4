"""The <sensor> and <plugin> elements of a world's files, kept as they were written."""

from collections.abc import Iterator, Sequence
from copy import copy
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import tostring

from cdv_bench.core.errors import Where
from cdv_bench.core.xml_file import Node
from cdv_bench.scene.pose import ORIGIN, Pose

# Gazebo's systems that only run the simulator or report on it, by their names in lower case.
_ONLOOKERS = frozenset(
    (
        *("physics", "usercommands", "scenebroadcaster", "sensors", "imu", "contact", "navsat"),
        *("forcetorque", "altimeter", "magnetometer", "airpressure", "logrecord", "label"),
        *("posepublisher", "jointstatepublisher", "odometrypublisher"),
    )
)


class Declaration(NamedTuple):
    """A sensor or a plugin. `node` is its element, in which every child knows its line.

    `link` is the one that it is on, as `model/link`, and `pose` is in that link's frame. A sensor
    on a joint has that `joint`, and the joint's child as its link."""

    node: Node
    link: str | None = None
    pose: Pose = ORIGIN
    joint: str | None = None

    @property
    def tag(self) -> str:
        """sensor or plugin."""
        return self.node.tag

    @property
    def name(self) -> str:
        return self.node.value("name", "")

    @property
    def kind(self) -> str:
        """A sensor's type, or a plugin's file name."""
        return self.node.value("type" if self.tag == "sensor" else "filename", "")

    @property
    def where(self) -> Where:
        return self.node.where

    @property
    def xml(self) -> str:
        """Its source, with any xacro expanded."""
        alone = copy(self.node)
        alone.tail = None
        return tostring(alone, encoding="unicode")


def plugins_of(node: Node, link: str | None = None) -> list[Declaration]:
    return [Declaration(plugin, link) for plugin in node.all("plugin")]


def system_of(plugin: Declaration) -> str:
    """The name of its class, in lower case."""
    return plugin.name.rpartition("::")[2].lower()


def is_onlooker(plugin: Declaration) -> bool:
    return system_of(plugin) in _ONLOOKERS


def plugin_assumptions(declarations: Sequence[Declaration]) -> Iterator[str]:
    """A sentence for the report on the plugins that might have moved something."""
    names = {
        f"{plugin.name or plugin.kind} ({Path(plugin.where.file).name})": None
        for plugin in declarations
        if plugin.tag == "plugin" and not is_onlooker(plugin)
    }
    if names:
        yield f"These plugins are not run: {', '.join(names)}."
