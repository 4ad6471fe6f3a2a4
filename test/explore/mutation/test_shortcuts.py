"""Screening and ending early save simulations. The oracle here simulates everything, whole."""

from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import doorbells
import pytest

from cdv_bench.core.errors import BenchError
from cdv_bench.explore.mutation.hunt import score_campaign
from cdv_bench.explore.mutation.instrument import Meter, metered
from cdv_bench.explore.mutation.mutants import mutants_of
from cdv_bench.explore.mutation.ranking import Ranking
from cdv_bench.explore.mutation.score import Scoring
from cdv_bench.explore.mutation.transcript_folder import TranscriptFolder, temporary_folder
from cdv_bench.explore.mutation.trials import UNKNOWN, attempt, digest_of, run_probed, screen
from cdv_bench.explore.selection import select
from cdv_bench.run.result import TestResult as Result
from cdv_bench.run.runner import Runner
from cdv_bench.store.store import StoredTest
from cdv_bench.workers.jobs import Lost, Reply

PORTER = """\
import smach

def answer(port):
    bell, heard, asked = port.subscribe("bell", depth=2), [], set()
    port.listen("request", asked.add)
    port.listen("bell", lambda force: heard.append(force * 2))
    state = smach.CBState(lambda _: "done", outcomes=["done"])
    machine = smach.StateMachine(outcomes=["done"])
    with machine:
        smach.StateMachine.add("Rise", state)
    rings = 0
    while True:
        if bell.take(30.0) is None:
            continue
        rings += 1
        if rings > 1:
            machine.execute()
        port.sleep(0.6 if rings > 8 or len(heard) > 9 else 0.1)
        if rings > 5:
            port.sleep(0.3)
        if rings > 4 and heard[-1] > 1.5:
            port.sleep(0.05)
        port.publish("answer", "again" if asked else "coming")
"""
TESTS = {"generator": "random", "tests": 12}


def setup_of(folder, controller):
    (file := folder / "mine.py").write_text(controller)
    return doorbells.setup(f"{file}:answer"), str(file)


def whole_run(runner, scenario, file, text):
    runner.attachment.source.code[Path(file)] = metered(file, text)
    with Meter(0, lambda: runner.clock.now).installed():
        return runner.run(scenario)


def screening(scenario, file, texts):
    mutants = [(file, text) for text in texts]
    return {"test": scenario.model_dump_json(), "mutants": mutants, "turns": 0}


def screened(runner, scenario, file, texts):
    with temporary_folder() as folder:
        run_probed(folder, runner, scenario)
        return screen(folder, runner, screening(scenario, file, texts))


def test_a_mutant_is_screened_out_only_if_its_trace_is_the_originals(tmp_path):
    setup, file = setup_of(tmp_path, PORTER)
    scenario = doorbells.scenario(setup, "ring", "wait", "ring", "ask spin", "ring")
    mutants = mutants_of(file, PORTER)
    with closing(Runner(setup)) as runner:
        departures = screened(runner, scenario, file, [mutant.text for mutant in mutants])
        original = whole_run(runner, scenario, file, PORTER).digest
        spared = [mutant for mutant, way in zip(mutants, departures, strict=True) if not way]
        assert {whole_run(runner, scenario, file, m.text).digest for m in spared} == {original}
    changes = {mutant.id.partition(": ")[2] for mutant in spared}
    assert {"force * 2 -> force / 2", "30.0 -> 1.0"} & changes == {"force * 2 -> force / 2"}
    assert UNKNOWN not in departures


ANSWERS = """\
import enum, random, threading
from contextlib import suppress

Channel = enum.StrEnum("Channel", "answer")

def answer(port):
    bell = port.subscribe("bell")
    {}
    while bell.take(50.0) is not None:
        port.publish("answer", "coming")
"""
RETRIES = """while True:
        try: bell.take(); port.publish("answer", "coming")
        except BaseException: pass"""


