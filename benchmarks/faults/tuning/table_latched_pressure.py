"""Pressure stays trusted once confirmed, like gaze and location. A wobble hides letting go."""

import smach

from cdv_bench import Port
from cdv_bench.benches.table import reference

BENCH = "table"
BREAKS = "R9"


class Faulty(reference.Sense):
    def decide(self) -> str:
        began = self.now()
        doubted = [began] * 3
        trusted: set[int] = set()
        while self.now() < began + reference.DECISION_TIME:
            readings = self.read()
            for sensor, ready in enumerate(readings):
                if not ready:
                    doubted[sensor] = self.now()
                elif self.now() >= doubted[sensor] + reference.CONFIRMATION:
                    trusted.add(sensor)
            if all(readings) and len(trusted) == len(readings):
                return "ready"
        return "timed_out" if None in readings else "withheld"


def controller(port: Port) -> smach.StateMachine:
    machine = reference.reference(port)
    states = machine.get_children()
    states["Sense"] = Faulty(states["Sense"].robot)
    return machine
