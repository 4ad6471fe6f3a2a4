"""The flag that a sensor was silent is never reset, so later refusals are reported as time-outs."""

import smach

from cdv_bench import Port
from cdv_bench.benches.table import reference

BENCH = "table"
BREAKS = "R14"


class Faulty(reference.Sense):
    is_silent = False

    def decide(self) -> str:
        outcome = super().decide()
        self.is_silent |= outcome == "timed_out"
        return "timed_out" if outcome != "ready" and self.is_silent else outcome


def controller(port: Port) -> smach.StateMachine:
    machine = reference.reference(port)
    states = machine.get_children()
    states["Sense"] = Faulty(states["Sense"].robot)
    return machine
