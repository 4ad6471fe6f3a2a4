"""The options that commands share, in groups. A command under `@grouped` takes whole groups."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from cdv_bench.core.errors import InputError, Where

if TYPE_CHECKING:
    from cdv_bench.generate.scenario import Scenario, Setup

_DRAWS_NAMED = 8


def finite(value: float | None) -> float | None:
    """NaN passes every range check, and would then switch its own check off."""
    if value is not None and not isfinite(value):
        raise BadParameter(f"{value} is not a number")
    return value


def percentage(value: float | None) -> float | None:
    """A share that was meant as a fraction would be a gate that almost anything passes."""
    if value is not None and 0 < value <= 1:
        raise BadParameter(
            f"{value:g} is ambiguous: give a percentage, so for {value:.0%} write {100 * value:g}"
        )
    return finite(value)


BenchName = Annotated[
    str, Argument(metavar="BENCH", help="A built-in name, a Python file, or module:attribute.")
]
ScenarioFile = Annotated[Path, Argument(metavar="SCENARIO.json", help="A saved test.")]
Seed = Annotated[int, Option("--seed", metavar="S", min=0, max=2**63 - 1, help="The seed.")]
Tests = Annotated[
    int | None, Option("--tests", metavar="N", min=1, max=10**9, help="How many tests.")
]
Abstract = Annotated[
    Path | None,
    Option(metavar="PATH", help="Take abstract tests from a file or a folder of .txt files."),
]
Beliefs = Annotated[
    list[str] | None,
    Option(metavar="TERM", help="A belief that every bdi test must hold. Repeatable."),
]
Shrink = Annotated[
    int | None,
    Option(
        metavar="N",
        min=0,
        help="Simulations to spend on shrinking each kind of failure.  [default: 50; Gazebo 15]",
    ),
]
Out = Annotated[
    Path | None,
    Option(metavar="DIR", help="The results folder.  [default: a new one under results/]"),
]
FailUnder = Annotated[
    float | None,
    Option(
        metavar="PERCENT",
        min=0,
        max=100,
        callback=percentage,
        help="Fail when functional coverage is lower.",
    ),
]
Verbose = Annotated[
    bool, Option("--verbose", help="Print whole requirements, and the tables by generator.")
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="A parameter that the bench declares. Repeatable."),
]


@dataclass(frozen=True)
class SetupOptions:
    """What is tested."""

    world: Annotated[
        str | None, Option(metavar="mujoco|gazebo", help="The engine.  [default: mujoco]")
    ] = None
    controller: Annotated[
        str | None, Option(metavar="NAME", help="One of the bench's, or module:callable.")
    ] = None
    attach: Annotated[
        str | None,
        Option(metavar="plain|rclpy|stepped|process", help="How the controller is attached."),
    ] = None
    settings: Settings = None
    speed: Annotated[
        float | None,
        Option(
            metavar="FACTOR",
            min=0.01,
            callback=finite,
            help="Simulated seconds per second, for --attach process.",
        ),
    ] = None

    def of(self, bench: str) -> "Setup":
        """The complete setup of a named bench."""
        from cdv_bench.generate.scenario import Setup

        return self.over(Setup(bench=bench))

    def scenario(self, file: Path, bench: str | None = None, test: str | None = None) -> "Scenario":
        """A saved scenario, or a results folder's `test`, with whatever the options override."""
        from cdv_bench.campaign.replay import checked, left_out, stored_scenario
        from cdv_bench.generate.scenario import Scenario
        from cdv_bench.report.wording import some

        saved = Scenario.load(file) if test is None else stored_scenario(file, test)
        setup = saved.setup.model_copy(update={"bench": bench or saved.setup.bench})
        try:
            scenario = checked(saved, self.over(setup), file if test is None else None)
        except InputError as error:
            raise InputError(error.cause, error.where or Where(file)) from None
        if drawn := list(left_out(saved, scenario)):
            print(f"Not in {file}, so left off or drawn from its seed: {some(drawn, _DRAWS_NAMED)}")
        return scenario

    def over(self, saved: "Setup") -> "Setup":
        """A saved setup, with whatever the options override."""
        from cdv_bench.attach.kinds import attachment_kind
        from cdv_bench.run.loading import complete

        given = {
            "world": self.world and self.world.lower(),
            "controller": self.controller,
            "attach": self.attach and self.attach.lower(),
            "settings": saved.settings | dict(map(_setting, self.settings or [])),
            "speed": self.speed,
        }
        setup = complete(saved.model_copy(update={k: v for k, v in given.items() if v is not None}))
        if self.speed and not attachment_kind(setup.attach).paced:
            raise InputError("--speed is for --attach process; lockstep runs as fast as it can")
        return setup


@dataclass(frozen=True)
class GeneratorOptions:
    """Which tests are run."""

    generator: Annotated[
        str | None,
        Option(metavar="NAME", help="suite, bdi, random or directed.  [default: suite]"),
    ] = None
    abstract: Abstract = None
    regression: Annotated[
        Path | None, Option(metavar="PATH", help="Take saved scenarios from a file or a folder.")
    ] = None
    belief: Beliefs = None
    tests: Tests = None
    seed: Seed = 0


@dataclass(frozen=True)
class WorkerOptions:
    """Where tests run."""

    jobs: Annotated[
        int | None,
        Option(metavar="N", min=1, max=1024, help="Local workers.  [default: the usable cores]"),
    ] = None
    cluster: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the workers of a Dask scheduler.")
    ] = None
    hang_timeout: Annotated[
        float,
        Option(
            metavar="SECONDS",
            min=0.1,
            callback=finite,
            help="How long a controller may keep simulated time from advancing.",
        ),
    ] = 10.0
    memory_limit: Annotated[
        int | None,
        Option(metavar="MB", min=1, help="The most that one worker may use.  [default: its share]"),
    ] = None


@dataclass(frozen=True)
class OutputOptions:
    """Where results go, how much is printed, and what makes them a failure."""

    out: Out = None
    resume: Annotated[bool, Option("--resume", help="Finish the campaign in --out.")] = False
    fail_under: FailUnder = None
    verbose: Verbose = False


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Spread each parameter whose type is one of the groups into that group's options."""
    declared = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in declared if is_dataclass(p.annotation)}

    @wraps(command)
    def gather(**values: Any) -> None:
        gathered = {
            name: group(**{field.name: values.pop(field.name) for field in fields(group)})
            for name, group in groups.items()
        }
        workers = gathered.get("workers")
        if isinstance(workers, WorkerOptions) and not workers.cluster:
            from cdv_bench.workers.child import start_spare

            start_spare()
        command(**values, **gathered)

    spread = [
        option.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for p in declared
        for option in (
            inspect.signature(groups[p.name]).parameters.values() if p.name in groups else [p]
        )
    ]
    gather.__signature__ = inspect.Signature(spread)  # type: ignore[attr-defined]
    gather.__annotations__ = {option.name: option.annotation for option in spread}
    return gather


def _setting(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (equals and key.strip()):
        raise InputError(f"--set takes KEY=VALUE, not {text!r}")
    return key.strip(), value.strip()
