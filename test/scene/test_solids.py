import numpy as np
import pytest
from movers import ROD, arm, solid, written
from table_operator import ENGINES

from cdv_bench.core.errors import InputError
from cdv_bench.engines.probes import DistanceProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene

VISUAL = solid(ROD, "0.5 0 0", tag="visual")
CELL = """<sdf><world name="w">
<include><uri>robot.urdf</uri><name>robot</name><static>true</static></include>
<model name="ball"><static>true</static><pose>1.3 0 0.5 0 0 0</pose><link name="ball">
<collision name="c"><geometry><sphere><radius>0.1</radius></sphere></geometry></collision>
</link></model></world></sdf>"""


def cell(folder, limb, engine="mujoco"):
    written(folder, arm(limb))
    (folder / "cell.sdf").write_text(CELL)
    probes = [DistanceProbe(("robot",), ("ball",)), DistanceProbe(("ball",), ("limb",))]
    return World(load_scene(folder / "cell.sdf"), engine, probes, [])


@pytest.mark.parametrize("engine", ENGINES)
def test_a_link_with_only_a_visual_is_measured_by_it_and_stops_no_ray(tmp_path, engine):
    world = cell(tmp_path, VISUAL, engine)
    assert world.reset()[0][:2] == pytest.approx([0.2, 0.2], abs=1e-4)
    assert world.rays("ball", np.array([np.pi]), 5.0) == [np.inf]
    world.close()


@pytest.mark.parametrize(
    ("collision", "gap"),
    [('sphere radius="0.001"', 0.2), ('box size="0 0 0"', 0.2), ('sphere radius="0.1"', 1.1)],
)
def test_a_visual_stands_in_for_a_placeholder_alone(tmp_path, collision, gap):
    assert cell(tmp_path, VISUAL + solid(collision)).reset()[0][1] == pytest.approx(gap, abs=1e-4)


@pytest.mark.parametrize(
    ("limb", "cause"),
    [
        ("", "limb moves and reaches 1.00 m"),
        (solid('box size="0 0 0"'), "limb moves and reaches 1.00 m"),
        (solid('mesh filename="lost.stl"', tag="visual"), "limb has no usable collision.*lost.stl"),
    ],
)
def test_a_limb_that_cannot_be_measured_is_refused_at_its_line(tmp_path, limb, cause):
    with pytest.raises(InputError, match=f"robot.urdf:3: robot/{cause}"):
        cell(tmp_path, limb)
