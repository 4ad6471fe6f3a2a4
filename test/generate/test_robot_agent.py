from cdv_bench.agentspeak.loading import parse_program
from cdv_bench.agentspeak.system import System

NESTED = """
import smach

def state(*outcomes):
    return smach.CBState(lambda _: 1 / 0, outcomes=list(outcomes))

def build():
    inner = smach.StateMachine(["ok", "lost"])
    with inner:
        smach.StateMachine.add("LOOK", state("seen", "lost"), {"seen": "2nd try"})
        smach.StateMachine.add("2nd try", state("ok"))
    outer = smach.StateMachine(["end"])
    with outer:
        smach.StateMachine.add("if", state("go"), {"go": "FindCup"})
        smach.StateMachine.add("FindCup", inner, {"ok": "end", "lost": "if"})
    return outer
"""


def goals_pursued(source, outcomes):
    system, pursued = System({"robot": parse_program(source)}), []
    for outcome in outcomes:
        system.run()
        [intention] = system["robot"].agenda.intentions
        pursued.append(intention.goals()[-1][1].functor)
        system["robot"].believe(outcome)
    assert (system.run().ending, system.warnings) == ("idle", {})
    return pursued, system["robot"]


def test_the_table_controllers_agent_walks_through_a_handover(cli):
    outcomes = ["requested", "grasped", "ready", "withheld", "legs_left", "no_request"]
    pursued, robot = goals_pursued(cli("agents", "derive", "table").stdout, outcomes)
    assert pursued == ["await_request", "grasp", "await_ready", "sense", "go_home", "await_request"]
    assert robot.believes("outcome(finished)")


def test_a_nested_machine_is_flattened_without_running_a_state(cli, tmp_path):
    (tmp_path / "cups.py").write_text(NESTED)
    source = cli("agents", "derive", "--machine", "cups.py:build", cwd=tmp_path).stdout
    pursued, robot = goals_pursued(source, ["lost", "seen"])
    assert pursued == ["find_cup_look"] * 2
    assert robot.believes("outcome(end)")


def test_what_is_no_machine_is_refused(cli, tmp_path):
    (tmp_path / "cups.py").write_text("def build(): pass")
    done = cli("agents", "derive", "--machine", "cups.py:build", cwd=tmp_path)
    assert (done.returncode, "is no smach machine" in done.stderr) == (2, True)
