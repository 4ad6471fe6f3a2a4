"""Bringing lifecycle nodes up, as a launch file or Nav2's lifecycle manager would."""

from collections.abc import Sequence

from cdv_bench.core.errors import ControllerError, InputError
from cdv_bench.ros.steps import peer_of
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage

# From lifecycle_msgs: the state that each transition starts in, and its id.
_BRING_UP = {"configure": ("unconfigured", 1), "activate": ("inactive", 3)}


class LifecycleManager(Part[None]):
    """Configures each of the `nodes` in order as a test starts, and then activates each.

    It uses their own services, so it works with any ROS attachment. A transition that fails, or
    takes over `timeout` seconds, is an error of the test. One that a node made itself is skipped.
    """

    def __init__(self, nodes: str | Sequence[str], timeout: float = 10.0) -> None:
        self.nodes = [nodes] if isinstance(nodes, str) else list(nodes)
        if not (self.nodes and timeout > 0):
            raise InputError("a LifecycleManager needs nodes, and a timeout above 0", self.where)
        self.timeout = timeout
        self.assumptions = [f"The bench configures and activates {', '.join(self.nodes)}."]

    def start(self, stage: Stage) -> None:
        task = stage.spawn(self._bring_up, stage)
        stage.keep_open(lambda: not task.dead)

    def _bring_up(self, stage: Stage) -> None:
        peer = peer_of(stage, self.where)
        for transition, (start, number) in _BRING_UP.items():
            for node in self.nodes:
                state = peer.call(f"{node}/get_state", timeout=self.timeout)["current_state"]
                if state["label"] != start:
                    continue
                request = {"transition": {"id": number}}
                if not peer.call(f"{node}/change_state", request, timeout=self.timeout)["success"]:
                    raise ControllerError(f"{node} failed to {transition}", self.where)
