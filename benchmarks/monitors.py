"""Our signal monitors against Reelay's Python interface and RTAMT offline.

RTAMT pins an old ANTLR, so both stay in an environment of their own:

    python -m venv /tmp/peers && /tmp/peers/bin/pip install reelay rtamt numpy
    python benchmarks/monitors.py /tmp/peers/bin/python

Each tool gets the trace already in the form it takes, and must find the same first violation.
Reelay is timed in its Boolean semantics, which gives no margin, at the faster of its two modes.
"""

import json
import subprocess
import sys
import time

import numpy as np

STEP = 10_000_000  # nanoseconds
# Samples, and the mean length of a spell: a table test, a long recording, and a chattering one.
SHAPES = {"test": (7_000, 400), "recording": (100_000, 400), "chatter": (20_000, 4)}

# In past time, which both peers have. {name} is an atom, and the rest is spelt for each below.
ATOMS = {
    "slow": "speed < 0.25",
    "far": "gap > 0.05",
    "asked": "ask > 0.5",
    "answered": "answer > 0.5",
}
ASKS = "({asked} and not (PREVIOUS {asked}))"
FORMULAS = {
    "always": "{slow}",
    "whenever, with grace": "not (historically[0:5] ({asked} and not {far}))",
    "response": f"not ((once[50:50] {ASKS}) and (historically[0:50] (not {{answered}})))",
    "hold until": f"(not ((not {{answered}}) since ({ASKS} and not {{answered}}))) or {{far}}",
    "precedence": "(not ({answered} and not (PREVIOUS {answered}))) or (once[0:50] {asked})",
}


def make_trace(samples, spell, faulty):
    """Requests that are answered 0.2 s later. A faulty trace breaks every property near its end."""
    random = np.random.default_rng(samples)
    ask = np.cumsum(random.random(samples) < 1 / spell) % 2.0
    ask[:10] = ask[-700:] = 0
    columns = {
        "speed": random.uniform(0, 0.24, samples),
        "gap": random.uniform(0.06, 1, samples),
        "ask": ask,
        "answer": np.roll(ask, 20),
    }
    if faulty:
        ask[-500:-400], columns["answer"][-200:-150] = 1, 1
        columns["speed"][-300], columns["gap"][-480:-460] = 0.3, 0.01
    return columns


def ours(name, columns):
    from cdv_bench import Requirement, after, always, signal, whenever
    from cdv_bench.core.trace import Trace

    far, asked, answered = signal("gap") > 0.05, signal("ask") > 0.5, signal("answer") > 0.5
    rule = {
        "always": always(signal("speed") < 0.25),
        "whenever, with grace": whenever(asked).hold(far, grace=0.05),
        "response": after(asked).expect(answered, within=0.5),
        "hold until": after(asked).hold(far, until=answered),
        "precedence": whenever(answered).only_after(asked, within=0.5),
    }[name]
    requirement, trace = (
        Requirement("R", name, rule),
        Trace(np.arange(len(columns["ask"])) * STEP, columns),
    )
    seconds, judgement = timed(lambda: requirement.judge(trace), repeats=5)
    return seconds, judgement.failure and round(judgement.failure.time * 1e9 / STEP)


def reelay(name, columns):
    from reelay import discrete_timed_monitor

    atoms = {atom: f"{{{text}}}" for atom, text in ATOMS.items()}
    pattern = FORMULAS[name].format(**atoms).replace("PREVIOUS", "pre")
    rows = [
        dict(zip(columns, row, strict=True))
        for row in zip(*(column.tolist() for column in columns.values()), strict=True)
    ]

    def run(condense):
        update = discrete_timed_monitor(pattern, condense=condense).update
        return [at for at, row in enumerate(rows) if update(row).get("value") is False]

    seconds, violations = min(timed(lambda: run(True)), timed(lambda: run(False)))
    return seconds, min(violations, default=None)


def rtamt(name, columns):
    from rtamt import StlDiscreteTimeOfflineSpecification

    specification = StlDiscreteTimeOfflineSpecification()
    for column in columns:
        specification.declare_var(column, "float")
    atoms = {atom: f"({text})" for atom, text in ATOMS.items()}
    specification.spec = FORMULAS[name].format(**atoms).replace("PREVIOUS", "prev")
    specification.parse()
    data = {"time": list(range(len(columns["ask"])))} | {k: v.tolist() for k, v in columns.items()}
    seconds, robustness = timed(lambda: specification.evaluate(data), repeats=1)
    return seconds, next((at for at, value in robustness if value < 0), None)


def timed(function, repeats=2):
    """The least CPU time of a few calls, and the answer."""
    spent = []
    for _ in range(repeats):
        began = time.process_time()
        answer = function()
        spent.append(time.process_time() - began)
    return min(spent), answer


def both_traces(tool, name, shape):
    """Seconds for a clean and a faulty trace together, and each one's first violation."""
    runs = [tool(name, make_trace(*SHAPES[shape], faulty)) for faulty in (False, True)]
    return sum(seconds for seconds, _ in runs), [first for _, first in runs]


def compare(peer_python):
    print(f"{'trace':10} {'property':22} {'samples/s':>12} {'x Reelay':>9} {'x RTAMT':>9}")
    for shape, (samples, _) in SHAPES.items():
        for name in FORMULAS:
            seconds, violations = both_traces(ours, name, shape)
            peers = json.loads(subprocess.check_output([peer_python, __file__, name, shape]))
            if violations[0] or not violations[1] or any(found != violations for _, found in peers):
                sys.exit(f"{name}, {shape}: we found {violations}, and the peers {peers}")
            ratios = " ".join(f"{theirs / seconds:9.1f}" for theirs, _ in peers)
            print(f"{shape:10} {name:22} {2 * samples / seconds:12,.0f} {ratios}", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [peer_python]:
            compare(peer_python)
        case [name, shape]:
            print(json.dumps([both_traces(tool, name, shape) for tool in (reelay, rtamt)]))
        case _:
            sys.exit(__doc__)
