"""A goods hoist that costs almost nothing to simulate, so that a command's own work shows.

`commands.py` copies this folder, and writes `controller.py` and `requirements.csv` into the copy.
"""

import cdv_bench as cdv

FLOORS = 10


def send(stage, floor, load):
    stage.publish("load", load)
    stage.publish("request", floor)
    stage.sleep(1.0)


def bench(trips: int = 4):
    """A test has up to `trips` requests, and at least half as many."""
    asked, load = cdv.event("request"), cdv.signal("load", initial=0.0)
    floors = cdv.Point("floor", cdv.signal("request"), range(FLOORS), at=asked)
    loads = cdv.Point("kilograms", load, cdv.intervals(0, 100, 200, 300, 400), at=asked)
    arrives = cdv.after(asked).expect(cdv.event("arrived"), within=0.5)
    return cdv.Bench(
        "hoist",
        world="world.sdf",
        specification="requirements.csv",
        channels=[
            cdv.Channel("request", "/request", "std_msgs/Int32", "input", field="data"),
            cdv.Channel(
                "load",
                "/load",
                "std_msgs/Float64",
                "input",
                field="data",
                sampled=True,
                required=False,
            ),
            cdv.Channel("arrived", "/arrived", "std_msgs/Int32", "output", field="data"),
        ],
        actions=[
            cdv.Action("send", send, draws={"floor": cdv.Integers(0, 9), "load": cdv.Range(0, 400)})
        ],
        controllers={"hoist": cdv.Controller(plain="controller.py:run")},
        requirements=[
            cdv.Requirement("R1", "", arrives),
            cdv.Requirement("R2", "", cdv.always(load < 500)),
        ],
        coverage=[cdv.Cross("floor_by_load", floors, loads)],
        random=cdv.RandomSequences(length=cdv.Integers(trips // 2, trips)),
        duration=trips + 2,
        until=cdv.now >= 1,
        step=0.05,
    )
