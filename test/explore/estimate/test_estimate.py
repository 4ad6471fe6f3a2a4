"""R1 fails for a force above 3 or under 1: two regions, whose probability has a closed form."""

from collections import Counter
from contextlib import contextmanager
from types import SimpleNamespace

import doorbells
import pytest
from scipy import stats

from cdv_bench.campaign.campaign import Campaign
from cdv_bench.check.verdict import Failure, Judgement
from cdv_bench.core.errors import InputError
from cdv_bench.explore.estimate.command import Estimation
from cdv_bench.explore.estimate.plain import Plain
from cdv_bench.explore.estimate.population import Population
from cdv_bench.explore.estimate.question import Question
from cdv_bench.generate.scenario import Setup
from cdv_bench.report.junit import junit
from cdv_bench.report.summary import Summary
from cdv_bench.run.loading import complete, load_bench
from cdv_bench.run.result import Error, TestResult
from cdv_bench.run.runner import Runner
from cdv_bench.store.description import describe
from cdv_bench.store.folder import lock
from cdv_bench.store.store import Store, StoredTest

BENCH = """
import cdv_bench as cdv

def ring(stage, force):
    stage.publish("bell", force)
    stage.sleep(0.1)

force = cdv.signal("bell", initial=2.0)
bench = cdv.Bench(
    "two_sided",
    world="world.sdf",
    channels=[
        cdv.Channel("bell", "/bell", "std_msgs/Float64", "input", field="data"),
        cdv.Channel("answer", "/answer", "std_msgs/String", "output", field="data"),
    ],
    actions=[cdv.Action("ring", ring, draws={"force": cdv.Normal(2, 0.6, 0, 3.5)})],
    draws={"a": cdv.Range(0, 1), "b": cdv.Range(0, 1)},
    constraints=[cdv.Constraint("a is under b", lambda a, b: a < b)],
    controllers={"prompt": cdv.Controller(plain="porter.py:prompt")},
    requirements=[
        cdv.Requirement("R1", "Neither hard nor soft", cdv.always((force <= 3) & (force >= 1))),
        cdv.Requirement("R2", "Idle", cdv.after(force > 9).expect(cdv.event("answer"), within=1)),
    ],
    random=cdv.RandomSequences(1),
    step=0.05,
)
"""
FORCE = stats.truncnorm(-2 / 0.6, 1.5 / 0.6, 2, 0.6)
TRUTH = FORCE.cdf(1) + FORCE.sf(3)

PASSED = {"judgements": {"R1": Judgement(verdict="passed", activations=2)}}
FAILED = {"judgements": {"R1": Judgement(verdict="failed", failure=Failure(time=0, cause="no"))}}
DOUBTED = {"judgements": {"R1": Judgement(verdict="inconclusive")}}
CRASHED = {"status": "error", "error": Error(kind="exception", message="oops")}


@pytest.fixture(scope="module")
def setup(tmp_path_factory):
    bench = doorbells.copied(tmp_path_factory.mktemp("bench") / "doorbell")
    bench.write_text(BENCH.partition("\n")[2])
    return complete(Setup(bench=str(bench)))


@contextmanager
def campaign_of(estimation, folder, outcome):
    """A real campaign and store, whose pool asks `outcome` for the fields of each test's result."""

    def run(jobs):
        for position, _ in jobs:
            fields = {"status": "passed", "simulated_s": 36.0} | outcome(position)
            result = TestResult(name=f"sample_{position + 1}", **fields)
            yield position, SimpleNamespace(value=result, output="")

    bench = load_bench(estimation.header.setup)
    with Store.create(folder, estimation.header, describe(bench)) as store:
        yield Campaign(bench, store, SimpleNamespace(run=run))


def summary_for(setup, folder, outcomes, requirements=("R1",), **question):
    estimation = Estimation(setup, Question(requirements, **question))
    with campaign_of(estimation, folder, lambda at: outcomes.get(at, PASSED)) as campaign:
        estimation.run(campaign)
        campaign.store.mark(finished=True)
        return Summary(campaign.store)


def test_95_percent_intervals_hold_a_closed_form_truth_in_at_least_90_of_100_seeds(setup):
    bench, runner = load_bench(setup), Runner(setup)
    population, description = Population(bench, setup), describe(bench)
    held = failures = 0
    for seed in range(100):
        scenarios = [population.test(seed, number) for number in range(1, 16)]
        tests = [StoredTest(at, "", test, runner.run(test)) for at, test in enumerate(scenarios)]
        method = Plain(Question(["R1"], tests=15, seed=seed), population)
        method.run(SimpleNamespace(run=list))
        found = method.estimates(SimpleNamespace(description=description, tests=tests.copy))["R1"]
        held += found.lower <= TRUTH <= found.upper
        failures += found.failures
    assert held >= 90
    # Wide intervals would hide a bias that all the tests together show.
    assert stats.binomtest(failures, 1500, TRUTH).pvalue > 0.01


def test_draws_follow_the_declared_distribution_given_the_constraints(setup):
    population = Population(load_bench(setup), setup)
    drawn = [population.test(0, number).draws["a"] for number in range(1500)]
    assert stats.kstest(drawn, stats.beta(1, 2).cdf).pvalue > 0.01
    assert min(drawn) > 0


def test_agents_do_not_begin_by_covering_their_plans():
    table = complete(Setup(bench="table"))
    bench = load_bench(table)
    population = Population(bench, table)
    first = [population.test(seed, 1) for seed in range(40)]
    assert {test.origin for test in first} == {"bdi"}
    assert len(Counter(test.actions for test in first)) > 10
    assert population.test(3, 1) == first[3]
    assert any(row.of.startswith("belief ") for row in population.assumed())


