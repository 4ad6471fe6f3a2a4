import numpy as np
import pytest
from rehearsal import rehearse
from sensor_yard import block
from table_operator import ENGINES

from cdv_bench import (
    ArmStart,
    BaseStart,
    Channel,
    Crowd,
    DiffDrive,
    ForwardPositionServo,
    Person,
    frame,
    joint,
)
from cdv_bench.core.errors import InputError

CHANNELS = [Channel("go", "/go", "std_msgs/Float64MultiArray", "output")]
SOLID = """<inertial><mass value="1"/>
  <inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/></inertial>
  <collision><geometry><box size="0.2 0.2 0.2"/></geometry></collision>"""
# Two boxes slide along x. The upper one rides clear above a wall that stops the lower at 0.8.
SLIDES = f"""<robot name="r"><link name="rail"/>
<link name="low">{SOLID}</link><link name="high">{SOLID}</link>
<joint name="a" type="prismatic"><parent link="rail"/><child link="low"/><axis xyz="1 0 0"/>
  <limit lower="-1" upper="1" effort="500" velocity="1"/></joint>
<joint name="b" type="prismatic"><parent link="rail"/><child link="high"/><axis xyz="0 0 1"/>
  <origin xyz="0 0 1"/><limit lower="-1" upper="0.5" effort="500" velocity="1"/></joint></robot>"""
WORLD = """<sdf version="1.9"><world name="w">
<include><uri>r.urdf</uri><name>robot</name><pose>0 0 1 0 0 0</pose><static>true</static></include>
<model name="wall"><static>true</static><pose>1 0 1 0 0 0</pose><link name="l"><collision name="c">
<geometry><box><size>0.2 1 1</size></box></geometry></collision></link></model></world></sdf>"""


def start_of(folder, a, b, anywhere=True, engine="mujoco", world=WORLD, others=(), **options):
    """Where the joints are, which must hold for the whole test, and the gap to the wall."""
    (folder / "r.urdf").write_text(SLIDES)
    (folder / "w.sdf").write_text(world)
    parts = ArmStart(["a", "b"], **options), ForwardPositionServo("go", ["a", "b"], start=[0.1, 0])
    reads = [joint("a").position, joint("b").position, frame("robot").distance_to("wall")]
    draws = {"arm.starts_anywhere": anywhere, "a.start": a, "b.start": b}
    scene = {"scene": folder / "w.sdf", "engine": engine, "seconds": 0.3}
    trace = rehearse(*parts, *others, channels=CHANNELS, reads=reads, draws=draws, **scene)[1]
    values = np.array([read.evaluate(trace) for read in reads])
    assert np.ptp(values, axis=1).max() < 1e-3
    return values[:, 0].tolist()


@pytest.mark.parametrize("engine", ENGINES)
def test_an_arm_starts_at_rest_anywhere_within_its_limits(tmp_path, engine):
    assert start_of(tmp_path, -1, 1, engine=engine)[:2] == pytest.approx([-1, 0.5], abs=0.03)


def test_the_simplest_draws_are_the_usual_start(tmp_path):
    assert start_of(tmp_path, 1, 1, anywhere=False)[:2] == pytest.approx([0.1, 0])
    assert start_of(tmp_path, 0, 0)[:2] == pytest.approx([0.1, 0])
    assert start_of(tmp_path, -1, 1, within=0.2)[:2] == pytest.approx([-0.1, 0.2], abs=0.01)


def test_an_arm_starts_clear_of_scenery_and_of_itself(tmp_path):
    assert 0.02 <= start_of(tmp_path, 1, 0)[2] < 0.12
    assert -0.78 <= start_of(tmp_path, 0, -1)[1] < -0.68


@pytest.mark.parametrize("slip", [{"chance": 0}, {"within": 0}, {"clearance": -1}])
def test_a_start_that_could_never_differ_is_refused(slip):
    with pytest.raises(InputError, match="above 0"):
        ArmStart(["a"], **slip)


def test_a_crowd_is_in_nobodys_way_before_it_has_been_given_its_places(tmp_path):
    crowd = Crowd(1, wanders=False)
    assert start_of(tmp_path, -0.1, 0, others=[crowd])[0] == pytest.approx(-0.008, abs=1e-3)


def test_an_arm_starts_clear_of_a_person_at_the_height_that_they_have_in_the_test(tmp_path):
    person = "<uri>model://person</uri><name>wall</name><pose>1 0 0 0 0 1.57</pose>"
    world = WORLD.partition("<model")[0] + f"<include>{person}</include></world></sdf>"
    options = {"world": world, "others": [Person("wall", height=2.4)], "clearance": 0.05}
    assert start_of(tmp_path, 0.5, 0, **options)[2] >= 0.05


def test_a_base_starts_on_any_tile_of_its_floor_and_never_beyond_them(tmp_path):
    tiles = "".join(block(f"tile{x}", "2 2 0.1", f"{x} 0 -0.05") for x in (-2, 0, 2))
    robot = "<include><uri>model://courier</uri><name>robot</name><pose>0 0 0.1 0 0 0</pose>"
    (world := tmp_path / "w.sdf").write_text(
        f'<sdf version="1.9"><world name="w">{robot}</include>{tiles}</world></sdf>'
    )
    parts = BaseStart(), DiffDrive("v", "left_wheel", "right_wheel", radius=0.1, separation=0.4)
    channels, reads = [Channel("v", "/v", "geometry_msgs/Twist", "output")], frame("robot").position

    def place(share):
        draws = {"robot.starts_anywhere": True, "robot.start": share, "robot.yaw": 1.0}
        stage, trace = rehearse(
            *parts, channels=channels, reads=reads, draws=draws, scene=world, seconds=0.3
        )
        assert stage.error is None
        return [abs(read.evaluate(trace)[0]) for read in reads[:2]]

    x, y = np.max([place(share) for share in np.linspace(0, 0.99, 8)], axis=0)
    assert 1.2 < x < 3  # the tile that it usually stands on ends at 1
    assert y < 1
