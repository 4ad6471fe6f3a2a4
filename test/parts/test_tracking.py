from itertools import pairwise
from math import dist

import numpy as np
import pytest
from rehearsal import messages, rehearse

from cdv_bench import BodyTracker, Channel, Person, Range, frame, signal
from cdv_bench.core.errors import InputError
from cdv_bench.parts.tracking.keypoints import KEYPOINTS
from cdv_bench.parts.tracking.messages import ids_list
from cdv_bench.scene.pose import Pose

MARKERS, POSES = "visualization_msgs/msg/MarkerArray", "geometry_msgs/msg/PoseArray"
FRAMES = "tf2_msgs/msg/TFMessage"
FIRST, SECOND = Person("first"), Person("second")


def box(size, pose="0 0 0"):
    shape = f"<geometry><box><size>{size}</size></box></geometry>"
    return f'<collision name="box"><pose>{pose} 0 0 0</pose>{shape}</collision>'


# The camera looks along the world's y from within its housing, at a height of 1 m.
WORLD = f"""<sdf version="1.9"><world name="cell">
<include><uri>model://floor</uri></include>
<include><uri>model://person</uri><name>first</name><pose>0 3 0 0 0 -1.2</pose></include>
<include><uri>model://person</uri><name>second</name><pose>-1.5 3.6 0 0 0 0</pose></include>
<model name="rig"><static>true</static><pose>0 0 1 0 0 1.5707963</pose>
  <link name="housing">{box("0.1 0.1 0.1")}</link><link name="camera"/>RIG
</model>SCENE</world></sdf>"""
PILLAR = f'<link name="pillar">{box("0.7 0.1 3", "1.2 2 0")}</link>'


@pytest.fixture
def track(tmp_path):
    def track(type=MARKERS, people=(FIRST,), rig="", scene="", play=(), **options):
        scene = scene and f'<model name="thing"><static>true</static>{scene}</model>'
        (tmp_path / "cell.sdf").write_text(WORLD.replace("RIG", rig).replace("SCENE", scene))
        tracker = BodyTracker("bodies", "camera", people, **{"rate": 20} | options)
        play = {"seconds": 0.2, "draws": {"bodies.seed": 1}, **dict(play)}
        channels = [Channel("bodies", "/bodies", type, "input")]
        parts = dict.fromkeys([*people, SECOND, tracker])
        return rehearse(*parts, channels=channels, scene=tmp_path / "cell.sdf", **play)[1]

    return track


def pictures(trace):
    """For each message, each body's keypoints."""
    found = []
    for _, message in messages(trace, "bodies"):
        found.append(bodies := {})
        for marker in message["markers"]:
            place = tuple(marker["pose"]["position"].values())
            bodies.setdefault(marker["ns"], {})[marker["text"]] = place
    return found


def pose(position, orientation):
    return Pose(*map(position.get, "xyz"), *map(orientation.get, "wxyz"))


def walking(*target, seconds=5):
    return {"script": lambda stage: stage[FIRST].walk(target, 1.0), "seconds": seconds}


@pytest.mark.parametrize("engine", ["mujoco", pytest.param("gazebo", marks=pytest.mark.gazebo)])
def test_keypoints_follow_the_joints_of_a_person_of_any_height(track, engine):
    tall, elbow = Person("first", height=Range(1.5, 1.9)), frame("first/left_forearm").position
    play = {
        "script": lambda stage: stage[tall].walk((1, 3), 1.0),
        "draws": {"first.height": 1.9},
        "reads": elbow,
        "seconds": 1,
        "engine": engine,
    }
    trace = track(people=[tall], frame="world", play=play)
    body = pictures(trace)[15]["b1"]
    assert tuple(body) == KEYPOINTS
    assert body["l_elbow"] == pytest.approx([part.evaluate(trace)[75] for part in elbow])
    assert dist(body["l_elbow"], body["l_wrist"]) == pytest.approx(0.146 * 1.9)
    assert body["torso"] == pytest.approx(np.mean([body["l_shoulder"], body["r_shoulder"]], 0))


def test_poses_are_from_the_cameras_point_of_view(track):
    message = messages(track(POSES, keypoints=["head"]), "bodies")[0][1]
    (head,) = (pose(**found) for found in message["poses"])
    assert message["header"] == {"stamp": 0.0, "frame_id": "camera"}
    assert head[:3] == pytest.approx((3, 0, 0.55), abs=1e-4)
    assert head.rpy == pytest.approx((0, 0, -1.2 - np.pi / 2), abs=1e-4)


def test_rep_155_frames_hang_from_the_body_and_give_the_same_poses(track):
    message = messages(track(FRAMES), "bodies")[0][1]
    root, *limbs = message["transforms"]
    assert (root["header"]["frame_id"], root["child_frame_id"]) == ("camera", "body_b1")
    assert [limb["child_frame_id"] for limb in limbs] == [f"{name}_b1" for name in KEYPOINTS[1:]]
    assert {limb["header"]["frame_id"] for limb in limbs} == {"body_b1"}
    direct = messages(track(POSES), "bodies")[0][1]["poses"][1:]
    for limb, expected in zip(limbs, direct, strict=True):
        chained = pose(*root["transform"].values()) @ pose(*limb["transform"].values())
        assert chained == pytest.approx(pose(**expected))
    assert ids_list(message)["ids"] == ["b1"]


