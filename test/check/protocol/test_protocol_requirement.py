from pathlib import Path

import numpy as np
import pytest

from cdv_bench.agentspeak.loading import parse_program
from cdv_bench.agentspeak.system import System
from cdv_bench.check.protocol.requirement import GatedProtocol, Protocol
from cdv_bench.check.requirement import Requirement
from cdv_bench.core.bus import Bus
from cdv_bench.core.channel import Channel
from cdv_bench.core.clock import SECOND, Clock
from cdv_bench.core.errors import InputError
from cdv_bench.core.trace import Event, Trace

EXAMPLES = Path(__file__).parents[3] / "examples" / "protocols"
DOOR = """
Door = (msg(_, _, ask, open), 0) : ((msg(_, _, say, opened), 0) : Door
                                  + (msg(_, _, say, locked), 0) : lambda) + lambda.
"""


@pytest.fixture
def door(tmp_path):
    (tmp_path / "door.gt").write_text(DOOR)
    return tmp_path / "door.gt"


def trace(*events):
    recorded = [Event(t * SECOND, "a", "b", name, value) for t, name, value in events]
    return Trace(np.arange(21) * SECOND, {}, recorded)


def judge(protocol, *events):
    return Requirement("P", "The door answers", protocol).judge(trace(*events))


def test_a_finished_conversation_passes_with_its_branches(door):
    events = (1, "ask", "open"), (2, "other", 1), (3, "say", "locked")
    judgement = judge(Protocol(door), *events)
    assert (judgement.verdict, judgement.activations) == ("passed", 2)
    assert set(Protocol(door).branches) - set(judgement.covered) == {"Door: msg(_,_,say,opened)"}


def test_a_violation_names_the_event_and_what_was_allowed(door):
    failure = judge(Protocol(door), (1, "ask", "open"), (4, "ask", "open")).failure
    assert failure.time == 4
    assert failure.values == {
        "event": "msg(a,b,ask,open)",
        "allowed": "msg(_,_,say,locked) or msg(_,_,say,opened)",
    }


def test_an_event_after_the_end_fails(door):
    events = (1, "ask", "open"), (2, "say", "locked"), (3, "ask", "open")
    assert judge(Protocol(door), *events).failure.values["allowed"] == "the protocol has ended"


def test_values_and_channels_of_any_kind_get_a_verdict(door):
    assert judge(Protocol(door), (1, "held", True), (2, "ask", object())).verdict == "failed"


def test_silence_is_no_pass(door):
    assert judge(Protocol(door)).verdict == "not_checked"
    assert judge(Protocol(door), (1, "ask", "open")).verdict == "inconclusive"


def test_only_a_silence_where_the_protocol_may_not_end_is_a_warning(door):
    judgement = judge(Protocol(door, timeout=3), (5, "ask", "open"), (10, "say", "opened"))
    assert judgement.verdict == "passed"
    assert [warning[:28] for warning in judgement.warnings] == ["from 5 s, silence for 5 s wh"]


def test_events_are_checked_in_the_order_of_their_times(door):
    assert judge(Protocol(door), (2, "say", "opened"), (1, "ask", "open")).verdict == "passed"


@pytest.mark.parametrize("samples", [1, 3, 50])
def test_the_judgement_does_not_depend_on_the_chunks(door, samples):
    events = (1, "ask", "open"), (7, "say", "opened"), (8, "ask", "open")
    monitor = Protocol(door, timeout=2).monitor()
    for chunk in trace(*events).chunks(samples):
        monitor.feed(chunk)
    assert monitor.finish() == judge(Protocol(door, timeout=2), *events)


def test_an_event_that_names_no_channel_is_refused_on_a_bench(door):
    door.write_text("P = lambda\n + (hello, 0) : P.")
    with pytest.raises(InputError, match=r"door\.gt:2: hello names no channel"):
        Requirement("P", "text", Protocol(door))


def gated_bus(door, *channels):
    bus = Bus(Clock(), [Channel(name, f"/{name}", "std_msgs/String", "input") for name in channels])
    bus.gates.append(GatedProtocol(door).gate(bus.events))
    return bus


