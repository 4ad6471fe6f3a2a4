"""The quickest bench there is, for testing campaigns: whoever rings must be answered."""

from cdv_bench import (
    Action,
    Bench,
    Channel,
    Choice,
    Controller,
    Integers,
    Point,
    RandomSequences,
    Range,
    Requirement,
    after,
    count,
    event,
    signal,
)

CONTROLLERS = ("prompt", "tired", "startled", "obedient")
TRICKS = ("spin", "sleep", "native", "segfault", "raise", "exit", "hog", "shout", "die", "toil")


def ring(stage, force, pause):
    stage.sleep(pause)
    stage.publish("bell", force)
    stage.sleep(1.0)


def wait(stage, seconds):
    stage.sleep(seconds)


def ask(stage, trick):
    stage.sleep(0.1)
    stage.publish("request", trick)
    stage.sleep(1.0)


def bench(most_rings: int = 4):
    rung = event("bell")
    return Bench(
        "doorbell",
        world="world.sdf",
        channels=[
            Channel("bell", "/bell", "std_msgs/Float64", "input", field="data"),
            Channel(
                "request", "/request", "std_msgs/String", "input", field="data", required=False
            ),
            Channel("answer", "/answer", "std_msgs/String", "output", field="data"),
        ],
        actions=[
            Action("ring", ring, draws={"force": Range(0, 1), "pause": Range(0.1, 1)}),
            Action("wait", wait, draws={"seconds": Range(0, 1)}),
            Action("ask {trick}", ask, values={"trick": TRICKS}),
        ],
        draws={"weather": Choice(["dry", "wet"])},
        controllers={name: Controller(plain=f"porter.py:{name}") for name in CONTROLLERS},
        requirements=[
            Requirement("R1", "A ring is answered", after(rung).expect(event("answer"), within=0.5))
        ],
        coverage=[Point("rings", count(rung), range(most_rings))],
        random=RandomSequences(weights={"ring": 1, "wait": 1, "ask *": 0}, length=Integers(0, 6)),
        until=signal("bell", initial=0.0) >= 0,
        step=0.05,
    )
