"""Requirements that no controller could fail in this world are refused before any test."""

from contextlib import closing

import pytest
from movers import arm, written

from cdv_bench.core.errors import InputError
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner

BENCH = """\
from cdv_bench import *
bench = Bench(
    "arm",
    world="world.sdf",
    channels=[
        Channel("gap", "/gap", "std_msgs/Float64", "input", field="data", sampled=True),
        Channel("near", "/near", "std_msgs/Float64", "input", field="data", sampled=True),
    ],
    parts=[Sensor("gap", frame("tool").x), Sensor("near", frame("tool").x < 1), {parts}],
    controllers={{"idle": Controller(plain="idle.py:main")}},
    requirements=[{requirement}],
)
"""
WORLD = """<sdf version="1.9"><world name="cell">
<include><uri>robot.urdf</uri><name>robot</name></include>
<include><uri>model://person</uri><pose>3 0 0 0 0 0</pose></include>
<model name="post"><static>true</static><pose>0 2 0 0 0 0</pose><link name="pole">
<collision name="c"><geometry><box><size>1 1 1</size></box></geometry></collision></link></model>
</world></sdf>"""


@pytest.fixture
def load(tmp_path):
    def load(claim, parts=""):
        anchor = '<link name="world"/><joint name="bolt" type="fixed"><parent link="world"/>'
        written(tmp_path, f'{anchor}<child link="base"/></joint>{arm()}')
        (tmp_path / "world.sdf").write_text(WORLD)
        (tmp_path / "idle.py").write_text("def main(port): pass")
        requirement = claim if '"R"' in claim else f'Requirement("R", "", {claim})'
        (tmp_path / "bench.py").write_text(BENCH.format(requirement=requirement, parts=parts))
        with closing(Runner(Setup(bench=str(tmp_path / "bench.py")))) as runner:
            return runner.bench

    return load


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        ('always(frame("robot").x < 1)', "robot stands for its root link"),
        ('always(abs(frame("robot").yaw) < 1)', "robot stands for its root link"),
        ('always((frame("robot").z < 1) & (frame("tool").x < 2))', "robot stands for its root"),
        (
            'whenever(now > 1).hold(frame("robot").range_to("post") > 1)',
            "robot stands for its root",
        ),
        ('always(frame("post").x < 1)', "fixed to the world"),
        ('never(frame("base").touches("post"))', "fixed to the world"),
        ('after(now > 1).expect(frame("robot/base").speed < 0.1, 1)', "fixed to the world"),
        ('speed_limit("R", frame("base"), 0.25)', "fixed to the world"),
        ('always(frame("person").x > 1)', "fixed to the world"),
        ('always(signal("gap"))', "'gap' is a measure"),
        ('after(now > 1).expect(signal("gap", initial=0), 1)', "'gap' is a measure"),
    ],
)
def test_a_condition_that_is_settled_beforehand_is_refused_at_its_requirement(load, claim, cause):
    with pytest.raises(InputError, match=rf"bench\.py:11: requirement 'R': .*{cause}"):
        load(claim)


def test_a_link_that_a_wrench_is_measured_on_is_no_less_fixed(load):
    with pytest.raises(InputError, match="fixed to the world"):
        load('always(frame("base").x < 1), always(frame("base").force[2] < 99)')


def test_what_is_fixed_may_serve_beside_what_moves(load):
    claims = [
        'always(frame("tool").x - frame("robot").x < 1)',
        'always(frame("tool").range_to("robot") < 1)',
        'always(frame("robot").speed < 1)',
        'always(all_of(frame(link).z < 1 for link in ("base", "limb", "tool")))',
        'never(frame("robot").touches("post"))',
        'always(frame("base").force[2] < 99)',
        'always(frame("person").x > 1)',
        'always(signal("near"))',
    ]
    (requirement,) = load(", ".join(claims), parts='Person("person")').requirements
    assert len(requirement.properties) == len(claims)
