from outcomes import summary_of
from stored import judged, reported, result

from cdv_bench.check.verdict import Stop
from cdv_bench.report.terminal import show


def stopping(name, *stops):
    made = [
        Stop(at=1, speed=1, seconds=s, distance=d, unit="m", came_to_rest=r) for s, d, r in stops
    ]
    judgement = judged("passed").model_copy(update={"stops": made})
    return result(name, judgements={"R1": judgement, "R2": judged("passed")})


def test_every_report_gives_the_worst_time_and_the_worst_distance(tmp_path, capsys):
    results = [
        stopping("a", (0.1, 0.02, True), (0.21, 0.345, True)),
        stopping("b", (0.27, 0.1, False)),
    ]
    show(reported(tmp_path, results))
    pages = [(tmp_path / name).read_text() for name in ("report.html", "summary.md")]
    for text in (capsys.readouterr().out, *pages):
        assert "over 0.27 s" in text
        assert "0.345 m" in text
    summary = summary_of(tmp_path)
    worst = summary["requirements"]["R1"]["stops"]
    assert (worst["count"], worst["slowest"]["test"], worst["furthest"]["distance"]) == (
        3,
        "b",
        0.345,
    )
    assert [stop["seconds"] for stop in summary["tests"][0]["stops"]["R1"]] == [0.1, 0.21]
    assert "stops" not in summary["requirements"]["R2"]
