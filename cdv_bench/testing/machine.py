"""A smach machine under test, on a bus of its own."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeAlias

import smach

from cdv_bench.attach import wall_time
from cdv_bench.attach.bus_port import BusPort
from cdv_bench.attach.patching import applied
from cdv_bench.core.bus import Bus
from cdv_bench.core.channel import Channel, Plain
from cdv_bench.core.errors import caller, unknown
from cdv_bench.core.trace import CONTROLLER
from cdv_bench.cover.states import watch_states
from cdv_bench.ros.lockstep.process import Host, Process
from cdv_bench.testing.sandbox import Sandbox
from cdv_bench.testing.subject import Description, Subject

Target: TypeAlias = smach.State | Callable[[BusPort], smach.State]


class MachineUnderTest(Subject):
    """Its behaviours are its states, by label; `Outer/Inner` names one in a nested machine.

    It starts when time first passes, so a test can set it up before. `visited` lists the states
    entered so far, and `outcome` is the machine's once it has ended.
    """

    def __init__(
        self,
        lab: Sandbox,
        target: Target,
        channels: Sequence[Channel],
        isolated: bool,
    ) -> None:
        self.lab = lab
        self.name = CONTROLLER
        self.visited: list[str] = []
        self.outcome: str | None = None
        self._bus = Bus(lab.clock, channels)
        self._port = BusPort(self._bus)
        for channel in channels:
            lab.names.add(channel.name)
            if channel.direction == "output":
                self._bus[channel.name].subscribers.append(partial(self._said, channel))
        lab.closing.enter_context(applied(wall_time.patches()))
        lab.closing.enter_context(watch_states(self.visited.append))
        self.inner = target if isinstance(target, smach.State) else target(self._port)
        if not isolated:
            self._spawn(self._execute, self.name)

    def _said(self, channel: Channel, value: Plain) -> None:
        self.lab.record(self.name, None, channel.name, value, channel.type)

    def _spawn(self, function: Callable[[], object], name: str) -> None:
        """In a simulated process, where the `time` module follows the lab's clock."""
        Process(Host(self.lab.clock, ()), [], (), traced=False).spawn(function, name)

    def _execute(self) -> None:
        self.outcome = self.inner.execute()
        self.lab.stirred.notify()

    def state(self, label: str) -> smach.State:
        """The object of one state."""
        found = self.inner
        for name in label.split("/"):
            children = found.get_children() if isinstance(found, smach.Container) else {}
            if name not in children:
                raise unknown("state", name, children, caller())
            found = children[name]
        return found

    def start_in(self, label: str, **userdata: object) -> None:
        """Begin in this state instead of the first, with these values in the user data."""
        self.state(label)
        container = self.inner
        for name in label.split("/"):
            container.set_initial_state([name], smach.UserData())
            container = container.get_children()[name]
        self._set(userdata)

    def _set(self, userdata: dict[str, object]) -> None:
        for key, value in userdata.items():
            self.inner.userdata[key] = value

    def run(self, label: str, **userdata: object) -> str:
        """Run one state to its end and give its outcome. Its outputs go to `inner.userdata`."""
        __tracebackhide__ = True
        state, data = self.state(label), self.inner.userdata
        self._set(userdata)
        keys = state.get_registered_input_keys(), state.get_registered_output_keys()
        execute = partial(state.execute, smach.Remapper(data, *keys, {}))
        outcome = self.lab.complete(execute, label, self._spawn)
        if outcome not in state.get_registered_outcomes():
            raise AssertionError(f"{label} returned {outcome!r}, which it does not declare")
        return outcome

    def wait_for_outcome(self) -> str | None:
        """Let time pass until the machine ends, and give its outcome."""
        __tracebackhide__ = True
        if not self.lab.wait_until(lambda: self.outcome, self.lab.patience):
            raise AssertionError(f"the machine had not ended after {self.lab.patience:g} s")
        return self.outcome

    def hears(self, name: str) -> bool:
        return name in self._bus.lines and self._bus[name].channel.direction == "input"

    def deliver(self, sender: str, name: str, value: Plain) -> None:
        line = self._bus[name]
        if not line.channel.sampled:
            self.lab.record(sender, None, name, value, line.channel.type)
        line.publish(value, sender)

    def describe(self) -> Description:
        channels = [line.channel for line in self._bus.lines.values()]
        outputs = [channel for channel in channels if channel.direction == "output"]
        inputs = [channel for channel in channels if channel.name in self._port.listened]
        edges = self.inner.get_internal_edges()
        return Description(
            running=self.outcome is None,
            behaviours=list(self.inner.get_children()),
            initial=self.inner.get_initial_states()[0],
            transitions=[(state, outcome, to or outcome) for outcome, state, to in edges],
            publishes={channel.name: channel.type for channel in outputs},
            subscribes={channel.name: channel.type for channel in inputs},
        )
