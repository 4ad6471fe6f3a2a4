import json
from itertools import count
from textwrap import dedent

import doorbells
import pytest
from browser import chromium, visit
from stored import FAR, FILE, MARKUP, OPENS, description, reported, result

from cdv_bench.cover.compiled import CompiledFile
from cdv_bench.cover.conditions import Condition, Outcome
from cdv_bench.cover.deliveries import KINDS, Delivered, InputInfo, Prospect, Surroundings
from cdv_bench.cover.situations import Feedback
from cdv_bench.cover.states import MachineCoverage
from cdv_bench.generate.scenario import Setup
from cdv_bench.report import terminal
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

    def run(controller=TRUSTING, steps=("start",), form="plain", **pieces):
        folder = tmp_path / (module := f"press{next(NUMBERS)}")
        folder.mkdir()
        (folder / f"{module}.py").write_text(dedent(controller).replace("MODULE", module))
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


def statuses(summary, channel):
    """In the order silent, stale, late, out of range, unknown."""
    found = json.loads((summary.folder / "summary.json").read_text())["unshown"]["inputs"]
    return " ".join(found[channel][kind]["status"].replace("not_applicable", "-") for kind in KINDS)


def findings(summary):
    return {stretch.what: stretch.finding for stretch in summary.unshown.stretches}


def test_a_controller_that_passes_only_because_its_sensor_is_never_silent_is_shown_up(
    campaign, capsys
):
    passing = campaign()
    assert passing.exit_code == 0
    assert statuses(passing, "gap") == "cannot cannot cannot cannot cannot"
    assert statuses(passing, "shut") == "cannot cannot cannot - -"
    terminal.show(passing)
    assert "cannot make gap silent/stale/late" in capsys.readouterr().out
    assert "| gap | **cannot** |" in (passing.folder / "summary.md").read_text()

    line = passing.unshown.inputs["gap"].exposure("silent").add
    assert line == "Failure(at=Range(0, 1)) in the faults= of its Sensor"
    assert "cannot" not in statuses(campaign(faults=f"[{line.partition(' in ')[0]}]"), "gap")
    failing = campaign(faults='[Failure("silent", chance=1, at=0.5, lasts="forever")]')
    assert failing.exit_code == 1
    assert failing.unshown.inputs["gap"].exposure("silent").text == "1 test, up to 1.6 s"


def failure(kind, more=""):
    return f'[Failure("{kind}", chance=1, at=0.5, lasts=0.5{more})]'


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        (failure("silent"), "happened cannot cannot cannot cannot"),
        (failure("stale"), "cannot happened cannot cannot cannot"),
        (failure("late", ", late=0.3"), "happened cannot happened cannot cannot"),
        (failure("out_of_range"), "cannot cannot cannot happened cannot"),
        (failure("out_of_range", ", out_of_range=-1"), "cannot cannot cannot happened cannot"),
        (failure("unknown"), "cannot cannot cannot cannot happened"),
        ("[Failure(chance=1e-9)]", "never never never never never"),
        ("[Failure(at=Range(2, 9))]", "cannot cannot cannot cannot cannot"),
        ("[Failure(chance=0)]", "cannot cannot cannot cannot cannot"),
        ("[Noise(0), Delay(0.05)]", "cannot cannot cannot cannot cannot"),
        ("[Delay(0.3)]", "cannot cannot happened cannot cannot"),
        ("[Dropout(0.5)]", "happened cannot cannot cannot cannot"),
        ("[Stuck(0.5)]", "never happened cannot cannot cannot"),
    ],
)
def test_each_fault_is_seen_as_what_it_delivers(campaign, faults, expected):
    assert statuses(campaign(faults=faults), "gap") == expected


SCAN = 'Channel("scan", "/scan", "sensor_msgs/LaserScan", "input", sampled=True, required=False)'


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ("[]", "cannot cannot cannot cannot cannot"),  # a beam with no return is no fault
        ("[BadBeams(0, 0.5)]", "cannot cannot cannot happened cannot"),
        ('[BadBeams(float("nan"), 0.5)]', "cannot cannot cannot cannot happened"),
        (failure("stale"), "cannot happened cannot cannot cannot"),
    ],
)
def test_a_scan_is_judged_by_its_beams_and_its_own_limits(campaign, faults, expected):
    scanner = f'LaserScan("scan", "slab", beams=8, pose=(0, 0, 1, 0, 0, 0), faults={faults})'
    assert statuses(campaign(channels=SCAN, parts=scanner), "scan") == expected


