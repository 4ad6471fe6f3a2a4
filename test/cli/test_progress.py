from cdv_bench.cli import progress


def test_each_round_is_counted_from_one(monkeypatch, capsys):
    monkeypatch.setattr(progress, "_LOG_EVERY_S", -1)
    display = progress.ProgressDisplay()
    for total in (2, 2, 1, 1):
        display("mutants", total, False)
    assert capsys.readouterr().err.split()[1::2] == ["1/2", "2/2", "1/1", "1/1"]
