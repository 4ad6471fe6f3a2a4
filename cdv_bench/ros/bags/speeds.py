"""A frame's speed from a topic of twists or joint states, with the shapes of the bench's world."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cdv_bench.core.trace import Floats
from cdv_bench.engines.plant import Plant
from cdv_bench.engines.probes import SpeedProbe
from cdv_bench.ros.bags import sources
from cdv_bench.ros.bags.signal_map import Entry

if TYPE_CHECKING:
    from cdv_bench.engines.recorded import RecordedSpeed


class SpeedSource:
    """It supplies nothing where the messages leave the speed open, as odometry does an arm's."""

    def __init__(self, plant: Callable[[], Plant], probe: SpeedProbe, entry: Entry) -> None:
        self._plant, self._probe, self._scale = plant, probe, entry.origin.scale
        how = (entry.origin.field, self._scale, entry.where)
        self._pose, self._twist = sources.frame_sources(probe.frame, *how)

    @cached_property
    def _speed(self) -> "RecordedSpeed":
        from cdv_bench.engines.recorded import RecordedSpeed  # MuJoCo is slow to import

        return RecordedSpeed(self._plant(), self._probe)

    @property
    def joints(self) -> list[str]:
        """The joints whose states settle the speed, if any do."""
        scene = self._plant().scene
        bare = {name.partition("/")[2] for name in scene.links}
        return (
            self._speed.joints if self._probe.frame in {*scene.models, *scene.links, *bare} else []
        )

    def __call__(self, message: Any) -> tuple[tuple[str, ...], list[Floats]]:
        is_joints = "name" in message and "velocity" in message
        speeds = self._of_joints(message) if is_joints else self._of_twist(message)
        return ((), []) if speeds is None else (self._probe.columns, [speeds])

    def _of_joints(self, message: Any) -> Floats | None:
        names = {joint.partition("/")[2]: joint for joint in self._speed.joints}
        parts = (sources.named(names, part, self._scale) for part in ("position", "velocity"))
        return self._speed.of_joints(*(dict(zip(*read(message), strict=True)) for read in parts))

    def _of_twist(self, message: Any) -> Floats | None:
        pose, twist = self._pose(message)[1], self._twist(message)[1]
        if not twist:
            return None
        if self._probe.link_origin and self._probe.frame not in self._plant().scene.models:
            return np.linalg.norm(twist[:3], axis=0)
        turn = np.column_stack(pose[3:]) if pose else None
        return self._speed.of_twist(turn, np.column_stack(twist))
