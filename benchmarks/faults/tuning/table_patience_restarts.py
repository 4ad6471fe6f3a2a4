"""The wait for "ready" is timed from the last thing heard, so that talk can prolong it for ever."""

import smach

from cdv_bench import Port
from cdv_bench.benches.table import reference

BENCH = "table"
BREAKS = "R6"


class Faulty(reference.AwaitReady):
    def execute(self, userdata: smach.UserData) -> str:
        while (heard := self.robot.voice.take(reference.READY_PATIENCE)) is not None:
            if heard == "ready":
                return "ready"
        self.robot.say("timed_out")
        return "timed_out"


def controller(port: Port) -> smach.StateMachine:
    machine = reference.reference(port)
    states = machine.get_children()
    states["AwaitReady"] = Faulty(states["AwaitReady"].robot)
    return machine
