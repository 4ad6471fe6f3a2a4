"""The files that `commands.py` gives to the commands. Each function writes one kind, to a size."""

import shutil
from pathlib import Path

HOIST = Path(__file__).with_name("hoist")
CONTROLLER = """
def run(port):
    requests, loads = port.subscribe("request"), port.subscribe("load")
    while True:
        floor = requests.take()
        port.sleep(travel_time(floor, loads.read() or 0.0))
        port.publish("arrived", floor)


def travel_time(floor, load):
    seconds = 0.1 + load / {}
"""
UNIT_TESTS = """
import pytest
from controller import travel_time

@pytest.mark.parametrize("floor", range(10))
def test_the_lower_floors_are_reached_in_time(floor):
    assert 0.1 < travel_time(floor, 300) < 0.5
"""
# Added to the bench that `init` writes.
WIDENING = """
from dataclasses import replace

limits = [
    cdv.Requirement(
        f"L{{n}}",
        "It is slow near people",
        cdv.whenever(distance < 1 + n / 100).hold(speed.highest() < 1 + n / 100),
    )
    for n in range({requirements})
]
axes = [
    cdv.Point(name, signal, cdv.intervals(*(top * n / {side} for n in range({side} + 1))))
    for name, signal, top in [("gap", distance, 5), ("pace", speed, 1), ("room", clearance, 2)]
]
bench = replace(bench, requirements=limits, coverage=[cdv.Cross("everywhere", *axes)])
"""
CRATE = """
<model name="crate_{0}"><static>true</static><pose>{1} {2} 0.3 0 0 0</pose><link name="box">
<collision name="box"><geometry><box><size>0.6 0.6 0.6</size></box></geometry></collision>
</link></model>"""
MACHINE = """
import smach

class Step(smach.State):
    def __init__(self):
        super().__init__(outcomes=["done", "failed"])

    def execute(self, userdata):
        return "done"

def machine():
    machine = smach.StateMachine(outcomes=["S{0}", "stopped"])
    with machine:
        for n in range({0}):
            machine.add(f"S{{n}}", Step(), {{"done": f"S{{n + 1}}", "failed": "stopped"}})
    return machine
"""
PUBLISHER = """
import sys, rclpy
from std_msgs.msg import Float64, Int32

rclpy.init()
node = rclpy.create_node("hoist")
kinds = {"load": Float64, "request": Int32, "arrived": Int32}
topics = [(node.create_publisher(kind, name, 100), kind()) for name, kind in kinds.items()]
node.create_timer(1 / int(sys.argv[1]), lambda: [to.publish(what) for to, what in topics])
rclpy.spin(node)
"""


def written(path, lines):
    Path(path).write_text("".join(f"{line}\n" for line in lines))
    return path


def hoist(folder, rules=1, rows=2, is_late=True):
    """A bench whose controller has `rules` branches, and whose specification has `rows` rows.

    If it `is_late`, that is with the heaviest loads, in a few tests of a hundred."""
    shutil.copytree(HOIST, folder, dirs_exist_ok=True)
    branches = (f"    if floor == {n}:\n        seconds -= 0.001 * {n + 1}" for n in range(rules))
    start = CONTROLLER.format(990 if is_late else 1200)
    written(f"{folder}/controller.py", [start, *branches, "    return seconds"])
    written(f"{folder}/test_controller.py", [UNIT_TESTS])
    listed = (f"R{n + 1},The hoist meets clause {n} of its standard,Crushing" for n in range(rows))
    written(f"{folder}/requirements.csv", ["ID,Text,Hazard", *listed])
    return f"{folder}/bench.py"


def widened(bench, requirements, side):
    """A copy of `init`'s bench with so many requirements, and a cross of `side` cubed bins."""
    lines = [Path(bench).read_text(), WIDENING.format(requirements=requirements, side=side)]
    return written(Path(bench).with_name("wide.py"), lines)


def warehouse(crates):
    """Rows of 40 crates, with aisles between them."""
    models = (CRATE.format(n, 2 + 0.7 * (n % 40), 2 + 2.5 * (n // 40)) for n in range(crates))
    floor = "<include><uri>model://floor</uri></include>"
    lines = ['<sdf version="1.9"><world name="store">', floor, *models, "</world></sdf>"]
    return written("warehouse.sdf", lines)


def machine(states):
    return f"{written(f'machine{states}.py', [MACHINE.format(states)])}:machine"


def stock_agent(items):
    """It has a belief and a plan for each item, and goes through them all."""
    beliefs = (f"stock(item{n}, {n})." for n in range(items))
    plans = (f"+!pick(item{n}) : stock(item{n}, N) <- +picked(item{n}, N)." for n in range(items))
    goal = ["!all.", "+!all <- for (stock(Item, _)) { !pick(Item) }."]
    return written(f"picker{items}.asl", [*beliefs, *goal, *plans])


def doors_protocol(doors):
    """Each door is asked to open and answers, whatever the others do."""
    lines = [
        f"Doors = {' | '.join(f'Door(door{n})' for n in range(doors))}.",
        "Door(D) = (asked(D), 0) : (opened(D), 0) : Door(D) + lambda.",
        "type asked(D) = msg(robot, D, tell, open).",
        "type opened(D) = msg(D, robot, tell, opened).",
    ]
    return written(f"doors{doors}.gt", lines)


def doors_trace(doors, rounds):
    asked = [f"msg(robot, door{n}, tell, open)" for n in range(doors)]
    opened = [f"msg(door{n}, robot, tell, opened)" for n in range(doors)]
    return written(f"doors{doors}.trace", (asked + opened) * rounds)


def scripts(files, trips):
    Path("scripts").mkdir(exist_ok=True)
    steps = [f"<send>request({n % 9})</send><toFac>arrived({n % 9})</toFac>" for n in range(trips)]
    for number in range(files):
        written(f"scripts/trip_{number}.otml", ["<testcase>", *steps, "</testcase>"])
    return "scripts"
