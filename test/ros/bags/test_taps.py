"""What a map's keys do to a channel."""

import pytest
from ros.bags.robot_bag import periodic, write_bag

from cdv_bench.campaign.recordings import Terms, check_bag
from cdv_bench.core.errors import InputError
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.loading import load_bench

BENCH = """from cdv_bench import *
bench = Bench("gap", world=shipped("models/floor/model.sdf"),
    channels=[Channel("gap", "/gap", "std_msgs/Float64", "{direction}", field="data", sampled=True),
        Channel("gear", "/gear", "std_msgs/Float64", "output", field="data")],
    controllers={{"c": Controller(process="true")}},
    requirements=[Requirement("GAP", "It keeps away", always(signal("gap") > 0.5)),
        Requirement("GEAR", "Not in second", always(count(event("gear", 2.0)) < 1))])"""


def unpassed(folder, line, direction="input", end=3):
    (folder / "bench.py").write_text(BENCH.format(direction=direction))
    (folder / "map.yaml").write_text(line)
    topics = {
        "/gap": ("std_msgs/Float64", periodic(lambda t: {"data": 300}, end=end)),
        "/gear": ("std_msgs/Float64", [(3, {"data": 20})]),
    }
    bench = load_bench(Setup(bench=str(folder / "bench.py")))
    terms = Terms.of(folder / "map.yaml", (), False)
    result = check_bag(bench, terms, write_bag(folder / "bag", topics), "bag")
    return {
        id: found.verdict for id, found in result.judgements.items() if found.verdict != "passed"
    }


@pytest.mark.parametrize(
    ("line", "verdicts"),
    [
        ("", {}),
        ("gap: {topic: /gap, scale: 0.001}", {"GAP": "failed"}),
        ("gear: {topic: /gear, scale: 0.1}", {"GEAR": "failed"}),
    ],
)
def test_scale_applies_to_a_channel(tmp_path, line, verdicts):
    assert unpassed(tmp_path, line) == verdicts


@pytest.mark.parametrize(
    ("direction", "line", "verdicts"),
    [
        ("input", "", {"GAP": "inconclusive"}),
        ("input", "gap: {topic: /gap, timeout: 5}", {}),
        ("output", "gap: /gap", {}),
        ("output", "gap: {topic: /gap, timeout: 1}", {"GAP": "inconclusive"}),
    ],
)
def test_a_silent_sensor_is_unknown_and_a_command_stands(tmp_path, direction, line, verdicts):
    assert unpassed(tmp_path, line, direction, end=1) == verdicts


def test_no_topic_of_a_channel_is_dropped(tmp_path):
    with pytest.raises(InputError, match="one topic, not several"):
        unpassed(tmp_path, "gap: [/near, /gap]")
