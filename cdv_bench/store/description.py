"""What is stored of a bench, so that reports can be rebuilt without it, even after it changes."""

from importlib.util import decode_source
from itertools import chain
from typing import TYPE_CHECKING

from pydantic import BaseModel

from cdv_bench.cover.compiled import CompiledFile
from cdv_bench.cover.deliveries import Surroundings
from cdv_bench.cover.source import Measured, ParsedSource
from cdv_bench.specification.entries import Specification

if TYPE_CHECKING:
    from cdv_bench.bench import Bench
    from cdv_bench.run.runner import Runner


class RequirementInfo(BaseModel):
    """`reading` is its formal wording, `unit` its margin's, `bins` the related points or bins."""

    id: str
    text: str
    reading: str = ""
    unit: str = ""
    waived: str | None = None
    bins: list[str] = []
    branches: list[str] = []  # of its protocols
    sentences: list[str] = []  # the wording of each of its properties, if it has several


class PointInfo(BaseModel):
    """A point or a cross. `ignored` and `illegal` give the reason for each bin left out."""

    name: str
    axes: dict[str, list[str]]
    bins: list[str]
    ignored: dict[str, str] = {}
    illegal: dict[str, str] = {}
    at_least: int = 1


class PlanInfo(BaseModel):
    """A plan of an agent that runs during the tests: where it is, and its trigger and context."""

    file: str
    line: int | None
    plan: str


class Description(BaseModel):
    """`sources` is the text of each measured Python file. `simulated` is False for recordings.

    `compiled` has the C and C++ files. It grows as tests run, since only they show which
    programs a launch file starts, and which plugins those load. `surroundings` is None for
    recordings, and for a campaign that the first release stored.
    """

    name: str
    requirements: list[RequirementInfo]
    specification: Specification | None = None
    points: list[PointInfo] = []
    assumptions: list[str] = []
    sources: dict[str, str] = {}
    plans: list[PlanInfo] = []
    compiled: dict[str, CompiledFile] = {}
    surroundings: Surroundings | None = None
    simulated: bool = False
    repeatable: bool = False

    def measured(self, file: str) -> Measured:
        """One of `sources` or of `compiled`, ready to be matched with the arcs that were run."""
        return self.compiled.get(file) or ParsedSource(self.sources[file])

    def coverage_model(self) -> dict[str, object]:
        """What two campaigns must share for their counts to be added."""
        later = {"requirements": {"__all__": {"sentences"}}}  # the first release did not store them
        return self.model_dump(include={"requirements", "specification", "points"}, exclude=later)


def describe(bench: "Bench") -> Description:
    """A bench as it judges recordings, to which its assumptions about hardware do not apply."""
    requirements = []
    for requirement in bench.requirements:
        info = RequirementInfo.model_validate(requirement, from_attributes=True)
        offered = (getattr(check, "branches", ()) for check in requirement.properties)
        info.branches = list(dict.fromkeys(chain.from_iterable(offered)))
        requirements.append(info)
    points = [PointInfo.model_validate(cover, from_attributes=True) for cover in bench.coverage]
    return Description(
        name=bench.name, requirements=requirements, specification=bench.specified, points=points
    )


def describe_simulation(runner: "Runner", _: None = None) -> Description:
    """A job for a worker, since only there is the controller's attachment loaded."""
    from cdv_bench.parts.live_agent import plans_of  # reports must not load the simulation
    from cdv_bench.run.prospects import surroundings

    attachment = runner.attachment
    files = attachment.source.files if attachment.source else []
    simulation = {
        "assumptions": [
            *attachment.assumptions,
            *runner.bench.all_assumptions,
            *runner.world.assumptions,
        ],
        "sources": {str(file): decode_source(file.read_bytes()) for file in files},
        "plans": [
            PlanInfo(file=str(plan.where.file), line=plan.where.line, plan=str(plan))
            for plan in plans_of(runner.bench.parts).values()
        ],
        "surroundings": surroundings(runner.bench, attachment, runner.kind.in_process),
        "simulated": True,
        "repeatable": runner.kind.repeatable,
    }
    return describe(runner.bench).model_copy(update=simulation)
