"""The whole body of `model://person`, measured from the world's own state."""

from math import inf, pi

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from rehearsal import rehearse

from cdv_bench import Choice, Part, Person, Range, frame
from cdv_bench.core.errors import InputError
from cdv_bench.core.files import shipped
from cdv_bench.engines.probes import PoseProbe
from cdv_bench.engines.world import World
from cdv_bench.parts.body.skeleton import LINKS, REST, SIDES
from cdv_bench.scene.pose import Pose
from cdv_bench.scene.scene import load_scene
from cdv_bench.sim.stage import Rig, Stage

PERSON = Person("person", height=Range(1.4, 2.0))
STEP = 0.01


@pytest.fixture(scope="module")
def act(tmp_path_factory):
    """Runs a script for someone at the origin, always in one world, and gives their `Tracks`."""
    person = "<include><uri>model://person</uri></include>"
    scene = world_with(tmp_path_factory.mktemp("body"), person)
    world = World(scene, "mujoco", [*map(PoseProbe, LINKS)], PERSON.drives)

    def run(script, height=1.65):
        def perform():
            script(stage[PERSON], stage)
            stage.sleep(0.05)
            stage.finish()

        stage = Stage(Rig(world, 10**7, [], []), [PERSON], {"person.height": height}, 60.0)
        stage.start_parts()
        stage.spawn(perform)
        trace = stage.run()
        stage.clock.halt()
        if stage.clock.failed:
            raise stage.clock.failed.error
        return Tracks(trace)

    return run


class Tracks:
    def __init__(self, trace):
        self.poses = {
            link: np.column_stack([trace.signals[name] for name in PoseProbe(link).columns])
            for link in LINKS
        }

    def __getitem__(self, link):
        return self.poses[link][:, :3]

    def speed(self, link):
        return np.linalg.norm(np.diff(self[link], axis=0), axis=1) / STEP

    def within(self, link, vectors):
        """Vectors of the world, in a link's axes."""
        w, axis = self.poses[link][:, 3:4], -self.poses[link][:, 4:]
        twice = 2 * np.cross(axis, vectors)
        return vectors + w * twice + np.cross(axis, twice)


def degrees_between(first, second):
    cosine = (first * second).sum(-1) / np.linalg.norm(first, axis=-1)
    return np.degrees(np.arccos((cosine / np.linalg.norm(second, axis=-1)).clip(-1, 1)))


def check_anatomy(body, height):
    """The fractions of stature are Drillis and Contini's."""
    for side, out in zip(SIDES, (1, -1), strict=True):
        for base, names, shares, most, middle, cone in (
            (
                "torso",
                ("upper_arm", "forearm", "hand"),
                (0.186, 0.1824),
                145,
                (74, 62 * out, -26),
                110,
            ),
            ("pelvis", ("thigh", "shin", "foot"), (0.245, 0.246), 150, (50, 0, -86.6), 70),
        ):
            root, joint, end = (body[f"{side}_{name}"] for name in names)
            for name, bone, share in zip(names, (joint - root, end - joint), shares, strict=False):
                along = body.within(f"{side}_{name}", bone)
                assert abs(along - (0, 0, -share * height)).max() < 2e-4
            assert np.ptp(body.within(base, root - body[base]), axis=0).max() < 1e-5
            assert degrees_between(joint - root, end - joint).max() < most + 0.1
            ahead = body.within(f"{side}_{names[0]}", end - joint)
            assert abs(ahead[:, 1]).max() < 1e-5  # a hinge
            assert (ahead[:, 0] * (1 if base == "torso" else -1)).min() > 0  # that bends one way
            assert (
                degrees_between(body.within(base, end - root), np.array(middle)).max() < cone + 0.2
            )
    assert np.ptp(body.within("torso", body["head"] - body["torso"]), axis=0).max() < 1e-5
    spine = body.within("pelvis", body["neck"] - body["torso"])
    assert degrees_between(spine, np.array([0, 0, 1])).max() < 45.1
    assert min(body[link][:, 2].min() for link in LINKS) > -0.02


def between(low, high):
    return st.integers(0, 1000).map(lambda share: low + (high - low) * share / 1000)


