"""A small press, run once with whichever controller, faults and actions a test gives it."""

from itertools import count
from textwrap import dedent

import doorbells
import pytest
from stored import reported

from cdv_bench.generate.scenario import Setup
from cdv_bench.run.loading import complete
from cdv_bench.run.runner import Runner
from cdv_bench.store.description import describe_simulation

BENCH = """
from cdv_bench import *

gap = frame("slab").x + 1 - now / 2  # someone comes nearer, and is too near after a second
voice = Voice("voice", faults={voice})
sensor = Sensor("gap", gap, rate=10, faults={faults})
{more}
bench = Bench(
    "press",
    world={world!r},
    channels=[
        Channel("gap", "/gap", "std_msgs/Float64", "input", field="data", sampled=True),
        Channel("shut", "/shut", "std_msgs/Bool", "input", field="data", sampled=True,
                required=False),
        Channel("order", "/order", "std_msgs/String", "input", field="data", required=False),
        Channel("voice", "/voice", "std_msgs/String", "input", field="data", required=False),
        Channel("spare", "/spare", "std_msgs/Float64", "input", field="data", required=False),
        Channel("status", "/status", "std_msgs/String", "output", field="data"),
        {channels}
    ],
    parts=[sensor, Sensor("shut", now > 1, faults={flags}), voice, {parts}],
    actions=[Publish("start", "order", "start"), Publish("pause", "order", "pause"), {actions}],
    controllers={{"press": Controller({form}="{module}.py:run", {options})}},
    requirements=[
        Requirement("R1", "Stops", whenever(gap < 0.5).hold(latest("status") == "stop", grace=0.5))
    ],
    duration=2.0,
    step=0.05,
)
"""
TRUSTING = """
def run(port):
    gaps = port.subscribe("gap", depth=1)
    while True:
        port.publish("status", "stop" if (gaps.read() or 1) < 0.5 else "start")
        port.sleep(0.1)
"""
NUMBERS = count()


@pytest.fixture
def campaign(tmp_path):
    """Runs one test of a bench with these pieces, and gives the summary of its results."""

    def run(controller=TRUSTING, steps=("start",), form="plain", appended="", **pieces):
        folder = tmp_path / (module := f"press{next(NUMBERS)}")
        folder.mkdir()
        (folder / f"{module}.py").write_text(
            dedent(controller + appended).replace("MODULE", module)
        )
        blanks = dict.fromkeys(("more", "parts", "actions", "options", "channels"), "")
        blanks |= dict.fromkeys(("faults", "flags", "voice"), "[]")
        world = str(doorbells.BENCH.with_name("world.sdf"))
        bench = folder / f"{module}_bench.py"
        bench.write_text(BENCH.format(**blanks | pieces, world=world, form=form, module=module))
        setup = complete(Setup(bench=str(bench)))
        runner = Runner(setup)
        tested = runner.run(doorbells.scenario(setup, *steps))
        assert tested.error is None
        return reported(folder / "out", [tested], bench=describe_simulation(runner))

    return run


@pytest.fixture(autouse=True)
def without_the_page(request, monkeypatch):
    if not request.node.get_closest_marker("browser"):
        monkeypatch.setattr("cdv_bench.report.write.page", lambda *_: "")
