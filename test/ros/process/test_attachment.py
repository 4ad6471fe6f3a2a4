import ast
import json
import os
import shutil
import subprocess
import sys
import uuid
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import psutil
import pytest
from outcomes import eventually, summary_of

from cdv_bench.core.errors import InputError
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.ros.process.sandbox import is_allowed
from cdv_bench.run.runner import Runner

pytestmark = pytest.mark.ros
BENCH = Path(__file__).with_name("echo_bench.py")


def settings(quirk="", controller=None, **others):
    options = {"parameters": {"quirk": quirk}, **(controller or {})}
    return {"controller": json.dumps(options), **others}


def command(out, *options, **given):
    sets = [f"--set={key}={value}" for key, value in settings(**given).items()]
    return ["run", BENCH, "--attach", "process", "--out", out, *sets, *options]


def simulate(**given):
    """One test, with this process as the worker."""
    runner = Runner(
        Setup(
            bench=str(BENCH),
            attach="process",
            settings={k: str(v) for k, v in settings(**given).items()},
        )
    )
    scenario = runner.bench.space.concretise(AbstractTest("one", ("say",)), 0, runner.setup)
    try:
        return runner.run(scenario)
    finally:
        runner.close()


@pytest.fixture
def mark(monkeypatch):
    """Gives the processes that were started during this test and are still alive."""
    monkeypatch.setenv("TEST_MARK", value := uuid.uuid4().hex)

    def survivors():
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TEST_MARK") == value:
                    found.append(" ".join(process.cmdline()))
        return found

    return survivors


def test_a_python_child_reports_its_coverage_calls_and_attributes():
    result = simulate(inside=True)
    assert [judgement.verdict for judgement in result.judgements.values()] == ["passed"] * 3
    ((file, arcs),) = result.code.items()
    lines = Path(file).read_text().splitlines()
    ran = {lines[end - 1].strip() for _, end in arcs if end > 0}
    assert "self.echo.publish(message)" in ran
    assert not any("planted crash" in line for line in ran)


@pytest.mark.parametrize("quirk", ["quit", "last_word"])
@pytest.mark.parametrize("form", [{}, {"process": None, "rclpy": "echo.py:main"}])
def test_the_exception_of_a_normal_shutdown_is_no_failure(form, quirk):
    result = simulate(quirk=quirk, controller=form)
    assert (result.status, result.error) == ("passed", None)


def test_coverage_survives_a_child_that_has_to_be_killed_and_so_does_no_daemon(mark):
    result = simulate(quirk="stubborn")
    assert result.status == "passed"
    assert all(result.code.values())
    assert not mark()


def test_the_first_message_waits_for_every_input_and_for_readiness():
    result = simulate(quirk="late", controller={"ready": "warm"})
    assert result.judgements["E1"].verdict == "passed"
    assert result.step_starts[0] > 2.0


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"quirk": "typo", "duration": 1}, ["never subscribed to /word", "/wrod"]),
        ({"quirk": "best_effort"}, ["QoS mismatch on /echo", "Best effort"]),
        ({"quirk": "late_qos"}, ["QoS mismatch on /warm"]),
        ({"quirk": "wrong_type"}, ["/word carries std_msgs/msg/String", "Int32"]),
        ({"quirk": "clock"}, ["/clock has a second publisher"]),
        ({"quirk": "crash"}, ["ZeroDivisionError: the planted crash", 'echo.py", line']),
        ({"quirk": "thread"}, ["ZeroDivisionError: the planted crash"]),
        ({"quirk": "exit"}, ["exited with code 7"]),
        ({"controller": {"ready": "warm"}, "duration": 1}, ["never became ready", "warm"]),
        ({"controller": {"process": "true"}}, ["ended before the test began"]),
        ({"controller": {"process": "sh -c 'kill -SEGV $$'"}}, ["signal 11"]),
        ({"controller": {"process": "sh -c 'sleep 99'", "startup": 0.5}}, ["/clock, /word"]),
    ],
)
def test_a_controller_that_is_miswired_or_crashes_is_an_error_with_its_cause(given, words):
    result = simulate(**given)
    assert result.status == "error"
    assert [
        word for word in words if word not in result.error.message + result.error.traceback
    ] == []


def test_calls_that_nobody_could_watch_are_an_error(monkeypatch):
    monkeypatch.setattr("cdv_bench.ros.process.session.MOST_LAG", 60)  # the machine may be crowded
    isolated = {"process": [sys.executable, "-E", "echo.py"], "cover": ["echo.py"], "speed": 1}
    assert "can import cdv_bench" in simulate(controller=isolated, inside=True).error.message


