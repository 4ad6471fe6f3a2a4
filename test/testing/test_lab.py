import subprocess
import sys
import time
from pathlib import Path
from time import sleep

import pytest
import smach

from cdv_bench import Channel, assert_that
from cdv_bench.attach.wall_time import WALL_START
from cdv_bench.core.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "examples"
SHOP = """
stock(dune, 30).
!open.
+!open <- .df_register(books); sign(on).
@quote +!quote(Title, Price) : stock(Title, Cost) <- !margin(M); Price = Cost + M; !!advertise.
+!margin(5).
+!advertise <- .broadcast(tell, sale).
+!sell(Title)[source(Who)]
    <- .send(bank, askOne, solvent(Who), Answer, 2000); Answer \\== false; Answer \\== timeout;
       -stock(Title, _); .send(Who, tell, sold(Title)).
-!sell(Title)[source(Who)] <- .send(Who, tell, refused(Title)).
+!crash <- ?nothing.
"""


@pytest.fixture
def shop_file(tmp_path):
    (tmp_path / "shop.asl").write_text(SHOP)
    return tmp_path / "shop.asl"


def test_one_plan_runs_alone_and_its_subgoal_can_be_stubbed(lab, shop_file):
    shop = lab.agent(shop_file, isolated=True)
    lab.peer("anyone")
    assert shop.run("+!quote(dune, P)") == {"P": 35}
    shop.stub("+!margin(0).")
    shop.believe("stock(emma, 7)")
    assert shop.run("+!quote(emma, P)") == {"P": 7}
    lab.advance(10)
    assert_that(shop).sent_nothing().has_behaviours("quote", "+!open").believes(
        ".desire(advertise)"
    )
    shop.actions.sign.assert_not_called()


@pytest.mark.parametrize(
    ("trigger", "cause"), [("+!quote(x, P)", "no plan"), ("+!crash", "nothing")]
)
def test_a_plan_that_fails_or_does_not_apply_fails_the_test(lab, shop_file, trigger, cause):
    with pytest.raises(AssertionError, match=cause):
        lab.agent(shop_file, isolated=True).run(trigger)


@pytest.mark.parametrize(
    ("answer", "delay", "told", "at"),
    [
        ("solvent(ann)", 1, "sold(dune)", 1),
        (False, 1, "refused(_)", 1),
        (False, 9, "refused(_)", 2),
    ],
)
def test_scripted_peers_talk_to_an_agent_in_simulated_time(lab, shop_file, answer, delay, told, at):
    shop = lab.agent(shop_file)

    @lab.script
    def bank(me):
        question = me.expect("askOne", "solvent(ann)")
        me.sleep(delay)
        me.reply(question, answer)

    ann = lab.peer("ann")
    ann.send("achieve", "sell(dune)")
    assert_that(ann.expect("tell", told)).is_from("shop").is_to("ann").came_between(at, at + 0.01)
    assert_that(shop).serves("books").is_running()
    assert shop.believes("stock(dune, _)") != bool(answer)
    shop.actions.sign.assert_called_once_with("on")


def test_a_failure_that_no_plan_handles_fails_the_test(lab, shop_file):
    lab.agent(shop_file).achieve("crash")
    with pytest.raises(AssertionError, match=r"shop\.asl:12: .* failed"):
        lab.advance(1)


class Nap(smach.State):
    def __init__(self):
        super().__init__(outcomes=["rested"], input_keys=["hours"], output_keys=["woke"])

    def execute(self, userdata):
        time.sleep(3600 * userdata.hours)
        userdata.woke = time.time()
        return "rested" if userdata.hours else "restless"


def napper():
    machine = smach.StateMachine(outcomes=["up"])
    with machine:
        smach.StateMachine.add("Nap", Nap(), {"rested": "up"})
    return machine


def test_a_state_sleeps_in_simulated_time_and_keeps_its_user_data(lab):
    machine = lab.machine(napper(), isolated=True)
    assert machine.run("Nap", hours=0.1) == "rested"
    assert machine.inner.userdata.woke == WALL_START / 1e9 + 360
    assert time.time() > WALL_START / 1e9 + 1e6


@pytest.mark.parametrize(("hours", "cause"), [(0, "does not declare"), (9, "had not finished")])
def test_a_state_that_misbehaves_fails_the_test(lab, hours, cause):
    with pytest.raises(AssertionError, match=cause):
        lab.machine(napper(), isolated=True).run("Nap", hours=hours)


