"""What a search reports. A campaign keeps it as the section `search`."""

from pydantic import BaseModel

from cdv_bench.generate.domains import Value


class Generation(BaseModel):
    """Utilities: the best so far, and this generation's mean. None where nothing had one."""

    simulations: int
    best: float | None
    mean: float | None


class WorstCase(BaseModel):
    """`measures` are each objective's mean over the runs; `history` is of the worst run, `test`.

    `target` is the requirement that it is the worst case of, if there are several.
    """

    test: str
    target: str | None = None
    utility: float
    measures: dict[str, float]
    missed: list[str]
    draws: dict[str, Value]
    history: list[str]


class SearchReport(BaseModel):
    """`first_missed` gives, for each goal that was missed, the simulations it took to find that."""

    objective: str
    strategy: str
    simulations: int
    generations: list[Generation]
    worst: list[WorstCase]
    first_missed: dict[str, int]

    def __str__(self) -> str:
        lines = [f"{self.objective} ({self.strategy}, {self.simulations} simulations)"]
        for case in self.worst:
            measures = ", ".join(f"{name} {value:.4g}" for name, value in case.measures.items())
            missed = f"; missed {', '.join(case.missed)}" if case.missed else ""
            lines.append(f"  {case.test}: utility {case.utility:.4g}; {measures}{missed}")
        return "\n".join(lines)
