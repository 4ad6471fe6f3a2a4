from random import Random

import doorbells

from cdv_bench.check.verdict import Judgement
from cdv_bench.generate.scenario import Scenario, Setup, Step
from cdv_bench.report.blocks import Scatter, Scatters
from cdv_bench.report.influence import Influences
from cdv_bench.report.overview import overview
from cdv_bench.report.page import _environment
from cdv_bench.report.scatter import lay_out_scatter
from cdv_bench.report.write import write_reports
from cdv_bench.run.result import TestResult
from cdv_bench.store.store import Store


def ranked(margin, tests=200, seed=0):
    """`margin` is a function of the whole test's draws and of the forces of its pushes."""
    random, influences = Random(seed), Influences()
    for _ in range(tests):
        draws = {f"x{number}": random.random() for number in range(12)}
        draws["floor"] = random.choice(["wet", "dry", "icy"])
        forces = [random.random() for _ in range(random.randint(1, 3))]
        steps = [Step(action="push", draws={"force": force}) for force in forces]
        judged = {"R": Judgement(verdict="passed", margin=margin(draws, forces))}
        scenario = Scenario(name="t", setup=Setup(bench="b"), draws=draws, steps=steps)
        influences.add(TestResult(name="t", status="passed", judgements=judged), scenario)
    return influences.ranked().get("R")


def named(influences):
    return [(influence.draw, influence.trend) for influence in influences]


def test_the_draws_that_move_a_margin_are_named_in_order_with_their_share():
    found = ranked(lambda draws, _: draws["x7"] - 1.5 * draws["x2"], tests=600)
    assert named(found) == [("x2", "falls"), ("x7", "rises")]
    assert abs(found[0].share - 2.25 / 3.25) < 0.08


def test_a_dip_in_the_middle_a_class_and_a_repeated_action_are_each_found():
    assert named(ranked(lambda draws, _: abs(draws["x1"] - 0.5))) == [("x1", "rises and falls")]
    icy = ranked(lambda draws, _: float(draws["floor"] != "icy"))
    assert named(icy) == [("floor", "differs by value")]
    assert named(ranked(lambda _, forces: 1 - max(forces)))[0] == ("push: force (highest)", "falls")


def test_one_cause_is_named_once_though_other_draws_go_with_it():
    assert named(ranked(lambda _, forces: -len(forces), 600)) == [
        ("number of 'push' actions", "falls")
    ]


def test_nothing_is_named_for_noise_a_constant_or_a_handful_of_tests():
    noise = Random(1)
    assert sum(bool(ranked(lambda *_: noise.random(), 50, seed)) for seed in range(30)) <= 1
    assert ranked(lambda draws, _: 1.0 + 1e-13 * draws["x0"]) is None
    assert ranked(lambda draws, _: draws["x0"], tests=10) is None


def test_a_plot_puts_failures_under_the_line_of_no_margin():
    layout = lay_out_scatter(Scatter("speed", [(0.0, 1.0), (1.0, 0.0), (2.0, -1.0)]))
    [(x, y)] = layout.failed
    assert y > layout.zero == layout.passed[1][1] > layout.passed[0][1]
    assert (x, "2") in layout.across


def test_names_in_a_plot_stay_text():
    plots = Scatters("R", "Margin", [Scatter("<b>", [("<i>", 1.0), (True, -1.0)])])
    drawn = _environment().get_template("blocks.html").module.show(plots)
    assert "&lt;b&gt;" in drawn
    assert "&lt;i&gt;" in drawn
    assert "<b>" not in drawn


def test_a_run_shows_them_on_its_page_and_in_its_json_but_not_in_the_terminal(tmp_path):
    with Store(doorbells.run(doorbells.setup(), tmp_path / "out", tests=40)) as store:
        summary = write_reports(store)
    [first, *_] = doorbells.summary(store.folder)["influence"]["R1"]
    assert (first["draw"], first["trend"]) == ("ring: force (highest)", "falls")
    assert "<figcaption>ring: force (highest)<" in (store.folder / "report.html").read_text()
    assert not any("Draws that matter" in block.title for block in overview(summary))