_spot = st.tuples(between(-1.5, 1.5), between(-1.5, 1.5))
_point = st.tuples(between(-1.0, 1.0), between(-1.0, 1.0), between(0.1, 1.9))
_hand = st.sampled_from(["left_hand", "right_hand"])
_action = st.one_of(
    st.tuples(st.just("reach"), _hand, _point),
    st.tuples(st.just("reach"), _hand, _point),
    st.tuples(st.just("walk"), st.lists(_spot, min_size=1, max_size=3)),
    st.tuples(st.just("turn"), _spot),
    st.tuples(st.just("crouch"), between(0, 1)),
    st.tuples(st.just("sit"), between(0.3, 0.6)),
    st.tuples(st.sampled_from(["lie_down", "stand_up"])),
)
_other = st.one_of(
    st.tuples(st.just("look"), _point),
    st.tuples(st.sampled_from(["fall", "stop"])),
)


def perform_all(actions, speed):
    """Each action is given a share of its time before the next begins."""

    def script(person, stage):
        for (name, *arguments), share in actions:
            options = {} if name == "stop" else {"wait": False}
            options |= {} if name in ("stop", "look", "fall") else {"speed": speed}
            try:
                seconds = getattr(person, name)(*arguments, **options) or 0.0
            except InputError as error:
                assert "unreachable" in str(error)  # noqa: PT017
                continue
            stage.sleep(seconds * share)
            if name == "reach" and share == 1 and stage.command_buffer.remaining:
                assert person.position(arguments[0]) == pytest.approx(arguments[1], abs=1e-3)

    return script


def actions_of(kinds):
    return st.lists(st.tuples(kinds, st.sampled_from([1, 1, 0, 0.3, 0.7])), min_size=1, max_size=5)


EXAMPLES = settings(max_examples=100, deadline=None, derandomize=True)


@EXAMPLES
@given(actions_of(_action | _other), between(0.5, 2.0), between(1.4, 2.0))
def test_limbs_keep_their_lengths_and_ranges_whatever_is_asked(act, actions, speed, height):
    check_anatomy(act(perform_all(actions, speed), height), height)


@EXAMPLES
@given(actions_of(_action), between(0.4, 2.0), between(1.4, 2.0))
def test_no_limb_outruns_the_asked_speed_by_more_than_a_gait_does(act, actions, speed, height):
    body = act(perform_all(actions, speed), height)
    ratios = {link: body.speed(link).max() / speed for link in LINKS}
    assert max(ratios.values()) < 3.5, max(ratios, key=ratios.get)


def test_the_model_file_stands_as_the_skeleton_does_at_rest():
    links = load_scene(shipped("worlds/table.sdf")).links
    for link, pose in zip(LINKS, REST, strict=True):
        assert links[f"person/{link}"].pose == pytest.approx(pose, abs=1e-6)


def test_a_far_target_is_met_by_leaning_then_stepping_and_a_near_one_brings_them_back(act):
    def reach(x):
        return act(lambda person, _: person.reach("right_hand", (x, -0.2, 1.1), 0.8))

    near, leaning, stepping = reach(0.4), reach(0.7), reach(1.6)
    assert near.speed("head").max() < 1e-3
    assert leaning["head"][-1, 0] > 0.15
    assert leaning.speed("left_foot").max() < 1e-3
    assert min(stepping[f"{side}_foot"][-1, 0] for side in SIDES) > 0.6
    for body in (near, leaning, stepping):
        assert body.speed("right_hand").max() == pytest.approx(0.8, abs=0.01)

    def there_and_back(person, _):
        rest = person.position("right_hand")
        person.reach("right_hand", (-1.0, 1.0, 0.5), 1.0)
        person.reach("right_hand", rest, 1.0)

    body = act(there_and_back)
    assert np.array([body[link][-1] for link in LINKS]) == pytest.approx(REST[:, :3], abs=1e-3)


def test_a_hand_stays_where_it_was_put_while_the_other_makes_them_lean(act):
    def script(person, _):
        person.reach("left_hand", (0.4, 0.2, 1.0), 1.0)
        person.reach("right_hand", (0.75, -0.2, 1.1), 1.0)

    body = act(script)
    assert body["head"][-1, 0] > 0.15
    assert body["left_hand"][-1] == pytest.approx((0.4, 0.2, 1.0), abs=1e-4)


def test_what_a_tall_person_reaches_is_an_error_for_a_short_one(act):
    def script(person, _):
        person.reach("left_hand", (0.2, 0.2, 2.05), 1.0)

    assert act(script, 1.9)["left_hand"][-1] == pytest.approx((0.2, 0.2, 2.05), abs=1e-4)
    with pytest.raises(InputError, match=r"test_body.py:\d+: .* unreachable .* 1.50 m tall"):
        act(script, 1.5)


