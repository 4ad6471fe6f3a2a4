import numpy as np
from hypothesis import given, strategies as st

from cdv_bench.sim.command_buffer import CommandBuffer

STEPS = 30
COLUMNS = st.lists(st.integers(0, 3), min_size=1, unique=True).map(np.array)
LEVELS = st.lists(st.integers(0, 2), min_size=1, max_size=9)


@given(st.lists(st.tuples(COLUMNS, LEVELS, st.integers(0, 5), COLUMNS), max_size=6))
def test_each_motion_plays_over_earlier_ones_and_then_holds_its_end(moves):
    buffer, expected = CommandBuffer("abcd", np.zeros(4), STEPS), np.zeros((STEPS + 10, 4))
    for columns, levels, steps, asked in moves:
        values, first = np.outer(levels, columns + 1.0), buffer.position + 1
        buffer.play(columns, values)
        expected[first:, columns] = values[-1]
        expected[first : first + len(values), columns] = values
        values.fill(np.nan)
        if steps:
            taken = np.broadcast_to(buffer.take(steps), (steps, 4))
            assert taken.tolist() == expected[first : first + steps].tolist()
        now = buffer.position
        before, present = expected[[max(now - 1, 0), now]][:, asked]
        assert buffer.current(asked).tolist() == present.tolist()
        assert buffer.rate(asked).tolist() == (present - before).tolist()
        assert buffer.will_change(asked) == (expected[now : STEPS + 1, asked] != present).any()
        assert not buffer.idle or (expected[now : STEPS + 1] == expected[now]).all()
