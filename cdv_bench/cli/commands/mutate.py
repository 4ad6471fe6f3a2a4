"""`cdv-bench mutate` and `cdv-bench mutate-pytest`."""

from contextlib import closing
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cdv_bench.cli.options import (
    BenchName,
    GeneratorOptions,
    OutputOptions,
    Seed,
    SetupOptions,
    WorkerOptions,
    grouped,
    percentage,
)
from cdv_bench.core.errors import InputError

if TYPE_CHECKING:
    from cdv_bench.explore.mutation.score import Scoring


@dataclass(frozen=True)
class MutantOptions:
    """Which mutants are tried, and what score is enough."""

    only: Annotated[
        list[str] | None, Option(metavar="FILE", help="Mutate only this file. Repeatable.")
    ] = None
    operator: Annotated[
        list[str] | None, Option(metavar="NAME", help="Use only this operator. Repeatable.")
    ] = None
    mutant: Annotated[
        list[str] | None,
        Option(metavar="ID", help="Try only mutants with this id, or part of one. Repeatable."),
    ] = None
    survivors: Annotated[
        Path | None, Option(metavar="PATH", help="Try only the survivors of these earlier results.")
    ] = None
    sample: Annotated[
        int | None, Option(metavar="N", min=1, help="Try N mutants, chosen by the seed.")
    ] = None
    min_score: Annotated[
        float | None,
        Option(
            metavar="PERCENT", min=0, max=100, callback=percentage, help="Fail on a lower score."
        ),
    ] = None
    check_equivalents: Annotated[
        bool, Option("--check-equivalents", help="Run marked mutants too; fail if one is killed.")
    ] = False

    def scoring(self, seed: int) -> "Scoring":
        from cdv_bench.explore.mutation.score import Scoring
        from cdv_bench.explore.mutation.survivors import survivors_in

        operators = [name.lower().replace("-", "_") for name in self.operator or ()]
        return Scoring(
            files=self.only or (),
            operators=operators,
            sample=self.sample,
            seed=seed,
            minimum=self.min_score,
            check_equivalents=self.check_equivalents,
            names=self.mutant or (),
            survivors=survivors_in(self.survivors) if self.survivors else (),
        )


@grouped
def mutate(
    bench: BenchName,
    setup: SetupOptions,
    tests: GeneratorOptions,
    mutants: MutantOptions,
    workers: WorkerOptions,
    output: OutputOptions,
) -> None:
    """Score a campaign by the controller mutants that it catches."""
    from cdv_bench.cli.session import conduct
    from cdv_bench.explore.mutation.hunt import score_campaign
    from cdv_bench.explore.selection import extended, select
    from cdv_bench.report.terminal import say
    from cdv_bench.run.loading import load_bench

    scoring = mutants.scoring(tests.seed)
    selection = select(setup.of(bench), **asdict(tests))
    loaded = load_bench(selection.planned.setup)
    if loaded.mutation_suite and tests == GeneratorOptions(seed=tests.seed):
        selection = extended(selection, loaded.mutation_suite, loaded.space)
    with conduct(selection.header("mutate"), output, workers) as campaign:
        if not score_campaign(campaign, selection.run, scoring):
            say("No mutation score: the controller fails as it is. Fix that first.", "bad")


@grouped
def mutate_pytest(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Files or folders to mutate.")],
    mutants: MutantOptions,
    pytest: Annotated[str, Option(metavar="'ARGS'", help="What to run pytest with.")] = "",
    jobs: Annotated[
        int | None, Option(metavar="N", min=1, max=1024, help="Mutants at once.")
    ] = None,
    json: Annotated[Path | None, Option(metavar="FILE", help="Write the score here too.")] = None,
    seed: Seed = 0,
) -> None:
    """Score a pytest suite by the mutants that it catches."""
    if not find_spec("pytest"):
        raise InputError("pytest is not installed here; pip install 'pytest<9'")
    from cdv_bench.cli.progress import ProgressDisplay
    from cdv_bench.explore.mutation.suite import score_suite
    from cdv_bench.report.sections.mutation import section
    from cdv_bench.report.terminal import say, show_blocks
    from cdv_bench.store.folder import write_whole
    from cdv_bench.workers.pool import usable_cores

    with closing(ProgressDisplay()) as progress:
        score = score_suite(paths, pytest, mutants.scoring(seed), jobs or usable_cores(), progress)
    if json:
        write_whole(json, score.model_dump_json(indent=1))
    shown = section(score, listed=score.total)
    show_blocks(shown.blocks)
    say(f"{shown.title}: {shown.headline}")
    for problem in shown.problems:
        say(problem, "bad")
    raise typer.Exit(bool(shown.problems))


COMMANDS = [mutate, mutate_pytest]
