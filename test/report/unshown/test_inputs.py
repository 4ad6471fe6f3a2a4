"""Which kinds of bad input the tests gave, could have given, or never could."""

import json

import pytest
from stored import description, reported, result, surroundings

from cdv_bench.cover.deliveries import KINDS, Delivered
from cdv_bench.report import terminal


def statuses(summary, channel):
    """In the order silent, stale, late, out of range, unknown."""
    found = json.loads((summary.folder / "summary.json").read_text())["unshown"]["inputs"]
    return " ".join(found[channel][kind]["status"].replace("not_applicable", "-") for kind in KINDS)


def test_a_controller_that_passes_only_because_its_sensor_is_never_silent_is_shown_up(
    campaign, capsys
):
    passing = campaign()
    assert passing.exit_code == 0
    assert statuses(passing, "gap") == "cannot cannot cannot cannot cannot"
    assert statuses(passing, "shut") == "cannot cannot cannot - -"
    terminal.show(passing)
    assert "cannot make gap silent/stale/late" in capsys.readouterr().out
    assert "| gap | **cannot** |" in (passing.folder / "summary.md").read_text()

    line = passing.unshown.inputs["gap"].exposure("silent").add
    assert line == "Failure(at=Range(0, 1)) in the faults= of its Sensor"
    assert "cannot" not in statuses(campaign(faults=f"[{line.partition(' in ')[0]}]"), "gap")
    failing = campaign(faults='[Failure("silent", chance=1, at=0.5, lasts="forever")]')
    assert failing.exit_code == 1
    assert failing.unshown.inputs["gap"].exposure("silent").text == "1 test, up to 1.6 s"


def failure(kind, more=""):
    return f'[Failure("{kind}", chance=1, at=0.5, lasts=0.5{more})]'


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        (failure("silent"), "happened cannot cannot cannot cannot"),
        (failure("stale"), "cannot happened cannot cannot cannot"),
        (failure("late", ", late=0.3"), "happened cannot happened cannot cannot"),
        (failure("out_of_range"), "cannot cannot cannot happened cannot"),
        (failure("out_of_range", ", out_of_range=-1"), "cannot cannot cannot happened cannot"),
        (failure("unknown"), "cannot cannot cannot cannot happened"),
        ("[Failure(chance=1e-9)]", "never never never never never"),
        ("[Failure(at=Range(2, 9))]", "cannot cannot cannot cannot cannot"),
        ("[Failure(chance=0)]", "cannot cannot cannot cannot cannot"),
        ("[Noise(0), Delay(0.05)]", "cannot cannot cannot cannot cannot"),
        ("[Delay(0.3)]", "cannot cannot happened cannot cannot"),
        ("[Dropout(0.5)]", "happened cannot cannot cannot cannot"),
        ("[Stuck(0.5)]", "never happened cannot cannot cannot"),
    ],
)
def test_each_fault_is_seen_as_what_it_delivers(campaign, faults, expected):
    assert statuses(campaign(faults=faults), "gap") == expected


SCAN = 'Channel("scan", "/scan", "sensor_msgs/LaserScan", "input", sampled=True, required=False)'


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ("[]", "cannot cannot cannot cannot cannot"),  # a beam with no return is no fault
        ("[BadBeams(0, 0.5)]", "cannot cannot cannot happened cannot"),
        ('[BadBeams(float("nan"), 0.5)]', "cannot cannot cannot cannot happened"),
        (failure("stale"), "cannot happened cannot cannot cannot"),
    ],
)
def test_a_scan_is_judged_by_its_beams_and_its_own_limits(campaign, faults, expected):
    scanner = f'LaserScan("scan", "slab", beams=8, pose=(0, 0, 1, 0, 0, 0), faults={faults})'
    assert statuses(campaign(channels=SCAN, parts=scanner), "scan") == expected


