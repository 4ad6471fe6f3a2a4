"""Runs per second of our AgentSpeak interpreter against PyPI's `agentspeak`.

That package is GPL, so it stays in an environment of its own:

    python -m venv /tmp/peer && /tmp/peer/bin/pip install agentspeak
    python benchmarks/agent_runs.py /tmp/peer/bin/python

Both sides parse once, and both must print the same results.
"""

import io
import json
import logging
import re
import statistics
import subprocess
import sys
import time
from contextlib import redirect_stdout

PERSON = """
legs(4).
!build(0).
+!build(N) : legs(L) & N < L <- .send(robot, tell, request(N)); !await(N).
+!build(N) <- .send(robot, tell, finished).
+!await(N) : offer(N) <- !pose(N); .send(robot, tell, ready(N)); !build(N + 1).
+!await(N) : not offer(N) <- !await(N).
+!pose(N) <- for (.member(S, [gaze, pressure, location])) { .send(sensors, achieve, read(N, S)); }.
"""
SENSORS = """
blind(2, gaze).
+!read(N, S) : blind(N, S) <- .send(robot, tell, reading(N, S, 0)).
+!read(N, S) <- .send(robot, tell, reading(N, S, 1)).
"""
ROBOT = """
released(0).
sensed(N) :- reading(N, gaze, _) & reading(N, pressure, _) & reading(N, location, _).
!serve(0).
+!serve(N) : request(N) <- .send(person, tell, offer(N)); !decide(N); !serve(N + 1).
+!serve(N) : finished & released(R) <- .print("result", R).
+!serve(N) <- !serve(N).
+!decide(N) : ready(N) & sensed(N) & not reading(N, _, 0) & released(R) <- -+released(R + 1).
+!decide(N) : ready(N) & sensed(N) <- true.
+!decide(N) <- !decide(N).
"""
COUNTER = """
total(0).
!count(100).
+!count(0) : total(T) <- .print("result", T).
+!count(N) : total(T) & N mod 2 == 0 <- -+total(T + N); !count(N - 1).
+!count(N) <- !count(N - 1).
"""
PROGRAMS = {
    "handover (3 agents)": {"person": PERSON, "sensors": SENSORS, "robot": ROBOT},
    "counting (1 agent, no waiting)": {"counter": COUNTER},
}
ROUNDS, SECONDS = 5, 0.5


def ours(sources):
    from cdv_bench.agentspeak.loading import parse_program
    from cdv_bench.agentspeak.system import System

    programs = {name: parse_program(text) for name, text in sources.items()}
    return lambda: System(programs, on_print=print).run()


def theirs(sources):
    import agentspeak
    from agentspeak import lexer, parser, runtime, stdlib

    def parsed(name, text):
        source = agentspeak.StringSource(name, text)
        log = agentspeak.Log(logging.getLogger(name))
        return name, source, parser.parse(name, lexer.TokenStream(source, log), log)

    trees = [parsed(*source) for source in sources.items()]

    def run():
        environment = runtime.Environment()
        for name, source, tree in trees:
            environment.build_agent_from_ast(source, tree, stdlib.actions, name=name)
        environment.run()

    return run


def measure(run):
    """Runs per CPU second, and the result that they print."""
    runs, began = 0, time.process_time()
    with redirect_stdout(io.StringIO()) as printed:
        while time.process_time() - began < SECONDS:
            run()
            runs += 1
    results = set(re.findall(r"result ?(\d+)", printed.getvalue()))
    return runs / (time.process_time() - began), sorted(results)


def compare(peer_python, title):
    ratios, command = [], [peer_python, __file__, "--peer", title]
    for _ in range(ROUNDS):
        rate, result = measure(ours(PROGRAMS[title]))
        peer_rate, peer_result = json.loads(subprocess.check_output(command))
        assert result == peer_result != [], (result, peer_result)
        ratios.append((rate / peer_rate, rate, peer_rate))
    ratio, rate, peer_rate = statistics.median_low(ratios)
    print(f"{title}: {rate:.0f} runs/s against {peer_rate:.0f}, {ratio:.1f}x")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--peer", title]:
            print(json.dumps(measure(theirs(PROGRAMS[title]))))
        case [peer_python]:
            for title in PROGRAMS:
                compare(peer_python, title)
        case _:
            sys.exit(__doc__)
