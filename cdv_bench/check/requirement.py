"""A line of the requirements document, and the properties that make it exact."""

from collections.abc import Sequence

from cdv_bench.check.chunk import Reader
from cdv_bench.check.explain import Curve, curves
from cdv_bench.check.monitor import Monitor, Property, SignalProperty
from cdv_bench.check.needs import Needs
from cdv_bench.check.verdict import Judgement, combined
from cdv_bench.core.errors import InputError, caller
from cdv_bench.core.trace import Trace


class Requirement:
    """A requirement's `id` and `text`, as reports show them. It holds if all `properties` do.

    `waived` is the reason why a suite need not trigger it; a failure still counts. `bins` names the
    coverage points, or `point/bin`s, that reports show beside it.
    """

    def __init__(
        self,
        id: str,
        text: str,
        *properties: Property,
        waived: str | None = None,
        bins: Sequence[str] = (),
    ) -> None:
        self.id, self.text, self.properties, self.waived = id, text, properties, waived
        self.bins = (bins,) if isinstance(bins, str) else tuple(bins)
        self.where = caller()
        if problem := self._problem():
            raise InputError(f"requirement {id!r} {problem}", self.where)
        self.needs = Needs.union(claim.needs for claim in properties)
        self._over_signals = [claim for claim in properties if isinstance(claim, SignalProperty)]
        units = {unit for claim in self._over_signals for unit in claim.units}
        self.unit = units.pop() if len(units) == 1 else ""

    def _problem(self) -> str | None:
        if not (self.id and isinstance(self.id, str) and isinstance(self.text, str)):
            return "needs an id and a text, as in Requirement('R1', 'The arm is slow', always(...))"
        if not self.properties or not all(hasattr(claim, "monitor") for claim in self.properties):
            return "needs a whole property, such as always(...) or after(...).expect(..., within=)"
        if self.waived is not None and not (isinstance(self.waived, str) and self.waived.strip()):
            return "can be waived only with a reason"
        return None

    @property
    def reading(self) -> str:
        """The properties over signals, in one line."""
        return "; ".join(map(str, self._over_signals))

    @property
    def sentences(self) -> list[str]:
        """The wording of each property, if there are several to tell apart."""
        return list(map(str, self.properties)) if len(self.properties) > 1 else []

    def monitor(self) -> "RequirementMonitor":
        """A new monitor, to `feed` one trace in chunks and then `finish`."""
        return RequirementMonitor([claim.monitor() for claim in self.properties])

    def judge(self, trace: Trace) -> Judgement:
        """The judgement on a whole trace."""
        monitor = self.monitor()
        monitor.feed(trace)
        return monitor.finish()

    def curves(self, trace: Trace) -> list[Curve]:
        """The signals to plot for this requirement, with their thresholds."""
        return curves((signal for claim in self._over_signals for signal in claim.signals), trace)


class RequirementMonitor:
    """The `monitors` of a requirement's properties, judged as one."""

    def __init__(self, monitors: Sequence[Monitor]) -> None:
        self.monitors = monitors
        self._reader = Reader()

    def feed(self, chunk: Trace) -> None:
        for shared in self._reader.blocks(chunk):
            for monitor in self.monitors:
                monitor.feed(shared)

    def finish(self) -> Judgement:
        return combined([monitor.finish() for monitor in self.monitors])
