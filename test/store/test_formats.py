"""Files that an earlier version wrote can still be read. Never regenerate the samples."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import doorbells
import pytest

from cdv_bench.campaign.replay import checked
from cdv_bench.generate.scenario import Scenario
from cdv_bench.report.write import write_reports
from cdv_bench.run.runner import Runner
from cdv_bench.store.store import Store

SAMPLES = Path(__file__).parents[1] / "samples" / "format_1"
MANUAL = Path(__file__).parents[2] / "docs" / "reference" / "formats.md"
WORDING = ("problems",)
WITHOUT_PICKLE = """
import pickle, sys
pickle.load = pickle.loads = pickle.Unpickler = None
from pathlib import Path
from cdv_bench.store.regression import smallest_suite
from cdv_bench.store.store import Store
from cdv_bench.generate.scenario import Scenario
from cdv_bench.report.write import write_reports
with Store(Path(sys.argv[1])) as store:
    write_reports(store)
    smallest_suite(store)
    Scenario.load(store.folder / "scenario.json")
"""


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(SAMPLES, tmp_path / "results")


def includes(new, old):
    """Later versions may add keys."""
    if isinstance(old, dict):
        return all(key in new and includes(new[key], old[key]) for key in old if key not in WORDING)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(includes, new, old))
    return new == old


def test_a_kept_database_gives_all_that_its_kept_summary_says(folder):
    with Store(folder) as store:
        write_reports(store)
    new, old = (json.loads((place / "summary.json").read_text()) for place in (folder, SAMPLES))
    assert includes(new, old)
    assert not includes(new, old | {"seed": 1})


def test_a_kept_scenario_still_fails_as_it_did():
    file, setup = SAMPLES / "scenario.json", doorbells.setup("tired")
    result = Runner(setup).run(checked(Scenario.load(file), setup, file))
    then = next(t for t in doorbells.summary(SAMPLES)["tests"] if t["name"] == result.name)
    assert result.judgements["R1"].failure.time == then["failures"]["R1"]["time"]


def test_opening_results_and_scenarios_unpickles_nothing(folder):
    subprocess.run([sys.executable, "-c", WITHOUT_PICKLE, folder], check=True)
    assert (folder / "report.html").exists()


def test_the_manual_names_every_key_of_the_summary_and_its_scenario_loads(folder):
    with Store(folder) as store:
        write_reports(store)
    text = MANUAL.read_text()
    assert [key for key in doorbells.summary(folder) if f"`{key}`" not in text] == []
    (folder / "example.json").write_text(re.search("```json(.*?)```", text, re.DOTALL)[1])
    assert Scenario.load(folder / "example.json").actions == ("tell leg",)
