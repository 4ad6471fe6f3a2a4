"""Parts of a bench that concern the ROS graph."""

import time

from cdv_bench.attach.wall_time import WALL_START
from cdv_bench.core.channel import Plain
from cdv_bench.core.clock import SECOND
from cdv_bench.core.errors import InputError
from cdv_bench.generate.domains import Choice, Domain
from cdv_bench.parts.amounts import amount_text
from cdv_bench.parts.commands import stamp_of
from cdv_bench.parts.wheeled_base import WheeledBase
from cdv_bench.sim.part import Amount, Part
from cdv_bench.sim.stage import Stage

DISCOVERY, COMPUTING = "discovery_delay", "computing_time"


class DiscoveryDelay(Part[None]):
    """In lockstep, a node's new publisher is matched only after `seconds`: a number, or a domain.

    What it publishes before then is lost unless it is latched, as happens over DDS.
    """

    def __init__(self, seconds: Amount) -> None:
        self.draws = {DISCOVERY: seconds if isinstance(seconds, Domain) else Choice([seconds])}
        delay = amount_text(seconds)
        self.assumptions = [f"In ROS lockstep, a new publisher is matched after {delay} s."]

    def start(self, stage: Stage) -> None:
        pass


class SystemClockStamps(Part[None]):
    """The commands to a `base`, which comes earlier in the parts, are stamped by the system clock.

    On a real robot that is the ROS clock too. So each stamp is judged by its age on that clock,
    and a stale one is still an error.
    """

    def __init__(self, base: WheeledBase) -> None:
        if not isinstance(base, WheeledBase):
            raise InputError(f"SystemClockStamps takes a base, not {base!r:.60}", self.where)
        self.base = base
        self.assumptions = [
            f"{base.channels[0]} is stamped by the system clock, which is right only on a robot "
            "that does not use simulated time."
        ]

    def start(self, stage: Stage) -> None:
        stage[self.base].stamp_of = _simulated_stamp


def _simulated_stamp(message: Plain, now: float) -> float:
    """A node's system clock began at zero, began at `WALL_START`, or is the machine's, as it is
    attached. Those are years apart, so a stamp is of the one that it is nearest to."""
    stamp = message.get("header", {}).get("stamp") or now
    age = min((clock - stamp for clock in (now, WALL_START / SECOND + now, time.time())), key=abs)
    # A float of the seconds since 1970 is coarser than a microsecond's tenth.
    return stamp_of({"header": {"stamp": now - round(age, 6)}}, now)


class ComputingTime(Part[None]):
    """Attached as `stepped`, each callback takes `seconds`: a number, or a domain.

    The time is drawn once for each test. It passes before the callback's first message goes out,
    and the callback's thread does nothing else meanwhile.
    """

    def __init__(self, seconds: Amount) -> None:
        self.draws = {COMPUTING: seconds if isinstance(seconds, Domain) else Choice([seconds])}
        self.assumptions = [f"Attached as stepped, each callback takes {amount_text(seconds)} s."]

    def start(self, stage: Stage) -> None:
        pass