def test_listed_tests_are_equally_likely_and_get_fresh_draws(setup, tmp_path):
    for rings in (1, 2):
        (tmp_path / f"{rings}.txt").write_text("ring\n" * rings)
    population = Population(load_bench(setup), setup, abstract=tmp_path)
    tests = [population.test(0, number) for number in range(200)]
    assert 80 < sum(len(test.steps) == 1 for test in tests) < 120
    assert len({test.content for test in tests}) == 200


def test_a_bound_runs_the_tests_that_it_needs_and_gives_each_rate(setup, tmp_path):
    summary = summary_for(setup, tmp_path, {}, below=0.05)
    found = summary.stored["estimate"]["R1"]
    assert (summary.exit_code, found["simulations"], found["lower"]) == (0, 59, 0)
    assert found["upper"] == pytest.approx(1 - 0.05 ** (1 / 59))
    assert found["per_activation"]["upper"] == pytest.approx(found["upper"] / 2)
    assert found["per_hour"]["upper"] == pytest.approx(found["upper"] * 100)


def test_a_bound_can_hold_though_a_test_failed(setup, tmp_path):
    summary = summary_for(setup, tmp_path, {3: FAILED}, below=0.2, tests=40)
    assert summary.exit_code == 0
    assert summary.verdict.startswith("Under 0.2 at 95% confidence")
    assert "R1 failed in 1 test." in summary.cautions
    assert "<failure" not in junit(summary)
    assert '<skipped message="failure, tolerated: no">' in junit(summary)


@pytest.mark.parametrize("outcome", [FAILED, DOUBTED, CRASHED])
def test_one_test_against_the_claim_loses_it_and_stops_early(setup, tmp_path, outcome):
    summary = summary_for(setup, tmp_path, {3: outcome}, below=0.01)
    found = summary.stored["estimate"]["R1"]
    assert (summary.exit_code, found["failures"], found["simulations"]) == (1, 1, 50)
    assert found["ending"] == "claim_lost"
    assert 'name="R1 under 0.01" time="0"><failure' in junit(summary)


def test_too_few_tests_fail_and_say_how_many_are_needed(setup, tmp_path):
    summary = summary_for(setup, tmp_path, {}, below=0.001, tests=5)
    assert summary.exit_code == 1
    assert "takes 2,995 tests" in summary.problems[0]


def test_a_requirement_that_was_never_exercised_supports_no_claim(setup, tmp_path):
    summary = summary_for(setup, tmp_path, {}, (), below=0.2)
    assert summary.exit_code == 1
    assert summary.problems == ["Nothing can be claimed of R2: no test passed or failed R2."]
    assert summary.stored["estimate"]["R2"]["upper"] == 1


def test_actions_that_never_ran_to_their_end_support_no_claim(setup, tmp_path):
    cut = dict.fromkeys(range(20), PASSED | {"cut_off": True})
    assert "duration ran out" in summary_for(setup, tmp_path, cut, below=0.2).problems[0]


def test_without_a_bound_it_exits_as_a_run_does_and_doubts_raise_only_the_top(setup, tmp_path):
    assert summary_for(setup, tmp_path / "a", {0: FAILED}, tests=5).exit_code == 1
    assert summary_for(setup, tmp_path / "b", {0: {}}, tests=1).exit_code == 1
    summary = summary_for(setup, tmp_path / "c", {0: DOUBTED}, tests=5)
    found = summary.stored["estimate"]["R1"]
    assert (summary.exit_code, found["probability"], found["lower"]) == (0, 0.2, 0)


def test_an_interruption_widens_the_interval_and_leaves_out_tests_that_overtook(setup, tmp_path):
    def outcome(position):
        if position == 40:
            campaign.store.remove("sample_31")
            raise KeyboardInterrupt
        return PASSED

    estimation = Estimation(setup, Question(["R1"], below=0.5, tests=100))
    with campaign_of(estimation, tmp_path, outcome) as campaign:
        with pytest.raises(KeyboardInterrupt):
            estimation.run(campaign)
        summary = Summary(campaign.store)
    found = summary.stored["estimate"]["R1"]
    assert (summary.exit_code, summary.claim, found["simulations"]) == (130, "", 30)
    assert found["upper"] == pytest.approx(1 - (0.05 / 31) ** (1 / 30))


@pytest.mark.parametrize(
    ("question", "options", "cause"),
    [
        (Question(["R9"]), {}, "R9"),
        (Question([], below=1e-12), {}, "more than 1,000,000,000 tests"),
        (Question([]), {"method": "guess"}, "plain"),
        (Question([]), {"generator": "directed"}, "independent"),
        (Question([]), {"beliefs": ["bored"]}, "no agents"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(setup, question, options, cause):
    with pytest.raises(InputError, match=cause):
        Estimation(setup, question, **options)


def test_the_command_gives_the_same_on_two_workers_and_when_resumed(cli, setup, tmp_path):
    options = ["estimate", setup.bench, "--requirement", "R1", "--below", 0.5, "--tests", 40]
    options += ["--shrink", 0, "--out", tmp_path]
    done = cli(*options, "--jobs", 2)
    assert done.returncode == 0, done.stdout + done.stderr
    for text in ("Per simulated hour", "normal with mean 2 and sd 0.6", "a is under b"):
        assert text in done.stdout
        assert text in (tmp_path / "report.html").read_text()
    whole = doorbells.summary(tmp_path)
    assert whole["estimate"]["R1"]["failures"] == whole["requirements"]["R1"]["failed"] > 0
    with lock(tmp_path) as held, Store(tmp_path, held) as store:
        store.set_aside(15)
    assert cli(*options, "--jobs", 1, "--resume").returncode == 0
    assert doorbells.summary(tmp_path) == whole
