"""The pytest plugin. It loads into every pytest run, so it imports nothing until it is used."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from cdv_bench.testing.lab import Lab

_LAB = pytest.StashKey["Lab"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("otml_bench", "The bench for .otml files that name no system.")
    parser.addini("otml_nodes", "Or else the nodes, each as module:name.", type="args")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.suffix.lower() not in (".otml", ".idx"):
        return None
    from cdv_bench.otml.collection import collect

    return collect(file_path, parent)


@pytest.fixture
def lab(request: pytest.FixtureRequest) -> Iterator["Lab"]:
    """Runs nodes, state machines and AgentSpeak agents in simulated time, with mock peers."""
    from cdv_bench.testing.lab import Lab

    with Lab(request.path.parent) as opened:
        request.node.stash[_LAB] = opened
        yield opened


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """A test is not over until its peers' scripts are."""
    __tracebackhide__ = True
    if _LAB in item.stash:
        item.stash[_LAB].finish()


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Iterator[None]:
    outcome: Any = yield
    report = outcome.get_result()
    if report.failed and _LAB in item.stash and hasattr(report.longrepr, "addsection"):
        report.longrepr.addsection("The conversation so far", str(item.stash[_LAB].conversation))