def test_each_channel_of_a_camera_goes_wrong_with_its_faults(campaign):
    types = {"depth": "Image", "cloud": "PointCloud2", "info": "CameraInfo"}
    channels = "".join(
        f'Channel("{name}", "/{name}", "sensor_msgs/{kind}", "input", required=False),'
        for name, kind in types.items()
    )
    camera = 'DepthCamera("depth", "slab", points="cloud", info="info", width=4, height=3, faults='
    faults = "[Failure(['silent', 'unknown'], chance=0), Dropout(0.5)]"
    summary = campaign(channels=channels, parts=f"{camera}{faults})")
    assert [statuses(summary, name).split()[0] for name in types] == ["happened"] * 3


def test_an_old_stamp_that_an_action_sends_is_late_and_then_stale(campaign):
    old = """Action("old", lambda stage: [
        (stage.sleep(0.5), stage.publish("scan", {"header": {"stamp": 0.1}})) for _ in "ab"])"""
    scan = campaign(steps=["old"], channels=SCAN, actions=old).unshown.inputs["scan"]
    assert [scan.exposure(kind).worst_s for kind in ("late", "stale")] == [0.4, 0.9]


def test_a_bool_that_cannot_hold_the_wrong_value_is_silent(campaign):
    assert statuses(campaign(flags=failure("unknown")), "shut") == "happened cannot cannot - -"


def test_a_fault_of_ones_own_counts_by_what_it_sent_and_rules_nothing_out(campaign):
    own = """type("Flaky", (Fault,), {"describe": lambda self: "odd", "wrap": lambda self, send, _:
        lambda gap: send(float("nan") if gap < 0.2 else gap)})(1)"""
    assert statuses(campaign(faults=f"[{own}]"), "gap") == "never never never never happened"


@pytest.mark.parametrize(
    "sending",
    ['stage.publish("gap", 1e9)', 'stage.publish("GAP".lower(), 1e9)', "stage[sensor](1e9)"],
)
def test_what_an_action_might_send_is_never_called_impossible(campaign, sending):
    action = f'Action("glitch", lambda stage: {sending})'
    assert statuses(campaign(actions=action), "gap") == "cannot never cannot never never"
    assert "happened" in statuses(campaign(steps=["glitch"], actions=action), "gap")


def test_a_word_is_unknown_if_the_controller_does_not_know_it(campaign):
    assert statuses(campaign(), "order") == "never - cannot - never"
    assert statuses(campaign(steps=["pause"]), "order") == "never - cannot - happened"
    assert statuses(campaign(steps=[]), "order").startswith("happened")
    knowing = campaign(TRUSTING + "WORDS = 'pause', 'start'")
    assert statuses(knowing, "order") == "never - cannot - cannot"
    line = knowing.unshown.inputs["order"].exposure("unknown").add.partition(" in ")[0]
    added = campaign(TRUSTING + "WORDS = 'pause', 'start'", ["unknown order"], actions=line)
    assert statuses(added, "order").endswith("happened")


WARY = """
from math import isnan

DEBUG = False

def on_order(word):
    if word == "abort":
        _abort()
    elif word == "pause":
        print("paused")
    if word.lower() == "reset":
        print("again")

def on_spare(number):
    print(number)

def _abort():
    print("aborted")

def forgotten():
    print("forgotten")

def run(port):
    port.listen("order", on_order)
    port.listen("spare", on_spare)
    gaps = port.subscribe("gap", depth=1)
    while True:
        gap = gaps.take(0.5)
        if gap is None:
            continue
        if isnan(gap):
            continue
        if gap > 7:
            print("far")
        if DEBUG:
            print(gap)
        port.publish("status", "stop" if gap < 0.5 else "start")

if __name__ == "__main__":
    run(None)
"""


SHARED_VARIABLE = WARY.replace("def run(port):", "def run(port):\n    global gap") + (
    "def spoil():\n    global gap\n    gap = float('nan')\n"
)
OWN_DISPATCHER = WARY.replace("port.listen", "events.listen") + dedent("""
    class Events(dict):
        def listen(self, name, callback):
            self[name] = callback
            if name == "order":
                callback("start")

    events = Events()
""")
NAMED = "import os\nNAME = os.environ.get('PRESS')\nif __name__ == NAME:\n    print()\n"


