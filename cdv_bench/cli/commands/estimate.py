"""`cdv-bench estimate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from cdv_bench.cli.options import (
    Abstract,
    Beliefs,
    BenchName,
    OutputOptions,
    Seed,
    SetupOptions,
    Shrink,
    WorkerOptions,
    grouped,
)
from cdv_bench.core.errors import InputError


def _probability(value: float | None) -> float | None:
    if value is not None and not 0 < value < 1:
        raise BadParameter(f"{value:g} is not a probability between 0 and 1, such as 0.001")
    return value


def _confidence(value: float) -> float:
    """0.05 is the risk that was meant, and would give a bound that is nearly always wrong."""
    if not 0.5 <= value < 1:
        raise BadParameter(f"{value:g} is not from 0.5 to under 1; for 95% write 0.95")
    return value


@dataclass(frozen=True)
class EstimateOptions:
    """What is estimated, how well, and over which tests."""

    requirement: Annotated[
        list[str] | None,
        Option(metavar="ID", help="Estimate this one. Repeatable.  [default: every one]"),
    ] = None
    below: Annotated[
        float | None,
        Option(
            metavar="P", callback=_probability, help="Pass only if each upper bound is under P."
        ),
    ] = None
    confidence: Annotated[
        float, Option(metavar="C", callback=_confidence, help="The confidence of each interval.")
    ] = 0.95
    tests: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            max=10**9,
            help="How many tests.  [default: what --below needs, or 1000; "
            "with --method rare, 2000 for each requirement]",
        ),
    ] = None
    method: Annotated[
        str,
        Option(
            metavar="plain|rare", help="Count failures, or steer towards rare ones by the margin."
        ),
    ] = "plain"
    generator: Annotated[
        str | None,
        Option(metavar="NAME", help="bdi, random or suite.  [default: the first that is declared]"),
    ] = None
    abstract: Abstract = None
    belief: Beliefs = None


@grouped
def estimate(
    bench: BenchName,
    setup: SetupOptions,
    options: EstimateOptions,
    workers: WorkerOptions,
    output: OutputOptions,
    seed: Seed = 0,
    shrink: Shrink = None,
    shard: Annotated[str | None, Option(hidden=True)] = None,
    regression: Annotated[Path | None, Option(hidden=True)] = None,
) -> None:
    """Estimate how likely each requirement is to be violated."""
    from cdv_bench.cli.session import conduct
    from cdv_bench.explore.estimate.command import Estimation
    from cdv_bench.explore.estimate.question import Question
    from cdv_bench.explore.shrink.loop import shrink_in_passing

    if shard is not None:
        raise InputError(
            "an estimate needs all its tests, so it cannot take --shard; use --cluster"
        )
    if regression is not None:
        raise InputError("an estimate needs fresh draws, so it cannot take --regression")
    question = Question(
        options.requirement or (), options.confidence, options.below, options.tests, seed
    )
    source = (options.generator, options.abstract, options.belief or ())
    estimation = Estimation(setup.of(bench), question, options.method, *source)
    with conduct(estimation.header, output, workers) as campaign:
        estimation.run(campaign)
        shrink_in_passing(campaign, shrink)


COMMANDS = [estimate]