@pytest.mark.parametrize(
    "hiding",
    [
        {"scene": f'<link name="desk">{box("2 0.1 0.7", "0 2.5 0.35")}</link>'},
        {"rig": f'<link name="arm">{box("0.05 1 0.3", "1 0 -0.27")}</link>'},
    ],
)
def test_the_scene_and_the_cameras_own_model_each_hide_the_legs(track, hiding):
    body = pictures(track(**hiding))[0]["b1"]
    assert set(KEYPOINTS) - set(body) == {"l_knee", "r_knee", "l_ankle", "r_ankle"}


def test_what_is_outside_the_field_of_view_is_left_out(track):
    body = pictures(track(field_of_view=(1.5, 0.4)))[0]["b1"]
    assert set(KEYPOINTS) - set(body) == {"l_ankle", "r_ankle"}
    assert len(pictures(track(people=[FIRST, SECOND], field_of_view=(0.5, 1.0)))[0]) == 1


def test_what_is_behind_someone_hides_nothing(track):
    wall = f'<link name="wall">{box("9 0.1 9", "0 3.4 0")}</link>'
    assert tuple(pictures(track(scene=wall))[0]["b1"]) == KEYPOINTS


@pytest.mark.parametrize("depths", [{"range_max": 2.5}, {"range_min": 3.5}])
def test_nobody_is_seen_outside_its_range(track, depths):
    assert pictures(track(**depths))[0] == {}


def test_one_person_hides_another(track):
    play = {"script": lambda stage: stage[SECOND].walk((0, 3.6), 1.5), "seconds": 2}
    found = pictures(track(people=[SECOND, FIRST], play=play))
    assert len(found[0]["b1"]) == len(found[-1]["b2"]) == len(KEYPOINTS)
    assert not {"body", "torso", "head"} & set(found[-1].get("b1", ()))


@pytest.mark.parametrize(("memory", "after"), [(0.1, "b2"), (3.0, "b1")])
def test_a_track_that_is_lost_for_long_comes_back_with_a_new_id(track, memory, after):
    trace = track(scene=PILLAR, memory=memory, field_of_view=(2, 1.2), play=walking(3, 3))
    ids = [list(bodies) for bodies in pictures(trace)]
    assert [now for before, now in pairwise([None, *ids]) if now != before] == [["b1"], [], [after]]


def test_a_late_message_has_the_stamp_and_the_pose_of_its_picture(track):
    prompt, late = (track(latency=lag, play=walking(1, 3, seconds=1)) for lag in (0, 0.12))
    arrival, message = messages(late, "bodies")[10]
    assert (arrival, message) == (0.62, messages(prompt, "bodies")[10][1])


def test_noise_has_its_sigma_and_follows_the_seed(track):
    def points(seed):
        trace = track(noise=0.02, play={"draws": {"bodies.seed": seed}, "seconds": 2})
        return np.array([list(bodies["b1"].values()) for bodies in pictures(trace)])

    assert points(1).std(axis=0).mean() == pytest.approx(0.02, rel=0.1)
    assert (points(1) == points(1)).all()
    assert (points(1) != points(2)).any()


def test_each_person_is_lost_for_about_the_share_and_apart_from_the_others(track):
    trace = track(POSES, [FIRST, SECOND], lost=0.3, rate=5, play={"seconds": 100})
    bodies = signal("bodies.bodies").evaluate(trace)
    assert bodies.mean() == pytest.approx(2 * 0.7, abs=0.1)
    assert set(bodies) == {0, 1, 2}


@pytest.mark.parametrize(("swaps", "walker"), [(0, "b1"), (1, "b2")])
def test_people_who_meet_may_leave_with_each_others_ids(track, swaps, walker):
    options = {"frame": "world", "memory": 9, "play": walking(-2.5, 3, seconds=3.5)}
    trace = track(people=[FIRST, SECOND], swaps=swaps, **options)
    assert pictures(trace)[-1][walker]["body"][0] == pytest.approx(-2.5)
    assert signal("bodies.swapped").evaluate(trace)[-1] == swaps


@pytest.mark.ros
@pytest.mark.parametrize("type", [MARKERS, POSES])
def test_its_messages_fit_their_ros_types(track, type):
    from rclpy.serialization import deserialize_message, serialize_message

    from cdv_bench.ros.interfaces import interface
    from cdv_bench.ros.messages import encoder, to_plain

    sent, cls = messages(track(type), "bodies")[1][1], interface(type)
    arrived = to_plain(deserialize_message(serialize_message(encoder(cls)(sent, 0)), cls))
    if type == POSES:
        assert arrived == sent
    else:
        assert [m["pose"] for m in arrived["markers"]] == [m["pose"] for m in sent["markers"]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"field_of_view": (87, 58)}, "radians"),
        ({"keypoints": ["l_writs"]}, "mean 'l_wrist'"),
        ({"swaps": 5}, "from 0 to 1"),
        ({"noise": -1}, "from 0 up"),
        ({"range_max": 0.1}, "range_min"),
        ({"frame": "wrold"}, "unknown link"),
        ({"type": "std_msgs/msg/String"}, "PoseArray"),
    ],
)
def test_an_impossible_tracker_is_refused_at_its_line(track, options, cause):
    with pytest.raises(InputError, match=rf"test_tracking.py:\d+: .*{cause}"):
        track(**options)
