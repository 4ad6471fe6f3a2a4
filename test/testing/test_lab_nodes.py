import sys
import time
from time import sleep

import pytest
from jazzy import ROOT, run_jazzy

from cdv_bench import assert_that
from cdv_bench.core.errors import InputError

pytestmark = pytest.mark.ros


@pytest.fixture
def porter():
    from rclpy.callback_groups import ReentrantCallbackGroup
    from rclpy.node import Node
    from std_msgs.msg import String
    from std_srvs.srv import SetBool, Trigger

    class Porter(Node):
        def __init__(self):
            super().__init__("porter")
            self.declare_parameter("greeting", "hello")
            self.ticks, self.locked = 0, False
            self.speech = self.create_publisher(String, "speech", 1)
            self.speech.publish(String(data="awake"))
            self.door = self.create_client(Trigger, "door", callback_group=ReentrantCallbackGroup())
            self.create_timer(1.0, self.tick)
            self.create_subscription(String, "bell", self.on_bell, 1)
            self.create_service(SetBool, "lock", self.lock)

        def tick(self):
            self.ticks += 1
            return self.ticks

        async def on_bell(self, bell):
            answer = await self.door.call_async(Trigger.Request())
            greeting = self.get_parameter("greeting").value
            self.speech.publish(String(data=f"{greeting} {bell.data}, {answer.message}"))

        def lock(self, request, response):
            self.locked = response.success = request.data
            return response

    return Porter


def serve_the_door(lab):
    @lab.script
    def door(me):
        me.offer("/door", "std_srvs/Trigger")
        request = me.expect("/door", within=60)
        me.sleep(2)
        me.reply(request, {"success": True, "message": "open"})


def test_a_node_is_described_by_what_it_has_on_the_graph(lab, porter):
    node = assert_that(lab.node(porter, parameters={"greeting": "hi"}))
    node.has_parameter("greeting", "hi").has_timer("tick", 1).has_behaviours("on_bell", "lock")
    node.serves("/lock", "std_srvs/SetBool").calls("/door").sent_exactly(
        ("/speech", {"data": "awake"})
    )


def test_an_isolated_node_runs_only_the_behaviour_asked_for(lab, porter):
    node = lab.node(porter, isolated=True)
    node.call(node.inner.create_timer, 0.5, node.inner.tick)
    lab.peer().send("/bell", {"data": "ann"})
    lab.advance(10)
    assert (node.inner.ticks, node.run("tick")) == (0, 1)
    assert node.run("lock", {"data": True})["success"]
    serve_the_door(lab)
    lab.advance()
    node.run("/bell", {"data": "bob"})
    assert_that(node).has_state(locked=True).sent("/speech", {"data": "hello bob, open"})


def test_a_spy_on_the_class_sees_a_callback_and_its_results(lab, porter):
    tick = lab.spy(porter, "tick")
    node = lab.node(porter)
    lab.advance(3)
    node.block("tick")
    lab.advance(3)
    assert tick.returned == [1, 2, 3]
    tick.assert_called_with(node.inner)


def test_the_platform_is_mocked_by_scripts(lab, porter):
    lab.node(porter)
    serve_the_door(lab)
    assert lab.ros.set_parameter("/porter", "greeting", "hey")["successful"]
    visitor = lab.peer("visitor")
    assert visitor.call("/lock", {"data": True})["success"]
    visitor.expect("/speech", {"data": "awake"})
    visitor.send("/bell", {"data": "ann"})
    assert_that(visitor.expect("/speech", {"data": "hey ann, open"})).came_between(2, 2.1)


def test_an_exception_in_a_callback_reaches_the_test(lab, porter):
    lab.node(porter).inner.ticks = None
    with pytest.raises(TypeError):
        lab.advance(2)


def test_a_sleep_that_was_imported_by_name_is_simulated(lab, porter):
    lab.node(porter, isolated=True).call(lambda: sleep(2))
    assert lab.now == pytest.approx(2, abs=0.01)


def test_a_sleep_that_the_test_has_stubbed_stays_stubbed(lab, porter):
    stub = lab.stub(sys.modules[__name__], "sleep")
    lab.node(porter).call(lambda: sleep(7))
    assert (lab.now, stub.call_count) == (0, 1)


def test_the_clocks_are_simulated_while_time_sleep_is_stubbed(lab, porter):
    lab.stub(time, "sleep")
    node = lab.node(porter)
    before = node.call(lambda: time.time())
    lab.advance(60)
    assert node.call(lambda: time.time()) - before == 60


@pytest.mark.parametrize("name", ["speech", "/speach"])
def test_silence_cannot_be_shown_on_a_misspelt_topic(lab, porter, name):
    node = lab.node(porter)
    with pytest.raises(InputError, match="Did you mean '/speech'"):
        lab.peer().expect_nothing(name)
    with pytest.raises(InputError, match="Did you mean '/speech'"):
        assert_that(node).sent(name, times=0)


def test_silence_can_be_shown_on_a_topic_that_only_the_peer_listens_to(lab, porter):
    lab.node(porter)
    lab.peer().listen("/alarm", "std_msgs/String")
    lab.peer().expect_nothing("/alarm", during=3)
    assert lab.now == 3


def test_the_toolkit_works_with_jazzys_rclpy():
    example = ROOT / "examples" / "book_trading"
    options = "-q", "-p", "no:cacheprovider", "-k", "not jazzy"
    done = run_jazzy("python", "-m", "pytest", *options, __file__, example)
    assert (done.returncode, "skipped" in done.stdout) == (0, False), done.stdout + done.stderr


def test_silence_cannot_be_claimed_of_a_service_whose_requests_go_unseen(lab, porter):
    node, door = lab.node(porter), lab.peer()
    with pytest.raises(InputError, match="offer"):
        door.expect_nothing("/door")
    door.offer("/door", "std_srvs/Trigger")
    door.expect_nothing("/door")
    door.send("/bell", {"data": "ann"})
    door.expect("/door")
    with pytest.raises(InputError, match="expect_nothing"):
        assert_that(node).sent("/door", times=0)