def test_a_gate_holds_a_message_back_and_tells_its_sender(door):
    bus, heard = gated_bus(door, "ask", "say"), []
    bus["ask"].subscribers.append(heard.append)
    sent = [
        bus[name].publish(value, "a") for name, value in [("ask", "open")] * 2 + [("say", "opened")]
    ]
    assert (sent, heard) == ([True, False, True], ["open"])
    judgement = Requirement("P", "t", GatedProtocol(door)).judge(
        Trace(np.arange(2), {}, bus.events)
    )
    assert judgement.verdict == "passed"
    assert judgement.warnings == ["at 0 s, msg(a,controller,ask,open) was held back"]


def test_a_gate_follows_events_that_are_recorded_rather_than_sent(door):
    bus = gated_bus(door, "say")
    assert not bus["say"].publish("opened", "a")
    bus.record("ask", "open")
    assert bus["say"].publish("opened", "a")


def test_a_message_that_a_later_gate_refuses_does_not_move_the_first(door):
    bus = gated_bus(door, "ask", "say")
    bus.gates.append(lambda event: event.sender != "stranger")
    assert not bus["ask"].publish("open", "stranger")
    assert bus["ask"].publish("open", "a")


IMPATIENT = """!go.
+!go <- .send(b, ask, open); .send(b, ask, open); .print(sent).
-!go[error(E)] <- .print(E)."""


@pytest.mark.parametrize(("kind", "said"), [(Protocol, "sent"), (GatedProtocol, "message_held")])
def test_among_agents_a_gate_fails_the_send_and_an_observer_does_not(door, kind, said):
    referee, printed = kind(door).among_agents(), []
    programs = {"a": parse_program(IMPATIENT), "b": parse_program("")}
    System(programs, on_send=referee, on_print=lambda _, text: printed.append(text)).run()
    assert printed == [said]
    assert referee.violations[0].startswith("msg(a,b,ask,open) is not allowed")


def test_the_example_agents_follow_the_contract_net_and_a_greedy_bidder_does_not(cli, tmp_path):
    agents = sorted((EXAMPLES / "contract_net").glob("*.asl"))
    options = "--protocol", EXAMPLES / "contract_net.gt"
    done = cli("agents", "run", *agents, *options)
    assert (done.returncode, done.stdout.split()[-1]) == (0, "complete")
    (tmp_path / "ann.asl").write_text("+cfp(T, L) <- .send(manager, tell, propose(T, L + 1)).")
    done = cli("agents", "run", tmp_path / "ann.asl", *agents[1:], *options)
    assert done.returncode == 1
    assert "violated: msg(ann,manager,tell,propose(paint,101))" in done.stdout


def test_the_command_gives_a_line_for_each_trace_however_it_was_saved(cli, tmp_path):
    files = {
        "p.gt": "\ufeff% title\r\nP = (a, 0) : (b(x), 0) : lambda.\r\n",
        "whole": "\ufeff\r\n a. % first\r\n\r\nb( x )",
        "part": "a\n",
        "timed": "9.5 b(x)\n1: a\n",
        "wrong": "% a comment\na\na\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    done = cli("protocol", "check", *files, cwd=tmp_path)
    assert done.returncode == 1
    assert done.stdout.splitlines() == [
        "whole: complete",
        "part: incomplete",
        "timed: complete",
        "wrong: violated at 2 (line 3: a is not allowed; expected b(x))",
    ]
    done = cli("protocol", "check", "p.gt", "timed", "--timeout", "5", cwd=tmp_path)
    assert (done.returncode, "timed:1: silence for 8.5 s" in done.stderr) == (0, True)


@pytest.mark.parametrize("line", ["b(", "b(X)", "3 b(x)", "a b(x)"])
def test_a_bad_line_of_a_trace_is_named(cli, door, line):
    door.write_text("P = (a, 0) : P.")
    door.with_name("t").write_text(f"a\n{line}\n")
    done = cli("protocol", "check", door, "t", cwd=door.parent)
    assert (done.returncode, done.stderr[:11]) == (2, "error: t:2:")


def test_a_printed_projection_checks_a_whole_trace(cli, tmp_path):
    printed = cli("protocol", "project", EXAMPLES / "alternating_bit.gt", "odd").stdout
    (tmp_path / "odd.gt").write_text(printed)
    done = cli("protocol", "check", tmp_path / "odd.gt", EXAMPLES / "alternating_bit.trace")
    assert "violated at 5" in done.stdout
    assert "this split catches every violation" in printed