def test_each_channel_of_a_camera_goes_wrong_with_its_faults(campaign):
    types = {"depth": "Image", "cloud": "PointCloud2", "info": "CameraInfo"}
    channels = "".join(
        f'Channel("{name}", "/{name}", "sensor_msgs/{kind}", "input", required=False),'
        for name, kind in types.items()
    )
    camera = 'DepthCamera("depth", "slab", points="cloud", info="info", width=4, height=3, faults='
    faults = "[Failure(['silent', 'unknown'], chance=0), Dropout(0.5)]"
    summary = campaign(channels=channels, parts=f"{camera}{faults})")
    assert [statuses(summary, name).split()[0] for name in types] == ["happened"] * 3


def test_an_old_stamp_that_an_action_sends_is_late_and_then_stale(campaign):
    old = """Action("old", lambda stage: [
        (stage.sleep(0.5), stage.publish("scan", {"header": {"stamp": 0.1}})) for _ in "ab"])"""
    scan = campaign(steps=["old"], channels=SCAN, actions=old).unshown.inputs["scan"]
    assert [scan.exposure(kind).worst_s for kind in ("late", "stale")] == [0.4, 0.9]


def test_a_bool_that_cannot_hold_the_wrong_value_is_silent(campaign):
    assert statuses(campaign(flags=failure("unknown")), "shut") == "happened cannot cannot - -"


def test_a_fault_of_ones_own_counts_by_what_it_sent_and_rules_nothing_out(campaign):
    own = """type("Flaky", (Fault,), {"describe": lambda self: "odd", "wrap": lambda self, send, _:
        lambda gap: send(float("nan") if gap < 0.2 else gap)})(1)"""
    assert statuses(campaign(faults=f"[{own}]"), "gap") == "never never never never happened"


@pytest.mark.parametrize(
    "sending",
    ['stage.publish("gap", 1e9)', 'stage.publish("GAP".lower(), 1e9)', "stage[sensor](1e9)"],
)
def test_what_an_action_might_send_is_never_called_impossible(campaign, sending):
    action = f'Action("glitch", lambda stage: {sending})'
    assert statuses(campaign(actions=action), "gap") == "cannot never cannot never never"
    assert "happened" in statuses(campaign(steps=["glitch"], actions=action), "gap")


def test_a_word_is_unknown_if_the_controller_does_not_know_it(campaign):
    assert statuses(campaign(), "order") == "never - cannot - never"
    assert statuses(campaign(steps=["pause"]), "order") == "never - cannot - happened"
    assert statuses(campaign(steps=[]), "order").startswith("happened")
    knowing = campaign(appended="WORDS = 'pause', 'start'")
    assert statuses(knowing, "order") == "never - cannot - cannot"
    line = knowing.unshown.inputs["order"].exposure("unknown").add.partition(" in ")[0]
    added = campaign(appended="WORDS = 'pause', 'start'", steps=["unknown order"], actions=line)
    assert statuses(added, "order").endswith("happened")


def test_an_agent_of_ones_own_class_may_say_anything(campaign, tmp_path):
    (tmp_path / "nurse.asl").write_text("ready.")
    more = "class Nurse(LiveAgent): pass"
    assert statuses(campaign(), "voice").endswith("cannot")
    assert statuses(campaign(more=more, parts='Nurse("../nurse.asl")'), "voice").endswith("never")


def test_once_the_impossible_has_come_nothing_else_on_that_input_is_called_so(tmp_path):
    tested = result("a", delivered={"gap": Delivered(kinds={"late": 0.5})})
    summary = reported(tmp_path, [tested], bench=description(surroundings=surroundings()))
    assert statuses(summary, "gap") == "never never happened never never"


def test_results_with_no_record_of_their_inputs_say_that_it_is_not_known(tmp_path, capsys):
    terminal.show(reported(tmp_path, [result("a")]))
    assert "could not show is not known" in capsys.readouterr().out
    assert "not known for these results" in (tmp_path / "summary.md").read_text()
    assert json.loads((tmp_path / "summary.json").read_text())["unshown"] is None
