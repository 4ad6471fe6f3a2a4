"""The draws that most move each margin, with a plot of the margin against each."""

from collections.abc import Mapping

from cdv_bench.report.blocks import Scatter, Scatters, Section, Table
from cdv_bench.report.influence import Influence
from cdv_bench.report.wording import counted, some
from cdv_bench.store.description import Description

_MOST_POINTS = 400  # of each sign, to bound the page's size


def influence_json(ranked: Mapping[str, list[Influence]]) -> dict[str, object]:
    return {
        name: [{"draw": i.draw, "share": round(i.share, 3), "trend": i.trend} for i in influences]
        for name, influences in ranked.items()
    }


def influence_section(
    ranked: Mapping[str, list[Influence]], tests: int, description: Description, page_only: bool
) -> Section:
    headline = (
        f"from {counted(tests, 'test')}. A share is how much of the spread in the margin's rank "
        "a draw explains, beyond the draws listed before it."
    )
    if unexplained := [info.id for info in description.requirements if ranked.get(info.id) == []]:
        headline += f" No single draw stands out for {some(unexplained, 20)}."
    infos = [info for info in description.requirements if ranked.get(info.id)]
    rows = [
        [info.id, influence.draw, f"{influence.share:.0%}", influence.trend]
        for info in infos
        for influence in ranked[info.id]
    ]
    columns = ["Req.", "Draw", "Share", "As it rises, the margin"]
    plots = [
        Scatters(
            f"{info.id}: {info.text}",
            f"Margin ({info.unit})" if info.unit else "Margin",
            [_scatter(influence) for influence in ranked[info.id]],
        )
        for info in infos
    ]
    table = Table("The draws that most move each margin", columns, rows, ["Share"])
    return Section("Draws that matter", headline, [table], plots, page_only=page_only)


def _scatter(influence: Influence) -> Scatter:
    failed = [point for point in influence.points if point[1] < 0]
    passed = [point for point in influence.points if point[1] >= 0]
    return Scatter(influence.draw, passed[:_MOST_POINTS] + failed[:_MOST_POINTS])
