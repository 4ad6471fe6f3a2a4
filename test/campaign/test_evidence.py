import numpy as np
import pytest
from hypothesis import given, strategies as st
from rehearsal import rehearse

from cdv_bench import Person, Requirement, always, signal
from cdv_bench.campaign.evidence.motion import Poses, animation, pairs
from cdv_bench.campaign.evidence.plots import events, plots, thinned
from cdv_bench.check.verdict import Failure
from cdv_bench.core.clock import SECOND
from cdv_bench.core.files import shipped
from cdv_bench.core.trace import Event, Trace
from cdv_bench.engines.probes import PoseProbe
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene
from cdv_bench.store.sections.evidence import in_turn

TIMES = np.arange(30_000) / 100


@given(st.integers(0, len(TIMES) - 1), st.sampled_from([-9.0, 9.0]))
def test_thinning_keeps_a_spike_of_one_sample(row, height):
    values = np.sin(TIMES)
    values[row] = height
    rows = thinned(TIMES, values, (100, 110))
    assert row in rows
    assert len(rows) < 1000


def test_a_signal_that_seldom_changes_keeps_its_exact_edges():
    values = np.where(TIMES < 1, np.nan, TIMES >= 123.45)
    assert thinned(TIMES, values, (0, 10)).tolist() == [0, 99, 100, 12344, 12345, 29999]


def test_two_requirements_on_one_signal_are_each_plotted_against_their_own_limit():
    limits = {"R1": 0.5, "R2": 0.1}
    both = [Requirement(id, "Keeps clear", always(signal("gap") > limits[id])) for id in limits]
    drawn = plots(both, Trace(np.array([0, SECOND]), {"gap": np.array([1.0, 0.0])}, []), (0, 1))
    assert {plot["requirement"]: plot["lines"][1]["values"][0] for plot in drawn} == limits


def test_only_the_links_that_a_failure_names_are_marked():
    values = {"links of gap": "person/head and person/torso", "said": "stop and go", "gap": 0.1}
    failure = Failure(time=2, cause="too close", values=values)
    marked = pairs([failure], load_scene(shipped("worlds/table.sdf")))
    assert list(marked) == [{"time": 2, "links": ["person/head", "person/torso"]}]


def test_a_chatty_channel_does_not_drown_the_other_events():
    chatter = [
        Event(i * SECOND // 20, "controller", "bench", "cmd", {"x": np.float32(1 / 3)})
        for i in range(4000)
    ]
    trace = Trace(np.array([0]), {}, [Event(0, "bench", "bench", "action", "wave"), *chatter])
    first, *rest = events(trace, focus=150)
    assert first == {"time": 0, "name": "action", "text": "action: wave"}
    assert rest[0]["text"] == 'cmd (controller): {"x": 0.3333}'
    assert all(abs(event["time"] - 150) < 10 for event in rest)


def test_a_rare_cause_gets_its_turn_before_a_common_one_gets_a_second():
    assert list(in_turn([["a1", "a2", "a3"], ["b1"]])) == ["a1", "b1", "a2", "a3"]


def test_furniture_is_drawn_where_the_engine_has_it_without_being_recorded():
    scene = load_scene(shipped("worlds/cobot.sdf"))
    recorded = {column for read in Poses(scene, ()).reads for column in read.needs.probes}
    furniture = [name for name, _ in scene.shapes if PoseProbe(name) not in recorded]
    world = World(scene, "mujoco", [*recorded, *map(PoseProbe, furniture)], [])
    signals = dict(zip(world.columns, world.reset()[0][:, None], strict=True))
    drawn = animation(scene, Trace(np.array([0]), signals, []), (0, 0), 0, (), {})["poses"]
    assert len(drawn.keys() & furniture) > 1
    for name in drawn.keys() & furniture:
        true = np.array([signals[column][0] for column in PoseProbe(name).columns])
        assert drawn[name][0][:3] == pytest.approx(true[:3], abs=0.001)
        assert abs(np.dot(drawn[name][0][3:], true[3:])) == pytest.approx(1, abs=0.002)


def test_the_scene_view_draws_a_person_at_their_height():
    scene, person = load_scene(shipped("worlds/table.sdf")), Person("person", height=1.9)
    _, trace = rehearse(person, Poses(scene, ["person/torso"]), seconds=0.1)
    view = animation(scene, trace, (0, 0.1), 0.1, ["person/torso"], person.scales({}))
    skull = next(shape for shape in view["shapes"] if shape["frame"] == "person/head")
    assert view["poses"]["person/head"][0][2] + skull["radius"] == pytest.approx(1.9, abs=0.002)
