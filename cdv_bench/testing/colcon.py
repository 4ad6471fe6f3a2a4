"""A campaign as pytest tests, one for each requirement, which is what `colcon test` runs."""

import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from tempfile import mkdtemp
from xml.etree.ElementTree import Element, parse

import pytest

from cdv_bench.core.errors import CdvError, caller
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.loading import load_bench

WHOLE = "campaign"
_FAILURES_SHOWN = 3


def campaign_tests(
    bench: str | Path, *options: object, settings: Mapping[str, object] = {}
) -> Callable[..., None]:
    """A test function, to be given a name that starts with `test_`.

    `bench` is a name, or a file relative to the calling one. `options` are those of
    `cdv-bench run`, and `settings` its `--set` values. The campaign runs once. Besides the
    requirements there is the test `campaign`, for whatever else decides the exit code.
    """
    folder = Path(caller().file).absolute().parent
    name = str(folder / bench) if ".py" in str(bench) else str(bench)
    values = {key: str(value) for key, value in settings.items()}
    try:
        loaded = load_bench(Setup(bench=name, settings=values))
    except CdvError as error:
        raise pytest.Collector.CollectError(str(error)) from None
    arguments = [name, *map(str, options), *(f"--set={k}={v}" for k, v in values.items())]
    ids = [requirement.id for requirement in loaded.requirements]
    runs: list[_Run] = []

    @pytest.mark.parametrize("requirement", [*ids, WHOLE])
    def test(requirement: str, request: pytest.FixtureRequest) -> None:
        if not runs:
            runs.append(_Run(arguments, folder, _results_folder(request)))
        runs[0].judge(requirement)

    return test


def _results_folder(request: pytest.FixtureRequest) -> Path:
    """Beside pytest's own JUnit file, which under colcon is in the package's build folder."""
    if not (junit := request.config.getoption("xmlpath", None)):
        return request.getfixturevalue("tmp_path")
    parent = Path(junit).absolute().parent / "campaigns"
    parent.mkdir(parents=True, exist_ok=True)
    return Path(mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))


class _Run:
    def __init__(self, arguments: list[str], folder: Path, out: Path) -> None:
        command = ["run", *arguments, "--out", str(out)]
        self._ended = subprocess.run(
            [sys.executable, "-P", "-m", "cdv_bench", *command],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        self._account = f"cdv-bench {shlex.join(command)}\n{self._ended.stdout}"
        self._report = out / "report.html"
        self._suites: dict[str, Element] = {}
        if (junit := out / "junit.xml").is_file():
            self._suites = {suite.attrib["name"]: suite for suite in parse(junit).getroot()}
            junit.unlink()  # or `colcon test-result` would count it, in this run and all later ones

    def judge(self, requirement: str) -> None:
        if requirement == WHOLE:
            self._judge_the_rest()
        elif (suite := self._suites.get(requirement)) is None:
            pytest.fail(f"the campaign gave no verdict:\n{self._account}", pytrace=False)
        elif failures := suite.findall("testcase[failure]"):
            pytest.fail(self._explained(requirement, failures), pytrace=False)
        elif (idle := suite.find("testcase[@name='(exercised)']/skipped")) is not None:
            pytest.skip(f"{requirement}: {idle.get('message')}")

    def _judge_the_rest(self) -> None:
        """A failed requirement has a result of its own, and is not counted twice."""
        failing = {name for name, suite in self._suites.items() if suite.findall("*[failure]")}
        has_errors = any(suite.findall("*[error]") for suite in self._suites.values())
        is_explained = self._ended.returncode == 1 and failing and WHOLE not in failing
        if self._ended.returncode and (has_errors or not is_explained):
            pytest.fail(self._account, pytrace=False)

    def _explained(self, requirement: str, cases: list[Element]) -> str:
        shown = [
            f"{case.get('name')}: {case[0].get('message')}\n{case[0].text}"
            for case in cases[:_FAILURES_SHOWN]
        ]
        return "\n\n".join(
            [f"{requirement} failed in {len(cases)} of the tests. See {self._report}", *shown]
        )
