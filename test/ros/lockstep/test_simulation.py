import sys
import threading
import time

import pytest
import rclpy
from rcl_interfaces.msg import SetParametersResult
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.executors import MultiThreadedExecutor, SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.node import Node
from std_msgs.msg import Int32
from std_srvs.srv import SetBool
from test_msgs.action import Fibonacci

from cdv_bench.core.errors import ControllerError, InputError
from cdv_bench.ros.arguments import command_line
from cdv_bench.ros.lockstep.simulation import Simulation

pytestmark = pytest.mark.ros


class Counter(Node):
    def __init__(self):
        super().__init__("counter")
        self.declare_parameter("step", 1)
        self.add_on_set_parameters_callback(
            lambda given: SetParametersResult(successful=given[0].value > 0, reason="must rise")
        )
        self.total = 0
        self.publisher = self.create_publisher(Int32, "total", 10)
        self.create_subscription(Int32, "add", self.add, 10)
        self.create_service(SetBool, "reset", self.reset)
        self.server = ActionServer(
            self,
            Fibonacci,
            "count",
            self.count,
            goal_callback=lambda goal: GoalResponse.ACCEPT if goal.order else GoalResponse.REJECT,
            cancel_callback=lambda goal: CancelResponse.ACCEPT,
            result_timeout=5,
        )

    def add(self, message):
        self.total += message.data * self.get_parameter("step").value
        self.publisher.publish(Int32(data=self.total))

    def reset(self, request, response):
        response.message, self.total = f"was {self.total}", 0
        return response

    def count(self, goal):
        for number in range(goal.request.order):
            if goal.is_cancel_requested:
                goal.canceled()
                return Fibonacci.Result(sequence=[number])
            goal.publish_feedback(Fibonacci.Feedback(sequence=[number]))
            time.sleep(1)
        goal.succeed()
        return Fibonacci.Result(sequence=[goal.request.order])


def threaded_counter():
    rclpy.init()
    rclpy.spin(Counter(), MultiThreadedExecutor())


def test_a_peer_publishes_subscribes_calls_and_sets_parameters(sim):
    sim.start(Counter)
    peer, totals = sim.peer, []
    peer.subscribe("/total", totals.append)
    assert peer.set_parameter("/counter", "step", 10)["successful"]
    assert peer.set_parameter("/counter", "step", -1) == {
        "successful": False,
        "reason": "must rise",
    }
    peer.publish("/add", {"data": 2})
    assert peer.call("/reset", {"data": True})["message"] == "was 20"
    assert (totals, peer.get_parameter("/counter", "step")) == ([{"data": 20}], 10)


def test_a_peer_lists_what_a_node_offers(sim):
    sim.start(Counter)
    sim.advance()
    assert sim.peer.offers() == (
        ["/counter"],
        {"/total": "std_msgs/msg/Int32"},
        {"/add": "std_msgs/msg/Int32"},
        {"/reset": "std_srvs/srv/SetBool"},
        {},
        {"/count": "test_msgs/action/Fibonacci"},
    )


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        (lambda peer: peer.call("/rest"), "Did you mean '/reset'"),
        (lambda peer: peer.publish("/ad", {}), "Did you mean '/add'"),
        (lambda peer: peer.send_goal("/cont"), "Did you mean '/count'"),
        (lambda peer: peer.set_parameter("/conter", "step", 1), "Did you mean '/counter'"),
    ],
)
def test_a_name_that_never_appears_gets_the_nearest_one(sim, use, expected):
    sim.start(Counter)
    with pytest.raises(ControllerError, match=expected):
        use(sim.peer)


def test_a_request_with_a_wrong_field_is_the_callers_mistake(sim):
    sim.start(Counter)
    with pytest.raises(InputError, match="Did you mean 'data'"):
        sim.peer.call("/reset", {"date": True})


def test_a_service_that_does_not_answer_times_out(sim):
    sim.start(Counter)
    sim.peer.send_goal("/count", {"order": 100})  # which keeps its one thread busy
    with pytest.raises(ControllerError, match="/reset did not answer within 2 s"):
        sim.peer.call("/reset", timeout=2)


def test_a_goal_gives_feedback_and_a_result(sim):
    sim.start(Counter)
    goal = sim.peer.send_goal("/count", {"order": 3})
    assert (goal.result(), goal.status, sim.now) == ({"sequence": [3]}, "succeeded", 3.0)
    assert goal.feedback == [{"sequence": [number]} for number in range(3)]
    assert not goal.cancel()
    sim.advance(6)
    assert sim.nodes[0].server._goal_handles == {}


def test_a_goal_can_be_rejected_or_cancelled(sim):
    sim.start(threaded_counter)
    assert sim.peer.send_goal("/count", {"order": 0}).status == "rejected"
    goal = sim.peer.send_goal("/count", {"order": 9})
    assert not goal.wait(1.5)
    assert goal.cancel()
    assert (goal.result(), goal.status) == ({"sequence": [2]}, "canceled")


