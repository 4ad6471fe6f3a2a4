from math import pi

import numpy as np
import pytest
from rehearsal import rehearse
from table_operator import ENGINES

from cdv_bench import Person, frame
from cdv_bench.core.errors import InputError
from cdv_bench.parts.scripted_people import scripted_people
from cdv_bench.scene.scene import load_scene

pelvis, foot = frame("walker/pelvis"), frame("walker/left_foot")


def world(folder, loop="true", end=2):
    (path := folder / "world.sdf").write_text(
        f"""<sdf version="1.9"><world name="w"><actor name="walker">
          <pose>5 0 0 0 0 {pi / 2}</pose>
          <script><loop>{loop}</loop><delay_start>1</delay_start>
            <trajectory id="0" type="walk" tension="1">
              <waypoint><time>0</time><pose>0 0 1 0 0 0</pose></waypoint>
              <waypoint><time>2</time><pose>{end} 0 1 0 0 0</pose></waypoint>
            </trajectory></script></actor></world></sdf>"""
    )
    return path


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("loop", "last"), [("true", 1), ("false", 2)])
def test_an_actor_walks_its_script_on_time(tmp_path, engine, loop, last):
    path = world(tmp_path, loop)
    actors = scripted_people(load_scene(path), [])
    reads = [pelvis.y, foot.z]
    _, trace = rehearse(*actors, reads=reads, scene=path, seconds=4, engine=engine)
    assert pelvis.y.evaluate(trace)[[0, 100, 200, 299, 400]] == pytest.approx(
        [0, 0, 1, 2, last], abs=1e-3
    )
    assert pelvis.x.evaluate(trace) == pytest.approx(5, abs=1e-3)
    assert pelvis.yaw.evaluate(trace) == pytest.approx(pi / 2)
    assert 0.03 < np.ptp(foot.z.evaluate(trace)) < 0.4


def test_an_actor_does_not_keep_a_test_open(tmp_path):
    path, busy = world(tmp_path), []
    actors = scripted_people(load_scene(path), [])
    rehearse(*actors, scene=path, script=lambda stage: busy.append(stage.is_busy()))
    assert busy == [False]


def test_a_bench_may_direct_only_an_actor_who_has_nowhere_to_go(tmp_path):
    assert scripted_people(load_scene(world(tmp_path, end=0)), [Person("walker")]) == []
    with pytest.raises(InputError, match=r"walker follows its <script> at .*world\.sdf:1"):
        scripted_people(load_scene(world(tmp_path)), [Person("walker")])
