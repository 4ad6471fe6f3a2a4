"""Parts of a bench that concern the ROS graph."""

from cdv_bench.generate.domains import Choice, Domain
from cdv_bench.parts.faults import amount_text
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