@pytest.mark.parametrize(
    ("controller", "expected"),
    [
        ({"parameters": {"max_sped": 2}}, "'max_sped'. Did you mean 'max_speed'"),
        ({"parameters": {"quirk": "quit", "max_sped": 2}}, "'max_sped'"),
        ({"parameters": {"quirk": "late_gain", "max_gian": 2}}, "'max_gian'"),
        ({"parameters": {}, "ros_args": ["-p", "echo:max_sped:=2"]}, "'max_sped'"),
    ],
)
def test_a_misspelt_parameter_is_refused(controller, expected):
    with pytest.raises(InputError, match=expected):
        simulate(controller=controller)


@pytest.mark.parametrize(
    ("section", "expected"), [("/**/echo", "'max_sped'"), ("echo_node", "sets no node's")]
)
def test_a_parameter_file_that_misses_the_node_is_refused(tmp_path, section, expected):
    (file := tmp_path / "robot.yaml").write_text(f"{section}: {{ros__parameters: {{max_sped: 2}}}}")
    with pytest.raises(InputError, match=expected):
        simulate(controller={"parameter_files": [str(file)]})


def test_a_parameter_file_may_also_serve_other_programs(tmp_path):
    text = "/*/echo: {ros__parameters: {max_sped: 2}}\necho: {ros__parameters: {colour: red}}"
    (file := tmp_path / "robot.yaml").write_text(text)
    assert simulate(controller={"parameter_files": [str(file)]}).status == "passed"


def test_a_remapping_reaches_the_child():
    assert simulate(quirk="typo", controller={"remap": {"wrod": "word"}}).status == "passed"


def test_the_controllers_own_computing_takes_simulated_time():
    assert simulate(quirk="slow").judgements["E1"].verdict == "failed"


def test_time_waits_for_a_thread_that_has_just_started():
    assert simulate(quirk="helped", controller={"speed": 1000}).status == "passed"


def test_a_fine_physics_step_does_not_flood_the_clock_topic(tmp_path, monkeypatch):
    monkeypatch.setenv("ECHO_NOTES", str(notes := tmp_path / "notes"))
    assert simulate(quirk="ticks", step=0.001).status == "passed"
    ticks = ast.literal_eval(notes.read_text())["ticks"]
    assert min(later - earlier for earlier, later in pairwise(ticks)) == 10_000_000


@pytest.mark.parametrize(
    ("process", "words"),
    [
        ("no_such_program --fast", "neither in .* nor on PATH"),
        ("echo_bench.py 'open", "cannot split"),
        ("ros2 launch nowhere robot.launch.py", "launch"),
    ],
)
def test_a_command_that_cannot_run_is_refused_at_its_line_before_any_test(process, words):
    with pytest.raises(InputError, match=rf"echo_bench.py:\d+: .*{words}"):
        simulate(controller={"process": process})


def test_twenty_tests_on_two_workers_all_pass_and_leave_nothing(cli, tmp_path, mark):
    memory = set(Path("/dev/shm").glob("*fast*"))
    ended = cli(*command(tmp_path, "--jobs", 2, tests=20, quirk=""))
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert summary_of(tmp_path)["requirements"]["E1"]["passed"] == 20
    assert not mark()
    assert set(Path("/dev/shm").glob("*fast*")) <= memory


def test_killing_the_bench_leaves_no_process(tmp_path, mark):
    notes = tmp_path / "notes"
    arguments = command(tmp_path / "out", "--speed", 1, quirk="stubborn", words=60)
    bench = subprocess.Popen(
        [shutil.which("cdv-bench"), *map(str, arguments)],
        env={**os.environ, "ECHO_NOTES": str(notes)},
    )
    try:
        eventually(lambda: notes.exists() and notes.read_text())
        assert any("trap" in line for line in mark())
    finally:
        bench.kill()
        bench.wait()
    eventually(lambda: not mark())


def test_the_controller_sees_no_network_but_the_loopback(cli, tmp_path):
    if not is_allowed():
        pytest.skip("this system lets no user make a network namespace")
    cli(*command(tmp_path / "out"), env={"ECHO_NOTES": str(tmp_path / "notes")})
    devices = ast.literal_eval((tmp_path / "notes").read_text())["net"].splitlines()[2:]
    # Loaded tunnel drivers put a device of their own, which is down, in every namespace.
    assert [line.split()[0] for line in devices if line.split()[1] != "0"] == ["lo:"]
    assert not any(line.split()[0].startswith(("eth", "en", "wl")) for line in devices)


def test_a_program_that_is_not_python_runs_and_has_no_coverage(tmp_path):
    script = tmp_path / "start robot"
    script.write_text(f'#!/bin/sh\n{sys.executable} {BENCH.with_name("echo.py")} "$@" &\n')
    script.chmod(0o755)
    result = simulate(controller={"process": str(script)})
    assert (result.status, result.code) == ("passed", None)
