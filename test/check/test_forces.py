"""Rams and a gripper beside the shipped person, who stands at the origin and faces x."""

from contextlib import closing

import numpy as np
import pytest
from table_operator import ENGINES

from cdv_bench import (
    BodyRegion,
    Person,
    clamping_force,
    frame,
    impact_force,
    joint,
    power_and_force,
    touched_region,
)
from cdv_bench.check.chunk import Reader
from cdv_bench.check.needs import Needs
from cdv_bench.core.errors import InputError
from cdv_bench.engines.drives import JointDrive
from cdv_bench.engines.world import World
from cdv_bench.scene.scene import load_scene
from cdv_bench.sim.stage import Rig, Stage

HAND = np.array([0.4, 0.2, 1.1])  # where the left one is held out; it is a ball of 4 cm
IMPACT, CLAMPING = impact_force("robot", "person"), clamping_force("robot", "person")
SAFE = power_and_force("PF", "robot", "person")
SLIDE = joint("slide")
both_engines = pytest.mark.parametrize("engine", ENGINES)


def words(numbers):
    return " ".join(map(str, numbers))


def pad(name, joint_name, at, axis, effort=5000, mass=2.0, extra=""):
    """A cube of 2 cm, whose face is `at` a place, on a slide."""
    inertia = 'ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"'
    return f"""<link name="{name}"><inertial><mass value="{mass}"/><inertia {inertia}/></inertial>
      <collision><geometry><box size="0.02 0.02 0.02"/></geometry></collision></link>
      <joint name="{joint_name}" type="prismatic"><parent link="world"/><child link="{name}"/>
      <origin xyz="{words(at - 0.01 * np.array(axis))}"/><axis xyz="{words(axis)}"/>{extra}
      <limit lower="-9" upper="9" effort="{effort}" velocity="30"/></joint>"""


def ram(at, axis, **options):
    return pad("pad", "slide", np.array(at), axis, **options)


def block(centre, size):
    return f"""<model name="block"><static>true</static><pose>{words(centre)} 0 0 0</pose>
      <link name="top"><collision name="box"><geometry><box><size>{words(size)}</size></box>
      </geometry></collision></link></model>"""


def table(gap=0.0):
    return block(HAND - (0, 0, 0.05 + gap), (0.1, 0.1, 0.02))


def at_hand(gap=0.02, **options):
    return ram(np.add(HAND, (0, 0.04 + gap, 0)), (0, -1, 0), **options)


def over_hand(**options):
    return ram(np.add(HAND, (0, 0, 0.06)), (0, 0, -1), **options)


def at_chest(gap=0.02, height=1.22, **options):
    return ram((0.15 + gap, 0, height), (-1, 0, 0), **options)


def drive(stage, speed, seconds):
    stage.command_buffer.play(stage.command_buffer.columns(["slide.velocity"]), np.array([[speed]]))
    stage.sleep(seconds)


def hold_out(stage, person):
    """From behind, where no pad is in the way."""
    stage[person].reach("left_hand", HAND - (0.12, 0, 0), 1.0)
    stage[person].reach("left_hand", HAND, 0.3)
    stage.sleep(1.0)


@pytest.fixture
def run(tmp_path):
    def run(
        robot, *moves, scenery="", engine="mujoco", reads=(), begin=hold_out, gravity=0, drives=()
    ):
        """The trace of `begin`, and then of `moves`: speeds of the slide, with their seconds."""
        (tmp_path / "robot.urdf").write_text(f'<robot name="r"><link name="world"/>{robot}</robot>')
        (tmp_path / "cell.sdf").write_text(f"""<sdf version="1.9"><world name="cell">
          <gravity>0 0 {-gravity}</gravity><include><uri>model://person</uri></include>{scenery}
          <include><uri>robot.urdf</uri><name>robot</name></include></world></sdf>""")
        person, scene = Person("person"), load_scene(tmp_path / "cell.sdf")
        wanted = [IMPACT, CLAMPING, SAFE, SLIDE.position, *reads, *person.reads]
        probes = Needs.union(signal.needs for signal in wanted).probes
        drives = [JointDrive("slide", "velocity"), *drives, *person.drives]
        with closing(World(scene, engine, probes, drives)) as world:
            stage = Stage(Rig(world, 10**7, [], person.signals), [person], {}, 20.0)
            stage.start_parts()

            def script():
                if begin:
                    begin(stage, person)
                for move in moves:
                    drive(stage, *move)
                stage.finish()

            stage.spawn(script)
            trace = stage.run()
            stage.clock.halt()
        assert not stage.clock.failed, stage.clock.failed.error
        return Reader().read(trace)

    return run


