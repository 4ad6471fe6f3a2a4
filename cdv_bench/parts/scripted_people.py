"""The actors of an SDF world, as people who walk their scripts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Floats
from cdv_bench.engines.drives import Puppet
from cdv_bench.parts.body.skeleton import LINKS
from cdv_bench.parts.body.whole_body import WholeBody
from cdv_bench.scene.actors import Script
from cdv_bench.scene.scene import Scene
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage

_SPRINT = 10.0  # m/s: between two trajectories, anything faster is a jump to a new start


class ScriptedPerson(Part[None]):
    """Keeps to the script's places and times, so every test has the same walk."""

    keeps_test_open = False  # a script that loops never ends

    def __init__(self, model: str, script: Script) -> None:
        self.model, self._script, self.where = model, script, script.where
        self.drives = [Puppet(f"{model}/{link}", where=script.where) for link in LINKS]
        self._poses: Floats = np.empty(0)

    def start(self, stage: Stage) -> None:
        buffer = stage.command_buffer
        columns = buffer.columns([name for drive in self.drives for name in drive.columns])
        if len(self._poses) != buffer.remaining:
            body = WholeBody(stage, columns, 1.0, self.model)
            times = np.arange(1, buffer.remaining + 1, dtype=np.float64) * stage.step
            rows, finished = self._script.at(times)
            speeds = np.hypot(*np.diff(rows[:, :2], axis=0).T) / stage.step
            jumps = np.flatnonzero((np.diff(finished) > 0) & (speeds > _SPRINT)) + 1
            self._poses = np.concatenate([body.poses_along(walk) for walk in np.split(rows, jumps)])
        buffer.play(columns, self._poses)


def scripted_people(scene: Scene, parts: Sequence[Part[Any]]) -> list[ScriptedPerson]:
    """One for each actor, but for any that only stands and that the bench's `parts` move."""
    posed = {
        drive.frame.partition("/")[0]: part
        for part in parts
        for drive in part.drives
        if isinstance(drive, Puppet)
    }
    for name, script in scene.scripts.items():
        if name in posed and script.moves:
            cause = f"{name} follows its <script> at {script.where}; remove that to direct it here"
            raise InputError(cause, posed[name].where)
    return [ScriptedPerson(*named) for named in scene.scripts.items() if named[0] not in posed]
