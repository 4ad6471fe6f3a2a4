"""One bench for all the example nodes: an operator who starts a press and reaches into it."""

from cdv_bench import (
    Action,
    Batch,
    Bench,
    Channel,
    Controller,
    Part,
    RandomSequences,
    Range,
    Requirement,
    Sensor,
    Suite,
    after,
    event,
    latest,
    peer_of,
    shipped,
    signal,
    whenever,
)

hand = signal("hand", initial=1.0, unit="m")
working = latest("status") == "working"


class Cell(Part):
    """Serves the permit that some of the nodes ask for, and notes when the press has left."""

    signals = ("left",)

    def start(self, stage):
        stage.subscribe("status", lambda status: stage.set("left", status == "bye"))
        peer_of(stage).offer("/permit", "std_srvs/Trigger", lambda request: {"success": True})


def start(stage):
    stage.sleep(0.3)
    stage.publish("operator", "start")


def cycle(stage):
    start(stage)
    stage.sleep(1.0)


def reach_in(stage, delay):
    start(stage)
    stage.sleep(delay)
    stage.set("hand", 0.1)
    stage.sleep(0.7)
    stage.set("hand", 1.0)


def start_with_hand_inside(stage):
    stage.set("hand", 0.1)
    cycle(stage)
    stage.set("hand", 1.0)


def leave(stage):
    stage.publish("operator", "quit")


TARGETS = {
    "timer_driven": "Press",
    "blocking_smach": "main",
    "spin_thread": "main",
    "service_client": "main",
    "two_nodes": "main",
    "behaviour_tree": "main",
    "coroutines": "Press",
}

bench = Bench(
    "press",
    world=shipped("models/floor/model.sdf"),
    channels=[
        Channel("operator", "/operator", "std_msgs/String", "input", field="data"),
        Channel(
            "distance", "/hand_distance", "std_msgs/Float64", "input", field="data", sampled=True
        ),
        Channel("status", "/status", "std_msgs/String", "output", field="data"),
    ],
    words={"operator": ["start", "quit"], "status": ["working", "done", "stopped", "bye"]},
    controllers={name: Controller(rclpy=f"{name}.py:{entry}") for name, entry in TARGETS.items()},
    parts=[Sensor("distance", hand), Cell()],
    signals=["hand"],
    actions=[
        Action("cycle", cycle),
        Action("reach in", reach_in, draws={"delay": Range(0.1, 0.2)}),
        Action("start with a hand inside", start_with_hand_inside),
        Action("leave", leave),
    ],
    requirements=[
        Requirement(
            "P1",
            "The press stops within 0.3 s of a hand coming closer than 0.3 m",
            whenever(hand < 0.3).hold(~working, grace=0.3),
        ),
        Requirement(
            "P2",
            "A cycle that is asked for is over within 1 s",
            after(event("operator", "start")).expect(
                event("status", "done") | event("status", "stopped"), within=1.0
            ),
        ),
    ],
    suite=Suite(Batch("shift", [["cycle", "reach in", "leave"], ["reach in", "cycle", "leave"]])),
    random=RandomSequences(4, weights={"leave": 0}, fixed={-1: "leave"}),
    duration=10.0,
    until=signal("left") > 0,
)
