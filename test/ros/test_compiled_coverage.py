import json
import subprocess
from contextlib import closing

import pytest

from cdv_bench.cover.gcov.counters import FLAGS
from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.scenario import Setup
from cdv_bench.run.runner import Runner

pytestmark = pytest.mark.ros
HOST = """#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>
int main(int count, char **words) {
  int (*act)(int) = dlsym(dlopen("./plugin.so", RTLD_NOW), "act");
  if (act(count)) raise(SIGSEGV);
  for (;;) sleep(1);
}
"""
PLUGIN = """#include <stdlib.h>
int act(int count) {
  if (getenv("TEST_CRASH"))
    return 1;
  return 0;
}
"""
BENCH = """from cdv_bench import Action, Bench, Controller, Requirement, always, now, shipped
bench = Bench(
    "plugin",
    world=shipped("models/floor/model.sdf"),
    channels=[],
    controllers={"host": Controller(process="./host")},
    requirements=[Requirement("T", "Time passes", always(now >= 0))],
    actions=[Action("wait", lambda stage: stage.sleep(1))],
    duration=2,
)
"""


def test_each_stepped_test_has_its_own_coverage_of_a_plugin_even_if_it_crashes(
    tmp_path, monkeypatch
):
    for name, text in {"host.c": HOST, "plugin.c": PLUGIN, "bench.py": BENCH}.items():
        (tmp_path / name).write_text(text)
    subprocess.run(["gcc", "host.c", "-o", "host"], cwd=tmp_path, check=True)
    command = ["gcc", *FLAGS.split(), "-shared", "-fPIC", "plugin.c", "-o", "plugin.so"]
    subprocess.run(command, cwd=tmp_path, check=True)
    with closing(Runner(Setup(bench=str(tmp_path / "bench.py"), attach="stepped"))) as runner:
        scenario = runner.bench.space.concretise(AbstractTest("t", ["wait"]), 0, runner.setup)
        calm = runner.run(scenario)
        monkeypatch.setenv("TEST_CRASH", "1")
        crashed = runner.run(scenario)
    plugin = str(tmp_path / "plugin.c")
    assert (calm.status, calm.code) == ("passed", {plugin: [(2, 0), (3, 0), (3, 2), (5, 0)]})
    assert (crashed.status, crashed.code) == ("error", {plugin: [(2, 0), (3, 0), (3, 1), (4, 0)]})
    assert "compiled" not in json.loads(calm.model_dump_json())
