"""A bench for echo.py, which must answer each word. `--set` chooses how it is started."""

import json

from cdv_bench import (
    Action,
    Batch,
    Bench,
    Channel,
    Controller,
    Requirement,
    Suite,
    after,
    called,
    event,
    shipped,
    signal,
)


def say(stage):
    stage.publish("word", f"at {stage.now:.2f}")
    stage.sleep(0.3)


def bench(
    controller: str = "{}",
    tests: int = 1,
    words: int = 1,
    inside: bool = False,
    step: float = 0.01,
    duration: float = 30.0,
):
    options = {"process": "echo.py", "speed": 20.0, **json.loads(controller)}
    if "ready" in options:
        options["ready"] = signal(options["ready"]) > 0
    answers = [event("echo"), *([called("Echo.answer"), signal("node.heard") > 0] * inside)]
    return Bench(
        "echo",
        world=shipped("worlds/table.sdf"),
        channels=[
            Channel("word", "/word", "std_msgs/String", "input", field="data"),
            Channel("other", "/other", "std_msgs/String", "input", field="data"),
            Channel("echo", "/echo", "std_msgs/String", "output", field="data"),
            Channel("warm", "/warm", "std_msgs/Bool", "output", field="data"),
        ],
        controllers={"echo": Controller(**options, watch=["heard"] * inside)},
        actions=[Action("say", say)],
        requirements=[
            Requirement(f"E{n}", "It answers", after(event("word")).expect(answer, within=0.2))
            for n, answer in enumerate(answers, 1)
        ],
        suite=Suite(Batch("test", [["say"] * words] * tests)),
        until=signal("warm", initial=1) >= 0,
        duration=duration,
        step=step,
    )
