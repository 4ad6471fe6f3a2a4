"""Requirements of each kind that a recording can decide."""

from pathlib import Path

from cdv_bench import (
    Bench,
    Channel,
    Controller,
    Point,
    Protocol,
    Requirement,
    after,
    always,
    count,
    entered,
    event,
    frame,
    joint,
    shipped,
    signal,
)

base = frame("base")
bench = Bench(
    "robot",
    world=shipped("worlds/table.sdf"),
    channels=[
        Channel("ask", "/ask", "std_msgs/String", "input", field="data"),
        Channel("reply", "/reply", "std_msgs/String", "output", field="data"),
        Channel("twist", "/cmd_vel", "geometry_msgs/Twist", "output", sampled=True),
    ],
    controllers={"none": Controller(process="true")},
    requirements=[
        Requirement("JOINT", "The elbow is slow", always(joint("robot/elbow").speed < 1)),
        Requirement("GAP", "It keeps away", always(base.distance_to("person") > 0.5)),
        Requirement("FRAME", "It does not hurry north", always(base.velocity[1] < 1)),
        Requirement("FIELD", "It is told to go slowly", always(signal("twist.linear.x") < 1)),
        Requirement("STATE", "It wakes", after(event("ask")).expect(entered("Busy"), within=0.5)),
        Requirement("ORDER", "It answers in turn", Protocol(Path(__file__).with_name("turns.gt"))),
    ],
    coverage=[Point("questions", count(event("ask")), range(3))],
)
