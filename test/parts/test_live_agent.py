import pytest
from outcomes import summary_of
from rehearsal import messages, rehearse

from cdv_bench import Channel, LiveAgent, Person, Range, frame, now
from cdv_bench.core.errors import InputError

PERSON = Person("person")
CHANNELS = [Channel("says", "/says", "std_msgs/msg/String", "output", field="data")]
torso = frame("torso")


def note(stage, *words):
    stage.record("note", list(words))


def toil(stage, seconds):
    stage.sleep(seconds)
    note(stage, "done")


@pytest.fixture
def play(tmp_path):
    def play(source, script=None, draws=(), **options):
        (tmp_path / "worker.asl").write_text(source)
        actions = {"note": note, "toil": toil, "refuse": lambda stage: False}
        agent = LiveAgent(tmp_path / "worker.asl", PERSON, actions=actions, **options)
        return rehearse(
            PERSON,
            agent,
            channels=CHANNELS,
            reads=[torso.y],
            draws={"person.seed": 1, **dict(draws)},
            script=script and (lambda stage: script(stage, stage[agent])),
        )[1]

    return play


def test_waits_and_actions_take_simulated_time_while_other_intentions_go_on(play):
    trace = play("!a. !b. +!a <- .wait(250); toil(1); note(a). +!b <- .wait(700); note(b).")
    assert messages(trace, "note") == [(0.7, ["b"]), (1.25, ["done"]), (1.25, ["a"])]


def test_a_percept_interrupts_a_walk(play):
    source = """!go. +!go <- walk([0.86, 9], 1); note(arrived).
    +far : at([_, Y, _]) <- .drop_intention(go); stop; note(Y)."""
    trace = play(source, percepts={"far": torso.y > 1, "at": torso.position})
    ((_, (y,)),) = messages(trace, "note")
    assert 1 < y < 1.06
    assert torso.y.evaluate(trace)[-1] == pytest.approx(y, abs=0.001)
    assert [action for _, action in messages(trace, "did")] == ["walk", "stop", "note"]


def test_a_dropped_intention_takes_its_action_with_it(play):
    trace = play("!a. !b. +!a <- toil(1). +!b <- .wait(500); .drop_intention(a); note(b).")
    assert messages(trace, "note") == [(0.5, ["b"])]


def test_percepts_come_and_go_and_hold_one_value(play):
    source = """!w. +!w <- .wait(time(T) & T >= 1); .count(time(_), N); note(T, N).
    +soon[source(percept)] <- note(on). -soon <- note(off)."""
    trace = play(source, percepts={"time": now, "soon": now.between(0.19, 0.41)})
    assert messages(trace, "note") == [(0.2, ["on"]), (0.45, ["off"]), (1.0, [1.0, 1])]


def test_every_message_is_heard_even_a_repeated_one(play):
    def script(stage, agent):
        stage.sleep(0.3)
        for words in ("take", "take", "let go"):
            stage.publish("says", words)

    trace = play("+says(take) <- note(1). +says('let go') <- note(2).", script, hears=["says"])
    assert messages(trace, "note") == [(0.3, [1]), (0.3, [1]), (0.3, [2])]


def test_an_action_of_the_bench_gives_a_goal_and_waits_for_it(play):
    def script(stage, agent):
        agent.believe("keen")
        agent.achieve("work(0.5)")
        note(stage, agent.believes("tired"))

    trace = play("+!work(S) : keen <- toil(S); refuse. -!work(_) <- +tired.", script)
    assert messages(trace, "note") == [(0.5, ["done"]), (0.5, [True])]


def test_the_scenario_alone_decides_what_it_does(play):
    def digest(seed, patience):
        source = "!a. +!a : patience(P) <- .wait(P * math.random); note(gone)."
        draws = {"person.seed": seed, "person.patience": patience}
        return play(source, draws=draws, beliefs={"patience": Range(1, 2000)}).digest()

    assert digest(1, 900) == digest(1, 900)
    assert len({digest(1, 900), digest(2, 900), digest(1, 500)}) == 3


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ("+never <- wlak([1, 1], 1).", "mean 'walk'"),
        ("+!a <- refuse.", "the action refuse failed"),
        ("+!a <- walk([1, 1], -1).", "above zero"),
        ("+!a <- walk([1, 1]).", "TypeError"),
        ("+!a <- note(again); !a.", "no time passes"),
    ],
)
def test_a_mistake_in_a_plan_names_its_line(play, plan, cause, monkeypatch):
    monkeypatch.setattr("cdv_bench.parts.live_agent.MAX_CYCLES", 500)
    with pytest.raises(InputError, match=rf"worker.asl:2: .*{cause}"):
        play(f"!a.\n{plan}")


BENCH = """
import cdv_bench as cdv
person = cdv.Person("person")
agent = cdv.LiveAgent("worker.asl", person, beliefs={"mood": ["calm", "rushed"]})
bench = cdv.Bench(
    "live", world=cdv.shipped("worlds/table.sdf"), channels=[], parts=[person, agent],
    actions=[cdv.Action("go", lambda stage: stage[agent].achieve("go", wait=False))],
    controllers={"idle": cdv.Controller(plain="idle.py:main")},
    requirements=[cdv.Requirement("R", "", cdv.always(cdv.frame("torso").y < 5))],
    random=cdv.RandomSequences(cdv.Integers(1, 1)), until=cdv.now >= 0, duration=9,
)
"""
PLANS = """+!go : mood(calm) <- .wait(1500).
+!go : mood(rushed) <- .wait(1000).
+!go <- stop.
"""


def test_its_plans_are_covered_and_until_waits_for_its_goals(cli, tmp_path):
    files = {"bench.py": BENCH, "worker.asl": PLANS, "idle.py": "def main(port): pass"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = cli("run", tmp_path / "bench.py", "--tests", 8, "--jobs", 1, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout
    summary = summary_of(tmp_path / "out")
    assert (summary["plans"]["covered"], summary["plans"]["total"]) == (2, 3)
    assert [plan["line"] for plan in summary["plans"]["missed"]] == [3]
    assert {round(test["simulated_s"] * 2) / 2 for test in summary["tests"]} == {1.0, 1.5}
    assert summary["repeatable"]


def test_an_action_that_asks_something_of_the_person_fails_if_the_answer_is_no(play):
    source = """!a. +!a <- is_free(head); note(free); can_grasp(left_hand, leg1); note(near).
    -!a <- note(too_far)."""
    assert messages(play(source), "note") == [(0.0, ["free"]), (0.0, ["too_far"])]
