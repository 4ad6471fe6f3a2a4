"""`cdv-bench check` and `cdv-bench monitor`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from cdv_bench.cli.options import BenchName, OutputOptions, Settings, SetupOptions, grouped
from cdv_bench.core.errors import InputError

if TYPE_CHECKING:
    from cdv_bench.campaign.recordings import Terms

Bags = Annotated[
    list[Path],
    Argument(metavar="BAG...", help="A bag's folder, a .mcap or .db3 file, or a folder of those."),
]
Duration = Annotated[
    float | None, Option(metavar="SECONDS", help="Stop after this long.  [default: at Ctrl-C]")
]


@dataclass(frozen=True)
class TopicOptions:
    """How the topics are read."""

    map_file: Annotated[
        Path | None,
        Option("--map", metavar="FILE", help="YAML that says which topic carries each signal."),
    ] = None
    leave_out: Annotated[
        list[str] | None,
        Option(metavar="ID", help="A requirement that these topics cannot decide. Repeatable."),
    ] = None
    use_sim_time: Annotated[
        bool, Option("--use-sim-time", help="Take the time from the /clock topic.")
    ] = False

    def terms(self) -> "Terms":
        from cdv_bench.campaign.recordings import Terms

        return Terms.of(self.map_file, self.leave_out or (), self.use_sim_time)


@grouped
def check(
    bench: BenchName,
    bags: Bags,
    topics: TopicOptions,
    output: OutputOptions,
    settings: Settings = None,
) -> None:
    """Verdicts and coverage from recordings, each bag as one test."""
    from cdv_bench.campaign.recordings import bags_in, check_bags
    from cdv_bench.cli.session import conduct

    setup, terms = SetupOptions(settings=settings).of(bench), topics.terms()
    found = bags_in(bags, _tell)
    with conduct(terms.header("check", setup, "bags", len(found)), output) as campaign:
        check_bags(campaign, terms, found)


@grouped
def monitor(
    bench: BenchName,
    topics: TopicOptions,
    output: OutputOptions,
    duration: Duration = None,
    settings: Settings = None,
) -> None:
    """Verdicts and coverage from a live ROS graph, also published on /diagnostics."""
    from cdv_bench.cli.session import conduct

    try:
        from cdv_bench.campaign.recordings_live import LiveAudit
    except ModuleNotFoundError as error:
        raise InputError(f"monitor needs ROS 2, and {error.name} is not importable") from None
    if output.resume:
        raise InputError("a live graph cannot be resumed; give a new --out")
    if duration is not None and not duration > 0:
        raise InputError(f"--duration must be above zero, not {duration:g}")
    setup, terms = SetupOptions(settings=settings).of(bench), topics.terms()
    with conduct(terms.header("monitor", setup, "live graph", 1), output) as campaign:
        watch = LiveAudit(campaign.bench, terms, _tell)
        _tell("Listening. Ctrl-C stops and writes the report.")
        campaign.record("live", lambda: watch.run(duration))


def _tell(line: str) -> None:
    print(line, file=sys.stderr)


COMMANDS = [check, monitor]