@both_engines
def test_a_pad_at_a_quarter_of_a_metre_a_second_reads_53_newtons_on_a_hand(run, engine):
    hand, elbow, shoulder = (frame(f"left_{n}") for n in ("hand", "forearm", "upper_arm"))
    bones, gap = [hand.range_to(elbow), elbow.range_to(shoulder)], hand.distance_to("robot")
    trace = run(at_hand(), (0.25, 0.5), (-0.5, 3), engine=engine, reads=[*bones, gap])
    assert trace[IMPACT].max() == pytest.approx(53, rel=0.01)
    assert trace[IMPACT][[0, -1]].tolist() == [0, 0]
    assert not trace[CLAMPING].any()
    assert SAFE.judge(trace).verdict == "passed"
    # The hand gives way, on bones that keep their lengths, and comes back.
    assert trace[gap].min() > -0.005
    assert trace[hand.y][150:].min() < HAND[1] - 0.09
    assert trace[hand.y][-1] == pytest.approx(HAND[1], abs=1e-3)
    assert all(np.ptp(trace[bone][200:]) < 1e-6 for bone in bones)


@both_engines
def test_it_reads_250_newtons_on_a_chest_and_the_person_gives_way(run, engine):
    trace = run(at_chest(), (0.25, 1), engine=engine, reads=[frame("head").x], begin=None)
    assert trace[IMPACT].max() == pytest.approx(250, rel=0.01)
    assert trace[frame("head").x][-1] < -0.2
    assert not trace[CLAMPING].any()
    assert SAFE.judge(trace).margin == pytest.approx(30, abs=2)


def test_a_failure_gives_the_region_the_links_the_speed_and_the_force(run):
    trace = run(at_chest(), (0.5, 0.3), begin=None)
    monitor = SAFE.monitor()
    for chunk in trace.chunks(1):
        monitor.feed(chunk)
    assert monitor.finish() == SAFE.judge(trace)
    assert SAFE.judge(trace).failure.values == {
        "impact force": pytest.approx(500, rel=0.01),
        "impact limit": 280,
        "closing speed": pytest.approx(0.5, rel=0.01),
        "links of impact force": "robot/pad and person/torso",
        "body region of impact force": "chest",
    }


def test_limits_and_the_moving_mass_can_be_replaced(run):
    light = power_and_force("L", "robot", "person", moving_mass=10)
    strict = power_and_force("S", "robot", "person", limits={"chest": BodyRegion(50, 100, 40)})
    trace = run(at_chest(), (0.5, 0.3), reads=[light, strict], begin=None)
    assert light.judge(trace).margin == pytest.approx(280 - 0.5 * (25e3 * 8) ** 0.5, abs=1)
    assert strict.judge(trace).margin == pytest.approx(100 - 1000, rel=0.01)


@pytest.mark.parametrize(
    ("region", "at", "axis"),
    [
        ("face", (0.12, 0, 1.55), (-1, 0, 0)),
        ("skull", (-0.12, 0, 1.55), (1, 0, 0)),
        ("back", (-0.17, 0, 1.2), (1, 0, 0)),
        ("abdomen", (0.17, 0, 1.07), (-1, 0, 0)),
        ("thigh", (0.13, 0.085, 0.6), (-1, 0, 0)),
        ("lower_leg", (0.11, 0.085, 0.3), (-1, 0, 0)),
    ],
)
def test_the_region_that_is_touched_is_told_and_no_blow_to_the_head_passes(run, region, at, axis):
    bins = touched_region("robot", "person")
    trace = run(ram(at, axis), (0.05, 1), begin=None)
    assert [name for name, touched in bins.items() if trace[touched].max() > 0] == [region]
    assert (SAFE.judge(trace).verdict == "failed") == (region in ("face", "skull"))


