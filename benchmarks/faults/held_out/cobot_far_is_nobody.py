"""The tracker's numbers need only be finite, so people placed absurdly far count as away."""

from collections.abc import Sequence
from math import isfinite

from cdv_bench import Port
from cdv_bench.benches.cobot.reference import Handover, Message

BENCH = "cobot"
BREAKS = "H11"


class Faulty(Handover):
    def accept(self, sensor: str, message: Message, numbers: Sequence[float]) -> bool:
        if sensor == "bodies":  # a distance has no upper limit
            numbers = [number for number in numbers if not isfinite(number)]
        return super().accept(sensor, message, numbers)


def controller(port: Port) -> Handover:
    return Faulty(port)