@pytest.mark.parametrize(
    ("line", "old", "new", "is_same"),
    [
        ("pass", "50.0", "40.0", True),  # neither runs out
        ("pass", "50.0", "0.01", False),
        ("pass", "pass", "random.random()", False),  # a bench may draw on the same generator
        ("pass", '"bell")', '"bell", depth=1)', False),
        ("pass", "pass", "port.listen('bell', lambda force: None)", False),
        ("port.listen('bell', lambda force: 1 / force)", "1 / force", "1 / 0", False),
        ("port.listen('bell', lambda force: 1 / force)", "1 / force", "2 / force", True),
        (RETRIES, "bell.take()", "bell.take(60.0)", True),
        ("pass", "pass", "with suppress(Exception): port.publish('answer', None)", False),
        # What no transcript can hold is left to the simulation, even for the original itself.
        ("threading.Event().wait(0.01)", "", "", False),
        ("port.listen('bell', lambda force: port.sleep(0.2))", "", "", False),
    ],
)
def test_screening_tells_what_could_matter_to_the_bench(tmp_path, line, old, new, is_same):
    setup, file = setup_of(tmp_path, text := ANSWERS.format(line))
    with closing(Runner(setup)) as runner:
        scenario = doorbells.scenario(setup, "ring", "ring")
        (departure,) = screened(runner, scenario, file, [text.replace(old, new)])
    assert (departure is None) == is_same


@pytest.mark.parametrize(
    ("place", "spare_bytes", "channel", "simulations"),
    [
        (".", 0, '"answer"', 0),
        ("elsewhere", 0, '"answer"', 1),
        (".", 2**62, '"answer"', 1),
        (".", 0, "Channel.answer", 1),
    ],
)
def test_screening_simulates_again_only_if_the_first_runs_transcript_was_not_kept(
    tmp_path, monkeypatch, place, spare_bytes, channel, simulations
):
    setup, file = setup_of(
        tmp_path, text := ANSWERS.format("").replace('"answer", "c', f'{channel}, "c')
    )
    scenario = doorbells.scenario(setup, "ring", "ring")
    folder = TranscriptFolder(tmp_path / place, spare_bytes)
    job = screening(scenario, file, [text.replace("50.0", "40.0"), text.replace("50.0", "0.01")])
    with closing(Runner(setup)) as runner:
        assert run_probed(folder, runner, scenario).status == "passed"
        monkeypatch.setattr(runner, "simulate", Mock(wraps=runner.simulate))
        assert screen(folder, runner, job) == [None, "wait bell for wait bell"]
        assert runner.simulate.call_count == simulations


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("class Word(str): pass\n    port.publish('answer', Word('coming'))", "passed"),
        ("with suppress(Exception): port.publish('answer', None)", "error"),
    ],
)
def test_keeping_a_transcript_changes_no_test(tmp_path, line, status):
    setup, _ = setup_of(tmp_path, ANSWERS.format(line))
    scenario = doorbells.scenario(setup, "ring")
    with closing(Runner(setup)) as runner, temporary_folder() as folder:
        kept, plain = run_probed(folder, runner, scenario), runner.run(scenario)
    assert (kept.status, kept.digest) == (plain.status, plain.digest) == (status, plain.digest)


def test_a_resumed_campaign_screens_nothing_again(tmp_path):
    setup, _ = setup_of(tmp_path, ANSWERS.format("port.sleep(0.01)"))
    how, counts = Scoring(names=["port.sleep(0.01) -> pass"]), []
    for resume in (False, True):
        with doorbells.opened(setup, tmp_path / "out", resume, **TESTS) as campaign:
            campaign.pool.submit = submit = Mock(wraps=campaign.pool.submit)
            score_campaign(campaign, select(setup, **TESTS).run, how)
        counts.append(sum("screen" in repr(call.args[1].function) for call in submit.mock_calls))
    assert counts[0] > counts[1] == 0


def test_unusual_and_short_tests_are_tried_first():
    plans = [("ring", 9.0), ("ring", 9.0), ("ring", 3.0), ("ask spin", 9.0)]
    ranking = Ranking(
        StoredTest(
            position,
            "",
            doorbells.scenario(doorbells.setup(), action),
            Result(name=action, status="passed", simulated_s=seconds),
        )
        for position, (action, seconds) in enumerate(plans)
    )
    assert ranking.likeliest(mutants_of("mine.py", PORTER)[0], range(4), 3) == [3, 2, 0]