@both_engines
@pytest.mark.parametrize(("effort", "mass", "gap"), [(100, 0.05, 0), (100, 5, 0.03), (200, 1, 0)])
def test_a_saturated_clamp_reads_its_drives_limit(run, engine, effort, mass, gap):
    robot = over_hand(effort=effort, mass=mass)
    trace = run(robot, (0.05, 2), scenery=table(gap), engine=engine, gravity=9.8)
    limit = effort + 9.8 * mass
    assert trace[CLAMPING][-50:] == pytest.approx(limit, rel=0.005)
    assert trace[CLAMPING].max() < limit + 0.05 * (75e3 * mass) ** 0.5 + 1
    assert trace[SLIDE.position][-1] == pytest.approx(0.02 + gap + limit / 75e3, abs=1e-3)
    assert (SAFE.judge(trace).verdict == "failed") == (limit > 140)


@both_engines
def test_below_saturation_a_clamp_is_the_regions_spring(run, engine):
    trace = run(over_hand(), (0.05, 0.46), (0, 0.2), (-0.05, 0.2), scenery=table(), engine=engine)
    assert trace[CLAMPING].max() == pytest.approx(0.003 * 75e3, rel=0.02)
    assert trace[CLAMPING][-1] == 0
    assert SAFE.judge(trace).failure.values["body region of clamping force"] == "hand"


@both_engines
@pytest.mark.parametrize("off_centre", [0, 0.01])
@pytest.mark.parametrize(("twin_moves", "share"), [(1, 0.5), (0, 1)])
def test_fingers_pinch_with_the_effort_that_they_share(run, engine, off_centre, twin_moves, share):
    mimic = '<mimic joint="slide"/>' * twin_moves
    twin = pad("twin", "follow", HAND - (0, 0, 0.06), (0, 0, 1), mass=0.05, extra=mimic)
    leader = ram(np.add(HAND, (0, 0, 0.06 + off_centre)), (0, 0, -1), effort=120, mass=0.05)
    trace = run(leader + twin, (0.05, 2), engine=engine)
    assert trace[CLAMPING][-50:] == pytest.approx(120 * share, rel=0.02)
    assert trace[CLAMPING].max() < 120 * share * 1.05


def test_someone_against_a_wall_or_braced_is_clamped(run):
    def brace(stage, person):
        stage[person].braced = True

    wall = block((-0.25, 0, 1), (0.1, 2, 2))
    for options in ({"scenery": wall, "begin": None}, {"begin": brace}):
        trace = run(at_chest(effort=200), (0.1, 2), **options)
        assert trace[CLAMPING][-1] == pytest.approx(200, rel=0.02)
        assert SAFE.judge(trace).verdict == "failed"


@both_engines
def test_the_robot_feels_a_blow(run, engine):
    trace = run(at_chest(effort=30), (0.25, 0.3), engine=engine, begin=None)
    assert trace[SLIDE.velocity][5] == pytest.approx(0.25, rel=0.01)
    assert trace[SLIDE.velocity][6:].min() < 0.1


@both_engines
def test_a_wrist_sensor_reads_a_blow_and_a_clamp_on_somebody(run, engine):
    wrist = frame("pad").force
    clamp = run(over_hand(effort=200), (0.05, 1), scenery=table(), engine=engine, reads=wrist)
    assert [clamp[axis][-1] for axis in wrist] == pytest.approx([0, 0, 200], abs=2)
    assert clamp[wrist[2]][-1] == pytest.approx(clamp[CLAMPING][-1], rel=0.01)
    blow = run(at_hand(), (0.25, 0.3), engine=engine, reads=wrist)
    touched = np.flatnonzero(blow[IMPACT])[0]
    assert blow[wrist[1]][touched - 2 : touched + 2] == pytest.approx([0, 0, 0, 53], abs=1)


