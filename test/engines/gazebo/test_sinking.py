from contextlib import closing

import numpy as np
import pytest
import wrist_cell as cell

from cdv_bench.engines.gazebo import world_file
from cdv_bench.engines.probes import JointProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene

pytestmark = pytest.mark.gazebo
ON_BENCH = (0, 0.2, cell.BENCH_TOP + 0.015, 1, 0, 0, 0)


@pytest.fixture
def world(tmp_path):
    def world():
        scene = load_scene(cell.cell(tmp_path, shelf=1.1))
        return closing(World(scene, "gazebo", [JointProbe("lift")], cell.Arm.drives))

    return world


def lower(world, speed, tool=ON_BENCH):
    """Towards the shelf, which is 8 cm below the wrist's block. Gives where the lift ends."""
    commands = np.tile(world.reset({"grip": cell.OPEN}, {"tool": tool})[1], (100, 1))
    commands[:, 0] = np.maximum(-speed * np.arange(100) / 100, -0.2)
    world.step(commands, rows := np.empty((100, len(world.columns))))
    return rows[-1, 0]


@pytest.mark.parametrize("speed", [0.2, 1.0])
def test_a_flat_face_that_a_servo_presses_on_furniture_is_stopped(world, speed):
    with world() as pressing:
        assert lower(pressing, speed) == pytest.approx(-0.08, abs=0.015 * speed)
        assert pressing.breakdown() is None


@pytest.mark.parametrize("speed", [0.2, 1.0])
def test_a_link_that_passes_into_furniture_is_a_breakdown(world, monkeypatch, speed):
    monkeypatch.setattr(world_file, "_SLIP", 0.0)
    with world() as pressing:
        assert lower(pressing, speed) < -0.15
        assert "arm/wrist" in pressing.breakdown()
        assert "bench/shelf" in pressing.breakdown()
        lower(pressing, 0.0)
        assert pressing.breakdown() is None


def test_a_hard_and_tumbling_landing_is_no_breakdown(world):
    with world() as falling:
        for tilt in (0.0, 0.1, 0.4):
            lower(falling, 0.0, (0, 0.2, 1.6, np.cos(tilt), 0, np.sin(tilt), 0))
            assert falling.breakdown() is None
