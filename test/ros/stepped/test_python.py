"""Python nodes in processes of their own, in lockstep."""

from contextlib import closing
from pathlib import Path

import published
import pytest
from jazzy import run_jazzy
from ros.lockstep.echo import events, play
from ros.lockstep.test_examples import NODES, SHIFT, STORY, opened, story

from cdv_bench.core.errors import InputError

pytestmark = pytest.mark.ros


@pytest.mark.parametrize("name", NODES)
def test_an_example_gives_one_digest_in_twenty_runs(name):
    with opened(name, "stepped") as runner:
        scenario = runner.bench.space.concretise(SHIFT, 0, runner.setup)
        runs = [runner.simulate(scenario) for _ in range(20)]
    assert len({run.trace.digest() for run in runs}) == 1
    assert story(runs[0]) == STORY
    assert all(run.code == runs[0].code for run in runs)


@pytest.mark.parametrize("name", NODES)
def test_an_example_has_the_lines_and_states_that_rclpy_lockstep_finds(name):
    found = []
    for attach in ("stepped", "rclpy"):
        with opened(name, attach) as runner:
            run = runner.simulate(runner.bench.space.concretise(SHIFT, 0, runner.setup))
        found.append((lines(run), run.states))
    assert found[0] == found[1]


def lines(run):
    return {abs(line) for arcs in run.code.values() for arc in arcs for line in arc}


def test_published_tests_give_the_published_outcomes(shared_data):
    rows = published.first_with(shared_data, "", "released", "withheld")
    assert published.simulated(shared_data, rows, attach="stepped") == rows


def test_a_watched_attribute_is_recorded_as_it_changes(stepped):
    body = "self.mode = 'idle'; self.listen(lambda text: setattr(self, 'mode', text))"
    run = play(stepped(body=body, controller="watch=['mode']"))
    assert events(run, "node.mode") == [(0.0, "idle"), (1.0, "hello")]


def test_random_numbers_follow_from_the_seed(stepped):
    draws = "(random.random(), numpy.random.rand(), uuid.uuid4().int)"
    runner = stepped(body=f"self.listen(lambda _: {draws})", imports="import numpy, uuid")
    first, again, other = (events(play(runner, seed=seed))[0][1] for seed in (0, 0, 1))
    assert first == again
    assert not set(first.split()) & set(other.split())


def test_what_rclpy_lockstep_refuses_runs_here(stepped):
    answer = "(asyncio.run(asyncio.sleep(0.25)), subprocess.getoutput('sleep 0.25; echo hi'))[1]"
    runner = stepped(body=f"self.listen(lambda _: {answer})", imports="import asyncio, subprocess")
    assert events(play(runner)) == [(1.5, "hi")]


def test_a_latched_message_waits_for_a_late_subscriber(stepped):
    latched = "QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)"
    body = f"""
        self.create_subscription(String, "in", id, 1)
        kept = self.create_publisher(String, "kept", {latched})
        for text in ("old", "new"):
            kept.publish(String(data=text))
        time.sleep(0.5)
        self.listen(topic="kept", qos={latched})
    """
    assert events(play(stepped(body=body))) == [(0.5, "NEW")]


def test_a_queue_keeps_only_its_depth_and_nothing_past_its_lifespan(stepped):
    body = """
        self.create_subscription(String, "in", id, 1)
        for topic, lifespan in (("deep", 0), ("brief", 0.1)):
            self.listen(topic=topic, qos=2)
            qos = QoSProfile(depth=9, lifespan=rclpy.duration.Duration(seconds=lifespan))
            publisher = self.create_publisher(String, topic, qos)
            for text in "abc":
                publisher.publish(String(data=topic + text))
        time.sleep(0.5)
    """
    assert events(play(stepped(body=body))) == [(0.5, "DEEPB"), (0.5, "DEEPC")]


def test_the_peer_sets_a_parameter_and_sends_a_goal(stepped):
    body = """
        self.listen()
        self.declare_parameter("gain", 1)
        def execute(goal):
            time.sleep(0.25)
            goal.succeed()
            return Fibonacci.Result(sequence=[self.get_parameter("gain").value])
        ActionServer(self, Fibonacci, "count", execute)
    """
    steps = "peer_of(s).set_parameter('/echo', 'gain', 5), peer_of(s).send_goal('/count').result()"
    action = f"Action('go', lambda s: s.record('got', ({steps})[1]))"
    assert events(play(stepped(body=body, actions=action), "go"), "got") == [
        (0.25, {"sequence": [5]})
    ]


def test_a_misspelt_parameter_is_refused(stepped, tmp_path):
    body = "self.listen(lambda _, gain=self.declare_parameter('max_gain', 1): gain.value)"
    assert events(play(stepped(body=body, controller="parameters={'max_gain': 2}"))) == [(1, "2")]
    (tmp_path / "slip.yaml").write_text("echo:\n  ros__parameters:\n    max_gian: 2\n")
    with pytest.raises(InputError, match="max_gian"):
        play(stepped(body=body, controller="parameter_files=['slip.yaml']"))


def test_a_script_is_measured_and_its_exception_is_the_error(stepped, tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import time\ntime.sleep(0.5)\nraise ValueError(time.time())\n")
    run = play(stepped(script))
    assert run.error.message == "ValueError: 0.5"
    assert {2, 3} <= lines(run)


def test_mutation_is_refused_where_no_mutant_could_take_a_scripts_place(stepped, cli, tmp_path):
    (script := tmp_path / "script.py").write_text("import time\ntime.sleep(0.5 + 1)\n")
    with closing(stepped(script)) as runner:
        options = ("--attach", "stepped", "--jobs", 1, "--tests", 1)
        ended = cli("mutate", runner.setup.bench, *options, cwd=tmp_path)
    assert (ended.returncode, "script.py: runs as a script" in ended.stderr) == (2, True)


def test_the_same_holds_on_jazzy():
    chosen = "(test_programs.py and not worker) or twenty_runs or crash"
    chosen += " or (lockstep_finds and blocking_smach)"
    options = ("-q", "-p", "no:cacheprovider", "-k", chosen, Path(__file__).parent)
    done = run_jazzy("python", "-m", "pytest", *options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "text", ["echo:\n  ros__parameters:\n    a: b: c\n", "echo:\n\n  gain: 2\n"]
)
def test_a_mistake_in_a_parameter_file_is_refused_with_its_line(stepped, tmp_path, text):
    (tmp_path / "bad.yaml").write_text(text)
    with pytest.raises(InputError, match=r"bad\.yaml:3"):
        stepped(controller="parameter_files=['bad.yaml']")


@pytest.mark.parametrize(("kind", "ages"), [("stale", [0, 0.5, 0]), ("late", [0, 0.25, 0])])
def test_a_failed_sensors_messages_arrive_with_their_old_stamps(stepped, kind, ages):
    body = """
        def tell_age(state):
            self.say((self.get_clock().now() - Time.from_msg(state.header.stamp)).nanoseconds / 1e9)
        self.create_subscription(String, "in", lambda _: None, 10)
        self.create_subscription(JointState, "js", tell_age, 10)
    """
    failure = f"Failure('{kind}', chance=1, at=0.75, lasts=0.5)"
    runner = stepped(
        body=body,
        imports="from rclpy.time import Time",
        channels='Channel("js", "/js", "sensor_msgs/JointState", "input", sampled=True)',
        parts=f"Sensor('js', now, rate=2, message=lambda _: {{}}, faults=[{failure}])",
    )
    assert [float(age) for _, age in events(play(runner))[:3]] == ages
