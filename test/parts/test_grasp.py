import numpy as np
import pytest
import wrist_cell as cell
from rehearsal import rehearse
from table_operator import ENGINES

from cdv_bench import Item, Person, frame, joint
from cdv_bench.core.errors import InputError

PERSON, TOOL, HAND = Person("person"), Item("tool"), "right_hand"
END = np.add(cell.TOOL, (0.17, 0, 0))  # where a hand takes the bar
WRIST, PLACE, GRIP = frame("palm").force, frame("tool").position, joint("grip").position


def act(folder, script, engine="mujoco", mass=0.5, arm=None, seconds=12.0):
    """Runs `script(stage, person, move)` to its end, and gives the trace."""
    arm, ended = arm or cell.Arm(), []

    def whole(stage):
        script(stage, stage[PERSON], stage[arm])
        ended.append(stage.finish())

    scene, reads = cell.cell(folder, mass), [*WRIST, *PLACE, GRIP]
    options = {"reads": reads, "script": whole, "scene": scene, "seconds": seconds}
    trace = rehearse(arm, PERSON, TOOL, engine=engine, **options)[1]
    assert ended
    return trace


def read(stage, signals):
    return np.array([stage.read(signal) for signal in signals])


def state(stage):
    names = ("held_by_robot", "held_by_person", "dropped")
    return {name for name in names if stage.read(getattr(TOOL, name)) > 0}


def take_hold(stage, person):
    person.reach(HAND, END, 1.0)
    person.grasp(HAND, "tool")
    stage.sleep(0.2)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("mass", [0.1, 2.0])
def test_a_tool_passes_both_ways_and_the_wrist_reads_the_pull(tmp_path, engine, mass):
    empty, weight = np.array([0, 0, cell.GRIPPER * cell.GRAVITY]), mass * cell.GRAVITY

    def script(stage, person, move):
        take_hold(stage, person)
        assert state(stage) == {"held_by_robot", "held_by_person"}
        tare = read(stage, WRIST)
        assert tare[2] - empty[2] == pytest.approx(weight, rel=0.02)
        for pull, felt in [((0, 0, -10), (0, 0, 10)), ((10, 0, 0), (10, 0, 0))]:
            person.pull(HAND, pull)
            stage.sleep(0.2)
            for _ in range(20):
                stage.sleep(0.01)
                assert read(stage, WRIST) - tare == pytest.approx(felt, abs=0.2)
        move("grip", cell.OPEN, 0.3)
        stage.sleep(0.7)
        assert state(stage) == {"held_by_person"}
        assert read(stage, WRIST) == pytest.approx(empty, abs=0.02)
        person.reach(HAND, np.add(END, (0.2, 0, -0.1)), 1.0)
        assert read(stage, PLACE) == pytest.approx(np.add(cell.TOOL, (0.2, 0, -0.1)), abs=0.01)
        person.reach(HAND, np.add(END, (0, 0.004, 0)), 0.5)
        move("grip", cell.SHUT, 0.5)
        assert stage.read(GRIP) == pytest.approx(0.015, abs=0.001)
        assert state(stage) == {"held_by_robot", "held_by_person"}
        person.release(HAND)
        person.reach(HAND, np.add(END, (0.2, 0, 0)), 1.0)
        move("lift", 0.1, 0.5)
        stage.sleep(0.3)
        assert state(stage) == {"held_by_robot"}
        assert read(stage, WRIST)[2] - empty[2] == pytest.approx(weight, rel=0.02)
        assert read(stage, PLACE) == pytest.approx(np.add(cell.TOOL, (0, 0, 0.1)), abs=0.01)

    trace = act(tmp_path, script, engine, mass)
    assert (TOOL.held.evaluate(trace) > 0).all()


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("last", ["robot", "person"])
def test_what_neither_holds_falls_and_is_dropped(tmp_path, engine, last):
    def script(stage, person, move):
        if last == "person":
            take_hold(stage, person)
        stage.sleep(0.1)
        move("grip", cell.OPEN, 0.3)
        person.release(HAND)
        stage.sleep(1.0)
        assert state(stage) == {"dropped"}
        assert stage.read(PLACE[2]) == pytest.approx(cell.BENCH_TOP + 0.015, abs=0.03)

    act(tmp_path, script, engine)


