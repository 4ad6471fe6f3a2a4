"""A shrunk test in a few lines: what was done when, and what came of it."""

from collections.abc import Iterable, Iterator, Mapping

from cdv_bench.explore.shrink.edits import draws_of
from cdv_bench.generate.scenario import Scenario
from cdv_bench.generate.space import Space
from cdv_bench.run.result import TestResult


def story(scenario: Scenario, space: Space, result: TestResult, subject: str) -> list[str]:
    """Only the values that could not be made plain are told, since those are what matters."""
    telling = [draw for draw in draws_of(scenario, space) if not (draw.plain or draw.is_seed)]

    def values(step: int | None) -> str:
        return _listed({draw.name: draw.value for draw in telling if draw.step == step})

    moments: list[tuple[float | None, str]] = [(0.0, f"with {values(None)}")] * bool(values(None))
    starts: Iterator[float] = iter(result.step_starts)
    for index, action in enumerate(scenario.actions):
        moments.append((next(starts, None), _bracketed(action, values(index))))
    return list(_timed([*moments, _ending(result, subject)]))


def _ending(result: TestResult, subject: str) -> tuple[float | None, str]:
    if result.error and result.error.kind == subject:
        return result.simulated_s or None, result.error.message
    failure = result.judgements[subject].failure
    assert failure
    return failure.time, _bracketed(f"{subject} fails: {failure.cause}", _listed(failure.values))


def _timed(moments: Iterable[tuple[float | None, str]]) -> Iterator[str]:
    return (f"{'' if time is None else f'{time:.2f} s':>8}  {text}" for time, text in moments)


def _bracketed(text: str, detail: str) -> str:
    return f"{text} ({detail})" if detail else text


def _listed(values: Mapping[str, object]) -> str:
    return ", ".join(
        f"{name} = {value:.4g}" if isinstance(value, float) else f"{name} = {value}"
        for name, value in values.items()
    )
