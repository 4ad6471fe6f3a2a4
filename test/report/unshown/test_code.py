"""Code that no test ran: proved out of reach, likely so, or just missed."""

from textwrap import dedent

import pytest
from browser import chromium, visit
from stored import FAR, FILE, MARKUP, OPENS, description, reported, result, surroundings

from cdv_bench.cover.compiled import CompiledFile
from cdv_bench.cover.conditions import Condition, Outcome
from cdv_bench.cover.deliveries import Delivered
from cdv_bench.cover.situations import Feedback
from cdv_bench.cover.states import MachineCoverage


def findings(summary):
    return {stretch.what: stretch.finding for stretch in summary.unshown.stretches}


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


def test_compiled_code_gets_hints_and_no_proof(tmp_path):
    text = "if (std::isnan(gap)) {\n  stop();\n}\nif (gap < 1) {\n  slow();\n}\n"
    file = CompiledFile(name="press.cpp", text=text, ways={1: 2, 2: 0, 4: 2, 5: 0})
    bench = description(surroundings=surroundings(), sources={}, compiled={"/a/press.cpp": file})
    tested = result("a", delivered={}, code={"/a/press.cpp": [(1, 0), (4, 0)]})
    summary = reported(tmp_path, [tested], bench=bench)
    assert findings(summary) == {"stop();": "hint", "slow();": "missed"}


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