@pytest.mark.parametrize("order", [1, -1])
def test_a_walker_meets_a_target_on_the_way_without_breaking_stride(act, order):
    def script(person, stage):
        motions = [
            lambda: person.walk((4.0, 0.0), 1.0, wait=False),
            lambda: person.reach("right_hand", (2.0, -0.4, 1.2), 1.0, wait=False),
        ]
        for motion in motions[::order]:
            motion()
        stage.sleep(5.0)

    body = act(script)
    assert np.linalg.norm(body["right_hand"] - (2.0, -0.4, 1.2), axis=1).min() < 1e-4
    assert body.speed("torso")[50:360] == pytest.approx(1.0, abs=0.01)


def test_walking_feet_take_turns_and_the_one_on_the_floor_does_not_slide(act):
    body = act(lambda person, _: person.walk((5.0, 0.0), 1.2))
    left, right = (abs(np.diff(body[f"{side}_foot"][:, 0])) for side in SIDES)
    assert np.minimum(left, right).max() < 5e-4  # one lands and the other lifts within a step
    lead = body["left_foot"][:, 0] - body["right_foot"][:, 0]
    assert (lead.min(), lead.max()) == pytest.approx((-0.57, 0.57), abs=0.03)
    swing = body["right_hand"][:, 0] - body["left_hand"][:, 0]
    assert np.corrcoef(lead, swing)[0, 1] > 0.95


def test_a_walk_follows_a_route_and_one_that_replaces_it_keeps_the_pace(act):
    def script(person, stage):
        person.walk([(2, 0), (2, 2), (9, 2)], 1.0, wait=False)
        stage.sleep(5.0)
        person.walk(np.linspace((3.2, 2), (5, 2), 50), 1.0)

    body = act(script)
    for corner in ((2, 0), (2, 2), (5, 2)):
        assert np.linalg.norm(body["pelvis"][:, :2] - corner, axis=1).min() < 0.08
    assert body.speed("pelvis")[450:650] == pytest.approx(1.0, abs=0.05)


@pytest.mark.parametrize(
    ("motion", "posture", "head"),
    [
        ("crouch", "crouching", 1.0),
        ("sit", "sitting", 1.22),
        ("lie_down", "lying", 0.15),
        ("fall", "lying", 0.15),
    ],
)
def test_people_get_down_and_get_up_to_walk(act, motion, posture, head):
    def script(person, _):
        getattr(person, motion)()
        assert (person.posture, person.position("head")[2]) == (
            posture,
            pytest.approx(head, abs=0.02),
        )
        assert person.is_free("torso") == (posture == "crouching")
        person.walk((1, 0), 1.0)

    body = act(script)
    check_anatomy(body, 1.65)
    assert body["head"][-1] == pytest.approx((1, 0, 1.55), abs=1e-4)


def test_someone_turns_to_look_at_what_is_behind_them(act):
    body = act(lambda person, _: person.look((-3, 0.5, 1.55)))
    ahead = Pose(*body.poses["head"][-1]).rotation[:, 0]
    assert degrees_between(ahead, np.array([-3, 0.5, 0])) < 0.1
    assert Pose(*body.poses["torso"][-1]).rpy[2] > 1


@pytest.mark.parametrize("engine", ["mujoco", pytest.param("gazebo", marks=pytest.mark.gazebo)])
def test_distances_and_speeds_follow_the_drawn_height(engine):
    gap, head = frame("person/head").distance_to("floor"), frame("person/head")
    reads = [gap, head.top_speed]

    def script(stage):
        stage[PERSON].look((0.86, 5, 1.9), 1.0)

    for height in (1.5, 2.0):
        draws, radius = {"person.height": height}, 0.1 * height / 1.65
        _, trace = rehearse(
            PERSON, reads=reads, script=script, draws=draws, engine=engine, seconds=1
        )
        assert gap.evaluate(trace) == pytest.approx(height - 2 * radius, abs=1e-4)
        spin = head.top_speed.evaluate(trace).max() / radius
        assert spin == pytest.approx(1.875 * pi / 2, rel=0.02)


def world_with(folder, models):
    path = folder / "world.sdf"
    path.write_text(f'<sdf version="1.9"><world name="w">{models}</world></sdf>')
    return load_scene(path)


