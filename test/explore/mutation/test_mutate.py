"""The two commands, as users run them."""

import json
import shutil

import doorbells
import pytest

PORTER = """\
def answer(port):
    bell, rings = port.subscribe("bell"), 0
    while True:
        force = bell.take()
        steps = 2
        while steps > 0:
            steps -= 1
        if force > 5:
            port.sleep(3.0)
        rings += 1
        port.sleep(0.1)
        port.publish("answer", "coming")
"""
HOARDER = """\
def answer(port):
    bell, pages = port.subscribe("bell"), 1
    while True:
        bell.take()
        # The clock moves meanwhile, so that a machine that allocates slowly sees no hang.
        hoard = [port.sleep(1e-6) or b"x" * 1048576 for _ in range(600 if pages != 1 else pages)]
        while pages != 1:
            __import__("os").read(__import__("os").pipe()[0], len(hoard))
        port.publish("answer", "coming")
"""
NODE = """\
import rclpy
from rclpy.node import Node
from std_msgs.msg import Float64, String

class Porter(Node):
    def __init__(self):
        super().__init__("porter")
        self.voice = self.create_publisher(String, "/answer", 10)
        self.create_subscription(Float64, "/bell", self.rung, 10)

    def rung(self, message):
        self.get_logger().debug("rung")
        self.voice.publish(String(data="coming"))

def main():
    rclpy.init()
    rclpy.spin(Porter())
"""
MARK = '[[equivalent]]\nreason = "The count is never read."\nmutants = [{!r}]\n'
TESTS = ("--generator", "random", "--tests", 4)


def mutate(cli, folder, controller, *options, entry="answer", out="out"):
    (folder / "mine.py").write_text(controller)
    target = ("--controller", f"mine.py:{entry}")
    done = cli("mutate", doorbells.BENCH, *target, *TESTS, "--out", out, *options, cwd=folder)
    assert (folder / "mine.py").read_text() == controller
    assert "Traceback" not in done.stderr
    return done, doorbells.summary(folder / out).get("mutation")


def fates(score):
    return {fate["id"].partition(": ")[2]: fate for fate in score["mutants"]}


