"""What a monitor concludes about one requirement in one test."""

from collections.abc import Sequence
from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict, JsonValue

Verdict = Literal["passed", "failed", "inconclusive", "not_checked"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
_PRECEDENCE: tuple[Verdict, ...] = ("failed", "inconclusive", "passed", "not_checked")


class Failure(BaseModel):
    """The first violation: when (seconds), what, and the values then (None where unknown).

    `cause` has no times or measured values in it, so equal causes mean one kind of failure.
    """

    model_config = ConfigDict(frozen=True)

    time: float
    cause: str
    values: dict[str, JsonValue] = {}


class Stop(BaseModel):
    """A stop that was demanded `at` a time (s), when the robot was doing `speed`.

    It took `seconds`, and a `distance` in `unit`. Unless it `came_to_rest`, the demand or the trace
    ended first, and the stop would have taken more of both.
    """

    model_config = ConfigDict(frozen=True)

    at: float
    speed: float
    seconds: float
    distance: float
    unit: str = ""
    came_to_rest: bool = True


class Judgement(BaseModel):
    """`margin` is how far the test was from failing: finite, and negative exactly on failure.

    It is None where nothing was measured. `warnings` say why a verdict is inconclusive.
    `properties` has each property's own verdict, if the requirement has several.
    """

    model_config = ConfigDict(frozen=True)

    verdict: Verdict
    activations: int = 0
    margin: float | None = None
    failure: Failure | None = None
    warnings: list[str] = []
    covered: list[str] = []
    properties: list[Verdict] = []
    met_unknown: bool = False  # an unknown value kept an obligation from being judged
    stops: list[Stop] = []


def combined(judgements: Sequence[Judgement]) -> Judgement:
    """The judgement on several properties that must all hold."""
    if len(judgements) == 1:
        return judgements[0]
    margins = [judgement.margin for judgement in judgements if judgement.margin is not None]
    failures = [judgement.failure for judgement in judgements if judgement.failure]
    verdict = min((judgement.verdict for judgement in judgements), key=_PRECEDENCE.index)
    margin = min(margins, default=None)
    return Judgement(
        verdict=verdict,
        activations=sum(judgement.activations for judgement in judgements),
        margin=-1.0 if verdict == "failed" and (margin or 0) >= 0 else margin,
        failure=min(failures, key=lambda failure: failure.time, default=None),
        warnings=[warning for judgement in judgements for warning in judgement.warnings],
        covered=[name for judgement in judgements for name in judgement.covered],
        properties=[judgement.verdict for judgement in judgements],
        met_unknown=any(judgement.met_unknown for judgement in judgements),
        stops=[stop for judgement in judgements for stop in judgement.stops],
    )