def test_rays_see_two_legs_and_the_head_of_someone_tall(tmp_path):
    post = '<model name="{}"><static>true</static><pose>0 0 {} 0 0 0</pose><link name="a"/></model>'
    person = "<include><uri>model://person</uri><pose>2 0 0 0 0 3.1416</pose></include>"
    scene = world_with(tmp_path, person + post.format("low", 0.3) + post.format("high", 1.96))
    world, angles = World(scene, "mujoco", [], PERSON.drives), np.linspace(-0.2, 0.2, 201)
    for scale, heads in ((1.0, 0), (2.0 / 1.65, 1), (1.0, 0)):
        world.reset(scales={"person": scale})
        hits = {name: world.rays(name, angles, 5.0) < inf for name in ("low", "high")}
        assert [np.diff(seen).sum() // 2 for seen in hits.values()] == [2, heads]
        assert angles[hits["low"]].max() * 2 == pytest.approx(0.14 * scale, abs=0.006)


def test_the_whole_body_starts_where_a_part_puts_the_torso():
    class Placed(Part):
        def arrange(self, draws, joints, poses):
            poses["person/torso"] = (3, 1, 1.2, 1, 0, 0, 0)

        def start(self, stage):
            stage[PERSON].reach("left_hand", (3.4, 1.2, 1.2), 1.0, wait=False)

    foot = frame("left_foot")
    _, trace = rehearse(PERSON, Placed(), reads=[foot.y], draws={"person.height": 1.65}, seconds=1)
    assert foot.y.evaluate(trace) == pytest.approx(1.085)


def own_person(folder, **options):
    ball = (
        "<collision name='c'><geometry><sphere><radius>0.1</radius></sphere></geometry></collision>"
    )
    links = f'<link name="trunk">{ball}</link><link name="mitt"><pose>0 1 0 0 0 0</pose></link>'
    scene = world_with(folder, f'<model name="dummy"><static>true</static>{links}</model>')
    person = Person("dummy", links=["trunk", "mitt"], **options)
    stage = Stage(Rig(World(scene, "mujoco", [], person.drives), 10**7, [], []), [person], {}, 30)
    stage.start_parts()
    return stage, stage[person]


def test_the_links_of_a_users_own_model_go_where_they_are_sent(tmp_path):
    stage, dummy = own_person(tmp_path)

    def script():
        dummy.reach("mitt", (0, 2, 0), 1.0)
        dummy.walk((0, 3), 1.0)

    stage.spawn(script)
    stage.run()
    assert [*dummy.position(), *dummy.position("mitt")] == pytest.approx([0, 3, 0, -2, 3, 0])
    with pytest.raises(InputError, match="only model://person changes posture"):
        dummy.sit()
    with pytest.raises(InputError, match="height= is for model://person"):
        own_person(tmp_path, height=1.8)


@pytest.mark.parametrize("height", [175, 0, "tall", Range(150, 190), Choice([1.7, "tall"])])
def test_a_height_that_is_not_in_metres_is_refused(height):
    with pytest.raises(InputError, match=r"test_body.py:\d+: a height is in metres"):
        Person("person", height=height)


def test_they_keep_looking_at_a_point_while_a_reach_makes_them_lean(act):
    def script(person, _):
        person.look((1.0, 0.5, 1.0))
        person.reach("right_hand", (0.75, -0.2, 1.1), 1.0)

    head = Pose(*act(script).poses["head"][-1])
    assert degrees_between(head.rotation[:, 0], np.subtract((1.0, 0.5, 1.0), head[:3])) < 0.1


@pytest.mark.parametrize(
    "motion",
    [
        lambda person: person.walk((0, 0), 1.0),
        lambda person: person.walk((1e6, 0), 1e-6),
        lambda person: person.walk((1, 0), 1e6),
        lambda person: person.reach("left_hand", (1e4, 0, 1), 1e-6),
        lambda person: person.reach("left_hand", (2, 0, 1), 1e6),
        lambda person: person.reach("head", (0.3, 0.1, 1.4), 0.5),
        lambda person: person.look((0, 0, 1.55), 0),
        lambda person: person.look((1, 1, 1), inf),
        lambda person: person.lie_down(1e-6),
    ],
)
def test_motions_at_the_extremes_leave_the_body_whole(act, motion):
    check_anatomy(act(lambda person, _: motion(person)), 1.65)
