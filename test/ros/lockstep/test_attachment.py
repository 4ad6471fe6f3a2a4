import re

import pytest
from ros.lockstep.echo import events, play

from cdv_bench.core.errors import InputError
from cdv_bench.generate.abstract import AbstractTest

pytestmark = pytest.mark.ros


def test_a_node_that_runs_for_ever_is_ended_by_the_benchs_duration(build):
    run = play(build())
    assert (events(run), run.trace.times[-1]) == ([(1.0, "HELLO")], 5e9)


def test_module_state_and_random_do_not_leak_between_tests(build):
    runner = build("self.listen(lambda text: (HEARD.append(text), len(HEARD), random.random()))")
    first, other, again = (events(play(runner, seed=seed)) for seed in (1, 2, 1))
    assert first == again != other
    assert "None, 1," in other[0][1]


def test_a_node_on_the_wrong_topic_is_an_error_that_names_both_topics(build):
    error = play(build('self.listen(topic="inn")')).error
    assert error.kind == "miswired"
    assert "/in " in error.message
    assert "/inn" in error.message


def test_a_node_that_waits_before_it_subscribes_is_shown_where(build):
    message = play(build('self.create_client(SetBool, "absent").wait_for_service()')).error.message
    assert re.search(r"never subscribed to /in .* waiting at .*echo_\d+\.py:17", message), message


def test_a_node_may_subscribe_to_the_clock(build):
    body = """
        from rosgraph_msgs.msg import Clock
        self.create_subscription(Clock, "/clock", lambda m: HEARD.append(m.clock), 1)
        self.listen(lambda text: (HEARD[-1].sec, HEARD[1].nanosec))
    """
    assert events(play(build(body))) == [(1.0, "(1, 10000000)")]


def test_a_node_cannot_catch_what_its_message_does_to_the_bench(build):
    body = """
        self.listen()
        with __import__("contextlib").suppress(Exception):
            self.create_publisher(JointState, "js", 1).publish(JointState())
    """
    channel = 'Channel("js", "/js", "sensor_msgs/JointState", "output", field="position.0")'
    assert "IndexError" in play(build(body, channels=channel)).error.message


def test_an_integer_that_is_too_large_wraps_round_as_on_the_wire(build):
    body = 'self.listen(); self.create_publisher(Int32, "n", 1).publish(Int32(data=2**31 + 1))'
    channel = 'Channel("n", "/n", "std_msgs/Int32", "output", field="data")'
    assert events(play(build(body, channels=channel)), "n") == [(0.0, 1 - 2**31)]


def test_a_remapping_connects_a_node_with_other_names(build):
    assert events(play(build('self.listen(topic="x")', controller='remap={"x": "/in"}')))


def test_a_node_that_never_answers_fails(build):
    runner = build('self.create_subscription(String, "in", id, 1)')
    assert runner.judge("t", play(runner)).judgements["E"].verdict == "failed"


@pytest.mark.parametrize(
    ("body", "qos", "expected"),
    [
        (
            "self.listen()",
            "reliable=False",
            "subscription on /in can never be matched: QoS mismatch",
        ),
        ('self.create_publisher(String, "out", qos_profile_sensor_data)', "", "publisher on /out"),
        ('self.create_subscription(Int32, "in", id, 1)', "", "String, not std_msgs/msg/Int32"),
        ("socket.socketpair()[0].recv(1)", "", "a socket cannot run in simulated time.*process"),
    ],
)
def test_a_miswired_or_blocked_node_is_blamed_at_its_line(build, body, qos, expected):
    message = play(build(body, qos=qos)).error.message
    assert re.search(rf"echo_\d+\.py:\d+: .*{expected}", message), message


def test_a_crash_costs_one_test_and_the_next_runs(build):
    runner = build("self.listen(lambda text: 1 / 0)")
    assert "ZeroDivisionError" in play(runner).error.message
    assert (
        runner.simulate(runner.bench.space.concretise(AbstractTest("t", []), 0, runner.setup)).error
        is None
    )


def test_the_scenario_waits_for_a_node_that_is_slow_to_subscribe(build):
    assert events(play(build("time.sleep(2); self.listen()"))) == [(3.0, "HELLO")]


def test_a_latched_channel_reaches_a_late_subscription(build):
    body = """
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(String, "in", id, 1)
        self.create_timer(3, lambda: self.listen(qos=latched))
    """
    assert events(play(build(body, qos="latched=True"))) == [(3.0, "HELLO")]


def test_latency_delays_a_message_but_not_its_stamp(build):
    body = """
        self.listen()
        self.create_subscription(JointState, "js", lambda m: self.say(m.header.stamp.sec), 1)
    """
    runner = build(
        body,
        channels='Channel("js", "/js", "sensor_msgs/JointState", "input")',
        actions='Action("js", lambda stage: stage.publish("js", {}))',
        parts='Latency("js", 2.5)',
    )
    assert events(play(runner, "ask", "js")) == [(1.0, "HELLO"), (3.5, "1")]


