"""The example nodes and the table's node, unmodified, through a bench."""

import os
from contextlib import closing
from functools import partial
from pathlib import Path

import published
import pytest
from jazzy import run_jazzy

from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner

pytestmark = pytest.mark.ros

BENCH = str(Path(__file__).parents[3] / "examples" / "nodes" / "bench.py")
NODES = sorted(file.stem for file in Path(BENCH).parent.glob("*.py") if file.stem != "bench")
SHIFT = AbstractTest("shift", ["cycle", "reach in", "leave"])
STORY = ["start", "working", "done", "start", "working", "stopped", "quit", "bye"]


def story(run):
    assert run.error is None, run.error
    return [event.value for event in run.trace.events if event.name in ("operator", "status")]


def opened(node, attach):
    return closing(Runner(Setup(bench=BENCH, controller=node, attach=attach)))


@pytest.mark.parametrize("node", NODES)
def test_a_node_gives_one_digest_in_fifty_runs(node):
    with opened(node, "rclpy") as runner:
        scenario = runner.bench.space.concretise(SHIFT, 0, runner.setup)
        runs = [runner.simulate(scenario) for _ in range(50)]
        assert len({run.trace.digest() for run in runs}) == 1
        arcs = [{(file, arc) for file in run.code for arc in run.code[file]} for run in runs]
        assert {at: found ^ arcs[0] for at, found in enumerate(arcs) if found != arcs[0]} == {}
        assert story(runs[0]) == STORY
        assert runner.judge("shift", runs[0]).status == "passed"


@pytest.fixture
def one_core():
    """Across cores, the threads of rclpy's MultiThreadedExecutor starve each other at random."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [max(cores)])
    yield
    os.sched_setaffinity(0, cores)


@pytest.mark.parametrize("node", NODES)
def test_a_node_tells_the_same_story_over_real_dds(node, one_core, monkeypatch):
    """Some nodes time their cycle by the wall clock, so a reach must not race with its end."""
    monkeypatch.setattr("cdv_bench.ros.process.session.MOST_LAG", 60)  # the story has wide margins
    test = AbstractTest("steady", ["cycle", "start with a hand inside", "leave"])
    for attach in ("rclpy", "process"):
        with opened(node, attach) as runner:
            scenario = runner.bench.space.concretise(test, 0, runner.setup)
            assert story(runner.simulate(scenario)) == STORY, attach


def test_a_smach_machine_is_found_as_it_executes():
    with opened("spin_thread", "rclpy") as runner:
        result = runner.run(runner.bench.space.concretise(SHIFT, 0, runner.setup))
    assert [set(machine.entered) for machine in result.states.values()] == [{"IDLE", "WORK"}]


@pytest.mark.parametrize("world", ["mujoco", pytest.param("gazebo", marks=pytest.mark.gazebo)])
def test_the_published_tests_give_the_published_outcomes_as_rclpy(shared_data, world):
    """All of them on MuJoCo, and two short ones on Gazebo."""
    short = published.first_with(shared_data, "released", "withheld")
    rows = short if world == "gazebo" else published.rows(shared_data)
    assert len(rows) == (2 if world == "gazebo" else 160)
    assert published.simulated(shared_data, rows, world=world, attach="rclpy") == rows


@pytest.mark.parametrize("world", ["mujoco", "gazebo"])
def test_two_published_tests_run_on_jazzys_rclpy(shared_data, tmp_path, world):
    rows = published.first_with(shared_data, "released", "withheld")
    options = ("--attach", "rclpy", "--world", world)
    published.check_by_command(
        partial(run_jazzy, "cdv-bench"), shared_data, rows, tmp_path, *options
    )


def test_the_simulated_graph_behaves_the_same_on_jazzys_rclpy():
    folder = Path(__file__).parent
    files = [folder / f"test_{name}.py" for name in ("graph", "executors", "system", "simulation")]
    done = run_jazzy(
        "python",
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        *files,
        folder.parent / "test_messages.py",
    )
    assert done.returncode == 0, done.stdout + done.stderr
