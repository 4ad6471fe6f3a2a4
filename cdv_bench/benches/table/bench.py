"""The table-assembly bench, put together."""

from typing import Annotated, Literal

from pydantic import Field

from cdv_bench import Bench, Controller, Garble, Latency, Person, Range, Voice, shipped
from cdv_bench.benches.table import coverage as models, hardware, truth
from cdv_bench.benches.table.actions import actions
from cdv_bench.benches.table.channels import CHANNELS, READINGS, WORDS
from cdv_bench.benches.table.generation import AGENTS, RANDOM, SUITE
from cdv_bench.benches.table.mishaps import MUTATION_SUITE
from cdv_bench.benches.table.partner import Partner
from cdv_bench.benches.table.referee import Referee
from cdv_bench.benches.table.requirements import REQUIREMENTS
from cdv_bench.benches.table.start import Start

_HERE = "cdv_bench.benches.table"


FAULTS = (
    *("unguarded", "late_release", "stale_reading", "one_reading", "ignores_gaze", "no_timeout"),
    *("fast_put_back", "miscount", "voice_race", "narrow_guard", "hurry", "starts_over", "backlog"),
)


def _controller(name: str) -> Controller:
    module = "faults" if name in FAULTS else "reference"
    return Controller(
        plain=f"{_HERE}.{module}:{name}",
        rclpy=f"{_HERE}.node:main",
        ros_args=["-p", f"controller:={module}.{name}"],
        cover=[f"{_HERE}.{part}" for part in ("robot", "reference", module)],
    )


def bench(
    sensor_errors: bool = True,
    coverage: Literal["paper", "wide"] = "paper",
    latency: Annotated[float, Field(ge=0, le=10)] = 0.0,
) -> Bench:
    """`latency` is the most, in seconds, that is drawn for each sensor's messages to arrive."""
    noise = [Garble(name="noise")] if sensor_errors else []
    voice = Voice("voice", faults=[*noise, hardware.FAILURES["voice"]])
    person = Person("person", voice=voice)
    partner = Partner(person)
    delayed = ("voice", *READINGS, "hand_distance") if latency else ()
    return Bench(
        "table",
        world=shipped("worlds/table.sdf"),
        channels=CHANNELS,
        words=WORDS,
        parts=[
            *(Latency(channel, Range(0, latency)) for channel in delayed),
            *(Referee(), voice, person, partner),
            *(*hardware.sensors(person, sensor_errors), hardware.ARM, hardware.GRIPPER),
            Start(),
        ],
        actions=actions(partner, sensor_errors),
        controllers={name: _controller(name) for name in ("reference", *FAULTS)},
        requirements=REQUIREMENTS,
        coverage=models.WIDE if coverage == "wide" else models.PAPER,
        agents=AGENTS,
        random=RANDOM,
        suite=SUITE,
        mutation_suite=MUTATION_SUITE,
        assumptions=[
            "A sensor fails for at most 15 s at a time, and a late one is 1 s late.",
            "A stale or late reading with no stamp cannot be told from a true one, so R3 and R9 "
            "excuse what it leads to.",
        ],
        duration=300.0,
        until=truth.done & truth.free & ~truth.busy,
    )
