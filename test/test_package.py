"""The package as users get it: installed outside the checkout, with no ROS and no Gazebo."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from itertools import chain
from pathlib import Path
from runpy import run_path
from unittest.mock import patch
from xml.etree import ElementTree

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import cdv_bench

ROOT = Path(__file__).parents[1]
HEAVY = ("mujoco", "gz", "rclpy", "numpy", "pydantic")


@pytest.mark.parametrize(
    "code", ["import cdv_bench", "from cdv_bench.cli.main import build_app; build_app()"]
)
def test_the_package_and_its_help_load_no_simulator_and_no_ros(code):
    code += f"; import sys; print([name for name in {HEAVY} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_every_public_name_is_in_the_reference():
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs" / "reference" / "api.md").read_text()))
    assert set(cdv_bench.__all__) - listed == set()


def test_the_built_in_benches_use_only_public_names():
    imported = {
        module
        for file in (ROOT / "cdv_bench" / "benches").rglob("*.py")
        for module in re.findall(r"^\s*(?:from|import) (cdv_bench\S*)", file.read_text(), re.M)
    }
    assert {module for module in imported if not module.startswith("cdv_bench.benches")} == {
        "cdv_bench"
    }


def imported_packages():
    for file in (*(ROOT / "cdv_bench").rglob("*.py"), *(ROOT / "launch").glob("*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_import_is_declared_in_setup_py_or_package_xml():
    with patch("setuptools.setup") as setup:
        run_path(str(ROOT / "setup.py"))
    options = setup.call_args.kwargs
    lines = chain(options["install_requires"], *options["extras_require"].values())
    for_pip = {canonicalize_name(Requirement(line).name) for line in lines}
    for_rosdep = {key.text for key in ElementTree.parse(ROOT / "package.xml").iter("exec_depend")}
    # Dask's extra of that name brings `distributed`, and Python 3.14 has `compression`.
    known = {"cdv_bench", "distributed", "compression", *sys.stdlib_module_names, *for_rosdep}
    providers = packages_distributions()
    assert {
        package
        for package in set(imported_packages()) - known
        if for_pip.isdisjoint(map(canonicalize_name, providers.get(package, [package])))
    } == set()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs `cdv-bench` from a wheel, in a new environment and an empty folder."""
    folder = tmp_path_factory.mktemp("wheel")
    source, environment, work = folder / "source", folder / "venv", folder / "work"
    left_out = shutil.ignore_patterns(".*", "build", "install", "log", "results", "*.egg-info")
    shutil.copytree(ROOT, source, ignore=left_out)
    work.mkdir()
    clean = {key: value for key, value in os.environ.items() if not key.endswith("_PATH")}
    clean.pop("PYTHONPATH", None)

    def run(*command):
        done = subprocess.run(command, cwd=work, env=clean, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, source)
    run(sys.executable, "-m", "venv", environment)
    run(environment / "bin" / "pip", "install", "--no-compile", *folder.glob("*.whl"))
    shutil.rmtree(source)
    return work, lambda *arguments: run(environment / "bin" / "cdv-bench", *arguments)


def test_a_wheel_runs_the_built_in_benches_and_a_new_one(installed):
    work, cdv = installed
    cdv("init", "mine")
    for name, bench in {"a": "table", "b": "corridor", "c": "mine/bench.py"}.items():
        cdv("run", bench, "--tests", "3", "--out", name)
        summary = json.loads((work / name / "summary.json").read_text())
        assert [test["status"] for test in summary["tests"]] == ["passed"] * 3
        assert (work / name / "report.html").stat().st_size > 10_000
