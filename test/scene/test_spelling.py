import re

import pytest
from hypothesis import given, strategies as st
from movers import arm, written

from cdv_bench.core.errors import InputError
from cdv_bench.scene.scene import load_scene

SDF = """<sdf><world name="w"><model name="m"><link name="l">
<inertial><mass>2</mass></inertial>
<collision name="c"><pose degrees="true">0 0 1 0 0 90</pose>
<geometry><box><size>1 1 1</size></box></geometry>
<surface><friction><ode><mu>0.5</mu></ode></friction></surface></collision>
</link></model></world></sdf>"""


@st.composite
def slips(draw, names):
    """A name, and the same with a letter dropped, doubled, changed, swapped or in capitals."""
    name = draw(st.sampled_from(names.split()))
    at = draw(st.integers(0, len(name) - 2))
    a, b = name[at : at + 2]
    middle = draw(
        st.sampled_from([b, a + a + b, "q" + b, b + a, a.upper() + b]).filter((a + b).__ne__)
    )
    return name, name[:at] + middle + name[at + 2 :]


@given(slips("link joint collision origin geometry axis limit xyz rpy lower effort velocity"))
def test_any_slip_in_a_urdf_name_is_refused_at_its_line(tmp_path_factory, slip):
    right, wrong = slip
    path = written(
        tmp_path_factory.getbasetemp(),
        re.sub(rf"(?<=[</ ]){right}\b(?!=\"(base|limb))", wrong, arm()),
    )
    line = next(
        n
        for n, text in enumerate(path.read_text().splitlines(), 1)
        if re.search(rf"[< ]{wrong}\b", text)
    )
    with pytest.raises(InputError, match=rf"urdf:{line}: .*{wrong}.*Did you mean <?{right}"):
        load_scene(path)


@given(slips("mass pose geometry size surface friction mu degrees"))
def test_any_slip_in_an_sdf_name_is_refused(tmp_path_factory, slip):
    right, wrong = slip
    path = tmp_path_factory.getbasetemp() / "slip.sdf"
    path.write_text(SDF.replace(right, wrong))
    with pytest.raises(InputError, match=rf"slip.sdf:\d: .*{wrong}"):
        load_scene(path)


@pytest.mark.parametrize(
    ("limb", "cause"),
    [
        ("<visual><collision/></visual>", "belongs directly in <link>"),
        ("<collision><pose>1 0 0 0 0 0</pose></collision>", "a URDF has <origin>"),
        ("<collision><geometry><box/><sphere/></geometry></collision>", "second solid"),
    ],
)
def test_a_part_that_would_be_passed_over_is_refused(tmp_path, limb, cause):
    with pytest.raises(InputError, match=f"urdf:3: .*{cause}"):
        load_scene(written(tmp_path, arm(limb)))


def test_a_model_outside_the_world_is_refused(tmp_path):
    (tmp_path / "w.sdf").write_text(SDF.replace("</sdf>", "<include/></sdf>"))
    with pytest.raises(InputError, match="sdf:6: <include> is outside"):
        load_scene(tmp_path / "w.sdf")


def test_other_tools_extensions_are_passed_over(tmp_path):
    inside = "<contact/><self_collision_checking/><collision_checking/><drake:collision/>"
    beside = '<ros2_control><joint name="limb"/></ros2_control><mujoco/><gazebo><link/></gazebo>'
    assert len(load_scene(written(tmp_path, arm(inside) + beside)).links) == 3
    (tmp_path / "w.sdf").write_text(SDF.replace("<surface>", "<drake:hydroelastic/><surface>"))
    assert load_scene(tmp_path / "w.sdf").link("l").collisions[0].friction == 0.5


def test_an_origin_may_be_turned_by_a_quaternion(tmp_path):
    path = written(tmp_path, arm().replace('xyz="1 0 0"', 'xyz="1 0 0" quat_xyzw="0 0 2 0"'))
    assert load_scene(path).link("tool").pose == (1, 0, 0, 0, 0, 0, 1)
