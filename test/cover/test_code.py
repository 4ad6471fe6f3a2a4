import gc
import os
import sys
from textwrap import dedent

import coverage
import pytest
from greenlet import getcurrent, greenlet
from jazzy import run_jazzy

from cdv_bench.core.clock import Clock, Owner
from cdv_bench.core.errors import InputError, Where
from cdv_bench.cover.calls import CallWatcher, resolve_calls
from cdv_bench.cover.code import CodeRecorder
from cdv_bench.cover.source import ParsedSource

CONTROLLER = dedent('''\
    """A controller."""
    import contextlib

    class Gripper:
        def close(self):
            return sum(
                step for step in self.steps()
            )

        @staticmethod
        def steps():
            yield 1
            yield 2

    def close():
        raise NotImplementedError  # pragma: no cover

    def main(sleep, fast):
        while True:
            for _ in range(2):
                sleep(5)
                with contextlib.suppress(KeyError):
                    if fast:
                        Gripper().close()
            if (fast
                    or sleep(1)):
                return 1
            break
        return 2
''')


@pytest.fixture
def code(tmp_path):
    (tmp_path / "controller.py").write_text(CONTROLLER)
    return compile(CONTROLLER, str(tmp_path / "controller.py"), "exec")


def call_main(code, sleep, fast):
    names = {}
    exec(code, names)
    names["main"](sleep, fast)


def run(code, tracer, *speeds, traced=True, until=1000):
    clock = Clock(tracer)
    for fast in speeds:
        clock.spawn(lambda fast=fast: call_main(code, clock.sleep, fast), "main", Owner(traced))
    clock.run_before(until)
    clock.halt()


@pytest.mark.parametrize("speeds", [(True,), (False,), (True, False)])
def test_interleaved_tasks_get_what_coverage_py_measures_of_plain_calls(code, speeds, monkeypatch):
    monkeypatch.setenv("COVERAGE_CORE", "ctrace")  # from Python 3.14, the default has other arcs
    recorder, file = CodeRecorder([code.co_filename]), code.co_filename
    run(code, recorder, *speeds)
    arcs = recorder.take()[file]
    reference = coverage.Coverage(data_file=None, config_file=False, branch=True, include=[file])
    with reference.collect():
        for fast in speeds:
            call_main(code, lambda _: None, fast)
    ours = ParsedSource(CONTROLLER).coverage(arcs)
    _, statements, _, missing, _ = reference.analysis2(file)
    totals, taken = map(sum, zip(*reference.branch_stats(file).values(), strict=True))
    differing = set(arcs) ^ set(reference.get_data().arcs(file))
    assert differing <= {(7, 7)}  # a loop within one line is no branch; 3.12 omits it
    assert (sorted(ours.statements), ours.missing) == (statements, missing)
    assert (ours.branch_count, ours.branches_taken) == (totals, taken)


def test_a_test_gets_nothing_from_one_before_it_that_was_cut_short(code):
    recorder = CodeRecorder([code.co_filename])
    run(code, recorder, False)
    alone = recorder.take()
    run(code, recorder, True, until=7)
    assert recorder.take() != alone
    run(code, recorder, False)
    assert recorder.take() == alone


def test_collecting_an_abandoned_greenlet_costs_no_line(tmp_path):
    source = "def main(sleep, fast):\n    kept = [[] for _ in [0]]\n"
    source += "    kept = " + "[" * 40 + "kept" + "]" * 40 + "\n    kept = None\n"
    code = compile(source, str(tmp_path / "controller.py"), "exec")
    recorder, thresholds, found = CodeRecorder([code.co_filename]), gc.get_threshold(), []
    try:
        for threshold in range(1, 120, 5):
            gc.collect(0)
            cycle = [greenlet(lambda: getcurrent().parent.switch())]
            cycle[0].switch()
            cycle.append(cycle)
            del cycle
            gc.set_threshold(threshold)
            run(code, recorder, True)
            gc.set_threshold(*thresholds)
            found.append(recorder.take())
    finally:
        gc.set_threshold(*thresholds)
    assert all(arcs == found[0] for arcs in found)


def test_the_tracer_is_off_outside_the_controllers_tasks(code):
    recorder, before = CodeRecorder([code.co_filename]), sys.gettrace()
    run(code, recorder, True)
    recorder.take()
    run(code, recorder, True, traced=False)
    assert recorder.take() == {code.co_filename: []}
    assert sys.gettrace() is before


def test_the_users_coverage_settings_are_not_read(code, tmp_path, monkeypatch):
    (tmp_path / ".coveragerc").write_text("[run\nomit = *")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COVERAGE_CORE", "sysmon")
    recorder = CodeRecorder([code.co_filename])
    run(code, recorder, True)
    assert 24 in ParsedSource(CONTROLLER).lines(recorder.take()[code.co_filename])
    assert sorted(os.listdir(tmp_path)) == [".coveragerc", "controller.py"]  # noqa: PTH208


def test_an_empty_file_has_nothing_to_cover():
    assert ParsedSource("").coverage([]).statements == frozenset()


def test_calls_are_seen_once_each_by_short_or_qualified_name_beside_code_coverage(code):
    wanted = dict.fromkeys(["Gripper.close", "steps", "close"], Where("bench.py"))
    seen, recorder = [], CodeRecorder([code.co_filename])
    run(code, recorder, True)
    unwatched = recorder.take()
    run(code, CallWatcher(resolve_calls(wanted, [code]), seen.append, recorder), True)
    assert seen == ["Gripper.close", "close", "steps"] * 2
    assert recorder.take() == unwatched


def test_a_misspelt_function_is_refused_with_the_nearest(code):
    with pytest.raises(InputError, match=r"bench.py:3: .*Did you mean 'Gripper.close'"):
        resolve_calls({"Griper.close": Where("bench.py", 3)}, [code])


def test_a_class_is_not_a_function_to_watch_for(code):
    with pytest.raises(InputError, match="unknown function of the controller 'Gripper'"):
        resolve_calls({"Gripper": Where("bench.py", 3)}, [code])


@pytest.mark.ros
def test_the_same_holds_on_jazzys_python():
    options = ("-q", "-p", "no:cacheprovider", "-k", "not jazzys", __file__)
    done = run_jazzy("python", "-m", "pytest", *options)
    assert done.returncode == 0, done.stdout + done.stderr