@pytest.mark.parametrize("effort", [5000, 50], ids=["rigid", "knocked back"])
def test_walking_into_a_robot_at_rest_is_no_failure_of_the_robots(run, effort):
    def walk(stage, person):
        stage.sleep(1)
        assert stage.world.at_rest()
        stage[person].walk((1.0, 0), 1.0)

    trace = run(at_chest(0.4, effort=effort), begin=walk)
    assert trace[IMPACT].max() > 800
    assert SAFE.judge(trace).verdict == "passed"


def test_a_robot_that_sets_off_against_someone_who_touches_it_strikes_them(run):
    trace = run(at_chest(), (0.02, 1.5), (0.6, 0.1), begin=None)
    assert SAFE.judge(trace).failure.values["impact force"] == pytest.approx(600, rel=0.02)


@both_engines
def test_a_pad_that_passes_through_a_hand_within_one_step_still_strikes_it(run, engine):
    gap = frame("pad").distance_to("left_hand")
    trace = run(at_hand(0.03, effort=1e6), (16, 0.02), (0, 0.01), engine=engine, reads=[gap])
    assert trace[gap][:-3].min() > 0
    assert SAFE.judge(trace).failure.values["impact force"] == pytest.approx(16 * 212.1, rel=0.01)


def test_a_clamp_that_starts_the_test_fails_it_though_nothing_moves(run):
    trace = run(at_chest(-0.01), (0, 2), scenery=block((-0.2, 0, 1), (0.1, 2, 2)), begin=None)
    assert trace[CLAMPING][1:] == pytest.approx(250, rel=0.02)
    assert SAFE.judge(trace).verdict == "failed"


@pytest.mark.parametrize("gap", [0.001, 0.0125, 0.05, 0.333, 1.0])
def test_a_blow_reads_the_same_wherever_it_falls_in_a_batch_after_a_rest(run, gap):
    trace = run(at_chest(gap), (0, 1), (2.5, 0.5), begin=None)
    assert SAFE.judge(trace).failure.values["impact force"] == pytest.approx(2500, rel=0.01)


@pytest.mark.parametrize("height", [1.0, 1.05, 1.08])
def test_a_light_finger_that_meets_both_bones_of_an_arm_is_not_flung_away(run, height):
    finger = ram((-0.05, 0.32, height), (0, -1, 0), effort=5, mass=0.01)
    trace = run(finger, (1.0, 0.5), begin=None)
    assert trace[IMPACT].max() > 100
    assert trace[SLIDE.velocity].min() > -1.0


def rod(centre, size):
    solid = f"<collision name='rod'><geometry><box><size>{size}</size></box></geometry></collision>"
    pose = f"<pose>{words(centre)} 0 0 0</pose>"
    return f"<model name='tool'>{pose}<link name='rod'>{solid}</link></model>"


@both_engines
def test_a_tool_that_the_robot_drives_into_someone_strikes_and_clamps_them(run, engine):
    scenery = rod((0.33, 0, 1.235), "0.1 0.02 0.01") + block((-0.2, 0, 1), (0.1, 2, 2))
    robot = at_chest(0.17, effort=200, mass=0.5)  # the rod rides on it
    trace = run(robot, (0.1, 2), scenery=scenery, engine=engine, begin=None, gravity=9.8)
    assert trace[IMPACT].max() == pytest.approx(100, rel=0.05)
    assert trace[CLAMPING][-1] == pytest.approx(200, rel=0.02)
    assert SAFE.judge(trace).failure.values["links of clamping force"].startswith("tool/rod and")


def mounted(link, parent="pad"):
    return link.replace('<parent link="world"/>', f'<parent link="{parent}"/>')


def finger(name, height, way, effort=40, extra="", limits='lower="-9" upper="9"'):
    """On the ram's pad, beside it. A joint with a positive position moves it along z by `way`."""
    link = pad(name, name, np.array([0.1, 0, height]), (0, 0, way), effort, 0.05, extra)
    return mounted(link).replace('lower="-9" upper="9"', limits)


def beside_hand(**options):
    """A ram that comes down, with its fingers 6 cm over the hand's middle."""
    return ram(np.add(HAND, (-0.1, 0, 0.15)), (0, 0, -1), **options)


