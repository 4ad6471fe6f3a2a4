"""The cobot bench, put together: an arm lends a tool to a fitter, and takes it back."""

from pathlib import Path

from cdv_bench import (
    AgentModel,
    Batch,
    Bench,
    Bias,
    BodyTracker,
    Choice,
    Controller,
    Dropout,
    GripperServo,
    Integers,
    JointStates,
    Noise,
    RandomSequences,
    Range,
    Suite,
    TrajectoryServo,
    Voice,
    Wrench,
    now,
    shipped,
)
from cdv_bench.benches.cobot.cell import OWN_CELL, read_cell
from cdv_bench.benches.cobot.channels import CHANNELS, WORDS
from cdv_bench.benches.cobot.coverage import coverage
from cdv_bench.benches.cobot.faults import FAULTS
from cdv_bench.benches.cobot.reference import Handover
from cdv_bench.benches.cobot.requirements import requirements
from cdv_bench.benches.cobot.truth import TOOL, Truth
from cdv_bench.benches.cobot.workers import ERRANDS, actions, workers

_HERE = "cdv_bench.benches.cobot"

RATE = 20.0  # Hz, of every sensor: that of the agents too, so that the world steps in batches
KEYPOINTS = ("head", "torso", "body", "l_elbow", "l_wrist", "r_elbow", "r_wrist")
WRIST_FAULTS = [
    Noise(Range(0.0, 0.3), fields="wrench.force"),
    Bias(Range(0.0, 5.0), fields="wrench.force"),
]
TRACKER_LATENCY, TRACKER_NOISE = Range(0.0, 0.06), Range(0.0, 0.015)  # s and m
TRACKER_FAULTS = [Dropout(Range(0.0, 0.1), longest=1.5, gap=4.0)]
CONTROLLERS: dict[str, type[Handover]] = {"reference": Handover, **FAULTS}

AGENTS = AgentModel(
    [shipped("agents/cobot/shift.asl")],
    {
        "loans": Choice({1: 5, 2: 1}),
        "manner": Choice({"steadily": 3, "hesitantly": 2, "never": 1}),
        "outward": Choice([*ERRANDS, "none"]),
        "outward_cue": Choice({"fetch": 3, "carry": 2, "offer": 1}),
        "homeward": Choice([*ERRANDS, "none"]),
        "homeward_cue": Choice(["receive", "stow"]),
    },
)
RANDOM = RandomSequences(Integers(2, 6), weights={"borrow *": 4, "give back": 12})
SUITE = Suite(Batch("bdi", AGENTS, 50), Batch("random", RANDOM, 10))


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
    gripper, truth, voice = layout.gripper, Truth(layout), Voice("voice")
    staff = workers(layout.porters, voice, truth.touches)
    people = [worker.person for worker in staff]
    return Bench(
        "cobot",
        world=file.parent / layout.world if layout.world else shipped("worlds/cobot.sdf"),
        channels=CHANNELS,
        words=WORDS,
        parts=[
            TrajectoryServo(
                "arm", layout.joints, start=layout.poses.home, interpolate_from_desired_state=True
            ),
            GripperServo("gripper", [gripper.joint], gripper.speed, start=[gripper.open]),
            voice,
            *people,
            TOOL,
            *staff,
            *(worker.agent for worker in staff),
            JointStates("joint_states", [*layout.joints, gripper.joint], rate=RATE, efforts=False),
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
                faults=TRACKER_FAULTS if sensor_errors else [],
            ),
            Wrench("wrench", layout.wrist, rate=RATE, faults=WRIST_FAULTS if sensor_errors else []),
        ],
        actions=actions(*staff),
        controllers={name: _controller(kind, str(file)) for name, kind in CONTROLLERS.items()},
        requirements=requirements(truth, sensor_errors),
        coverage=coverage(truth),
        agents=AGENTS,
        random=RANDOM,
        suite=SUITE,
        duration=150.0,
        until=now >= 0,
    )
