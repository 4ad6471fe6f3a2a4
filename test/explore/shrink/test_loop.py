"""Shrinking with real simulations, which it ends early where it can."""

from contextlib import closing

import doorbells

from cdv_bench.explore.shrink.loop import Shrinking, shrink_failures
from cdv_bench.generate.scenario import Step
from cdv_bench.run.runner import Runner
from cdv_bench.store.causes import causes

# It misses the second ring, and the bench then waits in vain for the whole of its duration.
QUITTER = """\
def answer(port):
    port.subscribe("bell").take()
    port.publish("answer", "coming")
"""


def test_ending_tests_early_gives_the_same_small_test_and_its_whole_result(tmp_path):
    bench = doorbells.copied(tmp_path / "bench")
    bench.write_text(bench.read_text().replace("initial=0.0) >= 0", "initial=0.0) > 9"))
    (tmp_path / "mine.py").write_text(QUITTER)
    setup = doorbells.setup(f"{tmp_path}/mine.py:answer", bench)
    scenario = doorbells.scenario(setup, "wait", "ring", "wait", "ring", "ring")
    found, seconds = [], [0.0, 0.0]
    with closing(Runner(setup)) as runner:
        (cause,) = causes(runner.run(scenario))
        for ends_early in (False, True):
            case = Shrinking(cause, scenario, runner.bench.space, 30)
            while case.proposal:
                case.tell(result := runner.run(case.proposal, case.stop_on if ends_early else ()))
                seconds[ends_early] += result.simulated_s
            found.append(case.seen)
    assert found[0] == found[1]
    assert [step.action for step in found[1][0].steps] == ["ring", "ring"]
    assert seconds[1] < 0.8 * seconds[0]


def test_a_proposal_that_was_ended_early_is_not_taken_for_a_test_that_did_not_repeat(tmp_path):
    """The plain value is 0 and the drawn one 0.0, so the first edit equals the original."""
    bench = doorbells.copied(tmp_path / "bench")
    text = bench.read_text().replace("initial=0.0) >= 0", "initial=0.0) > 9")
    bench.write_text(text.replace('Choice(["dry", "wet"])', "Choice([0, Range(0, 1)])"))
    (tmp_path / "mine.py").write_text(QUITTER)
    setup = doorbells.setup(f"{tmp_path}/mine.py:answer", bench)
    ring = Step(action="ring", draws={"force": 0.0, "pause": 0.1})
    scenario = doorbells.scenario(setup).but(draws={"weather": 0.0}, steps=[ring, ring])
    with doorbells.opened(setup, tmp_path / "out", tests=1) as campaign:
        campaign.run([scenario])
        shrink_failures(campaign, 3)
        assert list(campaign.store.sections()) == ["shrunk"]
