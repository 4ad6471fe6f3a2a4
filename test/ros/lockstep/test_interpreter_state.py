"""Each node keeps a count somewhere outside its own module, and must start from nothing."""

import gc
import os
import sys
from importlib import import_module

import pytest
from ros.lockstep.echo import events, play

pytestmark = pytest.mark.ros

COUNTER = """
import time
STARTED, CALLS = time.time(), []
def count():
    CALLS.append(1)
    return len(CALLS), time.time() - STARTED
"""


@pytest.fixture
def package(tmp_path, monkeypatch):
    """Another package of the user's workspace."""
    (folder := tmp_path / "install/site-packages/cell_utils").mkdir(parents=True)
    (folder / "__init__.py").write_text("")
    (folder / "counter.py").write_text(COUNTER)
    monkeypatch.syspath_prepend(folder.parent)
    yield
    for name in ("cell_utils", "cell_utils.counter"):
        sys.modules.pop(name, None)


def answers(runner):
    return [events(play(runner))[0][1] for _ in range(2)]


@pytest.mark.parametrize("bench_imports_it", [False, True])
def test_the_users_other_packages_are_imported_afresh(build, package, bench_imports_it):
    theirs = bench_imports_it and import_module("cell_utils.counter")
    runner = build("from cell_utils.counter import count; self.listen(lambda _: count())")
    assert answers(runner) == ["(1, 1.0)"] * 2
    assert sys.modules.get("cell_utils.counter", False) is theirs


@pytest.fixture
def no_py_trees(monkeypatch):
    """As in a worker, where the node is the first to import it."""
    for name in [name for name in sys.modules if name.startswith("py_trees")]:
        monkeypatch.delitem(sys.modules, name)


@pytest.mark.parametrize("bench_imports_it", [False, True])
def test_a_changed_library_is_imported_afresh(build, no_py_trees, bench_imports_it):
    bench_imports_it and import_module("py_trees")
    body = """
        self.listen(lambda _: (Blackboard.exists("seen"), Blackboard.set("seen", True))[0])
    """
    assert (
        answers(build(body, imports="from py_trees.blackboard import Blackboard")) == ["False"] * 2
    )


def test_any_other_library_is_imported_once(build, no_py_trees):
    runner = build("import py_trees; self.listen()")
    play(runner)
    first = sys.modules["py_trees"]
    play(runner)
    assert sys.modules["py_trees"] is first


def test_the_environment_the_folder_and_log_handlers_are_put_back(build):
    body = """
        import logging, os
        handlers, seen = len(logging.getLogger("echo").handlers), os.environ.get("ECHO_SEEN")
        logging.getLogger("echo").addHandler(logging.NullHandler())
        os.environ["ECHO_SEEN"] = "yes"
        del os.environ["PATH"]
        os.chdir("/")
        self.listen(lambda _: (handlers, seen))
    """
    before = dict(os.environ), os.path.realpath(".")
    assert answers(build(body)) == ["(0, None)"] * 2
    assert (os.environ["PATH"], os.path.realpath(".")) == (before[0]["PATH"], before[1])


def test_a_nodes_finaliser_does_not_shut_a_later_test_down(build):
    body = """
        import gc
        Echo.__del__ = lambda self: rclpy.try_shutdown()
        gc.collect()
        self.listen()
    """
    runner = build(body)
    gc.disable()
    try:
        assert answers(runner) == ["HELLO"] * 2
    finally:
        gc.enable()
