import doorbells
import pytest
import typer

from cdv_bench.campaign import recordings
from cdv_bench.campaign.evidence import gathering
from cdv_bench.campaign.evidence.sketches import Wanted
from cdv_bench.campaign.replay import replay
from cdv_bench.cli import session
from cdv_bench.cli.options import OutputOptions, WorkerOptions
from cdv_bench.explore.selection import select
from cdv_bench.run.loading import load_bench
from cdv_bench.store.merge import merge, merged_header
from cdv_bench.store.sections.evidence import closest_passes
from cdv_bench.store.store import Store, created


def test_the_closest_pass_is_plotted_with_no_replay_and_survives_a_merge(tmp_path, monkeypatch):
    monkeypatch.delattr(gathering, "replayed")
    shards = [f"{number}/2" for number in (1, 2)]
    folders = [doorbells.run(doorbells.setup(), tmp_path / s[0], tests=8, shard=s) for s in shards]
    with Store(folders[0]) as first, Store(folders[1]) as second:
        parts = [first, second]
        with created(tmp_path / "all", merged_header(parts), first.description) as whole:
            merge(parts, whole)
            for store in (*parts, whole):
                ((test, shown),) = store.section("passes").items()
                assert closest_passes(store.results()) == {test: ["R1"]}
                assert shown["duration"] == store.test(test).result.simulated_s
                assert shown["plots"]


def test_an_interrupted_campaign_has_plots_of_its_failures(tmp_path, monkeypatch):
    def interrupt(campaign):
        raise KeyboardInterrupt

    monkeypatch.setattr(session, "gather", interrupt)
    monkeypatch.setattr(session.signal, "signal", lambda *_: None)
    setup = doorbells.setup("tired")
    header, output = select(setup).header("run"), OutputOptions(out=tmp_path)
    with pytest.raises(typer.Exit), session.conduct(header, output, WorkerOptions(jobs=1)) as run:
        run.run([doorbells.scenario(setup, "ring", "ring", "ring", name="late")])
    with Store(tmp_path) as store:
        failure = store.test("late").result.judgements["R1"].failure
        assert not store.finished
        assert store.section("evidence")["late"]["failed_at"] == {"R1": failure.time}


def test_a_recording_too_long_to_hold_is_judged_but_not_plotted(tmp_path, monkeypatch):
    setup, bag = doorbells.setup("tired"), tmp_path / "late.mcap"
    with doorbells.opened(setup, tmp_path / "out") as campaign:
        replay(campaign, doorbells.scenario(setup, "ring", "ring", "ring"), bag)
    arguments = load_bench(setup), recordings.Terms(), bag, "late", Wanted()
    assert recordings.check_bag(*arguments).sketch
    monkeypatch.setattr(recordings, "_MOST_PLOTTED", 1000)
    result = recordings.check_bag(*arguments)
    assert (result.status, result.sketch) == ("failed", None)