def test_code_that_cannot_be_reached_is_told_from_code_that_was_missed(campaign):
    assert findings(campaign(WARY)) == {
        "if word == 'abort'": "proof",
        "_abort()": "proof",
        "on_spare()": "proof",
        "forgotten()": "proof",
        "if isnan(gap)": "proof",
        "if __name__ == '__main__'": "proof",
        "if word.lower() == 'reset'": "hint",
        "if gap is None": "hint",
        "if gap > 7": "hint",
        "if DEBUG": "hint",
        "if word == 'pause'": "missed",
    }


@pytest.mark.parametrize(
    ("pieces", "unproved"),
    [
        ({"actions": 'Publish("abort", "order", "abort")'}, "if word == 'abort'"),
        ({"actions": 'Publish("any", "order", lambda: "ABORT".lower())'}, "_abort()"),
        ({"actions": 'Action("a", lambda stage: stage.publish("spare", 1.0))'}, "on_spare()"),
        ({"faults": '[Failure("unknown", chance=1e-9)]'}, "if isnan(gap)"),
        ({"controller": WARY + "def call(name): globals()[name]()"}, "forgotten()"),
        ({"controller": WARY + "def abort(): on_order('abort')"}, "if word == 'abort'"),
        (
            {"controller": WARY.replace("if isnan", "gap *= 1e999\n        if isnan")},
            "if isnan(gap)",
        ),
        ({"controller": SHARED_VARIABLE}, "if isnan(gap)"),
        ({"controller": OWN_DISPATCHER}, "if word == 'abort'"),
        ({"controller": OWN_DISPATCHER}, "on_spare()"),
        ({"controller": WARY + NAMED}, "if __name__ == NAME"),
    ],
)
def test_nothing_is_proved_where_there_is_a_way_in(campaign, pieces, unproved):
    assert findings(campaign(**{"controller": WARY} | pieces))[unproved] != "proof"


def test_an_agent_of_ones_own_class_may_say_anything(campaign, tmp_path):
    (tmp_path / "nurse.asl").write_text("ready.")
    more = "class Nurse(LiveAgent): pass"
    assert statuses(campaign(), "voice").endswith("cannot")
    assert statuses(campaign(more=more, parts='Nurse("../nurse.asl")'), "voice").endswith("never")


NODE = """
from rclpy.node import Node
from std_msgs.msg import Float64, String

class run(Node):
    def __init__(self):
        super().__init__("press")
        self.heard_at = self.get_clock().now()
        self.state = self.create_publisher(String, "status", 1)
        self.create_subscription(Float64, "gap", self.on_gap, 1)
        self.create_subscription(String, "order", self.on_order, 1)
        self.create_subscription(String, "light_curtain", self.on_curtain, 1)
        self.create_timer(0.1, self.watch)

    def on_gap(self, message):
        self.heard_at = self.get_clock().now()
        self.state.publish(String(data="stop"))

    def on_order(self, message):
        if message.data == "abort":
            print("aborted")

    def on_curtain(self, message):
        print("broken")

    def watch(self):
        if (self.get_clock().now() - self.heard_at).nanoseconds > 5e8:
            print("blind")
"""


@pytest.mark.ros
@pytest.mark.parametrize(("options", "finding"), [("", "proof"), ("remap={'a': 'b'}", "hint")])
def test_a_nodes_unfed_callback_is_proved_so_unless_topics_are_remapped(campaign, options, finding):
    found = findings(campaign(NODE, form="rclpy", options=options))
    assert list(found.values()) == [finding, finding, "hint"]
    assert list(found)[:2] == ["if message.data == 'abort'", "on_curtain()"]


@pytest.mark.ros
@pytest.mark.parametrize(
    "pieces",
    [
        {"controller": NODE + "def arm(node): node.create_lifecycle_publisher(String, NAME, 1)"},
        {"controller": NODE.replace("light_curtain", "ram/transition_event")},
        {"controller": NODE.replace("light_curtain", "stroke/_action/feedback")},
        {"controller": NODE + "def arm(): import guarding.MODULE"},
        {"more": "class Keys(Keyboard): pass", "parts": "Keys()"},
    ],
)
def test_a_topic_on_which_something_else_may_publish_is_not_called_unfed(campaign, pieces):
    found = findings(campaign(**{"controller": NODE} | pieces, form="rclpy"))
    assert found["on_curtain()"] != "proof"


