"""A command is recognised by its last word, to allow for "I am ready". So "not ready" passes."""

from unittest.mock import patch

import smach

from cdv_bench import Port
from cdv_bench.benches.table import reference
from cdv_bench.benches.table.robot import Robot

BENCH = "table"
BREAKS = "R11"


class Faulty(Robot):
    def hear(self, word: str, patience: float) -> bool:
        deadline = self.port.now() + patience
        while (heard := self.voice.take(deadline - self.port.now())) is not None:
            if heard.split()[-1:] == [word]:
                return True
        return False


def controller(port: Port) -> smach.StateMachine:
    with patch.object(reference, "Robot", Faulty):
        return reference.reference(port)
