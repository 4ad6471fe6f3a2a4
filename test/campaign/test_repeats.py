"""Repeatability is checked: a replay that differs from its stored test says so."""

import doorbells
import pytest
from outcomes import summary_of

from cdv_bench.explore.shrink.loop import shrink_failures
from cdv_bench.store.sections.unrepeated import SECTION
from cdv_bench.store.store import Store

# Each test that a worker runs is answered a little later than the one before.
DRIFTING = """

def tired(port):
    sys.tests_run = getattr(sys, "tests_run", 0) + 1
    prompt(port, lambda number, force: {delay} + 0.003 * sys.tests_run)
"""


def drifting(folder, delay):
    bench = doorbells.copied(folder / "bench")
    porter = bench.with_name("porter.py")
    porter.write_text(porter.read_text() + DRIFTING.format(delay=delay))
    (folder / "rings.txt").write_text("ring\nring\nring\n")
    return doorbells.setup("tired", bench)


def test_a_campaign_that_passes_is_checked_too_and_its_report_makes_no_claim(tmp_path, cli):
    setup, out = drifting(tmp_path, 0.01), tmp_path / "out"
    options = ("--controller", "tired", "--abstract", tmp_path / "rings.txt", "--jobs", 1)
    done = cli("run", setup.bench, *options, "--out", out)
    assert done.returncode == 0
    assert summary_of(out)[SECTION] == ["rings"]
    assert summary_of(out)["repeatable"] is False
    assert "differed from the stored test" in done.stdout
    for text in (
        done.stdout,
        *((out / name).read_text() for name in ("report.html", "summary.md")),
    ):
        assert "bit for bit" not in text


def test_the_replay_that_shrinking_starts_with_is_compared(tmp_path):
    setup = drifting(tmp_path, 0.6)
    with doorbells.opened(setup, tmp_path / "out", tests=1) as campaign:
        campaign.run([doorbells.scenario(setup, "ring", "ring", "ring")])
        shrink_failures(campaign, 1)
        assert campaign.store.section(SECTION) == ["test"]


def test_the_replays_for_plots_are_compared(tmp_path):
    out = doorbells.run(drifting(tmp_path, 0.6), tmp_path / "out", abstract=tmp_path / "rings.txt")
    with Store(out) as store:
        assert "failures/rings.shrunk.json" in store.section(SECTION)


@pytest.mark.parametrize("file", ["rings.json", "rings.shrunk.json"])
def test_replay_says_whether_it_matches_and_what_was_changed(tmp_path, cli, file):
    bench = doorbells.copied(tmp_path / "bench")
    (rings := tmp_path / "rings.txt").write_text("ring\n" * 4 + "wait\n")
    out = doorbells.run(doorbells.setup("tired", bench), tmp_path / "out", abstract=rings)
    with Store(out) as store:
        assert store.section(SECTION) is None
    assert "same trace as the stored test" in cli("replay", out / "failures" / file).stdout
    porter = bench.with_name("porter.py")
    porter.write_text(porter.read_text().replace("0.6 if", "0.25 if"))
    mended = cli("replay", out / "failures" / file, "--out", tmp_path / "again")
    assert "differs from the stored test, as it may: porter.py is not the same" in mended.stdout
    assert SECTION not in summary_of(tmp_path / "again")


def test_replay_says_that_it_differs_when_nothing_was_changed(tmp_path, cli):
    out = doorbells.run(drifting(tmp_path, 0.6), tmp_path / "out", abstract=tmp_path / "rings.txt")
    done = cli("replay", out / "failures" / "rings.shrunk.json")
    assert "differs from the stored test. No input of it has changed" in done.stdout
    assert "bit for bit" not in done.stdout
