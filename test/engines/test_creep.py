import numpy as np
import pytest
import wrist_cell as cell
from rehearsal import rehearse
from table_operator import ENGINES

from cdv_bench import frame

ARM = cell.Arm()
SLIPS = [frame("tool").x - frame("left").x, frame("tool").z - frame("left").z]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_tool_that_is_swung_to_and_fro_stays_where_it_was_gripped(tmp_path, engine):
    def swing(stage):
        stage.sleep(0.2)
        for angle in (0.7, -0.7, 0.7, -0.7, 0.0):
            stage[ARM]("tilt", angle, 1.3)

    scene = cell.cell(tmp_path)
    trace = rehearse(ARM, reads=SLIPS, script=swing, scene=scene, engine=engine, seconds=7)[1]
    assert np.hypot(*(slip.evaluate(trace) for slip in SLIPS)).max() < 0.001
