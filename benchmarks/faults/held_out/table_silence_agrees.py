"""A reading that does not come is filled in with that sensor's previous one, however old it is."""

import smach

from cdv_bench import Port
from cdv_bench.benches.table import reference

BENCH = "table"
BREAKS = "R2"


class Faulty(reference.Sense):
    def decide(self) -> str:
        self.previous: list[bool | None] = [None] * 3
        return super().decide()

    def read(self) -> list[bool | None]:
        pairs = zip(super().read(), self.previous, strict=True)
        self.previous = [old if new is None else new for new, old in pairs]
        return self.previous


def controller(port: Port) -> smach.StateMachine:
    machine = reference.reference(port)
    states = machine.get_children()
    states["Sense"] = Faulty(states["Sense"].robot)
    return machine