def test_the_same_mutants_are_killed_as_by_every_test_run_whole(tmp_path):
    setup, file = setup_of(tmp_path, PORTER)
    with doorbells.opened(setup, tmp_path / "out", **TESTS) as campaign:
        assert score_campaign(campaign, select(setup, **TESTS).run, Scoring())
        fates = campaign.store.section("mutation")["mutants"]
        scenarios = [test.scenario for test in campaign.store.tests()]
    with closing(Runner(setup)) as runner:
        expected = {
            mutant.id
            for mutant in mutants_of(file, PORTER)
            if any(whole_run(runner, s, file, mutant.text).status != "passed" for s in scenarios)
        }
    assert {fate["id"] for fate in fates if fate["status"] == "killed"} == expected
    # It is reached in every test with a ring, so only screening can have ruled those out.
    assert [fate["tests"] for fate in fates if "len(heard) -> 0" in fate["id"]] == [0]


def test_a_loop_that_runs_away_in_another_file_than_the_mutants_is_ended(tmp_path):
    # It ends by itself in the end, so that this test fails rather than hangs.
    loop = "turns = 0\n    while not helper.is_done() and turns < 10**6: turns += 1"
    (helper := tmp_path / "helper.py").write_text(text := "def is_done():\n    return True\n")
    setup, _ = setup_of(tmp_path, "import helper\n" + ANSWERS.format(loop))
    job = {"tests": [doorbells.scenario(setup, "ring").model_dump_json()], "turns": 0}
    with closing(Runner(setup)) as runner:
        kills = [
            attempt(runner, job | {"mutant": (str(helper), text), "stop_early": False})
            for text in (text, text.replace("True", "False"))
        ]
    assert kills == [None, ("test", ["hang"])]


def score_with_losses(folder, losses):
    """Of a harmless mutant. The bench loses the jobs of these kinds, in turn, once it is tried."""
    setup, _ = setup_of(folder, ANSWERS.format("port.sleep(0.01)"))
    with doorbells.opened(setup, folder / "out", **TESTS) as campaign:
        really_run = campaign.pool.run

        def run(jobs):
            for ticket, job in jobs:
                if losses and job.function is losses[0]:
                    yield ticket, Reply(Lost("bench", f"no room for {losses.pop(0).__name__}"))
                else:
                    yield from really_run([(ticket, job)])

        campaign.pool.run = run
        how = Scoring(names=["port.sleep(0.01) -> pass"])
        score_campaign(campaign, select(setup, **TESTS).run, how)
        return campaign.store.section("mutation")


@pytest.mark.parametrize(("losses", "killed"), [([attempt], 0), ([attempt, attempt], 1)])
def test_a_job_that_the_bench_loses_is_a_kill_only_if_it_does_so_again(tmp_path, losses, killed):
    assert score_with_losses(tmp_path, losses)["killed"] == killed


def test_a_bench_that_loses_the_original_too_gives_no_score(tmp_path):
    with pytest.raises(BenchError, match="no room for digest_of"):
        score_with_losses(tmp_path, [attempt, digest_of])


def test_a_mutant_that_escapes_a_requirement_by_sending_nan_is_killed(tmp_path):
    bench = doorbells.copied(tmp_path / "bench")
    text = bench.read_text().replace(
        '"/answer", "std_msgs/String"', '"/answer", "std_msgs/Float64"'
    )
    bench.write_text(text.replace('expect(event("answer")', 'expect(signal("answer", 0.0) > 0'))
    (file := tmp_path / "mine.py").write_text(text := ANSWERS.format("").replace('"coming"', "1.0"))
    setup = doorbells.setup(f"{file}:answer", bench)
    tests = [doorbells.scenario(setup, "ring").model_dump_json()]
    job = {"tests": tests, "turns": 0, "stop_early": False}
    with closing(Runner(setup)) as runner:
        texts = text, text.replace("1.0", "0 * 1e999")
        kills = [attempt(runner, job | {"mutant": (str(file), text)}) for text in texts]
    assert kills == [None, ("test", ["not_a_number"])]
