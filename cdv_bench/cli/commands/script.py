"""`cdv-bench script`: run OTML scripts, or record one."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cdv_bench.cli.options import OutputOptions, SetupOptions, WorkerOptions, grouped
from cdv_bench.core.errors import InputError

Paths = Annotated[
    list[Path],
    Argument(
        metavar="PATH...",
        help=".otml files, .idx files or folders of them; with --record, a scenario or a bag.",
    ),
]
Bench = Annotated[str | None, Option(metavar="NAME", help="A bench, with its controller.")]
Passive = Annotated[bool, Option("--passive", help="Record a script that sends nothing.")]


@dataclass(frozen=True)
class SystemOptions:
    """What the scripts talk to, if not what they name themselves."""

    bench: Bench = None
    node: Annotated[
        list[str] | None,
        Option(metavar="MODULE:NAME", help="A main function or Node class, alone. Repeatable."),
    ] = None


@dataclass(frozen=True)
class RecordOptions:
    """How a script is recorded."""

    record: Annotated[
        Path | None, Option(metavar="FILE.otml", help="Write a script of a scenario or a bag.")
    ] = None
    passive: Passive = False
    initiator: Annotated[
        list[str] | None,
        Option(metavar="TOPIC", help="A bag's topic that the script is to send. Repeatable."),
    ] = None


@grouped
def script(
    paths: Paths,
    system: SystemOptions,
    setup: SetupOptions,
    recording: RecordOptions,
    workers: WorkerOptions,
    output: OutputOptions,
) -> None:
    """Run .otml files, .idx files or folders of them."""
    from cdv_bench.cli.session import conduct
    from cdv_bench.otml import suite
    from cdv_bench.store.header import Header

    if recording.record:
        return _record(paths, recording.record, system, setup, recording)
    if recording.passive or recording.initiator:
        raise InputError("--passive and --initiator go with --record")
    found = suite.entries(paths)
    chosen = setup.over(suite.setup_of(found, system.bench, system.node or ()))
    header = Header(command="script", setup=chosen, generator="scripts", planned=len(found))
    attended = os.isatty(0) and os.isatty(1) and not (workers.cluster or os.environ.get("CI"))
    with conduct(header, output, workers) as campaign:
        suite.run_scripts(campaign, found, os.ttyname(0) if attended else None)
    return None


def _record(
    paths: list[Path], file: Path, system: SystemOptions, setup: SetupOptions, how: RecordOptions
) -> None:
    from cdv_bench.campaign.replay import require_new
    from cdv_bench.otml import recording, suite
    from cdv_bench.workers.pool import LocalPool

    if len(paths) != 1:
        raise InputError("--record takes one scenario or one bag")
    require_new(file)
    source, target = paths[0].absolute(), file.absolute()
    if source.suffix.lower() == ".json":
        if how.initiator or system.bench or system.node:
            raise InputError("a scenario names its bench, and its actions are the initiator")
        scenario = setup.scenario(source)
        with LocalPool(scenario.setup, 1) as pool:
            text = pool.call(recording.from_scenario, (scenario, source, target, how.passive))
    elif how.passive == bool(how.initiator):
        raise InputError("for a bag, give either --passive or each --initiator TOPIC")
    else:
        chosen = setup.over(suite.setup_of((), system.bench, system.node or ()))
        text = recording.from_bag(source, target, chosen, how.initiator or ())
    file.write_text(text, encoding="utf-8")
    print(f"Wrote {file}. Run it with: cdv-bench script {file}")


COMMANDS = [script]
