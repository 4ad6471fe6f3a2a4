from contextlib import suppress
from math import inf
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from cdv_bench.campaign.recordings import Audit, Terms
from cdv_bench.core.errors import InputError
from cdv_bench.generate.scenario import Setup
from cdv_bench.ros.bags.signal_map import Origin, read_map
from cdv_bench.run.loading import load_bench

HERE = Path(__file__).parent
CLEAN = (HERE / "robot_map.yaml").read_text()
ARM = """<robot name="robot"><link name="base"/><link name="arm"><inertial><mass value="1"/>
<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link>
<joint name="elbow" type="continuous"><parent link="base"/><child link="arm"/></joint></robot>"""
ARM_BENCH = """from cdv_bench import *
bench = Bench("arm", world="arm.urdf", channels=[], controllers={{"c": Controller(process="true")}},
    requirements=[Requirement("R", "It is slow", always(joint("{joint}").speed < 1))])"""


def read(folder, text):
    (folder / "map.yaml").write_bytes(text.encode(errors="replace"))
    return [entry[:2] for entry in read_map(folder / "map.yaml")]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(": ", ":\N{NO-BREAK SPACE}"),
        "# The cell's topics\n---\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace(": /", ":\t").replace("scale", "Scale").replace("0.001", "1e-3"),
    ],
)
def test_a_map_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, CLEAN)


def test_a_name_may_have_several_origins(tmp_path):
    assert read(tmp_path, "base: [/pose, {topic: twist, timeout: .inf}]") == [
        ("base", Origin(topic="/pose")),
        ("base", Origin(topic="/twist", timeout=inf)),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("base: /again", "given twice"),
        ("bsae: /odom", "Did you mean 'base'"),
        ("ask: {topic: /a, feild: b}", "Did you mean 'field'"),
        ("ask: {topic: /a, timeout: -1}", "timeout"),
        ("ask: {topic: /a, scale: nan}", "scale"),
        ("ask:", "topic"),
        ("ask: [[/a]]", "expected"),
        ("ask: a: b", "not valid YAML"),
    ],
)
def test_a_mistake_is_refused_at_its_line(tmp_path, line, cause):
    (tmp_path / "map.yaml").write_text(CLEAN + line)
    bench = load_bench(Setup(bench=str(HERE / "robot_bench.py")))
    with pytest.raises(InputError, match=f"map.yaml:5: .*{cause}"):
        Audit(bench, Terms.of(tmp_path / "map.yaml", (), False))


@pytest.mark.parametrize("joint", ["elbow", "robot/elbow"])
def test_a_joint_is_matched_with_its_model_or_without(tmp_path, joint):
    (tmp_path / "arm.urdf").write_text(ARM)
    (tmp_path / "bench.py").write_text(ARM_BENCH.format(joint=joint))
    bench = load_bench(Setup(bench=str(tmp_path / "bench.py")))

    def topic_under(name):
        (tmp_path / "map.yaml").write_text(f"{name}: /joints")
        audit = Audit(bench, Terms.of(tmp_path / "map.yaml", (), False))
        return audit.listener.taps.topic_of(f"{joint}.velocity")

    assert set(map(topic_under, ["robot/*", "robot/elbow", "elbow", "'*'"])) == {"/joints"}
    with pytest.raises(InputError, match="unknown name 'other/"):
        topic_under("other/*")


@given(
    st.lists(st.sampled_from([*"[]{}:,-&*!?|\n\0 ", "a", "topic", ": ", "&a ", "*a", "[" * 400]))
)
def test_no_text_gives_anything_but_a_map_or_an_input_error(tmp_path_factory, pieces):
    with suppress(InputError):
        assert all(
            origin.topic for _, origin in read(tmp_path_factory.getbasetemp(), "".join(pieces))
        )
