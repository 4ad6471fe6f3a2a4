"""Results folders made from chosen results, for testing what reads them."""

from cdv_bench.check.verdict import Failure, Judgement
from cdv_bench.cover.deliveries import KINDS, InputInfo, Prospect, Surroundings
from cdv_bench.cover.states import MachineCoverage
from cdv_bench.generate.scenario import Scenario, Setup
from cdv_bench.report.write import write_reports
from cdv_bench.run.result import Error, TestResult
from cdv_bench.store.description import Description, PointInfo, RequirementInfo
from cdv_bench.store.header import Header
from cdv_bench.store.store import Store, StoredTest

SETUP = Setup(bench="door", controller="opener", attach="plain")
FILE = "/robot/opener.py"
SOURCE = """def act(near):
    if near:
        return "stop"
    return "go"
"""
NEAR = [(-1, 1), (1, -1), (-1, 2), (2, 3), (3, -1)]
FAR = [(-1, 1), (1, -1), (-1, 2), (2, 4), (4, -1)]
OPENS, JAMS = ("Shut", "open", "done"), ("Shut", "jam", "Shut")
MARKUP = '</script><img src=x onerror="document.title=1">&amp;[red]|*\x1b[2J\x00]]>'


def description(**changes):
    sides = PointInfo(
        name="side_by_pace",
        axes={"side": ["in", "out"], "pace": ["slow", "fast"]},
        bins=["in/slow", "in/fast", "out/slow"],
        ignored={"out/fast": "The porch is too short"},
    )
    requirements = [
        RequirementInfo(id="R1", text="Keeps clear", unit="m", bins=["side_by_pace"]),
        RequirementInfo(id="R2", text="Opens in time", bins=["side_by_pace/in/slow"]),
    ]
    fields = {
        "name": "door",
        "requirements": requirements,
        "points": [sides],
        "assumptions": ["The hinge has no play."],
        "sources": {FILE: SOURCE},
        "simulated": True,
        "repeatable": True,
    }
    return Description(**fields | changes)


def surroundings(name="gap"):
    prospects = dict.fromkeys(KINDS, Prospect(status="impossible", add=name))
    info = InputInfo(name=name, topic="/gap", payload="number", sampled=True, prospects=prospects)
    return Surroundings(inputs=[info], entries=["act"], is_whole=True)


def judged(verdict, margin=None, cause="too close"):
    failure = Failure(time=1.5, cause=cause, values={"gap": 0.01}) if verdict == "failed" else None
    activations = 2 * (verdict != "not_checked")
    return Judgement(verdict=verdict, activations=activations, margin=margin, failure=failure)


def result(name, r1="passed", r2="passed", *, bins=("in/slow",), arcs=NEAR, taken=(OPENS,), **more):
    machine = MachineCoverage(
        initial="Shut", states=["Shut"], transitions=[OPENS, JAMS], entered=["Shut"], taken=taken
    )
    fields = {
        "name": name,
        "status": "failed" if "failed" in (r1, r2) else "passed",
        "digest": f"digest-{len(name)}",
        "simulated_s": 10.0,
        "judgements": {"R1": judged(r1, -0.04 if r1 == "failed" else 0.2), "R2": judged(r2)},
        "bins": {"side_by_pace": list(bins)},
        "code": {FILE: arcs} if arcs else None,
        "states": {"Door": machine},
    }
    return TestResult(**fields | more)


def broken(name, kind="exception", message="ValueError: 7"):
    error = Error(kind=kind, message=message, traceback="Traceback: line 3")
    return TestResult(name=name, status="error", error=error)


def reported(folder, results, *, bench=None, finished=True, sections=None, **header):
    """Store the results, write the reports and return the summary."""
    header = Header(**{"command": "run", "setup": SETUP, "generator": "suite"} | header)
    with Store.create(folder, header, bench or description()) as store:
        for position, result in enumerate(results):
            origin = "bdi" if position % 2 else "random"
            scenario = Scenario(name=f"t{position}", setup=SETUP, origin=origin, steps=[])
            store.add(StoredTest(position, str(position), scenario, result))
        for name, content in (sections or {}).items():
            store.put_section(name, content)
        store.mark(finished)
        return write_reports(store)


def reported_with_markup(folder):
    """A campaign in which every text that a user controls is markup."""
    machine = MachineCoverage(initial=MARKUP, states=[MARKUP], transitions=[(MARKUP,) * 3])
    label = MARKUP.replace("/", "")
    bench = description(
        name=MARKUP,
        requirements=[RequirementInfo(id=MARKUP, text=MARKUP, reading=MARKUP, unit=MARKUP)],
        points=[PointInfo(name=MARKUP, axes={MARKUP: [label]}, bins=[label])],
        assumptions=[MARKUP],
        sources={FILE: f"text = {MARKUP!r}\n"},
    )
    judgements = {MARKUP: judged("failed", -1, MARKUP)}
    name = label.replace("\x1b", "").replace("\x00", "")  # it must be a file's name
    failing = result(name, "failed", judgements=judgements, states={MARKUP: machine})
    line = {"name": MARKUP, "times": [0, 2], "values": [0, 1]}
    evidence = {
        "duration": 2,
        "failures": [1.5],
        "window": [0, 2],
        "plots": [{"title": MARKUP, "logical": False, "lines": [line]}],
        "events": [{"time": 1, "name": "<b>name</b>", "text": MARKUP}],
        "animation": None,
    }
    results = [failing, broken("crash", message=MARKUP)]
    return reported(folder, results, bench=bench, sections={"evidence": {name: evidence}})