def greeter(port):
    port.subscribe("in")
    port.publish("out", {"text": "hi"})
    return napper()


@pytest.mark.parametrize(
    "claim",
    [
        lambda a, m: a.is_named("other"),
        lambda a, m: a.has_ended(),
        lambda a, m: a.has_parameter("speed"),
        lambda a, m: a.has_state(_initial_state_label="Run"),
        lambda a, m: a.has_behaviours("Nap", "Run"),
        lambda a, m: a.has_timer("Nap", 1),
        lambda a, m: a.starts_in("Run"),
        lambda a, m: a.has_transition("Nap", "rested", "Nap"),
        lambda a, m: a.publishes("out", "std_msgs/Bool"),
        lambda a, m: a.subscribes_to("out"),
        lambda a, m: a.serves("out"),
        lambda a, m: a.calls("out"),
        lambda a, m: a.sent("out", {"text": "bye"}),
        lambda a, m: a.sent("out", times=2),
        lambda a, m: a.sent_nothing(),
        lambda a, m: a.sent_exactly(),
        lambda a, m: m.is_from("other"),
        lambda a, m: m.is_to("other"),
        lambda a, m: m.is_on("in"),
        lambda a, m: m.holds({"text": "bye"}),
        lambda a, m: m.came_between(1, 2),
        lambda a, m: m.has_type("other_msgs/String"),
        lambda a, m: m.has_fields(text=int),
    ],
)
def test_every_assertion_can_fail(lab, claim):
    channels = [Channel(n, f"/{n}", "std_msgs/msg/String", f"{n}put") for n in ("in", "out")]
    machine = lab.machine(greeter, channels, isolated=True)
    with pytest.raises(AssertionError, match=r"should .*; found"):
        claim(assert_that(machine), assert_that(machine.sent[0]))


def test_a_wrong_name_lists_the_right_ones(lab):
    machine = lab.machine(napper(), isolated=True)
    with pytest.raises(InputError, match="Did you mean 'Nap'"):
        machine.run("Napp")
    with pytest.raises(InputError, match="unknown input 'voice'"):
        lab.peer().send("voice", "hi")


def test_a_state_that_imported_sleep_by_name_sleeps_in_simulated_time(lab):
    machine = smach.StateMachine(["done"])
    with machine:
        smach.StateMachine.add(
            "Doze", smach.CBState(lambda _: sleep(2) or "done", outcomes=["done"])
        )
    assert (lab.machine(machine).wait_for_outcome(), lab.now) == ("done", 2)


def test_two_agents_cannot_share_a_name(lab, shop_file):
    lab.agent(shop_file)
    with pytest.raises(InputError, match="already an agent named 'shop'"):
        lab.agent(shop_file)


def run_pytest(*args, cwd):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *map(str, args)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


FAILING = """
import sys

def test_nothing_heavy_is_loaded_before_the_fixture_is_used():
    assert [name for name in sys.modules if name.startswith("cdv_bench.core")] == []

def test_shop(lab):
    lab.agent("shop.asl")

    @lab.script
    def ann(me):
        me.send("achieve", "advertise")
        me.expect("tell", "bargain")
"""


def test_a_script_fails_the_test_at_its_own_line_and_shows_the_conversation(shop_file):
    shop_file.with_name("test_shop.py").write_text(FAILING)
    printed = run_pytest(cwd=shop_file.parent).stdout
    assert "1 failed, 1 passed" in printed
    assert "test_shop.py:13: AssertionError" in printed
    assert "ann expected tell 'bargain', and got shop -> ann: tell sale" in printed
    assert "s  ann -> shop: achieve advertise" in printed


@pytest.mark.parametrize(
    "example", ["handover_states", pytest.param("book_trading", marks=pytest.mark.ros)]
)
def test_the_example_passes(example):
    done = run_pytest(cwd=EXAMPLES / example)
    assert (done.returncode, "passed" in done.stdout) == (0, True), done.stdout


def test_a_channel_called_response_is_heard_like_any_other(lab):
    def answerer(port):
        port.publish("response", "yes")
        return napper()

    channel = Channel("response", "/response", "std_msgs/String", "output", field="data")
    lab.machine(answerer, [channel], isolated=True)
    with pytest.raises(AssertionError, match="expected nothing"):
        lab.peer().expect_nothing("response")
