import re

import doorbells
import pytest

from cdv_bench.campaign.campaign import result_of, scenario_key
from cdv_bench.campaign.opening import open_campaign
from cdv_bench.core.errors import InputError
from cdv_bench.run.result import TestResult
from cdv_bench.store.header import Header
from cdv_bench.store.store import Store, StoredTest
from cdv_bench.workers.jobs import Lost


def loop(campaign, rounds):
    """Each test depends on the result of the one before, as in a search."""
    seed, answers = 0, []
    for number in range(rounds):
        test = doorbells.scenario(campaign.setup, "ring", name=f"t{number}", seed=seed)
        (result,) = campaign.evaluate([test])
        seed = int(result.digest[:6], 16)
        answers += campaign.compute(doorbells.pid, [number])
        made = TestResult(name=f"bag{number}", status="passed", simulated_s=rounds)
        answers.append(campaign.record(made.name, lambda made=made: made).simulated_s)
    return answers


def test_a_loop_resumes_by_running_again_and_repeats_no_work(tmp_path):
    setup = doorbells.setup()
    with doorbells.opened(setup, tmp_path) as campaign:
        before = loop(campaign, 2)
    with doorbells.opened(setup, tmp_path, resume=True) as campaign:
        after = loop(campaign, 3)
        assert after[:4] == before
        assert after[4] != before[0]
        assert [result.name for result in campaign.store.results()][::2] == ["t0", "t1", "t2"]


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    folder = tmp_path_factory.mktemp("begun")
    bench = doorbells.copied(folder / "bench")
    return bench, doorbells.run(doorbells.setup(bench=bench), folder / "out", tests=3)


@pytest.mark.parametrize(
    ("changed", "selection", "message"),
    [
        ({}, {"seed": 1}, "seed was 0 and is now 1"),
        ({}, {"tests": 4}, "--tests was 3 and is now 4"),
        ({"controller": "tired"}, {}, "controller was 'prompt' and is now 'tired'"),
        ({"most_rings": "9"}, {}, "--set most_rings was not given and is now '9'"),
    ],
)
def test_resuming_with_another_option_is_refused_naming_it(begun, changed, selection, message):
    setup = doorbells.setup(bench=begun[0], **changed)
    with pytest.raises(InputError, match=re.escape(message)):
        doorbells.run(setup, begun[1], resume=True, **{"tests": 3, **selection})
    with Store(begun[1]) as store:
        assert (len(store), store.finished) == (3, True)


@pytest.mark.parametrize("name", ["bench.py", "porter.py", "world.sdf"])
def test_resuming_with_an_edited_file_is_refused_naming_it(begun, name):
    file = begun[0].with_name(name)
    text = file.read_text()
    file.write_text(text + "\n")
    try:
        with pytest.raises(InputError, match=f"{name} is not the same"):
            doorbells.run(doorbells.setup(bench=begun[0]), begun[1], resume=True, tests=3)
    finally:
        file.write_text(text)


def test_resuming_with_an_edited_abstract_test_is_refused(tmp_path):
    file, setup = tmp_path / "mine.txt", doorbells.setup()
    file.write_text("ring\n")
    doorbells.run(setup, tmp_path / "out", abstract=file)
    file.write_text("wait\n")
    with pytest.raises(InputError, match="'mine' is no longer the same"):
        doorbells.run(setup, tmp_path / "out", resume=True, abstract=file)


def test_a_mistake_before_the_first_result_leaves_no_folder(tmp_path):
    with pytest.raises(InputError), doorbells.opened(doorbells.setup(), tmp_path / "a" / "b"):
        raise InputError("too late for the checks at the start")
    assert not list(tmp_path.iterdir())


def test_resuming_runs_again_what_the_bench_lost_but_not_what_the_controller_broke(tmp_path):
    setup = doorbells.setup()
    with doorbells.opened(setup, tmp_path, tests=2) as campaign:
        tests = [doorbells.scenario(setup, "wait", name=kind) for kind in ("bench", "crash")]
        for position, test in enumerate(tests):
            result = result_of(test, Lost(test.name, "no room"))
            campaign.store.add(StoredTest(position, scenario_key(test), test, result))
    with doorbells.opened(setup, tmp_path, resume=True, tests=2) as campaign:
        assert [result.status for result in campaign.evaluate(tests)] == ["passed", "error"]
    assert [file.name for file in (tmp_path / "failures").iterdir()] == ["crash.json"]


def test_resuming_with_fewer_abstract_tests_is_refused(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("wait\n")
    doorbells.run(doorbells.setup(), tmp_path / "out", abstract=tmp_path)
    (tmp_path / "b.txt").unlink()
    with pytest.raises(InputError, match="the number of tests was 2 and is now 1"):
        doorbells.run(doorbells.setup(), tmp_path / "out", resume=True, abstract=tmp_path)


def test_resuming_the_check_of_recordings_with_an_edited_bench_is_refused(tmp_path):
    bench = doorbells.copied(tmp_path / "bench")
    header = Header(command="check", setup=doorbells.setup(bench=bench), generator="bags")
    with open_campaign(header, tmp_path / "out"):
        bench.write_text(bench.read_text().replace("within=0.5", "within=0.1"))
    with (
        pytest.raises(InputError, match=r"bench\.py is not the same"),
        open_campaign(header, tmp_path / "out", resume=True),
    ):
        pass


def test_a_replaced_worker_does_not_go_on_with_a_controller_edited_meanwhile(tmp_path):
    bench = doorbells.copied(tmp_path / "bench")
    setup, porter = doorbells.setup("obedient", bench), bench.with_name("porter.py")
    with doorbells.opened(setup, tmp_path / "out") as campaign:
        porter.write_text(porter.read_text() + "# mended\n")
        tests = [doorbells.scenario(setup, action) for action in ("wait", "ask exit", "wait")]
        with pytest.raises(InputError, match=r"porter\.py is not the same"):
            campaign.run(tests)
        assert [result.status for result in campaign.store.results()] == ["passed", "error"]
