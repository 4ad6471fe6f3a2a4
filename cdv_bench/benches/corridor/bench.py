"""The corridor bench, put together: a robot delivers among people."""

from math import inf, nan

from cdv_bench import (
    AgentModel,
    BadBeams,
    Batch,
    Bench,
    Chatter,
    Choice,
    Controller,
    DiffDrive,
    Dropout,
    Failure,
    Integers,
    LaserScan,
    Mishear,
    RandomSequences,
    Range,
    RangeNoise,
    Suite,
    Voice,
    shipped,
)
from cdv_bench.benches.corridor import layout, truth
from cdv_bench.benches.corridor.channels import CHANNELS
from cdv_bench.benches.corridor.coverage import COVERAGE, FAULT_COVERAGE, KINDS
from cdv_bench.benches.corridor.crowd import REMARKS, WHIMS, Crowd
from cdv_bench.benches.corridor.localisation import Localised
from cdv_bench.benches.corridor.requirements import requirements

_HERE = "cdv_bench.benches.corridor"

BASE = DiffDrive(
    "cmd_vel",
    "left_wheel",
    "right_wheel",
    radius=layout.WHEEL_RADIUS,
    separation=0.4,
    max_speed=1.5,
    max_acceleration=layout.BRAKING,
    max_turn_acceleration=layout.TURN_BRAKING,
)

_DELIVERY = Range(0.0, 35.0, edges=0.1)  # s: about as long as a delivery takes
_OUTAGE = Choice({Range(0.1, 3.0): 3, Range(3.0, 12.0): 1})  # s: some outlast any usual timeout
# Readings that are 0.3 s late are just too old to stop by in time.
_FAILURE = Failure(at=_DELIVERY, lasts=_OUTAGE, late=0.3, chance=0.3)
_SHARE = Range(0.0, 0.02)
SCAN_FAULTS = [
    RangeNoise(Range(0.0, 0.02)),
    Dropout(_SHARE, longest=1.5, gap=10.0),
    *(BadBeams(value, _SHARE, longest=1.5, gap=10.0) for value in (inf, nan, 0.0)),
    _FAILURE,
]
ODOMETRY_FAULTS = [_FAILURE]
WORDS = ("wait", "go", *REMARKS)
VOICE_FAULTS = [
    Mishear(WORDS),
    Failure(("silent", "stale", "late"), at=_DELIVERY, lasts=Range(3.0, 12.0)),
]

AGENTS = AgentModel(
    [shipped(f"agents/corridor/{name}.asl") for name in ("meta", "staff", "visitor", "robot_code")],
    {
        **{name: Choice(["desk", "opposite", "chat", "look", "parcel"]) for name in layout.STAFF},
        "visit": Choice(["none", "early", "late", "forgetful"]),
    },
)
RANDOM = RandomSequences(Integers(1, 6))
SUITE = Suite(Batch("bdi", AGENTS, 40), Batch("random", RANDOM, 20))


def _controller(name: str) -> Controller:
    cover = [f"{_HERE}.courier", f"{_HERE}.{name}"]
    return Controller(plain=f"{_HERE}.{name}:{name}", rclpy=f"{_HERE}.node:{name}", cover=cover)


def bench(sensor_errors: bool = True) -> Bench:
    voice = Voice("voice", faults=VOICE_FAULTS if sensor_errors else [])
    crowd = Crowd(voice)
    # Half of what the visitor says out of turn is meant for the robot.
    remarks = [*REMARKS, *("wait", "wait", "wait", "go")]
    chatter = Chatter(crowd.people[-1], remarks, remarks=3, chance=0.3, at=_DELIVERY)
    odometry = Localised("odom", BASE, rate=10.0, faults=ODOMETRY_FAULTS if sensor_errors else [])
    faults = SCAN_FAULTS if sensor_errors else []
    scanner = LaserScan("scan", "laser", beams=180, range_max=25.0, faults=faults)
    return Bench(
        "corridor",
        world=shipped("worlds/corridor.sdf"),
        channels=CHANNELS,
        words={
            "voice": WORDS,
            "robot_voice": ("after you", "waiting", "delivered"),
            "encounter": KINDS,
            "whim": WHIMS,
        },
        parts=[BASE, odometry, scanner, voice, *crowd.people, crowd, chatter],
        actions=crowd.actions(),
        controllers={name: _controller(name) for name in ("reference", "careless")},
        requirements=requirements(sensor_errors),
        coverage=[*COVERAGE, *FAULT_COVERAGE] if sensor_errors else COVERAGE,
        agents=AGENTS,
        random=RANDOM,
        suite=SUITE,
        duration=185.0,
        until=truth.finished > 0,
    )
