import doorbells
import pytest

from cdv_bench.core.errors import InputError
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.loading import complete, load_bench, sources

WRAPPER = """\
from __future__ import annotations
import dataclasses, runpy

@dataclasses.dataclass
class Limits:
    rings: int = 7

def bench():
    return runpy.run_path({!r})["bench"](Limits().rings)
"""


@pytest.fixture
def wrapper(tmp_path):
    (file := tmp_path / "wrapper.py").write_text(WRAPPER.format(str(doorbells.BENCH)))
    return file


def test_a_bench_file_may_declare_a_dataclass(wrapper):
    assert len(load_bench(Setup(bench=str(wrapper))).coverage[0].bins) == 7


@pytest.mark.parametrize("name", ["{}", "{}:bench"])
def test_the_named_file_is_a_source_even_if_another_makes_the_bench(wrapper, name):
    assert wrapper in sources(complete(Setup(bench=name.format(wrapper))))


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("ros2 run bells ring --fast", {"lib/bells/ring"}),
        (
            "ros2 launch bells all.xml",
            {"lib/bells/ring", "lib/bells/knock", "share/bells/launch/all.xml"},
        ),
    ],
)
def test_what_ros2_would_start_is_a_source(tmp_path, monkeypatch, command, expected):
    """Or a worker of a cluster could test an older build."""
    overlay, underlay = tmp_path / "overlay", tmp_path / "underlay"
    for prefix in (overlay, underlay):
        for name in ("lib/bells/ring", "lib/bells/knock", "share/bells/launch/all.xml"):
            (prefix / name).parent.mkdir(parents=True, exist_ok=True)
            (prefix / name).touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}/other:{overlay}:{underlay}")
    found = sources(Setup(bench=str(doorbells.BENCH), controller=command, attach="stepped"))
    assert {f for f in found if tmp_path in f.parents} == {overlay / name for name in expected}


@pytest.mark.parametrize("attach", [None, "plain", "process"])
def test_an_empty_controller_name_does_not_test_the_default_one(attach):
    with pytest.raises(InputError, match="unknown controller ''"):
        complete(Setup(bench=str(doorbells.BENCH), controller="", attach=attach))


def test_a_module_that_is_not_on_the_path_says_how_to_name_a_file():
    with pytest.raises(InputError, match=r"PYTHONPATH.*FILE\.py:bench"):
        load_bench(Setup(bench="my_cell.benches:bench"))
