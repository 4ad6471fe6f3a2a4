"""State machine coverage over a campaign."""

from cdv_bench.cover.states import Machines, merge_machines
from cdv_bench.run.result import TestResult


class MachineTally:
    def __init__(self) -> None:
        self.machines: Machines = {}
        self.taken_at: dict[str, int] = {}  # the number of the first test to take each transition

    def add(self, result: TestResult, number: int) -> None:
        merge_machines(self.machines, result.states)
        if sum(len(machine.taken) for machine in self.machines.values()) > len(self.taken_at):
            self.taken_at = dict.fromkeys(self._named("taken"), number) | self.taken_at

    @property
    def transitions(self) -> tuple[int, int]:
        """How many were taken, and how many there are."""
        declared = len(self._named("transitions"))
        return declared - len(self.untaken), declared

    @property
    def untaken(self) -> list[str]:
        return [name for name in self._named("transitions") if name not in self.taken_at]

    def _named(self, part: str) -> list[str]:
        return [
            f"{name + ': ' if len(self.machines) > 1 else ''}{state} ({outcome}) → {target}"
            for name, machine in self.machines.items()
            for state, outcome, target in getattr(machine, part)
        ]
