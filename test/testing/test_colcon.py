import os
import shutil
import subprocess
from pathlib import Path
from xml.etree.ElementTree import parse

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = ("agents", "cdv_bench", "launch", "models", "resource", "test", "worlds")
FILES = ("colcon.pkg", "package.xml", "pyproject.toml", "setup.py")
USERS_PACKAGE = {
    "package.xml": """<package format="3">
      <name>cell</name><version>1.0.0</version><description>A user's package</description>
      <maintainer email="team@cell.example">Team</maintainer><license>MIT</license>
      <test_depend>cdv_bench</test_depend>
      <export><build_type>ament_python</build_type></export></package>""",
    "setup.py": """from setuptools import setup
setup(name="cell", version="1.0.0", packages=[], extras_require={"test": ["pytest"]})""",
    "bench.py": "from cdv_bench.benches.table.bench import bench",
    "pytest.ini": "[pytest]\notml_bench = bench.py",
    "test/looks_away.otml": "<testcase><fromFac>gaze(false)</fromFac></testcase>",
    "test/looks_on.otml": "<testcase>\n<fromFac>gaze(true)</fromFac></testcase>",
    "test/withheld.txt": "tell leg\nreceivesignal\ntell humanReady\n",
    "test/test_campaign.py": """import cdv_bench
from cdv_bench import campaign_tests

test_requirement = campaign_tests(
    "../bench.py", "--abstract", "withheld.txt", "--controller", "fast_put_back"
)

def test_the_colcon_install_is_in_use():
    assert "/install/cdv_bench/" in str(cdv_bench.shipped("launch"))""",
}


def outcomes(junit):
    cases = parse(junit).iter("testcase")
    return {case.get("name"): [(child.tag, child.text) for child in case] for case in cases}


@pytest.fixture(scope="module")
def colcon(tmp_path_factory):
    """Runs colcon in a workspace that has this package and a user's, both built."""
    if not shutil.which("colcon"):
        required = "ros" in os.environ.get("CDV_REQUIRE", "").split()
        (pytest.fail if required else pytest.skip)("not installed: colcon")
    workspace = tmp_path_factory.mktemp("workspace")
    (ours := workspace / "src/cdv_bench").mkdir(parents=True)
    for name in FOLDERS:
        shutil.copytree(ROOT / name, ours / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in FILES:
        shutil.copy(ROOT / name, ours / name)
    for name, text in USERS_PACKAGE.items():
        (workspace / "src/cell" / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / "src/cell" / name).write_text(text)

    def run(*arguments):
        env = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        command = ["colcon", *arguments]
        return subprocess.run(command, cwd=workspace, env=env, capture_output=True, text=True)

    built = run("build")
    assert built.returncode == 0, built.stdout + built.stderr
    run.workspace = workspace
    return run


def test_this_package_passes_and_a_users_gets_a_result_per_requirement_and_script(colcon):
    tested = colcon("test", "--event-handlers", "console_cohesion+")
    assert tested.returncode == 0, tested.stdout + tested.stderr
    ours = colcon("test-result", "--all", "--verbose", "--test-result-base", "build/cdv_bench")
    assert ours.returncode == 0, ours.stdout
    assert outcomes(colcon.workspace / "build/cdv_bench/pytest.xml")["test_table[R4]"] == []
    assert (colcon.workspace / "install/cdv_bench/bin/cdv-bench").is_file()

    both = colcon("test-result")
    assert (both.returncode, "0 errors, 3 failures," in both.stdout.splitlines()[-1]) == (1, True)
    theirs = outcomes(colcon.workspace / "build/cell/pytest.xml")
    ((tag, text),) = theirs["test_requirement[R4]"]
    assert (tag, "cdv-bench replay" in text) == ("failure", True)
    assert theirs["test_requirement[R15]"][0][0] == "failure"  # a faster move starts harder, too
    assert theirs["test_requirement[R1]"][0][0] == "skipped"
    assert theirs["test_requirement[R5]"] == theirs["test_requirement[campaign]"] == []
    assert theirs["test_the_colcon_install_is_in_use"] == theirs["looks_away"] == []
    ((tag, text),) = theirs["looks_on"]
    assert (tag, "looks_on.otml:2: expected fromFac gaze(true)" in text) == ("failure", True)


@pytest.mark.parametrize(
    ("arguments", "failing", "words"),
    [
        ('"table", "--tests", 1, "--fail-under", 99', ["campaign"], "under 99%"),
        ('"table", "--controller", "nobody"', ["R1", "campaign"], "unknown controller"),
        ('"tabel"', [], "Did you mean 'table'"),
    ],
)
def test_what_is_no_requirements_failure_is_never_green(tmp_path, arguments, failing, words):
    text = f"from cdv_bench import campaign_tests\ntest_it = campaign_tests({arguments})"
    (tmp_path / "test_it.py").write_text(text)
    ended = subprocess.run(["pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode > 0, words in ended.stdout) == (True, True), ended.stdout
    assert all(f"FAILED test_it.py::test_it[{name}]" in ended.stdout for name in failing)
