"""A yard whose geometry is easy to work by hand, with a turntable to mount sensors on.

The turntable's `head` is 1 m above the origin, and turns about z. The face of a red wall is at
x = 3. A green cube of 0.5 m has its near face at x = 1.75, centred on y = 0.5 and z = 1.
"""

from math import pi

import numpy as np
from rehearsal import rehearse

from cdv_bench import Channel, Part
from cdv_bench.engines.drives import JointDrive

GRAVITY = 9.8
TYPES = {
    **{"depth": "Image", "colour": "Image", "cloud": "PointCloud2", "info": "CameraInfo"},
    **{"imu": "Imu", "range": "Range", "scan": "LaserScan"},
}
CHANNELS = [
    *(Channel(n, f"/{n}", f"sensor_msgs/{t}", "input", sampled=True) for n, t in TYPES.items()),
    Channel("bump", "/bump", "std_msgs/Bool", "input", field="data", sampled=True),
]
OPTICAL_RPY = f"{-pi / 2} 0 {-pi / 2}"


def solid(size, pose="0 0 0 0 0 0", colour="0.5 0.5 0.5"):
    shape = f"<pose>{pose}</pose><geometry><box><size>{size}</size></box></geometry>"
    material = f"<material><diffuse>{colour} 1</diffuse></material>"
    return f'<collision name="c">{shape}</collision><visual name="v">{shape}{material}</visual>'


def block(name, size, place, colour="0.5 0.5 0.5"):
    link = f'<link name="{name}_link">{solid(size, colour=colour)}</link>'
    return f'<model name="{name}"><static>true</static><pose>{place} 0 0 0</pose>{link}</model>'


def yard(folder, more="", sensors="", links=""):
    """`sensors` go on the head, `links` in the turntable's model, and `more` in the world."""
    path = folder / "yard.sdf"
    path.write_text(f"""<sdf version="1.9"><world name="yard"><gravity>0 0 -{GRAVITY}</gravity>
<include><uri>model://floor</uri></include>
{block("wall", "0.2 20 6", "3.1 0 3", "1 0 0")}{block("cube", "0.5 0.5 0.5", "2 0.5 1", "0 1 0")}
<model name="robot"><link name="post"/>
<joint name="bolt" type="fixed"><parent>world</parent><child>post</child></joint>
<link name="head"><pose>0 0 1 0 0 0</pose>{solid("0.1 0.1 0.1")}{sensors}</link>
<joint name="pan" type="continuous"><parent>post</parent><child>head</child>
<axis><xyz>0 0 1</xyz><limit><effort>1000</effort></limit></axis></joint>{links}</model>
{more}</world></sdf>""")
    return path


def on_head(name, pose, shapes=""):
    """A link that is fixed to the head."""
    return (
        f'<link name="{name}"><pose relative_to="head">{pose}</pose>{shapes}</link><joint '
        f'name="{name}_joint" type="fixed"><parent>head</parent><child>{name}</child></joint>'
    )


class Turning(Part):
    """Turns the head at `speed` rad/s, from the angle `start`."""

    drives = (JointDrive("pan", "velocity"),)

    def __init__(self, speed=0.0, start=0.0):
        self.speed, self.angle = speed, start

    def arrange(self, draws, joints, poses):
        joints["pan"] = self.angle

    def start(self, stage):
        buffer = stage.command_buffer
        buffer.play(buffer.columns(self.drives[0].columns), np.array([[self.speed]]))


class Heard(Part, dict):
    """Each channel's messages, and then the `trace`."""

    __hash__ = Part.__hash__

    def start(self, stage):
        for name, line in stage.bus.lines.items():
            line.subscribers.append(self.setdefault(name, []).append)


def listen(scene, *parts, seconds=0.01, seed=1, channels=CHANNELS, draws=(), **options):
    heard = Heard()
    draws = {f"{channel.name}.seed": seed for channel in channels} | dict(draws)
    _, heard.trace = rehearse(
        heard, *parts, scene=scene, channels=channels, seconds=seconds, draws=draws, **options
    )
    return heard