def test_a_reading_that_a_fault_delays_keeps_the_stamp_of_when_it_was_taken(build):
    body = """
        self.listen()
        self.create_subscription(JointState, "js", lambda m: self.say(m.header.stamp.sec), 1)
    """
    runner = build(
        body,
        channels='Channel("js", "/js", "sensor_msgs/JointState", "input")',
        parts='Latency("js", 1), '
        'Sensor("js", now, message=lambda _: {}, rate=0.5, faults=[Delay(1.5)])',
    )
    assert events(play(runner))[1:] == [(2.5, "0"), (4.5, "2")]


def test_a_drawn_discovery_delay_exposes_a_node_that_publishes_too_soon(build):
    runner = build(
        "self.listen(); time.sleep(0.25); self.say('ready')", parts="DiscoveryDelay(Range(0, 0.5))"
    )
    assert {len(events(play(runner, seed=seed))) for seed in range(10)} == {1, 2}
    assert any("matched after" in text for text in runner.bench.all_assumptions)


def test_node_attributes_are_signals_and_events(build):
    body = """
        Mode = enum.Enum("Mode", "IDLE BUSY")
        self.mode, self.count = Mode.IDLE, 0
        self.listen(lambda text: vars(self).update(mode=Mode.BUSY, count=7))
    """
    run = play(build(body, controller='watch=["mode", "count"]'))
    assert events(run, "node.mode") == [(0.0, "IDLE"), (1.0, "BUSY")]
    assert run.trace.signals["node.count"][[99, 100]].tolist() == [0, 7]


def test_an_attribute_that_no_node_has_gets_the_nearest_name(build):
    with pytest.raises(InputError, match="Did you mean 'out'"):
        play(build(controller='watch=["outt"]'))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"channels": 'Channel("v", "/v", "geometry_msgs/Twst", "output")'}, "geometry_msgs/Twist"),
        ({"controller": 'parameter_files=["absent.yaml"]'}, "absent.yaml does not exist"),
        ({"controller": 'remap={"a b": "c"}'}, "ROS refuses"),
        ({"controller": 'parameters={"a": {1}}'}, "cannot hold"),
    ],
)
def test_a_mistake_in_the_bench_is_found_before_any_test(build, changes, expected):
    with pytest.raises(InputError, match=expected) as raised:
        build(**changes)
    assert "bench_echo" in str(raised.value.where.file)


SERVING = """
    self.listen(lambda text: self.get_parameter("word").value)
    self.declare_parameter("word", "a")
    self.create_service(SetBool, "arm", lambda q, r: SetBool.Response(success=q.data))

    async def count(goal):
        goal.publish_feedback(Fibonacci.Feedback(sequence=[1]))
        over = rclpy.task.Future()
        timer = self.create_timer(goal.request.order / 2, lambda: over.done() or over.set_result(0))
        await over
        goal.canceled() if goal.is_cancel_requested else goal.succeed()
        return Fibonacci.Result(sequence=[goal.request.order])

    agree = lambda _: CancelResponse.ACCEPT
    self.server = ActionServer(self, Fibonacci, "count", count, cancel_callback=agree)
"""
ROS_ACTIONS = """
    CallService("arm {on}", "/arm", lambda on: {"data": on}, values={"on": [True]}),
    SetParameter("say b", "/echo", "word", "b"),
    SetParameter("say 1", "/echo", "word", 1),
    SendGoal("count", "/count", {"order": 1}),
    SendGoal("give up", "/count", {"order": 3}, cancel_after=0.1),
    CallService("mistaken", "/disarm"),
    Action("end", lambda stage: (stage.sleep(0.5), stage.finish())),
"""


@pytest.mark.parametrize("attach", ["rclpy", "process"])
def test_actions_call_services_send_goals_and_set_parameters(build, attach):
    runner = build(SERVING, attach, duration=60, actions=ROS_ACTIONS)
    run = play(runner, "arm True", "say b", "say 1", "count", "give up", "ask", "end")

    def values(name):
        return [value for _, value in events(run, name)]

    assert values("arm.response") == [{"success": True, "message": ""}]
    assert (values("echo.word"), len(values("echo.word.refused")), values("out")) == (
        ["b"],
        1,
        ["b"],
    )
    assert values("count.status") == ["accepted", "succeeded", "accepted", "canceled"]
    assert values("count.result") == [{"sequence": [1]}, {"sequence": [3]}]
    assert {"sequence": [1]} in values("count.feedback")


def test_a_service_that_the_node_lacks_fails_the_test(build):
    error = play(build(SERVING, duration=60, actions=ROS_ACTIONS), "mistaken").error
    assert "unknown service '/disarm'. Did you mean '/arm'" in error.message
