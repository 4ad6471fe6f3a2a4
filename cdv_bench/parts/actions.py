"""Ready abstract actions: wait, publish a message, ramp a value."""

from math import ceil
from typing import Any
from weakref import WeakKeyDictionary

from cdv_bench.core.channel import Plain
from cdv_bench.core.errors import InputError
from cdv_bench.generate.actions import Action
from cdv_bench.generate.domains import Domain, Drawn
from cdv_bench.parts.amounts import most_of
from cdv_bench.sim.part import Amount
from cdv_bench.sim.stage import Stage, check_rate

_RAMPS: WeakKeyDictionary[Stage, dict[str, object]] = WeakKeyDictionary()  # the newest, by channel


class Wait(Action):
    """The action `template` lets `seconds` pass: a number, or a domain to draw from."""

    def __init__(self, template: str, seconds: Amount) -> None:
        most_of(seconds)

        def perform(stage: Stage, seconds: Drawn = seconds) -> None:
            stage.sleep(seconds)

        super().__init__(template, perform, draws=_domains(seconds=seconds))


class Publish(Action):
    """Sends a `message` on a `channel`, or what that function gives for the action's own values.

    `template` and the `options`, such as `values` and `draws`, are as for `Action`.
    """

    def __init__(self, template: str, channel: str, message: Plain, **options: Any) -> None:
        def perform(stage: Stage, **chosen: Drawn) -> None:
            stage.publish(channel, message(**chosen) if callable(message) else message)

        super().__init__(template, perform, **options)
        self.channels, self.message = [channel], message
        if isinstance(message, Domain):
            cause = "to draw a message, give draws={'x': ...} and the message lambda x: x"
            raise InputError(cause, self.where)


class Ramp(Action):
    """Sends numbers on a `channel` from `start` to `end` over `seconds`, `rate` times a second.

    Each of the three is a number or a domain. With `wait=False` the next action begins at once.
    A ramp takes over from any that is still running on its channel.
    """

    def __init__(
        self,
        template: str,
        channel: str,
        start: Amount,
        end: Amount,
        seconds: Amount,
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
            stage: Stage, start: Drawn = start, end: Drawn = end, seconds: Drawn = seconds
        ) -> None:
            if wait:
                ramp(stage, start, end, seconds)
            else:
                task = stage.spawn(ramp, stage, start, end, seconds)
                stage.keep_open(lambda: not task.dead)

        super().__init__(template, perform, draws=_domains(start=start, end=end, seconds=seconds))
        self.channels = [channel]


def _domains(**values: Amount) -> dict[str, Domain]:
    return {name: value for name, value in values.items() if isinstance(value, Domain)}
