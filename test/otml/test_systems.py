"""Scripts against nodes and benches, from the command line and from pytest."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.otml.recording import from_scenario
from cdv_bench.run.loading import complete, load_bench

EXAMPLES = Path(__file__).parents[2] / "examples"
COUNTER = Path(__file__).parents[1] / "ros" / "lockstep" / "test_simulation.py"
FAILING = (
    "<testcase>\n<send>oaa_Solve(a,[])</send>\n<toFac>ev_solved(_,_,_,b,_,_)</toFac></testcase>"
)
HOLDING = ["tell leg", "receivesignal", "set_param location = 1", "set_param pressure = 1"]


def nodes(*targets):
    return f'node="{" ".join(str(EXAMPLES / "nodes" / target) for target in targets)}"'


@pytest.mark.parametrize(
    "name", ["scripts/handover", pytest.param("nodes/press_stops", marks=pytest.mark.ros)]
)
def test_an_example_script_passes(run_path, name):
    (case,) = run_path(EXAMPLES / f"{name}.otml")
    assert case.outcome == "passed", case


def test_a_channel_may_be_named_by_its_topic_or_with_its_parties(run):
    body = """<send>'/human/voice'(leg)</send><fromFac>msg(script,controller,voice,leg)</fromFac>
    <toFac timeout="30">'/robot/voice'(offer)</toFac>"""
    assert run(f"<send>wait(1)</send>{body}", 'bench="table"').outcome == "passed"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<send>vioce(leg)</send>", "Did you mean 'voice'"),
        ("<send>voice(X)</send>", "has a variable"),
        ("<send>voice(f(1))</send>", "is not a value"),
        ("<send>action('tell lag')</send>", "Did you mean 'tell leg'"),
        ("<send>action('tell leg',[delay(99)])</send>", "delay"),
        ("<send>voice(leg)</send><toFac>voice(leg)</toFac>", "expected toFac voice(leg)"),
    ],
)
def test_a_mistaken_step_fails_with_its_cause(run, body, expected):
    case = run(body, 'bench="table"')
    assert (case.outcome, expected in case.message) == ("failure", True), case


@pytest.mark.ros
@pytest.mark.parametrize("attach", ["rclpy", "stepped", "process"])
def test_topics_services_actions_and_parameters_are_terms(run, attach, monkeypatch):
    monkeypatch.setattr("cdv_bench.ros.process.session.MOST_LAG", 60)  # the machine may be crowded
    body = """
    <send>oaa_AddData(parameter(counter,step,10),[])</send>
    <send>add(2)</send><toFac>total(20)</toFac>
    <send>add([data(1)])</send><fromFac>'/total'(30)</fromFac>
    <send>oaa_Solve(reset(true,_),[])</send>
    <toFac>ev_solved(_,_,_,_,_,[reset(_,R)])<contains var="R" value="message('was 30')"/></toFac>
    <send>oaa_Solve(parameter(counter,step,_),[])</send>
    <toFac>ev_solved(_,_,_,_,_,[parameter(_,_,10)])</toFac>
    <send>oaa_Solve(count(0,_),[])</send><toFac>ev_solved(_,_,[],count(0,_),_,[])</toFac>
    <send>oaa_Solve(count(1,_),[])</send><toFac>'count/feedback'([0])</toFac>
    <toFac>ev_solved(_,_,_,_,_,[count(1,[1])])</toFac>
    """
    case = run(body, f'node="{COUNTER}:Counter" attach="{attach}" timeout="20"')
    assert case.outcome == "passed", case


@pytest.mark.ros
@pytest.mark.parametrize(("permitted", "outcome"), [("true", "passed"), ("false", "failure")])
def test_data_answers_a_service_that_the_node_calls(run, permitted, outcome):
    body = f"""<send>oaa_AddData(permit(_,[success({permitted})]),[])</send>
    <send>operator(start)</send>
    <toFac>ev_solve(_,permit(_,_),_)</toFac><toFac>status(working)</toFac>"""
    assert run(body, nodes("service_client.py:main")).outcome == outcome


@pytest.mark.ros
def test_a_node_that_crashes_ends_its_script_in_an_error(run, tmp_path):
    (tmp_path / "falls.py").write_text("import time\ndef main():\n    time.sleep(1)\n    1 / 0\n")
    case = run("<toFac>anything</toFac>", 'node="falls.py:main"')
    assert (case.outcome, case.message) == ("error", "ZeroDivisionError: division by zero")


def test_results_go_to_junit_and_the_report(cli, tmp_path):
    (scripts := tmp_path / "scripts").mkdir()
    (scripts / "good.otml").write_text("<testcase><prompt>Press it</prompt></testcase>")
    (scripts / "<b>.otml").write_text(FAILING)
    done = cli("script", scripts, "--out", tmp_path / "out", "--jobs", 1)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "<b>.otml:3: expected toFac ev_solved(_,_,_,b,_,_) within 5 s" in done.stdout
    junit = ElementTree.parse(tmp_path / "out" / "junit.xml")
    assert "nearest: 0.000 s toFac ev_solved(1," in junit.find("*[@name='<b>.otml']/*/failure").text
    assert junit.find("*[@name='good.otml']").get("failures") == "0"
    assert "&lt;b&gt;.otml:3" in (tmp_path / "out" / "report.html").read_text()
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert [test["status"] for test in summary["tests"]] == ["failed", "passed"]
    assert summary["code"]["statement_percent"] is None


def test_a_malformed_script_is_bad_input(cli, tmp_path):
    (tmp_path / "a.otml").write_text("<testcase>\n<send>")
    done = cli("script", tmp_path)
    assert (done.returncode, "a.otml:2" in done.stderr, "Traceback" in done.stderr) == (
        2,
        True,
        False,
    )


def test_at_a_terminal_a_prompt_waits_for_enter(tmp_path):
    (tmp_path / "a.otml").write_text("<testcase><prompt>Open the gate</prompt></testcase>")
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "cdv_bench", "script", "a.otml", "--jobs", "1"]
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], theirs)
    with subprocess.Popen(command, cwd=tmp_path, env=os.environ | {"CI": ""}, **streams) as child:
        os.close(theirs)
        shown = b""
        while b"Press Enter" not in shown:
            shown += os.read(ours, 4096)
        with pytest.raises(subprocess.TimeoutExpired):
            child.wait(0.5)
        os.write(ours, b"\n")
        while b"Report:" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert (child.returncode, b"Open the gate" in shown, b"nobody" in shown) == (0, True, False)


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    setup = complete(Setup(bench="table"))
    looks = ["set_param gaze = 1", "set_param gaze = 0"]
    test = AbstractTest("one", [x for look in looks for x in (*HOLDING, look, "tell humanReady")])
    path = tmp_path_factory.mktemp("scenario") / "one.json"
    load_bench(setup).space.concretise(test, 3, setup).save(path)
    return path


@pytest.mark.parametrize("options", [[], ["--passive"]])
def test_a_script_recorded_from_a_run_passes_on_reference_and_fails_on_a_fault(
    cli, scenario, tmp_path, options
):
    script = tmp_path / "one.otml"
    assert cli("script", scenario, "--record", script, *options).returncode == 0
    assert ("<send>" in script.read_text()) == (not options)
    again = cli("script", script)
    assert again.returncode == 0, again.stdout + again.stderr
    faulty = cli("script", script, "--controller", "ignores_gaze")
    assert (faulty.returncode, "1 script failed" in faulty.stdout) == (1, True), faulty.stdout
    assert cli("script", scenario, "--record", script).returncode == 2


def test_a_script_recorded_from_another_controller_runs_on_that_one(
    scenario, runner_for, run_path, tmp_path
):
    saved = Scenario.load(scenario)
    setup = saved.setup.model_copy(update={"controller": "ignores_gaze"})
    job = saved.model_copy(update={"setup": setup}), scenario, tmp_path / "t.otml", False
    job[2].write_text(from_scenario(runner_for(setup), job))
    assert [case.outcome for case in run_path(job[2])] == ["passed"]


@pytest.mark.ros
def test_a_script_recorded_from_a_bag_sends_what_its_initiators_did(cli, tmp_path):
    setup = complete(Setup(bench=str(EXAMPLES / "nodes" / "bench.py")))
    test = AbstractTest("shift", ["cycle", "reach in", "leave"])
    load_bench(setup).space.concretise(test, 0, setup).save(tmp_path / "shift.json")
    assert cli("replay", "shift.json", "--record", "shift.mcap", cwd=tmp_path).returncode == 0
    node = ["--node", EXAMPLES / "nodes" / "timer_driven.py:Press"]
    sent = ["--initiator", "/operator", "--initiator", "/hand_distance"]
    made = cli("script", "shift.mcap", "--record", "s.otml", *node, *sent, cwd=tmp_path)
    assert made.returncode == 0, made.stderr
    assert cli("script", "s.otml", cwd=tmp_path).returncode == 0
    careless = cli("script", "s.otml", "--set", "ros_args=-p safe_distance:=0.05", cwd=tmp_path)
    assert "expected toFac status(stopped)" in careless.stdout
    assert (
        cli("script", "shift.mcap", "--record", "p.otml", "--passive", cwd=tmp_path).returncode == 0
    )
    assert "<toFac>operator(start)</toFac>" in (tmp_path / "p.otml").read_text()


def test_pytest_collects_scripts_and_leaves_those_under_an_index_to_it(tmp_path):
    (tmp_path / "ordered").mkdir()
    (tmp_path / "pytest.ini").write_text("[pytest]\notml_bench = table\n")
    (tmp_path / "good.otml").write_text("<testcase><fromFac>gaze(false)</fromFac></testcase>")
    (tmp_path / "bad.otml").write_text(FAILING)
    (tmp_path / "quick.idx").write_text("<index/>")
    (tmp_path / "ordered" / "index.idx").write_text('<index><testcase file="a.otml"/></index>')
    (tmp_path / "ordered" / "a.otml").write_text("<testcase/>")
    (tmp_path / "ordered" / "unlisted.otml").write_text(FAILING)
    command = [sys.executable, "-m", "pytest", "-q"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "1 failed, 2 passed" in done.stdout, done.stdout
    assert "bad.otml:3: expected toFac" in done.stdout