@pytest.fixture(scope="module")
def scored(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("porter")
    (folder / "equivalent_mutants.toml").write_text(
        MARK.format("mine.py:answer: rings += 1 -> rings -= 1")
    )
    return folder, *mutate(cli, folder, PORTER, "--jobs", 1)


@pytest.mark.parametrize(
    ("mutant", "status", "by"),
    [
        ("0.1 -> 1.0", "killed", ["R1"]),
        ("steps -= 1 -> steps += 1", "killed", ["hang"]),
        ("bell.take() -> None", "killed", ["crash"]),
        ("port.sleep(0.1) -> pass", "survived", []),  # the trace differs, but nothing fails
        ("rings += 1 -> rings -= 1", "equivalent", []),
    ],
)
def test_only_a_failure_a_crash_or_a_hang_is_a_kill(scored, mutant, status, by):
    fate = fates(scored[2])[mutant]
    assert (fate["status"], fate["killed_by"][-1:]) == (status, by)


def test_a_mutant_meets_only_the_tests_in_which_it_could_differ(scored):
    found = fates(scored[2])
    assert found["3.0 -> 1.0"]["tests"] == found["force > 5 -> force >= 5"]["tests"] == 0
    assert found["force > 5 -> True"]["tests"] > 0


def test_the_reports_give_the_score_and_each_survivors_diff(scored):
    folder, done, score = scored
    assert done.returncode == 0
    assert score["total"] == score["killed"] + score["survived"] + 1
    assert score["by_operator"]["increments"]["equivalent"] == score["equivalent"] == 1
    assert f"killed {score['killed']} of {score['total'] - 1}" in done.stdout
    assert "-        port.sleep(0.1)" in (folder / "out/report.html").read_text()


def test_the_score_is_the_same_on_two_workers(cli, scored):
    folder, _, score = scored
    assert mutate(cli, folder, PORTER, "--jobs", 2, out="two")[1] == score


def test_resuming_may_add_a_threshold_and_a_check_of_the_marks(cli, scored):
    folder, _, score = scored
    wrong = MARK.format("mine.py:answer: 0.1 -> 1.0")
    shutil.copytree(folder / "out", folder / "again")
    marks = folder / "equivalent_mutants.toml"
    marks.write_text((before := marks.read_text()) + wrong)
    options = ("--jobs", 1, "--resume", "--min-score", 99, "--check-equivalents")
    done, again = mutate(cli, folder, PORTER, *options, out="again")
    marks.write_text(before)
    assert (done.returncode, again["killed"]) == (1, score["killed"])
    assert "under 99%" in done.stdout
    assert "Marked as equivalent, but killed" in done.stdout


def test_the_survivors_of_an_earlier_run_and_named_mutants_are_tried_alone(cli, scored):
    folder, _, score = scored
    options = ("--jobs", 1, "--survivors", "out", "--mutant", "0.1->1.0")
    _, again = mutate(cli, folder, PORTER, *options, out="survivors")
    alive = {name for name, fate in fates(score).items() if fate["status"] == "survived"}
    assert set(fates(again)) == {*alive, "0.1 -> 1.0"}
    assert (again["killed"], again["survived"]) == (1, len(alive))


def test_a_benchs_further_tests_follow_its_suite_unless_tests_are_chosen(cli, tmp_path):
    bench = doorbells.copied(tmp_path / "bench")
    suites = 'suite=Suite(Batch("a", [["wait"]])), mutation_suite=Suite(Batch("b", [["ring"]])),'
    text = bench.read_text().replace("step=0.05,", f"step=0.05, {suites}")
    bench.write_text(f"from cdv_bench import Batch, Suite\n{text}")
    (tmp_path / "bench/mine.py").write_text(PORTER)
    options = ("--controller", "bench/mine.py:answer", "--mutant", "0.1 -> 1.0", "--jobs", 1)
    killers = []
    for out, chosen in {"all": (), "suite": ("--generator", "suite")}.items():
        cli("mutate", bench, *options, *chosen, "--out", out, cwd=tmp_path)
        killers += [doorbells.summary(tmp_path / out)["mutation"]["mutants"][0]["killed_in"]]
    assert killers == ["b_1", None]


def test_a_controller_that_already_fails_gets_no_score(cli, tmp_path):
    done, score = mutate(cli, tmp_path, PORTER.replace("0.1", "0.9"), "--jobs", 1)
    assert (done.returncode, score) == (1, None)
    assert "No mutation score" in done.stdout


def test_a_controller_that_does_not_repeat_gets_no_score(cli, tmp_path):
    fickle = PORTER.replace('"coming"', 'open("/dev/urandom", "rb").read(8).hex()')
    (tmp_path / "mine.py").write_text(fickle)
    target = ("--controller", "mine.py:answer")
    done = cli("mutate", doorbells.BENCH, *target, *TESTS, "--jobs", 1, cwd=tmp_path)
    assert (done.returncode, "went differently when run again" in done.stderr) == (2, True)


def test_probes_change_neither_the_traces_nor_the_coverage(cli, scored):
    folder = scored[0]
    target = ("--controller", "mine.py:answer")
    cli("run", doorbells.BENCH, *target, *TESTS, "--jobs", 1, "--out", "plain", cwd=folder)
    plain, probed = (doorbells.summary(folder / name) for name in ("plain", "out"))
    assert (probed["tests"], probed["code"]) == (plain["tests"], plain["code"])


def test_exhausting_memory_or_blocking_costs_one_mutant_each(cli, tmp_path):
    options = ("--operator", "negate_conditionals", "--memory-limit", 500, "--hang-timeout", 2)
    done, score = mutate(cli, tmp_path, HOARDER, "--jobs", 1, *options)
    assert done.returncode == 0
    assert [fate["killed_by"] for fate in score["mutants"]] == [["memory"], ["hang"]]


@pytest.mark.ros
@pytest.mark.parametrize("attach", ["rclpy", "stepped"])
def test_a_users_rclpy_node_is_scored(cli, tmp_path, attach):
    options = ("--attach", attach, "--jobs", 1, "--operator", "void_method_calls")
    _, score = mutate(cli, tmp_path, NODE, *options, entry="main")
    assert (score["total"], score["killed"]) == (5, 5)
    assert fates(score)["self.voice.publish(String(data='coming')) -> pass"]["killed_by"] == ["R1"]


SHOP = """\
def price(count):
    total = 0
    while count:
        count -= 1
        total += 3
    return total

def refund(total):
    total -= 1
"""


def score_shop(cli, folder, test):
    (folder / "shop.py").write_text(SHOP)
    (folder / "test_shop.py").write_text(f"from shop import price\ndef test_price(): {test}\n")
    options = ("--operator", "increments", "--jobs", 1, "--json", "score.json", "--min-score", 90)
    return cli("mutate-pytest", ".", *options, cwd=folder)


def test_a_pytest_suite_is_scored_with_the_same_mutants(cli, tmp_path):
    done = score_shop(cli, tmp_path, "assert price(2) == 6")
    mutants = json.loads((tmp_path / "score.json").read_text())["mutants"]
    assert [fate["killed_by"] for fate in mutants] == [["hang"], ["test"], []]
    assert mutants[1]["killed_in"] == "test_shop.py::test_price"
    assert (done.returncode, "killed 2 of 3" in done.stdout) == (1, True)
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "score.json",
        "shop.py",
        "test_shop.py",
    ]


