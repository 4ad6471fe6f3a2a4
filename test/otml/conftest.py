from functools import cache

import pytest

from cdv_bench.otml import suite
from cdv_bench.otml.session import SessionResult, run_session
from cdv_bench.run.runner import Runner


@pytest.fixture(scope="session")
def runner_for():
    return cache(Runner)


@pytest.fixture
def run_path(runner_for):
    """Runs a script or an index in this process, and gives its cases."""

    def run(path):
        (entry,) = found = suite.entries([path])
        answer = run_session(runner_for(suite.setup_of(found)), entry.job())
        return SessionResult.model_validate(answer).cases

    return run


@pytest.fixture
def run(tmp_path, run_path):
    """Runs the body of a <testcase>, which starts on line 2, and gives its one case."""

    def run(body, attributes=""):
        (path := tmp_path / "t.otml").write_text(f"<testcase {attributes}>\n{body}</testcase>")
        (case,) = run_path(path)
        return case

    return run
