"""Search, shrinking, replay and recording, on a C node that answers late if it computes slowly."""

import json

import pytest
from outcomes import summary_of
from ros.lockstep.echo import echo_bench
from rosbags.highlevel import AnyReader

pytestmark = pytest.mark.ros


@pytest.fixture(scope="module")
def searched(node, cli, tmp_path_factory):
    """The results of a search. One computing time in twenty misses the deadline of 1 s."""
    folder = tmp_path_factory.mktemp("searched")
    bench = echo_bench(
        folder,
        controller=f"process=[{node!r}, 'echo']",
        actions="Action('wait', lambda s: s.sleep(0.1))",
        parts="ComputingTime(Range(0.05, 1.05))",
        duration=20,
    )
    options = ("--attach", "stepped", "--tests", 40, "--stop-at-first", "--jobs", 1)
    done = cli("search", bench, *options, "--out", folder / "out")
    assert done.returncode == 1, done.stderr
    return folder / "out"


def scenario_of(folder, test, kind="json"):
    return folder / "failures" / f"{test['name']}.{kind}"


@pytest.fixture
def failure(searched):
    return next(test for test in summary_of(searched)["tests"] if test["status"] == "failed")


def test_search_finds_the_computing_time_that_is_too_long(searched, failure):
    assert json.loads(scenario_of(searched, failure).read_text())["draws"]["computing_time"] > 1
    assert "passed" in {test["verdicts"]["E"] for test in summary_of(searched)["tests"]}


def test_shrinking_leaves_the_one_question_that_is_answered_late(searched, failure, cli, tmp_path):
    found = scenario_of(searched, failure)
    assert len(json.loads(found.read_text())["steps"]) > 1
    assert cli("shrink", found, "--jobs", 1, "--out", tmp_path).returncode == 1
    shrunk = json.loads(scenario_of(tmp_path, failure, "shrunk.json").read_text())
    assert [step["action"] for step in shrunk["steps"]] == ["ask"]
    assert shrunk["draws"]["computing_time"] > 1


def test_a_replay_has_the_same_trace_and_records_what_the_node_sent(
    searched, failure, cli, tmp_path
):
    found, bag = scenario_of(searched, failure), tmp_path / "run.mcap"
    assert cli("replay", found, "--record", bag, "--out", tmp_path / "out").returncode == 1
    assert summary_of(tmp_path / "out")["tests"][0]["digest"] == failure["digest"]
    with AnyReader([bag]) as reader:
        answers = [topic for topic in reader.connections if topic.topic == "/out"]
        said = {
            reader.deserialize(data, topic.msgtype).data
            for topic, _, data in reader.messages(answers)
        }
    assert said == {"heard hello"}


def test_resuming_keeps_no_verdict_on_what_the_program_may_have_read(node, cli, tmp_path):
    script = f'exec {node} "$(cat role.txt)"'
    bench = echo_bench(tmp_path, controller=f"process=['sh', '-c', {script!r}]")
    (tests := tmp_path / "ask.txt").write_text("ask\n")
    options = ("--attach", "stepped", "--abstract", tests, "--shrink", 0, "--resume")
    for role, code in (("echo", 0), ("exit", 1)):
        (tmp_path / "role.txt").write_text(role)
        done = cli("run", bench, *options, "--out", tmp_path / "out")
        assert done.returncode == code, done.stderr
