from pathlib import Path
from runpy import run_path

import pytest

from cdv_bench.generate.scenario import Scenario
from cdv_bench.run.runner import Runner

ROOT = Path(__file__).parents[2]
FAULTS = sorted(ROOT.glob("benchmarks/faults/*/*.py"))


@pytest.mark.parametrize("fault", FAULTS, ids=lambda fault: fault.stem)
def test_a_blind_fault_breaks_its_requirement_in_its_witness(fault, monkeypatch):
    monkeypatch.chdir(ROOT)  # from where a witness names its bench
    breaks = run_path(str(fault))["BREAKS"]
    witness = Scenario.load(fault.with_suffix(".json"))
    assert witness.setup.settings == {"fault": f"{fault.parent.name}/{fault.stem}"}
    runner = Runner(witness.setup)
    result = runner.run(runner.bench.space.check(witness), stop_on=[breaks])
    runner.close()
    assert result.error is None
    assert result.judgements[breaks].verdict == "failed"
