"""`--resume` never keeps a result that rests on something that has changed, or may have."""

import os
import runpy
from contextlib import closing

import doorbells
import pytest

from cdv_bench.campaign.campaign import result_of, scenario_key
from cdv_bench.campaign.opening import Workers, open_campaign
from cdv_bench.core.errors import InputError
from cdv_bench.run.input_states import add_inputs, doubt
from cdv_bench.run.inputs import changed, watching
from cdv_bench.store.header import Header
from cdv_bench.store.store import Store, StoredTest
from cdv_bench.workers.jobs import Lost


@pytest.fixture
def inputs_of(tmp_path, monkeypatch):
    """Runs lines as a user's file, in a folder that has `gains.txt` and `maps/a`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("CELL_SPEED", "secret")
    (tmp_path / "gains.txt").write_text("1")
    (tmp_path / "maps").mkdir()
    (tmp_path / "maps" / "a").touch()

    def inputs_of(code):
        (tmp_path / "user.py").write_text(f"import os, glob, pathlib, numpy\n{code}")
        found = {}
        with watching(lambda new: add_inputs(found, new)) as watcher:
            watcher.loaded()
            runpy.run_path(str(tmp_path / "user.py"))
        return found

    return inputs_of


@pytest.mark.parametrize(
    ("code", "edited", "named"),
    [
        ("open('gains.txt').close()", "gains.txt", "gains.txt"),
        ("numpy.loadtxt('gains.txt')", "gains.txt", "gains.txt"),
        ("os.close(os.open('gains.txt', os.O_RDWR))", "gains.txt", "gains.txt"),
        ("pathlib.Path('fast').exists()", "fast", "fast"),
        ("try: open('fast')\nexcept OSError: pass", "fast", "fast"),
        ("glob.glob('maps/*')", "maps/b", "maps"),
        ("try: import site_gains\nexcept ImportError: pass", "site_gains.py", "site_gains"),
    ],
)
def test_an_edit_to_what_was_read_or_looked_for_is_noticed(
    inputs_of, tmp_path, code, edited, named
):
    inputs = inputs_of(code)
    assert (doubt(inputs), changed(None, inputs)) == (None, [])
    (tmp_path / edited).write_text("2")
    os.utime(tmp_path, (0, 0))  # importlib lists a folder again only if its time has changed
    (change,) = changed(None, inputs)
    assert change.endswith(f"{named} is not the same")


def test_a_variable_is_noticed_without_its_value_being_stored(inputs_of, monkeypatch):
    inputs = inputs_of("os.getenv('CELL_SPEED')")
    assert "secret" not in str(inputs)
    monkeypatch.setenv("UNREAD", "1")
    assert changed(None, inputs) == []
    monkeypatch.setenv("CELL_SPEED", "2")
    assert changed(None, inputs) == ["the variable CELL_SPEED is not the same"]


def test_what_the_code_wrote_itself_and_results_beside_it_are_no_input(inputs_of, tmp_path):
    inputs = inputs_of(
        "f = pathlib.Path('maps/log'); f.write_text('a'); f.read_text(); f.unlink(); os.listdir()"
    )
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "campaign.db").touch()
    assert (doubt(inputs), changed(None, inputs)) == (None, [])


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("import subprocess; subprocess.run('true')", "another program"),
        ("import sqlite3; sqlite3.connect('cell.db').close()", "SQLite"),
        ("import ctypes; ctypes.CDLL(None)", "a native library"),
        ("dict(os.environ)", "the whole environment"),
        ("f = pathlib.Path('gains.txt')\nfor _ in 'ab':\n f.read_text()\n"
         " with f.open('a') as end: end.write('0')", "gains.txt changed while"),
    ],
)  # fmt: skip
def test_what_cannot_be_watched_is_a_doubt(inputs_of, code, reason):
    assert reason in doubt(inputs_of(code))


def bench_whose_controller_first(folder, lines):
    bench = doorbells.copied(folder / "bench")
    porter = bench.with_name("porter.py")
    porter.write_text(f"{porter.read_text()}\n\ndef tired(port):\n    {lines}\n    prompt(port)\n")
    return doorbells.setup("tired", bench)


@pytest.mark.parametrize("ending", ["pass", "os._exit(1)"], ids=["passes", "crashes"])
def test_resuming_is_refused_after_an_edit_to_a_file_read_during_a_test(tmp_path, ending):
    (gains := tmp_path / "gains.txt").write_text("1")
    setup = bench_whose_controller_first(tmp_path, f"open({str(gains)!r}).close(); {ending}")
    doorbells.run(setup, tmp_path / "out", tests=1)
    gains.write_text("2")
    with pytest.raises(InputError, match=r"gains\.txt is not the same"):
        doorbells.run(setup, tmp_path / "out", resume=True, tests=1)


def test_resuming_reruns_a_controller_that_ran_a_program_and_keeps_the_old_results(tmp_path):
    (switch := tmp_path / "switch").touch()
    setup = bench_whose_controller_first(tmp_path, f"assert not os.system('test -e {switch}')")
    out = doorbells.run(setup, tmp_path / "out", tests=1)
    switch.unlink()
    doorbells.run(setup, out, resume=True, tests=1)
    with Store(out) as new, Store(out / "superseded" / "1") as old:
        assert [next(store.results()).status for store in (old, new)] == ["passed", "error"]


def test_native_code_is_a_doubt_even_if_the_bench_had_loaded_it(tmp_path):
    setup = bench_whose_controller_first(tmp_path, "pass")
    porter = tmp_path / "bench" / "porter.py"
    porter.write_text(f"{porter.read_text()}\nimport mujoco\n")
    with Store(doorbells.run(setup, tmp_path / "out", tests=1)) as store:
        assert "the native code of mujoco" in doubt(store.inputs)


@pytest.mark.ros
def test_a_parameter_file_that_a_node_names_itself_is_noticed(tmp_path):
    from ros.lockstep.echo import echo_runner

    (file := tmp_path / "gains.yaml").write_text("/**: {ros__parameters: {gain: 1}}")
    body = f"Node('inner', cli_args=['--ros-args', '--params-file', '{file}']); self.listen()"
    with closing(echo_runner(tmp_path, body)) as runner:
        setup = runner.setup
    doorbells.run(setup, tmp_path / "out", tests=1, generator="random")
    file.write_text("/**: {ros__parameters: {gain: 2}}")
    with pytest.raises(InputError, match=r"gains\.yaml is not the same"):
        doorbells.run(setup, tmp_path / "out", resume=True, tests=1, generator="random")


def test_resuming_a_check_is_refused_after_an_edit_to_what_the_bench_read(tmp_path):
    bench = doorbells.copied(tmp_path / "bench")
    (limits := tmp_path / "limits.txt").write_text("1")
    bench.write_text(f"{bench.read_text()}\nopen({str(limits)!r}).close()\n")
    header = Header(command="check", setup=doorbells.setup(bench=bench), generator="bags")
    with open_campaign(header, tmp_path / "out"):
        limits.write_text("2")
    with (
        pytest.raises(InputError, match=r"limits\.txt is not the same"),
        open_campaign(header, tmp_path / "out", resume=True),
    ):
        pass


def test_a_loop_that_learns_goes_on_from_the_test_that_the_bench_lost(tmp_path):
    setup = doorbells.setup()
    header = Header(command="search", setup=setup, generator="search")
    tests = [doorbells.scenario(setup, "wait", name=name) for name in ("crash", "killed", "hang")]
    with open_campaign(header, tmp_path, workers=Workers(1)) as campaign:
        for position, test in enumerate(tests):
            result = result_of(test, Lost(test.name, "it ended"))
            campaign.store.add(StoredTest(position, scenario_key(test), test, result))
    tests[2] = tests[2].but(seed=7)  # the loop chooses otherwise, now that it has the result
    with open_campaign(header, tmp_path, resume=True, workers=Workers(1)) as campaign:
        statuses = [result.status for result in campaign.evaluate(tests)]
    assert statuses == ["error", "passed", "passed"]
    assert [file.name for file in (tmp_path / "failures").iterdir()] == ["crash.json"]
