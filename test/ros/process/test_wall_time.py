import os
import subprocess
import sys
import sysconfig
from contextlib import closing
from pathlib import Path

import pytest
from ros.lockstep.echo import echo_runner, events, play

from cdv_bench.core.errors import InputError
from cdv_bench.ros.isolation import isolate
from cdv_bench.ros.process import session, wall_time
from cdv_bench.ros.process.pacing import MOST_LAG, Activity, Pacer
from cdv_bench.ros.process.wall_time import WallTime
from cdv_bench.workers.jobs import NOT_THE_CONTROLLERS
from cdv_bench.workers.worker import _attempt

pytestmark = pytest.mark.ros
WALL_TIMER = "self.create_timer(30.0, print, clock=rclpy.clock.Clock()); self.listen()"
IGNORES_CLOCK = "self.set_parameters([rclpy.Parameter('use_sim_time', value=False)])\n"


def run(folder, body, speed, **options):
    options["controller"] = f"speed={speed}"
    with closing(echo_runner(folder, body, "process", **options)) as runner:
        return play(runner)


@pytest.mark.parametrize(
    ("body", "speed", "words"),
    [
        (WALL_TIMER, 0.9, r"has a wall timer of 30 s, in .*echo_\d+\.py:\d+.*speed 0\.9"),
        ("self.listen(lambda _: time.sleep(0.001))", 20, r"sleeps in wall time, in .*echo_\d+"),
    ],
)
def test_wall_time_at_another_speed_than_1_is_refused(tmp_path, body, speed, words):
    with pytest.raises(InputError, match=words):
        run(tmp_path, body, speed)


def test_a_sleep_during_start_up_is_allowed(tmp_path):
    assert events(run(tmp_path, "time.sleep(0.01); self.listen()", 20))


def test_a_node_that_ignores_the_clock_gets_readings_that_are_fresh_by_its_own(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(session, "MOST_LAG", 60)  # the machine that runs this may be crowded
    body = f"""{IGNORES_CLOCK}
from sensor_msgs.msg import Range
self.create_subscription(Range, "x", HEARD.append, 10)
self.listen(lambda _: time.time() - HEARD[-1].header.stamp.sec)
"""
    options = {
        "channels": 'Channel("x", "/x", "sensor_msgs/Range", "input", field="range", sampled=True)',
        "parts": 'Sensor("x", now, rate=20)',
    }
    ((_, age),) = events(run(tmp_path, body, 1, **options))
    assert 0 < float(age) < 60


def test_a_test_that_falls_behind_a_wall_timer_gets_no_verdict(tmp_path):
    stall = 'Action("stall", lambda s: (__import__("time").sleep(0.2), s.sleep(1)))'
    with closing(echo_runner(tmp_path, WALL_TIMER, "process", actions=stall)) as runner:
        lost = _attempt(play, runner, "stall")
    assert lost.kind in NOT_THE_CONTROLLERS
    assert "wall timer of 30 s" in lost.message
    assert "behind the wall clock" in lost.message


def test_a_controller_that_waits_for_a_core_is_late_though_the_bench_is_not():
    core = str(min(os.sched_getaffinity(0)))
    spin = ["taskset", "-c", core, "sh", "-c", "while :; do :; done"]
    with subprocess.Popen(spin) as one, subprocess.Popen(spin) as other:
        try:
            with closing(Activity(lambda: [one.pid, other.pid])) as activity:
                pacer = Pacer(0.3, activity)
                pacer.forgive()
                assert pacer.keep_to_wall() > MOST_LAG
        finally:
            one.kill()
            other.kill()


def test_with_no_compiler_a_compiled_program_is_taken_to_use_wall_time(monkeypatch):
    monkeypatch.setattr(wall_time, "compiler", lambda: None)
    with closing(WallTime(is_python=False)) as unseen, closing(WallTime(is_python=True)) as seen:
        assert "needs a C compiler" in unseen.use
        assert seen.use is None


def test_a_python_node_that_does_not_report_is_taken_to_use_wall_time():
    isolate()
    command = [sys.executable, "-c", "import rclpy; rclpy.init(); rclpy.create_node('unseen')"]
    with closing(WallTime(is_python=True)) as watch:
        subprocess.run(command, env=os.environ | watch.environment(), check=True)
        watch.look(has_begun=False)
        assert "a Python that lacks cdv_bench" in watch.use


NODE = """
#include <rcl/rcl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int main(int count, const char **words) {
  rcl_allocator_t allocator = rcl_get_default_allocator();
  rcl_init_options_t options = rcl_get_zero_initialized_init_options();
  rcl_context_t context = rcl_get_zero_initialized_context();
  rcl_node_t node = rcl_get_zero_initialized_node();
  rcl_node_options_t node_options = rcl_node_get_default_options();
  rcl_timer_t timer = rcl_get_zero_initialized_timer();
  rcl_clock_t ros, steady;
  struct timespec reading;
  int64_t now;
  usleep(1); /* before it is a node */
  int failed = rcl_init_options_init(&options, allocator) || rcl_init(0, NULL, &options, &context)
      || rcl_node_init(&node, "timed", "", &context, &node_options)
      || rcl_ros_clock_init(&ros, &allocator) || rcl_enable_ros_time_override(&ros)
      || rcl_steady_clock_init(&steady, &allocator)
      || rcl_clock_get_now(strcmp(words[1], "clock") ? &ros : &steady, &now)
      || rcl_timer_init2(&timer, strcmp(words[1], "timer") ? &ros : &steady, &context, 50000000,
                         NULL, allocator, true);
  if (!strcmp(words[1], "sleep")) usleep(1);
  if (!strcmp(words[1], "reading")) clock_gettime(CLOCK_MONOTONIC, &reading);
  _exit(failed);
}
"""


@pytest.fixture(scope="module")
def compiled_node(tmp_path_factory):
    folder, prefix = tmp_path_factory.mktemp("node"), Path(sys.prefix)
    (folder / "node.c").write_text(NODE)
    libraries = [prefix / "lib", *Path(sysconfig.get_path("purelib")).glob("ros_rcl*.libs")]
    flags = [f"-I{path}" for path in (prefix / "include").iterdir() if (path / path.name).is_dir()]
    flags += [f"-L{libraries[0]}", "-lrcl", "-lrcutils", "-Wl,--allow-shlib-undefined"]
    flags += ["-Wl,--no-as-needed", f"-lpython{sysconfig.get_python_version()}"]  # the wheels' need
    subprocess.run(["gcc", "node.c", "-o", "node", *flags], cwd=folder, check=True)
    return folder / "node", {"LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries))}


@pytest.mark.parametrize(
    ("use", "words"),
    [
        ("nothing", None),
        ("timer", "has a wall timer of 0.05 s, in {}"),
        ("clock", "uses a Rate, a timer or a clock that does not follow /clock"),
        ("sleep", "sleeps in wall time, in {}"),
        ("reading", "reads the wall clock, in {}"),
    ],
)
def test_a_compiled_node_is_seen_to_use_wall_time_and_its_middleware_is_not(
    compiled_node, use, words
):
    program, libraries = compiled_node
    isolate()
    with closing(WallTime(is_python=False)) as watch:
        subprocess.run([program, use], env=os.environ | libraries | watch.environment(), check=True)
        watch.look(has_begun=True)
        assert watch.use == (words and words.format(program))