def surroundings(name="gap"):
    prospects = dict.fromkeys(KINDS, Prospect(status="impossible", add=name))
    info = InputInfo(name=name, topic="/gap", payload="number", sampled=True, prospects=prospects)
    return Surroundings(inputs=[info], entries=["act"], is_whole=True)


def test_a_state_that_no_transition_leads_to_cannot_be_reached(tmp_path):
    machine = MachineCoverage(initial="Shut", states=["Shut", "Lost"], transitions=[OPENS])
    tested = result("a", delivered={}, states={"Door": machine})
    summary = reported(tmp_path, [tested], bench=description(surroundings=surroundings()))
    assert findings(summary) == {"the state Lost": "proof", "unless near": "missed"}


def test_a_machine_whose_first_state_is_set_as_it_runs_may_begin_anywhere(tmp_path):
    machine = MachineCoverage(initial="Shut", states=["Shut", "Lost"], transitions=[OPENS])
    tested = result("a", delivered={}, states={"Door": machine})
    source = "def act(door, state):\n    door.set_initial_state([state])\n"
    bench = description(surroundings=surroundings(), sources={FILE: source})
    assert findings(reported(tmp_path, [tested], bench=bench))["the state Lost"] == "hint"


@pytest.mark.parametrize(("gaps", "finding"), [([2] * 5, "hint"), ([2, 2, 2, 2, 1], "missed")])
def test_a_search_shows_a_comparison_whose_sides_never_varied(tmp_path, gaps, finding):
    def tested(gap):
        false = Outcome(count=1, spells=1, onsets=[0], gap=gap)
        conditions = {0: Condition(file=FILE, line=2, column=7, false=false)}
        return result("a", arcs=FAR, delivered={}, feedback=Feedback(conditions=conditions))

    source = "def act(load):\n    if load > 3:\n        return 1\n    return 0\n"
    bench = description(surroundings=surroundings(), sources={FILE: source})
    assert findings(reported(tmp_path, map(tested, gaps), bench=bench)) == {"if load > 3": finding}


def test_once_the_impossible_has_come_nothing_else_on_that_input_is_called_so(tmp_path):
    tested = result("a", delivered={"gap": Delivered(kinds={"late": 0.5})})
    summary = reported(tmp_path, [tested], bench=description(surroundings=surroundings()))
    assert statuses(summary, "gap") == "never never happened never never"


def test_compiled_code_gets_hints_and_no_proof(tmp_path):
    text = "if (std::isnan(gap)) {\n  stop();\n}\nif (gap < 1) {\n  slow();\n}\n"
    file = CompiledFile(name="press.cpp", text=text, ways={1: 2, 2: 0, 4: 2, 5: 0})
    bench = description(surroundings=surroundings(), sources={}, compiled={"/a/press.cpp": file})
    tested = result("a", delivered={}, code={"/a/press.cpp": [(1, 0), (4, 0)]})
    summary = reported(tmp_path, [tested], bench=bench)
    assert findings(summary) == {"stop();": "hint", "slow();": "missed"}


def test_results_with_no_record_of_their_inputs_say_that_it_is_not_known(tmp_path, capsys):
    terminal.show(reported(tmp_path, [result("a")]))
    assert "could not show is not known" in capsys.readouterr().out
    assert "not known for these results" in (tmp_path / "summary.md").read_text()
    assert json.loads((tmp_path / "summary.json").read_text())["unshown"] is None


@pytest.mark.browser
def test_the_page_links_each_finding_to_its_line_and_keeps_names_as_text(tmp_path):
    source = f"def act(near):\n    if near == {MARKUP!r}:\n        return 1\n    return 0\n"
    bench = description(surroundings=surroundings(MARKUP), sources={FILE: source})
    tested = result("a", arcs=FAR, delivered={MARKUP: Delivered(kinds={"late": 0.5})})
    reported(tmp_path, [tested], bench=bench)
    with chromium() as driver:
        visit(driver, tmp_path / "report.html")
        section = driver.find_element("id", "unshown")
        assert "1 test, up to 0.5 s" in section.text
        assert section.text.count("<img src=x") == 4
        section.find_element("link text", "opener.py:3").click()
        line = "return document.querySelector(':target').parentElement.textContent"
        assert "return 1" in driver.execute_script(line)
        assert driver.get_log("browser") == []