@pytest.mark.parametrize(
    ("test", "code", "message"),
    [
        ("assert price(2) == 7", 1, "must pass before"),
        ("pass", 2, "ran none of these files' code"),
        # It reserves more memory than a mutant may, so it would fail with every one.
        ("price(2); import mmap; mmap.mmap(-1, 9 * 2**29, mmap.MAP_PRIVATE)", 2, "no kill could"),
    ],
)
def test_a_failing_or_idle_suite_gets_no_score(cli, tmp_path, test, code, message):
    done = score_shop(cli, tmp_path, test)
    assert done.returncode == code
    assert message in done.stderr


TILL = """\
def price(count):
    return count + 1

def change(paid):
    return paid - 1
"""
IMPORTS = "import till\nfrom pathlib import Path\nseen, lock = [], Path('lock')\n"


def score_till(cli, folder, *tests):
    (folder / "till.py").write_text(TILL)
    functions = [f"def test_{number}(): {test}\n" for number, test in enumerate(tests)]
    (folder / "test_till.py").write_text(IMPORTS + "".join(functions))
    options = ("--operator", "math", "--jobs", 1, "--json", "score.json")
    return cli("mutate-pytest", "till.py", *options, cwd=folder)


def killed_in(folder):
    mutants = json.loads((folder / "score.json").read_text())["mutants"]
    return [fate["killed_in"] and fate["killed_in"].partition("::")[2] for fate in mutants]


@pytest.mark.parametrize(
    ("tests", "killers"),
    [
        (["seen.append(1)", "till.price(1); assert seen"], [None, None]),
        # Alone, the second test would pass on the original and fail on the mutant.
        (["seen.append(1)", "assert till.price(1) == 2 or seen"], [None, None]),
        (["seen.append(1)", "assert till.price(1) == 2 or not seen"], ["test_1", None]),
        # The run of the first mutant ends with the file in place, which fails the next run once.
        (
            [
                "assert not (lock.exists() and [lock.unlink()])",
                "lock.touch(); assert till.price(1) == 2",
                "lock.unlink(); till.change(1)",
            ],
            ["test_1", None],
        ),
    ],
)
def test_tests_that_rely_on_earlier_ones_kill_as_they_would_in_a_plain_run(
    cli, tmp_path, tests, killers
):
    assert score_till(cli, tmp_path, *tests).returncode == 0
    assert killed_in(tmp_path) == killers


def test_a_plugin_that_shuffles_the_tests_kills_nothing(cli, tmp_path):
    (tmp_path / "conftest.py").write_text(
        "from pathlib import Path\n"
        "def pytest_collection_modifyitems(items):\n"
        "    if Path('ran').exists(): items.reverse()\n"
        "    Path('ran').touch()\n"
    )
    score_till(cli, tmp_path, "seen.append(till.price(1))", "till.change(1); assert seen")
    assert killed_in(tmp_path) == [None, None]


@pytest.mark.parametrize("first", ["pass", "till.change(1)"])
def test_a_suite_that_one_mutants_failure_spoils_for_the_next_gets_no_score(cli, tmp_path, first):
    tests = f"{first}; assert not lock.exists()", "lock.touch(); assert till.price(1) == 2"
    done = score_till(cli, tmp_path, *tests, "lock.unlink(); till.change(1)")
    assert (done.returncode, "no kill could be trusted" in done.stderr) == (2, True)
