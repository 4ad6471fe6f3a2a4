"""Ready abstract actions: wait, publish a message, ramp a value."""

from math import ceil
from typing import Any
from weakref import WeakKeyDictionary

from cdv_bench.core.errors import InputError
from cdv_bench.generate.actions import Action
from cdv_bench.generate.domains import Domain
from cdv_bench.parts.faults import most_of
from cdv_bench.sim.part import Drawn
from cdv_bench.sim.stage import Stage, check_rate

_RAMPS: WeakKeyDictionary[Stage, dict[str, object]] = WeakKeyDictionary()  # the newest, by channel


class Wait(Action):
    """Lets `seconds` pass: a number, or a domain to draw from."""

    def __init__(self, template: str, seconds: Drawn) -> None:
        most_of(seconds)

        def perform(stage: Stage, seconds: Any = seconds) -> None:
            stage.sleep(seconds)

        super().__init__(template, perform, draws=_domains(seconds=seconds))


class Publish(Action):
    """Sends a message, or what a function of the action's own `values` and `draws` gives."""

    def __init__(self, template: str, channel: str, message: Any, **options: Any) -> None:
        def perform(stage: Stage, **chosen: Any) -> None:
            stage.publish(channel, message(**chosen) if callable(message) else message)

        super().__init__(template, perform, **options)
        self.channels, self.message = [channel], message
        if isinstance(message, Domain):
            cause = "to draw a message, give draws={'x': ...} and the message lambda x: x"
            raise InputError(cause, self.where)


class Ramp(Action):
    """Sends numbers from `start` to `end` over `seconds`, `rate` times a second.

    Each of the three is a number or a domain. With `wait=False` the next action begins at once.
    A ramp takes over from any that is still running on its channel.
    """

    def __init__(
        self,
        template: str,
        channel: str,
        start: Drawn,
        end: Drawn,
        seconds: Drawn,
        *,
        rate: float = 10.0,
        wait: bool = True,
    ) -> None:
        most_of(seconds)
        check_rate(rate)

        def ramp(stage: Stage, start: float, end: float, seconds: float) -> None:
            steps = max(ceil(seconds * rate), 1)
            newest = _RAMPS.setdefault(stage, {})
            newest[channel] = this = object()
            stage.publish(channel, float(start))
            for step in range(1, steps + 1):
                stage.sleep(seconds / steps)
                if newest[channel] is not this:
                    return
                stage.publish(channel, start + (end - start) * (step / steps))

        def perform(
            stage: Stage, start: Any = start, end: Any = end, seconds: Any = seconds
        ) -> None:
            if wait:
                ramp(stage, start, end, seconds)
            else:
                stage.spawn(ramp, stage, start, end, seconds)

        super().__init__(template, perform, draws=_domains(start=start, end=end, seconds=seconds))
        self.channels = [channel]


def _domains(**values: Drawn) -> dict[str, Domain]:
    return {name: value for name, value in values.items() if isinstance(value, Domain)}
