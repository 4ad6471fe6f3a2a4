import pytest

from cdv_bench.cover.labels import state_labels


@pytest.mark.parametrize(
    ("source", "labels"),
    [
        ("import smach, time\nsm.add('A', a)\nsm.add_auto('B', b, [])\nseen.add(x)", {"A", "B"}),
        ("from .parts import Grip\nsm.add(Grip.__name__, Grip())", {"Grip"}),
        ("from . import parts\nfrom std_msgs.msg import Bool", set()),
        ("sm.add(f'LEG_{n}', a)", None),
        ("sm.add(label='A', state=a)", None),
        ("sm.add(*row)", None),
        ("add = sm.add", None),
        ("from skills import Pick\nsm.add('A', Pick())", None),
        ("from .unmeasured import build", None),
        ("import importlib", None),
        ("from cdv_bench.benches.table.reference import machine", None),
    ],
)
def test_labels_are_given_only_if_there_can_be_no_others(tmp_path, source, labels):
    (tmp_path / "main.py").write_text(source)
    (tmp_path / "parts.py").write_text("class Grip: pass")
    modules = {f"robot.{name}": tmp_path / f"{name}.py" for name in ("main", "parts")}
    assert state_labels(modules) == labels
