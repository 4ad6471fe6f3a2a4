"""The real method on real domains. Mostly, a formula gives the margin in place of a simulation."""

from contextlib import contextmanager
from itertools import count
from math import comb, sqrt
from types import SimpleNamespace

import doorbells
import numpy as np
import pytest
from scipy import stats

from cdv_bench.campaign.campaign import Campaign
from cdv_bench.check.verdict import Failure, Judgement
from cdv_bench.explore.estimate import binomial
from cdv_bench.explore.estimate.command import Estimation
from cdv_bench.explore.estimate.population import Population
from cdv_bench.explore.estimate.question import Question
from cdv_bench.explore.estimate.rare import weighted
from cdv_bench.explore.estimate.rare.coordinates import Coordinates
from cdv_bench.explore.estimate.rare.mixture import Component, Mixture, around, wide
from cdv_bench.explore.estimate.rare.steering import steered, unsteered
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.report.junit import junit
from cdv_bench.report.summary import Summary
from cdv_bench.run.loading import complete, load_bench
from cdv_bench.run.result import Error, TestResult
from cdv_bench.store.description import describe
from cdv_bench.store.folder import lock
from cdv_bench.store.store import Store

BENCH = """
import cdv_bench as cdv

SCORE = cdv.Normal(0, 1, -12, 12)

def ring(stage, **draws):
    stage.publish("bell", float(stage.draws["a"]))
    stage.sleep(0.1)

def bench(kind="fixed"):
    actions = [cdv.Action("ring", ring)]
    draws = {"a": SCORE, "b": SCORE, "c": cdv.Range(0, 1), "noise": cdv.Seed()}
    source = {"random": cdv.RandomSequences(1)}
    if kind in ("sequences", "tied"):
        knocks = {"force": cdv.Range(0, 1), "hand": cdv.Choice({"left": 1, "right": 9})}
        gentle = [cdv.Constraint("gentle", lambda force, c: force < 0.5 + c)] * (kind == "tied")
        actions.append(cdv.Action("knock", ring, draws=knocks, constraints=gentle))
        rule = [cdv.Constraint("knocks", lambda actions: "knock" in actions)] * (kind == "tied")
        random = cdv.RandomSequences(cdv.Integers(1, 6), weights={"ring": 4}, constraints=rule)
        source = {"random": random}
    if kind == "agents":
        source = {"agents": cdv.AgentModel(["meta.asl"], {"rude": cdv.Sometimes(chance=0.001)})}
    if kind == "certain":
        draws["late"] = cdv.Sometimes(cdv.Range(1, 2), chance=1)
    force = cdv.signal("bell", initial=0.0)
    return cdv.Bench(
        "rare",
        world="world.sdf",
        channels=[cdv.Channel("bell", "/bell", "std_msgs/Float64", "input", field="data")],
        actions=actions,
        draws=draws,
        controllers={"deaf": cdv.Controller(plain="deaf.py:deaf")},
        requirements=[
            cdv.Requirement("R1", "Not too hard", cdv.always(force <= 4)),
            cdv.Requirement("R2", "Not too soft", cdv.always(force >= -20)),
        ],
        step=0.05,
        **source,
    )
"""
AGENT = "!go.\n+!go : rude <- ring; ring.\n+!go <- ring.\n"
tail = stats.norm.sf
CRASH, LOST, DOUBT = "exception", "killed", "doubt"


@pytest.fixture(scope="module")
def setup_for(tmp_path_factory):
    bench = doorbells.copied(tmp_path_factory.mktemp("bench") / "doorbell")
    bench.write_text(BENCH.partition("\n")[2])
    bench.with_name("meta.asl").write_text(AGENT)
    bench.with_name("deaf.py").write_text("def deaf(port):\n    port.subscribe('bell')\n")
    return lambda kind="fixed": complete(Setup(bench=str(bench), settings={"kind": kind}))


def result_of(test, margin):
    if margin in (CRASH, LOST):
        return TestResult(name=test.name, status="error", error=Error(kind=margin, message=""))
    if margin == DOUBT:
        judgement = Judgement(verdict="inconclusive")
    elif margin is not None and margin < 0:
        judgement = Judgement(verdict="failed", margin=margin, failure=Failure(time=0, cause="no"))
    else:
        judgement = Judgement(verdict="passed", margin=margin, activations=2)
    status = "failed" if judgement.failure else "passed"
    return TestResult(name=test.name, status=status, simulated_s=36, judgements={"R1": judgement})


@contextmanager
def campaign_of(estimation, folder, margin):
    def run(jobs):
        for position, (_, test) in jobs:
            result = result_of(test, margin(test=test, **test.draws))
            yield position, SimpleNamespace(value=result, output="")

    bench = load_bench(estimation.header.setup)
    with Store.create(folder, estimation.header, describe(bench)) as store:
        yield Campaign(bench, store, SimpleNamespace(run=run))


