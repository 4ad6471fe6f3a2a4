"""A NaN from the controller is its error, and one from a sensor is not."""

from math import nan

import pytest
from ros.bags.robot_bag import periodic, write_bag

from cdv_bench.campaign.recordings import Terms, check_bag
from cdv_bench.generate.scenario import Scenario, Setup, Step
from cdv_bench.run.loading import load_bench
from cdv_bench.run.runner import Runner

BENCH = """from cdv_bench import *
bench = Bench("pace", world=shipped("models/floor/model.sdf"), duration=2,
    channels=[Channel("pace", "/pace", "std_msgs/Float64", "{direction}", field="data")],
    actions=[Wait("wait", 1)], controllers={{"c": Controller(plain="pacer.py:main")}},
    requirements=[Requirement("SLOW", "It is slow", {demand})])"""
PACER = """def main(port):
    for pace in (0.1, float("{sent}"), 0.1):
        port.publish("pace", pace)
        port.sleep(0.2)
"""
SLOW = 'always(signal("pace", initial=0) < 1)'


def set_up(folder, demand=SLOW, direction="output", sent="nan"):
    (folder / "bench.py").write_text(BENCH.format(demand=demand, direction=direction))
    (folder / "pacer.py").write_text(PACER.format(sent=sent))
    return Setup(bench=str(folder / "bench.py"))


@pytest.mark.parametrize(
    ("demand", "sent", "status"),
    [
        (SLOW, "nan", "error"),
        ('whenever(event("pace")).hold(latest("pace") < 1)', "nan", "error"),
        (SLOW, "0.2", "passed"),
        ('after(event("pace")).hold(now >= 0, during=9)', "nan", "passed"),
    ],
)
def test_a_nan_that_leaves_a_requirement_undecided_is_an_error(tmp_path, demand, sent, status):
    runner = Runner(set_up(tmp_path, demand, sent=sent))
    result = runner.run(Scenario(name="t", setup=runner.setup, steps=[Step(action="wait")]))
    runner.close()
    assert result.status == status
    assert not result.error or "at 0.2 s the controller sent pace as NaN" in result.error.message


@pytest.mark.parametrize(("direction", "status"), [("output", "error"), ("input", "passed")])
def test_in_a_bag_only_the_controllers_own_nan_is_an_error(tmp_path, direction, status):
    paces = periodic(lambda t: {"data": nan if 1 < t < 2 else 0.1})
    bag = write_bag(tmp_path / "bag", {"/pace": ("std_msgs/Float64", paces)})
    result = check_bag(load_bench(set_up(tmp_path, direction=direction)), Terms(), bag, "bag")
    assert (result.status, result.judgements["SLOW"].verdict) == (status, "inconclusive")
