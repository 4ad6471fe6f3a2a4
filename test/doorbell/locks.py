"""A bench whose faults give no slope in any margin, for testing the search."""

from cdv_bench import (
    Action,
    Bench,
    Channel,
    Controller,
    Failure,
    Integers,
    RandomSequences,
    Range,
    Requirement,
    Sensor,
    after,
    event,
    now,
)


def ring(stage, force, pause):
    stage.sleep(pause)
    stage.publish("bell", force)
    stage.sleep(0.6)


def bench():
    failure = Failure("silent", at=Range(0, 100), lasts=Range(0.1, 1))
    answered = after(event("bell")).expect(event("answer"), within=0.5)
    return Bench(
        "locks",
        world="world.sdf",
        channels=[
            Channel("bell", "/bell", "std_msgs/Float64", "input", field="data"),
            Channel("latch", "/latch", "std_msgs/Float64", "input", field="data", sampled=True),
            Channel("phase", "/phase", "std_msgs/String", "output", field="data"),
            Channel("answer", "/answer", "std_msgs/String", "output", field="data"),
        ],
        parts=[Sensor("latch", now, faults=[failure])],
        actions=[Action("ring", ring, draws={"force": Range(0, 1), "pause": Range(0.1, 1)})],
        controllers={
            name: Controller(plain=f"lock.py:{name}") for name in ("interrupted", "resonant")
        },
        requirements=[Requirement("R1", "A ring is answered", answered)],
        random=RandomSequences(Integers(1, 2)),
        until=now >= 0,
        step=0.05,
    )
