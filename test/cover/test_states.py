import smach

from cdv_bench.cover.states import MachineCoverage, merge_machines, watch_states


def scripted(*outcomes):
    script = iter(outcomes)
    return smach.CBState(lambda _: next(script), outcomes=["again", "retry", "done"])


def machine(*outcomes):
    inner, outer = smach.StateMachine(["done"]), smach.StateMachine(["finished"])
    with inner:
        inner.add("GRIP", scripted(*outcomes), {"again": "GRIP", "retry": "GRIP"})
    with outer:
        outer.add("WAIT", scripted("done"), {"again": "WAIT", "retry": "SPARE", "done": "PICK"})
        outer.add("PICK", inner, {"done": "finished"})
        outer.add("SPARE", scripted(), dict.fromkeys(["again", "retry", "done"], "finished"))
    return outer


def watched(*outcomes):
    entered = []
    with watch_states(entered.append) as machines:
        assert machine(*outcomes).execute() == "finished"
    return entered, machines


def test_every_state_entered_is_reported_the_first_and_nested_ones_too():
    assert watched("again", "done")[0] == ["WAIT", "PICK", "GRIP", "GRIP"]


def test_outcomes_with_one_target_are_told_apart_and_a_fall_through_is_named():
    inner = watched("retry", "done")[1]["WAIT/PICK"]
    assert inner.taken == [("GRIP", "retry", "GRIP"), ("GRIP", "done", "done")]
    assert set(inner.transitions) - set(inner.taken) == {("GRIP", "again", "GRIP")}


def test_states_that_never_ran_are_declared():
    outer = watched("done")[1]["WAIT"]
    assert (outer.states, outer.entered) == (["WAIT", "PICK", "SPARE"], ["WAIT", "PICK"])
    assert MachineCoverage.model_validate_json(outer.model_dump_json()) == outer


def test_merging_joins_what_tests_took_and_leaves_them_alone():
    total, first = {}, watched("again", "done")[1]
    merge_machines(total, first)
    merge_machines(total, watched("retry", "done")[1])
    assert len(total["WAIT/PICK"].taken) == 3
    assert len(first["WAIT/PICK"].taken) == 2


def test_smach_is_silent_while_watched_and_itself_again_afterwards(capsys):
    entered, _ = watched("done")
    assert capsys.readouterr().out == ""
    machine("done").execute()
    assert "transitioning" in capsys.readouterr().out
    assert len(entered) == 3


def test_a_concurrence_runs_and_each_of_its_branches_is_entered():
    both, entered = smach.Concurrence(["done"], "done"), []
    with both:
        for label in "AB":
            both.add(label, smach.CBState(lambda _: "ok", outcomes=["ok"]))
    with watch_states(entered.append):
        assert both.execute() == "done"
    assert sorted(entered) == ["A", "B"]