@both_engines
@pytest.mark.parametrize("mimics", [False, True])
def test_a_finger_that_is_shut_on_a_tool_clamps_with_the_force_of_the_arm(run, engine, mimics):
    def shut(stage, person):
        column = stage.command_buffer.columns(["lower.position"])
        stage.command_buffer.play(column, np.array([[0.01]]))
        hold_out(stage, person)

    twin = {"extra": '<mimic joint="lower"/>'} if mimics else {"effort": 500}
    robot = beside_hand(effort=300) + finger("lower", -0.08, 1) + finger("upper", -0.06, -1, **twin)
    tool = rod(np.add(HAND, (0, 0, 0.09)), "0.02 0.02 0.02").replace(
        "<collision", "<inertial><mass>0.5</mass></inertial><collision"
    )
    options = {"scenery": table() + tool, "begin": shut, "drives": [JointDrive("lower")]}
    trace = run(robot, (0.05, 1.5), engine=engine, **options)
    assert trace[CLAMPING][-30:] == pytest.approx(300, rel=0.02)
    assert SAFE.judge(trace).verdict == "failed"


@both_engines
@pytest.mark.parametrize("room", [0, 0.01])
def test_a_weak_joint_gives_only_to_the_end_of_its_range(run, engine, room):
    weak = finger("weak", -0.08, 1, limits=f'lower="-1" upper="{room}"')
    position = joint("weak").position
    robot = beside_hand(effort=300) + weak
    trace = run(robot, (0.05, 2), scenery=table(), engine=engine, reads=[position])
    assert trace[CLAMPING][-30:] == pytest.approx(300, rel=0.02)
    assert trace[position].max() == pytest.approx(room, abs=1.5e-3)
    assert (np.abs(trace[CLAMPING] - 40) < 2).sum() >= room * 1500


@both_engines
@pytest.mark.parametrize(("sunk", "grasps"), [(0.01, False), (0.01, True), (-0.001, False)])
def test_a_tool_clamps_a_hand_that_was_already_at_it(run, engine, sunk, grasps):
    def take(stage, person):
        hold_out(stage, person)
        if grasps:
            stage[person].grasp("left_hand", "tool")

    tool = rod(np.add(HAND, (0, 0, 0.06 - sunk)), "0.1 0.1 0.04")
    robot = ram(np.add(HAND, (0, 0, 0.08 - sunk)), (0, 0, -1), effort=200)
    trace = run(robot, (0.008, 1.5), scenery=table() + tool, engine=engine, begin=take)
    assert trace[CLAMPING].max() == pytest.approx(200, rel=0.1)
    assert SAFE.judge(trace).verdict == "failed"


def test_a_hand_that_comes_to_take_the_robots_tool_meets_no_force(run):
    tool, hand = rod(np.add(HAND, (0, 0.05, 0)), "0.02 0.1 0.02"), frame("left_hand")
    trace = run(at_hand(0.06), (0, 0.1), scenery=tool, reads=[hand.x, hand.distance_to("tool")])
    assert trace[hand.distance_to("tool")][-1] < -0.03
    assert trace[hand.x][-1] == pytest.approx(HAND[0])
    assert not trace[IMPACT].any()


def test_a_bench_that_reads_no_force_has_no_contact(tmp_path, run):
    run(at_chest(), (0, 0.01), begin=None)
    world = World(load_scene(tmp_path / "cell.sdf"), "mujoco", SLIDE.position.needs.probes, [])
    assert not world._contacts
    assert not world._geometry.recorders


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: impact_force("person", "robot"), "name the robot first"),
        (lambda: impact_force("robot", "block"), "block/top is no person's"),
        (lambda: impact_force("robot", "person", moving_mass=0), "moving_mass is a number"),
        (lambda: impact_force("robot", "person", limits={"hnad": 1}), "hand"),
        (lambda: impact_force("robot", "person", limits={"hand": 100}), "is a BodyRegion"),
        (lambda: BodyRegion(float("nan"), 1, 1), "finite numbers"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(run, make, message):
    with pytest.raises(InputError, match=message):
        run(at_chest(), scenery=table(), reads=[make()], begin=None)
