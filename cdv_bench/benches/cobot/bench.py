"""The cobot bench, put together: an arm lends a tool to a fitter, and takes it back."""

from pathlib import Path
from typing import Any

from cdv_bench import (
    AgentModel,
    ArmStart,
    Batch,
    Bench,
    Bias,
    BodyTracker,
    Chatter,
    Choice,
    Controller,
    Dropout,
    Failure,
    GripperServo,
    Integers,
    JointStates,
    Mishear,
    Noise,
    Part,
    RandomSequences,
    Range,
    Sometimes,
    Suite,
    TrajectoryServo,
    Voice,
    Wrench,
    now,
    shipped,
)
from cdv_bench.benches.cobot.cell import OWN_CELL, read_cell
from cdv_bench.benches.cobot.channels import CHANNELS, HEARD, WORDS
from cdv_bench.benches.cobot.coverage import FAILURES, coverage
from cdv_bench.benches.cobot.faults import FAULTS
from cdv_bench.benches.cobot.mishaps import MISHAPS, NARROW_MISHAPS, batches
from cdv_bench.benches.cobot.reference import Handover
from cdv_bench.benches.cobot.requirements import requirements
from cdv_bench.benches.cobot.truth import TOOL, Truth
from cdv_bench.benches.cobot.workers import ERRANDS, actions, workers

_HERE = "cdv_bench.benches.cobot"

RATE = 20.0  # Hz, of every sensor: that of the agents too, so that the world steps in batches
KEYPOINTS = ("head", "torso", "body", "l_elbow", "l_wrist", "r_elbow", "r_wrist")
BENT = 0.15  # rad from home: any more lets the fingers start under the rack's edge
LOAN = Range(0.0, 20.0, edges=0.1)  # s: about the time of one loan, from the start of a test
FAILURE = Failure(FAILURES, at=LOAN, lasts=Choice({Range(0.1, 3.0): 5, "forever": 1}))
WRIST_FAULTS = [
    Noise(Range(0.0, 0.3), fields="wrench.force"),
    Bias(Range(0.0, 5.0), fields="wrench.force"),
    FAILURE,
]
VOICE_FAULTS = [Mishear(HEARD), FAILURE]
TRACKER_LATENCY, TRACKER_NOISE = Range(0.0, 0.06), Range(0.0, 0.015)  # s and m
TRACKER_FAULTS = [Dropout(Range(0.0, 0.1), longest=1.5, gap=4.0), FAILURE]
TRACKER_MISSES = Sometimes(
    Range(0.01, 0.05), otherwise=0.0
)  # the share of the time, for each person
CONTROLLERS: dict[str, type[Handover]] = {"reference": Handover, **FAULTS}

AGENTS = AgentModel(
    [shipped("agents/cobot/shift.asl")],
    {
        "loans": Choice({1: 5, 2: 1}),
        "manner": Choice({"steadily": 2, "hesitantly": 3, "eagerly": 2, "fickly": 2, "never": 1}),
        "return": Choice({"calmly": 2, "hastily": 1, "reluctantly": 1}),
        "remark": Choice({"none": 2, "tool": 1, "back": 1, "thanks": 1}),
        "remark_cue": Choice(["carry", "offer", "lent", "stow"]),
        "outward": Choice([*ERRANDS, "none"]),
        "outward_cue": Choice({"idle": 1, "fetch": 3, "carry": 3, "offer": 2}),
        "homeward": Choice([*ERRANDS, "none"]),
        "homeward_cue": Choice({"lent": 1, "receive": 1, "stow": 2}),
    },
)
RANDOM = RandomSequences(Integers(2, 6), weights={"borrow *": 4, "give back*": 8, "say *": 0.5})


def _controller(kind: type[Handover], cell: str) -> Controller:
    name = f"{kind.__module__}:{kind.__name__}"
    return Controller(
        plain=name,
        rclpy=f"{_HERE}.node:main",
        parameters={"cell": cell} if cell != OWN_CELL else {},
        ros_args=["-p", f"controller:={name}"],
        cover=list(dict.fromkeys([f"{_HERE}.reference", f"{_HERE}.stroke", kind.__module__])),
    )


def bench(sensor_errors: bool = True, cell: Path = Path(OWN_CELL)) -> Bench:
    """`cell` is a file like `cell.toml`, which describes the arm and names its world."""
    file = cell.resolve()
    layout = read_cell(str(file))
    gripper, truth = layout.gripper, Truth(layout, sensor_errors)
    voice = Voice("voice", faults=VOICE_FAULTS if sensor_errors else [])
    staff = workers(layout.porters, voice, truth)
    people = [worker.person for worker in staff]
    parts: list[Part[Any]] = [
        TrajectoryServo(
            "arm", layout.joints, start=layout.poses.home, interpolate_from_desired_state=True
        ),
        GripperServo("gripper", [gripper.joint], gripper.speed, start=[gripper.open]),
        ArmStart(layout.joints[:1], name="swing"),
        ArmStart(layout.joints[1:], within=BENT, clearance=0.04),
        ArmStart([gripper.joint], chance=0.3, name="gripper"),
        voice,
        *people,
        Chatter(people[0], HEARD, at=LOAN),
        TOOL,
        *staff,
        *(worker.agent for worker in staff),
        JointStates(
            "joint_states",
            [*layout.joints, gripper.joint],
            rate=RATE,
            efforts=False,
            faults=[FAILURE] if sensor_errors else [],
        ),
        BodyTracker(
            "bodies",
            "camera",
            people=people,
            rate=RATE,
            frame="world",
            field_of_view=(2.0, 2.0),
            keypoints=KEYPOINTS,
            latency=TRACKER_LATENCY if sensor_errors else 0.0,
            noise=TRACKER_NOISE if sensor_errors else 0.0,
            lost=TRACKER_MISSES if sensor_errors else 0.0,
            faults=TRACKER_FAULTS if sensor_errors else [],
        ),
        Wrench("wrench", layout.wrist, rate=RATE, faults=WRIST_FAULTS if sensor_errors else []),
    ]
    declared = {name for part in parts for name in part.draws}
    written = batches(MISHAPS, declared)
    return Bench(
        "cobot",
        world=file.parent / layout.world if layout.world else shipped("worlds/cobot.sdf"),
        channels=CHANNELS,
        words=WORDS,
        parts=parts,
        actions=actions(*staff),
        controllers={name: _controller(kind, str(file)) for name, kind in CONTROLLERS.items()},
        requirements=requirements(truth, sensor_errors),
        coverage=coverage(truth, sensor_errors),
        agents=AGENTS,
        random=RANDOM,
        suite=Suite(*written, Batch("bdi", AGENTS, 32), Batch("random", RANDOM, 8)),
        mutation_suite=Suite(*batches(NARROW_MISHAPS, declared)),
        duration=240.0,
        until=now >= 0,
    )
