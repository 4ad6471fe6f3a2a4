import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import doorbells
import pytest
import stored

from cdv_bench.core.errors import InputError
from cdv_bench.explore.selection import select
from cdv_bench.generate.scenario import Scenario


@pytest.fixture(scope="module")
def failed(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cwd")
    done = cli("run", doorbells.BENCH, "--controller", "tired", "--tests", 20, cwd=folder)
    (out,) = (folder / "results").iterdir()
    return done, out


def test_a_failed_requirement_exits_1_and_leaves_a_whole_results_folder(failed):
    done, out = failed
    assert done.returncode == 1
    assert {"campaign.db", "summary.json", "junit.xml", "report.html"} < {
        f.name for f in out.iterdir()
    }
    failing = {t["name"] for t in doorbells.summary(out)["tests"] if t["status"] == "failed"}
    assert {file.name.partition(".")[0] for file in (out / "failures").iterdir()} == failing


def test_replay_gives_the_saved_digest(failed, cli, tmp_path):
    test = next(t for t in doorbells.summary(failed[1])["tests"] if t["status"] == "failed")
    file = failed[1] / "failures" / f"{test['name']}.json"
    assert cli("replay", file, "--out", tmp_path).returncode == 1
    assert doorbells.summary(tmp_path)["tests"] == [test]


def test_run_tells_a_shrunk_story_whose_command_replays_it(failed, cli, tmp_path):
    (shrunk,) = doorbells.summary(failed[1])["shrunk"]
    assert [line.split()[2] for line in shrunk["story"]] == ["ring", "ring", "ring", "R1"]
    assert all(line.strip() in failed[0].stdout for line in shrunk["story"])
    command = next(line for line in failed[0].stdout.splitlines() if ".shrunk.json" in line)
    assert cli(*command.split()[1:], "--out", tmp_path).returncode == 1
    assert doorbells.summary(tmp_path)["tests"][0]["digest"] == shrunk["digest"]


def test_options_override_a_scenarios_setup_and_low_coverage_fails(failed, cli, tmp_path):
    file = next((failed[1] / "failures").glob("*.shrunk.json"))
    moved = Scenario.load(file).to_text().replace(str(doorbells.BENCH), "/elsewhere/bench.py")
    moved = moved.replace('"weather": "dry"', "")
    (file := tmp_path / "moved.json").write_text(moved)
    options = ("--bench", doorbells.BENCH, "--controller", "prompt", "--fail-under", 50)
    done = cli("replay", file, *options, "--out", tmp_path)
    assert "drawn from its seed: weather = " in done.stdout
    assert doorbells.summary(tmp_path)["tests"][0]["status"] == "passed"
    assert done.returncode == 1


def test_shrink_writes_the_small_scenario_beside_the_original(cli, tmp_path):
    test = doorbells.scenario(doorbells.setup("obedient"), "wait", "wait", "ask segfault", "ring")
    test.save(tmp_path / "test.json")
    assert cli("shrink", tmp_path / "test.json", "--jobs", 1, "--out", tmp_path).returncode == 1
    assert Scenario.load(tmp_path / "failures" / "test.json") == test
    assert Scenario.load(tmp_path / "failures" / "test.shrunk.json").actions == ("ask segfault",)


def test_a_terminal_gets_a_progress_bar_and_none_of_the_controllers_prints(tmp_path):
    (tmp_path / "loud.txt").write_text("ask shout")
    ours, theirs = pty.openpty()
    options = ["--controller", "obedient", "--abstract", tmp_path, "--out", tmp_path / "out"]
    command = [Path(sys.executable).with_name("cdv-bench"), "run", doorbells.BENCH, *options]
    env = {**os.environ, "TERM": "xterm"}
    main = subprocess.Popen(command, stdout=theirs, stderr=theirs, env=env)
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while text := terminal.read(4096):
            shown += text
    assert (main.wait(), b"nothing was verified" in shown) == (1, True)  # nobody rang
    assert b"tests: 1/1" in shown
    assert b"loud loud" not in shown


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "rings"], "--set takes KEY=VALUE"),
        (["--set", "rings=1"], "Known: most_rings"),
        (["--controller", "porter.py:nobody"], "porter.py"),
        (["--tests", "0"], "--tests"),
        (["--fail-under", "nan"], "--fail-under"),
        (["--fail-under", "0.9"], "ambiguous"),
        (["--resume"], "--resume needs --out"),
    ],
)
def test_a_bad_option_is_one_message_with_exit_2_and_no_folder(cli, tmp_path, arguments, message):
    done = cli("run", doorbells.BENCH, *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_mistake_that_only_a_worker_can_see_is_told_once(cli, tmp_path):
    bench = doorbells.copied(tmp_path / "bench")
    bench.write_text(bench.read_text().replace('event("answer")', 'event("anwser")'))
    done = cli("run", bench, "--jobs", 2, cwd=tmp_path)
    assert done.returncode == 2
    assert done.stderr.count("Did you mean 'answer'") == 1
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"shard": text}, "--shard takes I/N") for text in ("0/2", "3/2", "1", "", "1/2/3")),
        ({"shard": "2/2", "tests": 1}, "fewer tests than shards"),
        ({"shard": "1/2", "generator": "directed"}, "cannot take --shard"),
        ({"generator": "random", "abstract": Path()}, "give only one"),
        ({"generator": "randm"}, "Did you mean 'random'"),
        ({"regression": doorbells.BENCH.parent}, "holds no .json scenarios"),
    ],
)
def test_a_choice_of_tests_that_makes_no_sense_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        select(doorbells.setup(), **options)


def test_help_loads_no_simulator_and_no_heavy_library():
    program = "import sys, cdv_bench.cli.main as main; main.build_app(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert not {"numpy", "mujoco", "pydantic", "rich", "rclpy", "gz"}.intersection(loaded)


def test_a_reader_that_stops_early_does_not_turn_a_pass_into_a_failure(tmp_path):
    stored.reported(tmp_path, [stored.result("fine")])
    main = doorbells.started("report", tmp_path)
    main.stdout.close()
    assert main.wait() == 0


def test_an_ascii_locale_does_not_turn_a_report_into_a_traceback(cli, tmp_path):
    stored.reported(tmp_path, [stored.result("fine")], bench=stored.description(name="Zoë"))
    done = cli("report", tmp_path, env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, r"Zo\xeb: PASSED" in done.stdout) == (0, True)