@pytest.fixture
def estimated(setup_for, tmp_path):
    def estimate(margin, kind="fixed", tests=500, folder=tmp_path, **question):
        estimation = Estimation(setup_for(kind), Question(["R1"], tests=tests, **question), "rare")
        with campaign_of(estimation, folder, margin) as campaign:
            estimation.run(campaign)
            campaign.store.mark(finished=True)
            summary = Summary(campaign.store)
        return summary, SimpleNamespace(**summary.stored["estimate"]["R1"])

    return estimate


@pytest.fixture
def close_estimate(estimated, tmp_path):
    """Gives an estimate that is close to the truth, and its folder, if two of three seeds are.

    One seed is not enough. An interval may miss, and which seeds do so varies with the processor,
    whose last digits in a fit decide the later tests.
    """

    def estimate(margin, truth, kind="fixed"):
        close, missed = [], []
        for seed in range(3):
            folder = tmp_path / str(seed)
            _, found = estimated(margin, kind, folder=folder, confidence=0.99, seed=seed)
            holds = truth / 3 < found.lower <= truth <= found.upper < 3 * truth
            (close if holds and found.method == "rare" else missed).append((found, folder))
            if len(close) == 2:
                return close[0]
        pytest.fail(f"far from {truth}: {missed}")

    return estimate


def test_two_regions_are_both_counted_and_the_likeliest_failure_is_saved(close_estimate):
    truth = tail(4.3) + tail(4.4)
    found, folder = close_estimate(lambda a, b, **_: min(4.3 - a, 50 * (4.4 + b)), truth)
    assert found.simulations <= 500
    assert found.per_hour["upper"] == pytest.approx(100 * found.upper)
    saved = Scenario.load(folder / "failures" / f"{found.steering['likeliest_failure']}.json")
    assert 4.3 < saved.draws["a"] < 4.6


def test_a_failure_that_takes_a_long_unlikely_sequence_is_estimated(close_estimate):
    def margin(test, a, **_):
        return 7 - test.actions.count("knock") - a

    truth = sum(
        comb(length, knocks) * 0.2**knocks * 0.8 ** (length - knocks) * tail(7 - knocks) / 6
        for length in range(1, 7)
        for knocks in range(length + 1)
    )
    close_estimate(margin, truth, "sequences")


def test_a_failure_behind_an_unlikely_belief_is_estimated(close_estimate):
    truth = 0.999 * tail(4.5) + 0.001 * tail(2)
    close_estimate(lambda test, a, **_: 7 - 2.5 * len(test.steps) - a, truth, "agents")


def test_a_class_that_is_never_drawn_is_not_steered_to(close_estimate):
    close_estimate(lambda a, late, **_: 4 - a if late else -1, tail(4), "certain")


def test_noise_from_a_seed_is_part_of_the_probability(close_estimate):
    def margin(a, noise, **_):
        return 4 - a - 0.25 * stats.norm.ppf((noise + 0.5) / 2**31)

    close_estimate(margin, tail(4 / sqrt(1 + 0.25**2)))


def test_weights_undo_any_steering_even_under_constraints(setup_for):
    setup, random = setup_for("tied"), np.random.default_rng(0)
    population = Population(load_bench(setup), setup)
    coordinates = Coordinates(population)
    columns = range(len(coordinates))
    aimed = around(coordinates, columns[:8], coordinates.nominal(1, random)[0])
    parts = [(1, aimed), (1, wide(coordinates, columns[8:])), (2, Component())]
    points = (mixture := Mixture(coordinates, parts)).sample(2500, random)

    def facts(test):
        forces = [step.draws["force"] for step in test.steps if step.draws]
        return np.array([1, len(test.steps), len(forces), max(forces), test.draws["c"]])

    totals = 0
    for seed, (point, ratio) in enumerate(zip(points, mixture.log_ratio(points), strict=True)):
        if test := steered(coordinates, point, "test", seed):
            totals += facts(test.scenario) * test.tries * np.exp(-ratio) / len(points)
    declared = np.mean([facts(population.test(0, number)) for number in range(1000)], axis=0)
    plain = [facts(unsteered(coordinates, "test", seed).scenario) for seed in range(1000)]
    assert totals == pytest.approx(declared, rel=0.1)
    assert np.mean(plain, axis=0) == pytest.approx(declared, rel=0.07)


def test_equal_weights_give_the_exact_interval_of_a_small_count():
    weights = [1e-6] * 12
    exact = binomial.upper_bound(12, 10**6, 0.025), binomial.lower_bound(12, 10**6, 0.025)
    found = weighted.upper_bound(weights, 1e-6, 0.025), weighted.lower_bound(weights, 0.025)
    assert found == pytest.approx(exact, rel=1e-4)


def test_a_safe_bound_passes_and_the_verdict_says_what_it_rests_on(estimated):
    summary, found = estimated(lambda a, **_: 4.3 - a, below=1e-4)
    assert (summary.exit_code, found.lower) == (0, 0)
    assert summary.verdict.startswith("Under 0.0001 at 95% confidence, if the margin foretells")
    assert found.steering["plain_upper"] == pytest.approx(binomial.upper_bound(0, 50, 0.05))