@pytest.mark.parametrize(
    ("order", "cancel", "status"), [(1, False, 4), (5, True, 5), (0, False, 6)]
)
def test_a_peer_serves_a_nodes_goals(sim, run, spin, order, cancel, status):
    def execute(goal):
        goal.feedback({"sequence": [7]})
        goal.sleep(goal.request["order"]) if goal.request["order"] else goal.abort()
        return {"sequence": [round(sim.now)]}

    def body(node):
        client, feedback = ActionClient(node, Fibonacci, "work"), []
        assert client.wait_for_server(1)
        sent = client.send_goal_async(Fibonacci.Goal(order=order), feedback.append)
        spin(node, 2)
        cancel and sent.result().cancel_goal_async()
        rclpy.spin_until_future_complete(node, done := sent.result().get_result_async())
        return done.result().status, done.result().result.sequence[0], len(feedback)

    sim.peer.offer_action("/work", "test_msgs/Fibonacci", execute)
    assert run(body) == (status, min(order, 2), 1)


def test_parameters_come_from_files_and_then_from_the_bench(run, tmp_path):
    file = tmp_path / "robot.yaml"
    file.write_text(
        "/**:\n  ros__parameters: {a: 0}\n"
        "node:\n  ros__parameters: {a: 1, b: 1, use_sim_time: false}\n"
    )
    given = {"b": 2, "gains": {"p": 1e-05}, "words": ["yes", "1"], "text": 'say: "3"'}

    def body(node):
        defaults = {"a": 0, "b": 0, "gains.p": 0.0, "words": [""], "text": ""}
        values = [node.declare_parameter(*default).value for default in defaults.items()]
        return values, node.get_parameter("use_sim_time").value

    assert run(body, 1, command_line(given, [file])) == (
        [1, 2, 1e-05, ["yes", "1"], 'say: "3"'],
        True,
    )


@pytest.mark.parametrize(
    ("extra", "given"), [([], []), (["--", "2", "3"], ["2", "3", "--ros-args"])]
)
def test_a_programs_own_arguments_come_first_and_it_need_not_know_of_any_other(run, extra, given):
    def body(node):
        return sys.argv[1:4], node.get_parameter("use_sim_time").value

    assert run(body, 1, command_line(extra=extra)) == (given, True)


def test_each_program_has_its_own_context_and_arguments(sim):
    def short_lived():
        rclpy.init()
        rclpy.spin_once(rclpy.create_node("brief"), timeout_sec=1)
        rclpy.shutdown()

    sim.start(Counter, command_line(remap={"__ns": "/left"}))
    sim.start(short_lived)
    sim.start(Counter, command_line({"step": 5}, remap={"__ns": "/right"}))
    sim.advance(2)
    assert [sim.peer.get_parameter(name, "step") for name in sim.peer.offers().nodes] == [1, 5]


def test_a_nodes_own_shutdown_ends_its_spin_thread_without_a_failure(sim, run):
    def body(node):
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        (thread := threading.Thread(target=executor.spin)).start()
        time.sleep(1)
        rclpy.shutdown()
        thread.join()
        return sim.now

    assert run(body) == 1.0


def test_a_main_that_returns_a_failing_status_fails(sim):
    sim.start(lambda: 2)
    with pytest.raises(SystemExit, match="2"):
        sim.advance()


class Managed(LifecycleNode):
    def __init__(self):
        super().__init__("managed")
        publisher = self.create_lifecycle_publisher(Int32, "beat", 1)
        self.create_timer(1, lambda: publisher.publish(Int32()))


def test_a_lifecycle_node_is_activated_and_obeys_its_services(sim):
    sim.start(Managed)
    beats = []
    sim.peer.subscribe("/beat", beats.append)
    sim.advance(2)
    assert sim.peer.call("/managed/change_state", {"transition": {"label": "deactivate"}})[
        "success"
    ]
    sim.advance(2)
    assert (len(beats), sim.peer.call("/managed/get_state")["current_state"]["label"]) == (
        2,
        "inactive",
    )


@pytest.mark.parametrize("done", [["configure"], ["configure", "activate"]])
def test_a_lifecycle_node_may_bring_itself_up(sim, done):
    class Eager(Managed):
        def __init__(self):
            super().__init__()
            for transition in done:
                getattr(self, f"trigger_{transition}")()

    sim.start(Eager)
    assert sim.peer.call("/managed/get_state")["current_state"]["label"] == "active"


@pytest.mark.parametrize(
    ("answer", "error", "words"),
    [
        (lambda: 1 / 0, ZeroDivisionError, "by zero"),
        (lambda: TransitionCallbackReturn.FAILURE, ControllerError, "on_activate returned FAILURE"),
    ],
)
def test_a_lifecycle_node_that_does_not_come_up_says_why(sim, answer, error, words):
    sim.start(type("Unwilling", (Managed,), {"on_activate": lambda *_: answer()}))
    with pytest.raises(error, match=words):
        sim.advance()


def test_logs_are_throttled_in_simulated_time_and_follow_the_log_level(sim, run, spin):
    def body(node):
        node.create_timer(0.25, lambda: node.get_logger().debug("tick", throttle_duration_sec=1))
        spin(node, 2.5)

    run(body, 3, command_line(extra=["--log-level", "node:=debug"]))
    assert list(sim.logs) == [(at, "DEBUG", "node", "tick") for at in (0.25, 1.25, 2.25)]


def test_only_one_simulation_is_open_at_a_time(sim):
    with pytest.raises(RuntimeError, match="another simulation"):
        Simulation()


def test_a_log_level_does_not_outlive_its_simulation():
    logger = rclpy.logging.get_logger("chatty")
    with Simulation():
        logger.set_level(10)
        assert logger.is_enabled_for(10)
    assert not logger.is_enabled_for(10)
