"""Compiled programs and scripts in lockstep: what they may do, and that it repeats."""

import platform
import shlex

import pytest
from outcomes import summary_of
from ros.lockstep.echo import events, play

pytestmark = pytest.mark.ros

BOTH = '"$0" "$1" & exec "$0" "$2"'


def one_run_of_twenty(runner):
    runs = [play(runner) for _ in range(20)]
    assert len({run.trace.digest() for run in runs}) == 1
    return runs[0]


def test_timers_on_every_clock_follow_the_bench_and_go_in_the_order_of_their_making(stepped, node):
    ticks = [[(time, f"timer {index}") for index in (2, 1, 0)] for time in (0.7, 1.4)]
    heard = events(one_run_of_twenty(stepped(node, "timers")))
    assert heard == [*ticks[0], (1.0, "heard hello"), *ticks[1]]


def test_two_processes_under_a_script_call_each_other(stepped, node):
    run = one_run_of_twenty(stepped("sh", "-c", BOTH, node, "server", "client"))
    assert sorted(events(run)) == [(1.0, "heard hello"), (1.0, "served 1")]


def test_each_kind_of_wait_takes_its_simulated_time(stepped, threads):
    said = "timed out,notified,not yet,got 42,kept out,wrote,once,polled 0,read 1,signalled"
    expected = [(tenth / 10, text) for tenth, text in enumerate(said.split(","), 1)]
    assert events(one_run_of_twenty(stepped(threads, "waits"))) == expected


def test_a_loop_that_only_polls_lets_time_pass(stepped, threads):
    times, said = zip(*events(play(stepped(threads, "polls"))), strict=True)
    assert said == ("clock", "yield", "mutex")
    assert times == pytest.approx((0.1, 0.2, 0.21), abs=0.003)


def test_contending_threads_and_random_numbers_follow_from_the_seed(stepped, threads):
    runner = stepped(threads, "crowd")
    [(_, first)], [(_, other)] = events(one_run_of_twenty(runner)), events(play(runner, seed=1))
    assert all(a != b for a, b in zip(first.split(), other.split(), strict=True))


def test_one_worker_or_two_give_the_same_digests(stepped, threads, cli, tmp_path):
    action = "Action('wait', lambda s: s.sleep(0.1))"
    bench, digests = stepped(threads, "crowd", actions=action).setup.bench, []
    for jobs in (1, 2):
        options = ("--attach", "stepped", "--generator", "random", "--tests", 6, "--jobs", jobs)
        cli("run", bench, *options, "--out", tmp_path / str(jobs))
        digests.append([test["digest"] for test in summary_of(tmp_path / str(jobs))["tests"]])
    assert digests[0] == digests[1]
    assert len(set(digests[0])) == 6


def test_a_handle_keeps_its_address_even_where_addresses_are_random(stepped, threads):
    """rclcpp orders callbacks by them. `setarch` undoes what the bench has asked of Linux."""
    runner = stepped("setarch", platform.machine(), threads, "address")
    assert events(play(runner)) == events(play(runner))


def test_an_image_of_megabytes_passes_between_processes(stepped, node):
    run = play(stepped("bash", "-c", BOTH, node, "camera", "screen"))
    assert events(run) == [(1.0, f"{6 << 20} bytes ending in 42")]


def test_a_script_sleeps_in_simulated_time_and_reads_its_pipes(stepped, node):
    script = f'role=$(sleep 0.5; echo EARLY | tr A-Z a-z); exec {shlex.quote(node)} "$role"'
    assert events(play(stepped("bash", "-c", script)))[0] == (0.5, "early")


def test_a_node_can_ask_about_the_graph(stepped, node):
    [(_, said)] = events(play(stepped(node, "survey")))
    assert said == "/in std_msgs/msg/String from cdv_bench"


def test_remappings_reach_it_and_a_wrong_topic_is_named(stepped, node):
    error = play(stepped(node, "echo", controller="remap={'in': 'inn'}, startup=0.1")).error
    assert error.kind == "miswired"
    assert "it listens to /inn" in error.message


def test_a_qos_mismatch_is_an_error(stepped, node):
    assert "QoS mismatch" in play(stepped(node, "echo", qos="reliable=False")).error.message


def test_latency_and_a_discovery_delay_apply(stepped, node):
    run = play(stepped(node, "early", parts="Latency('in', 0.25), DiscoveryDelay(0.5)"))
    assert events(run) == [(1.25, "heard hello")]


def test_a_computing_time_delays_each_callback_and_those_behind_it(stepped, node):
    parts = "ComputingTime(0.125)"
    assert events(play(stepped(node, "timers", parts=parts, duration=1.3))) == [
        *((0.825, "timer 2"), (0.95, "timer 1"), (1.075, "timer 0")),
        (1.2, "heard hello"),
    ]


def test_the_peer_calls_a_nodes_service(stepped, node):
    call = "s.record('reply', peer_of(s).call('/arm', {'data': True}))"
    run = play(stepped(node, "server", actions=f"Action('call', lambda s: {call})"), "call")
    assert events(run, "reply") == [(0.0, {"success": True, "message": "served"})]