# Each is at least ten times as likely as 1 in 10,000, beside a margin that suggests far less.
UNSAFE = {
    "a cliff in a tail": lambda a, b, **_: -1 if b > 3 else 4.8 - a,
    "a margin that leads away": lambda a, **_: -1 if a < -3 else 4.8 - a,
    "a slice of an idle draw": lambda a, c, **_: -1 if 0.5 < c < 0.51 else 4.8 - a,
    "a slice of the steered draw": lambda a, **_: -1 if 1 < a < 1.2 else 4.8 - a,
    "some seeds fail": lambda a, noise, **_: -1 if noise % 100 == 0 else 4.8 - a,
    "some seeds crash": lambda a, noise, **_: CRASH if noise % 100 == 0 else 4.8 - a,
    "crashes in a tail": lambda a, b, **_: CRASH if b > 3 else 4.8 - a,
    "doubts near the limit": lambda a, **_: DOUBT if a > 3 else 4.8 - a,
}


@pytest.mark.parametrize("name", UNSAFE)
def test_an_unsafe_controller_does_not_pass_a_bound(estimated, name):
    summary, found = estimated(UNSAFE[name], below=1e-4)
    assert summary.exit_code == 1
    assert found.upper > 1e-3


@pytest.mark.parametrize(
    ("margin", "tests", "reason"),
    [
        (lambda a, **_: -1 if a > 4 else None, 300, "missing"),
        (lambda **_: 0.5, 300, "the same"),
        (lambda c, **_: 1 + c, 300, "no failure"),
        (lambda noise, **_: 1 + noise, 300, "no failure"),
        (lambda a, **_: a, 300, "common"),
        (lambda a, **_: 4 - a, 50, "at least 300"),
    ],
)
def test_with_no_lead_it_says_so_and_gives_the_plain_bound(estimated, margin, tests, reason):
    summary, found = estimated(margin, tests=tests, below=1e-4)
    assert (summary.exit_code, found.method, found.simulations) == (1, "plain", tests)
    assert reason in found.steering["fallback"]
    assert found.upper == binomial.upper_bound(
        found.failures, found.steering["plain_tests"], 1 - 0.95
    )
    titles = [block.title for section in summary.sections for block in section.blocks]
    assert "R1 could not be estimated by steering" in titles


def test_a_cliff_that_no_test_meets_is_only_within_the_plain_bound(estimated):
    """No method can see it in so few tests, so every claim must own up to that."""
    summary, found = estimated(lambda a, c, **_: -1 if 0.5 < c < 0.5002 else 4.8 - a, below=1e-4)
    assert found.upper < 2e-4 < found.steering["plain_upper"]
    proviso = "if the margin foretells every failure"
    assert f"{proviso} (otherwise only under 0.05816)" in summary.verdict
    assert f'name="R1 under 0.0001, {proviso}"' in junit(summary)
    titles = [block.title for section in summary.sections for block in section.blocks]
    assert [title for title in titles if "under" in title] == [
        f"Estimated to be under 0.0001 a test, {proviso}"
    ]


def test_errors_raise_the_estimate_but_not_its_lower_end(estimated):
    _, found = estimated(lambda a, **_: CRASH if a > 3.5 else 4 - a, confidence=0.99)
    assert found.lower == 0 < tail(3.5) < found.upper
    assert found.steering["likeliest_failure"] is None


def test_an_interruption_leaves_only_the_bound_of_the_plain_tests(setup_for, tmp_path):
    numbers = count()

    def margin(a, **_):
        if next(numbers) == 120:
            raise KeyboardInterrupt
        return 4 - a

    estimation = Estimation(setup_for(), Question(["R1"], tests=500), "rare")
    with campaign_of(estimation, tmp_path, margin) as campaign:
        with pytest.raises(KeyboardInterrupt):
            estimation.run(campaign)
        found = campaign.store.section("estimate")["R1"]
    assert (found["ending"], found["method"], found["failures"]) == ("interrupted", "plain", 0)
    assert found["upper"] == binomial.anytime_interval(0, 50, 1 - 0.95)[1]


def test_the_command_gives_the_same_on_two_workers_and_when_resumed(cli, setup_for, tmp_path):
    options = ["estimate", setup_for().bench, "--method", "rare", "--tests", 300]
    options += ["--shrink", 0, "--out", tmp_path]
    done = cli(*options, "--jobs", 2)
    assert done.returncode == 1, done.stdout + done.stderr
    whole = doorbells.summary(tmp_path)
    first, second = whole["estimate"].values()
    assert first["lower"] < tail(4) < first["upper"] < 1e-4
    assert (first["method"], second["method"]) == ("rare", "plain")
    for text in ("likeliest failure of R1", "R2 could not be estimated", "are not rates"):
        assert text in " ".join(done.stdout.split())
        assert text in (tmp_path / "report.html").read_text()
    with lock(tmp_path) as held, Store(tmp_path, held) as store:
        lost = store.test_at(100)  # whose result the later tests were chosen by
        store.remove(lost.result.name)
        store.add(lost._replace(result=result_of(lost.scenario, LOST)))
    done = cli(*options, "--jobs", 1, "--resume")
    assert (done.returncode, "goes on from there" in done.stderr) == (1, True)
    assert doorbells.summary(tmp_path) == whole
