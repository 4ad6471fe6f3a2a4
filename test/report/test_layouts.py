from itertools import combinations, product

from hypothesis import given, strategies as st

from cdv_bench.cover.states import MachineCoverage
from cdv_bench.report.diagram import lay_out
from cdv_bench.report.heatmap import heat_map
from cdv_bench.report.tally import PointTally
from cdv_bench.store.description import PointInfo

STATES = st.sampled_from("ABCDE")


@given(
    st.lists(st.tuples(STATES, st.sampled_from(["ok", "late"]), STATES), min_size=1, unique=True)
)
def test_each_arrow_joins_its_states_and_shares_no_line_with_another(transitions):
    diagram = lay_out(MachineCoverage(initial="A", states=list("ABCDE"), transitions=transitions))
    boxes = {box.state: box for box in diagram.boxes}
    assert sorted(arrow.transition for arrow in diagram.arrows) == sorted(transitions)
    for arrow in diagram.arrows:
        for state, y in zip(arrow.transition[::2], (arrow.leaves_y, arrow.arrives_y), strict=True):
            assert 0 < y - boxes[state].top < boxes[state].height
    for one, other in combinations(diagram.arrows, 2):
        first, second = sorted(sorted((arrow.leaves_y, arrow.arrives_y)) for arrow in (one, other))
        assert one.side != other.side or not {*first} & {*second}
        assert one.lane_x != other.lane_x or first[1] < second[0]


@given(st.lists(st.integers(1, 20), min_size=1, max_size=3))
def test_a_heat_map_has_each_bin_once_under_its_own_labels(sizes):
    axes = {f"axis{i}": [f"{i}.{n}" for n in range(size)] for i, size in enumerate(sizes)}
    bins = ["/".join(labels) for labels in product(*axes.values())]
    drawn = heat_map(PointTally(PointInfo(name="cross", axes=axes, bins=bins)))
    across = [
        [label for label, span in row for _ in range(span)] for row in drawn.headings.values()
    ]
    named = [
        ("/".join([*labels, *(row[column] for row in across)]), square.hint)
        for labels, squares in drawn.rows
        for column, square in enumerate(squares)
    ]
    assert named == [(name, f"{name}: 0 tests") for name in bins]