def test_what_is_picked_up_and_set_down_is_never_dropped(tmp_path):
    def script(stage, person, _):
        end = np.array([0.17, 0.2, cell.BENCH_TOP + 0.03])
        person.reach(HAND, end, 1.0)
        person.grasp(HAND, "tool")
        person.reach(HAND, np.add(end, (0, 0, 0.2)), 1.0)
        assert stage.read(PLACE[2]) == pytest.approx(cell.BENCH_TOP + 0.215, abs=0.01)
        person.reach(HAND, np.add(end, (0, 0, 0.01)), 1.0)
        person.release(HAND)
        stage.sleep(0.5)
        assert state(stage) == set()

    trace = act(tmp_path, script, arm=cell.Arm(holding=False))
    assert (TOOL.dropped.evaluate(trace) <= 0).all()


def test_a_tool_goes_with_someone_who_turns_and_walks_off_with_it_in_both_hands(tmp_path):
    def script(stage, person, move):
        take_hold(stage, person)
        person.reach("left_hand", END - (0.05, 0, 0), 1.0)
        person.grasp("left_hand", "tool")
        move("grip", cell.OPEN, 0.3)
        move("lift", 0.5, 0.8)
        assert read(stage, PLACE) == pytest.approx(cell.TOOL, abs=0.005)
        person.release("left_hand")
        person.walk((2.5, 0), 1.0)
        stage.sleep(0.5)
        assert person.holds("tool")
        assert read(stage, PLACE) - person.position(HAND) == pytest.approx((0.17, 0, 0), abs=0.03)

    act(tmp_path, script, mass=2.0)


def test_a_robot_that_drags_a_tool_away_feels_the_hand_and_then_tears_it_loose(tmp_path):
    def script(stage, person, move):
        take_hold(stage, person)
        tare = read(stage, WRIST)
        move("lift", 0.1, 0.5)
        assert (read(stage, WRIST) - tare)[2] > 20
        move("lift", 0.3, 0.5)
        assert not person.holds("tool")
        assert state(stage) == {"held_by_robot"}

    act(tmp_path, script)


def test_a_carried_tool_is_held_and_is_solid_again_once_grasped(tmp_path):
    def script(stage, person, move):
        person.reach(HAND, END, 1.0)
        stage.world.carry("tool", HAND)
        move("grip", cell.OPEN, 0.5)
        assert state(stage) == {"held_by_person"}
        person.grasp(HAND, "tool")
        move("grip", cell.SHUT, 0.6)
        assert stage.read(GRIP) == pytest.approx(0.015, abs=0.001)

    act(tmp_path, script)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda person: person.grasp(HAND, "tool"), r"is 0\.\d+ m from tool, too far to grasp"),
        (lambda person: person.grasp(HAND, "bench"), "free body"),
        (lambda person: person.grasp("paw", "tool"), "paw"),
        (lambda person: person.pull(HAND, (1, 0, 0)), "holds nothing"),
        (lambda person: person.pull(HAND, (np.nan, 0, 0)), "in newtons"),
        (lambda person: person.pull(HAND, 10), "in newtons"),
    ],
)
def test_a_grasp_or_a_pull_that_cannot_be_is_refused_at_its_line(tmp_path, mistake, words):
    with pytest.raises(InputError, match=rf"test_grasp.py:\d+: .*{words}"):
        act(tmp_path, lambda stage, person, move: mistake(person))


def test_someone_lets_go_early_but_only_of_what_a_robot_grips_too(tmp_path):
    def script(stage, person, move):
        person.whim = "lets go"
        take_hold(stage, person)
        assert person.holds("tool")
        stage.sleep(0.4)
        person.pull(HAND, (10, 0, 0))  # the action cannot know, so this is no error
        assert state(stage) == {"held_by_robot"}
        move("grip", cell.OPEN, 0.3)
        stage.sleep(1.0)
        person.reach(HAND, np.add(read(stage, PLACE), (0, 0, 0.03)), 1.0)
        person.grasp(HAND, "tool")
        stage.sleep(1.0)
        assert state(stage) == {"held_by_person"}

    act(tmp_path, script)
