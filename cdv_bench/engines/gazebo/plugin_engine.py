"""The Gazebo engine with the user's own plugins and sensors running, and their topics."""

from collections.abc import Iterator

import mujoco

from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Floats
from cdv_bench.engines.engine import CONTROL
from cdv_bench.engines.gazebo.conversions import Fields
from cdv_bench.engines.gazebo.engine import GazeboEngine
from cdv_bench.engines.gazebo.mailbox import Route
from cdv_bench.engines.gazebo.plugin_simulator import Mail, PluginSimulator, Staging
from cdv_bench.engines.gazebo.plugin_world import PluginWorld
from cdv_bench.engines.gazebo.sensor_topics import period_of, topics_of
from cdv_bench.engines.gazebo.simulator import Numbers
from cdv_bench.engines.geometry import Geometry
from cdv_bench.engines.plugins import RENDERED
from cdv_bench.scene.declarations import Declaration


class PluginEngine(GazeboEngine):
    """Topics go by their numbers in the `PluginDrive`, and `sensors` has those on each one."""

    _file: PluginWorld
    _simulator: PluginSimulator
    _outbox: Mail
    _inbox: Mail
    _seen: dict[str, Numbers]
    _file_kind, _simulator_kind = PluginWorld, PluginSimulator

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        assert self.plant.plugins
        scene, plugins = self.plant.scene, self.plant.plugins
        self._topics, self._nanos = plugins.drive.topics, round(self.plant.timestep * SECOND)
        self.sensors: list[list[Declaration]] = [
            [sensor for sensor in plugins.sensors if topic.name in topics_of(scene, sensor)]
            for topic in self._topics
        ]
        self._routes = [
            Route(topic.name, topic.types, topic.to_gazebo, self._periods_of(sensors))
            for topic, sensors in zip(self._topics, self.sensors, strict=True)
        ]
        self._periods = {period for route in self._routes for period in route.periods}

    def send(self, topic: int, fields: Fields) -> None:
        """Publish a message just before the next step."""
        self._outbox.append((topic, fields))

    def receive(self) -> Mail:
        """What has been published since the last call, up to the step before the last one."""
        mail, self._inbox = self._inbox, []
        return mail

    def is_offered(self, topic: int) -> bool:
        return self._simulator.is_offered(topic)

    def is_told_to_move(self) -> bool:
        """A plugin may act at any step, so the world never rests."""
        return True

    def needs_no_physics(self, commands: Floats) -> bool:
        return False

    def _periods_of(self, sensors: list[Declaration]) -> tuple[int, ...]:
        return tuple(period_of(one, self._nanos) for one in sensors if one.kind in RENDERED)

    def _load(self, *arguments: object) -> None:
        self._outbox, self._inbox, self._seen = [], [], {}
        self._file.resize(self.geometry.scales)
        state = self.data.qpos.tolist()
        starts = {one.model: state[one.index :][:7] for one in self._freedoms if not one.joint}
        staging = Staging(self.plant.scene.world_name, self._file.models, starts, self._routes)
        self._simulator.stage(staging, *arguments)
        self._time = self._simulator.start_time()
        for topic in (self._topics[at] for at in self._simulator.unheard()):
            raise InputError(f"no plugin in Gazebo listens to {topic.name}", topic.where)

    def _states(self, controls: Floats) -> Iterator[list[float]]:
        for control in controls:
            self._time += self._nanos
            is_seen = any(self._time % period < self._nanos for period in self._periods)
            commands, self._outbox = self._outbox, []
            state, mail = self._simulator.exchange(
                control[: self._targets].tolist(),
                commands,
                self._sights(control) if is_seen else {},
            )
            self._inbox += mail
            yield state

    def _sights(self, control: Floats) -> dict[str, Numbers]:
        """Where the doubles are at the end of the coming step, in which a sensor looks.

        Those that have not moved are left out."""
        mujoco.mj_setState(self.model, self.data, control, CONTROL)
        self.move_carried()
        earlier, self._seen = self._seen, self._doubled()
        if self.carried:  # a double is sent away when its body is dropped
            return self._seen
        return {name: pose for name, pose in self._seen.items() if earlier.get(name) != pose}
