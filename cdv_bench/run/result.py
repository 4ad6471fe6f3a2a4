"""All that is kept of one test."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from cdv_bench.check.verdict import Judgement
from cdv_bench.cover.compiled import CompiledFile
from cdv_bench.cover.deliveries import Delivered
from cdv_bench.cover.judge import Findings
from cdv_bench.cover.situations import Feedback
from cdv_bench.cover.states import Machines

MISTAKE = "mistake"  # the kind of error that the bench's own action or agent made


class Error(BaseModel):
    """Why a test could not run its course, such as `exception`, `miswired` or `hang`."""

    kind: str
    message: str
    traceback: str = ""

    @field_validator("message", "traceback", mode="before")
    @classmethod
    def _storable(cls, text: str) -> str:
        """An exception may quote a file name that is not UTF-8."""
        return text.encode(errors="backslashreplace").decode()


class Probed(BaseModel):
    """For `mutate`: the turns of loops, and by file the mutants that could have differed."""

    turns: int
    differing: dict[str, list[int]]


class Sketch(BaseModel):
    """A test's events and, by requirement, plots of its own trace. Times are in seconds."""

    duration: float
    window: tuple[float, float]
    failed_at: dict[str, float]
    events: list[dict[str, object]]
    plots: dict[str, list[dict[str, object]]]


class TestResult(BaseModel):
    """`samples` says when each point's bins were hit, and `step_starts` when each action began.

    Both are in simulated seconds. `code` has each file's arcs, and is None if not measured.
    `compiled` describes the C and C++ files among them, which a store keeps only once.
    `unheard` has the values that verdicts rest on and this test never had, each with the nearest
    that it did have.
    """

    __test__ = False  # not one of pytest's, despite the name
    model_config = ConfigDict(ser_json_inf_nan="strings")  # a measure may be either

    name: str
    status: Literal["passed", "failed", "error"]
    digest: str = ""
    simulated_s: float = 0.0
    judgements: dict[str, Judgement] = {}
    bins: dict[str, list[str]] = {}
    samples: dict[str, list[tuple[float, str]]] = {}
    step_starts: list[float] = []
    cut_off: bool = False  # the bench's duration ran out before the actions did
    code: dict[str, list[tuple[int, int]]] | None = None
    compiled: dict[str, CompiledFile] = Field(default={}, exclude=True, repr=False)
    states: Machines = {}
    plans: list[int] = []  # those that live agents chose, by their place in the description
    measures: dict[str, float] = {}
    unheard: dict[str, str] = {}
    delivered: dict[str, Delivered] | None = None  # by input channel, if that was watched
    notes: list[str] = []  # what a reader must know of a recording, such as that it was cut off
    partly_read: bool = False  # a file of the recording was cut off
    command: list[str] = []  # what gives this result again, if it has no scenario to replay
    sketch: Sketch | None = Field(default=None, exclude=True, repr=False)  # on its way to a report
    probed: Probed | None = None
    feedback: Feedback | None = None
    error: Error | None = None

    @classmethod
    def of(
        cls, name: str, findings: Findings, error: Error | None = None, **others: object
    ) -> "TestResult":
        """A test that an error cut short has passed nothing, though it may have failed."""
        judgements = findings.judgements
        if error:
            judgements = {key: _cut_short(judgement) for key, judgement in judgements.items()}
        failed = any(judgement.verdict == "failed" for judgement in judgements.values())
        status = "error" if error else "failed" if failed else "passed"
        found = {**findings._asdict(), "judgements": judgements}
        return cls.model_validate(dict(name=name, status=status, error=error, **found, **others))


def _cut_short(judgement: Judgement) -> Judgement:
    properties = ["inconclusive" if own == "passed" else own for own in judgement.properties]
    judgement = judgement.model_copy(update={"properties": properties})
    if judgement.verdict != "passed":
        return judgement
    warnings = [*judgement.warnings, "the test ended in an error"]
    return judgement.model_copy(update={"verdict": "inconclusive", "warnings": warnings})
