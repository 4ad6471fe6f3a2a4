"""People who find their way, a crowd of them, and its encounters with a robot."""

from itertools import combinations
from math import atan2, dist, remainder, tau

import numpy as np
import pytest
from PIL import Image
from rehearsal import messages, rehearse
from table_operator import ENGINES

import cdv_bench as cdv
from cdv_bench.core.errors import InputError
from cdv_bench.cover.judge import Judge
from cdv_bench.generate.seeds import unit
from cdv_bench.parts.ways.site import site_of
from cdv_bench.parts.ways.walker import Corner, Walker

CHANNELS = [cdv.Channel("cmd_vel", "/cmd_vel", "geometry_msgs/Twist", "output")]
BASE = cdv.DiffDrive("cmd_vel", "left_wheel", "right_wheel", radius=0.1, separation=0.4)
ROBOT, ANN, BOB = map(cdv.frame, ("robot", "ann", "bob"))
HOUSE = "<include><uri>model://house</uri></include>"


def include(model, name, x, y, z=0.0, yaw=0.0):
    pose = f"<pose>{x} {y} {z} 0 0 {yaw}</pose>"
    return f"<include><uri>model://{model}</uri><name>{name}</name>{pose}</include>"


def walls(*boxes):
    """Each is from (x, y) to (x, y)."""
    solids = "".join(
        f'<collision name="c{n}"><pose>{(a + c) / 2} {(b + d) / 2} 1 0 0 0</pose>'
        f"<geometry><box><size>{c - a} {d - b} 2</size></box></geometry></collision>"
        for n, (a, b, c, d) in enumerate(boxes)
    )
    return f'<model name="walls"><static>true</static><link name="all">{solids}</link></model>'


@pytest.fixture
def play(tmp_path):
    """The robot starts at the origin, and drives along x at `speed` whatever is in its way.
    A script may steer it by changing the `twist`."""

    def run(models, *parts, speed=0.0, twist=None, **options):
        def drive(port):
            while True:
                port.publish("cmd_vel", twist or {"linear": {"x": speed}})
                port.sleep(0.2)

        models = include("floor", "floor", 0, 0) + include("courier", "robot", 0, 0, 0.1) + models
        world = tmp_path / "world.sdf"
        world.write_text(f'<sdf version="1.9"><world name="w">{models}</world></sdf>')
        return rehearse(BASE, *parts, channels=CHANNELS, controller=drive, scene=world, **options)[
            1
        ]

    return run


def end_of(frame, trace):
    return frame.x.evaluate(trace)[-1], frame.y.evaluate(trace)[-1]


def test_a_walk_goes_round_the_walls_and_furniture_of_a_house(play):
    ann, gap = cdv.Person("ann"), ANN.distance_to("house")

    def script(stage):
        stage[ann].walk((8.0, -2.0), 1.4)
        stage.finish()

    models = HOUSE + include("person", "ann", -0.7, 3.4)
    trace = play(models, ann, reads=[gap, ANN.x], script=script, seconds=20)
    assert end_of(ANN, trace) == pytest.approx((8.0, -2.0), abs=0.01)
    assert gap.evaluate(trace).min() > 0


@pytest.mark.parametrize(
    ("target", "why"), [((3.0, 0.0), "shut or too narrow"), ((2.05, 0.0), "a wall or a piece of")]
)
def test_an_unreachable_place_is_an_error_that_says_why(play, target, why):
    ann = cdv.Person("ann")
    cell = walls((2, -1, 2.1, 1), (4, -1, 4.1, 1), (2, 1, 4.1, 1.1), (2, -1.1, 4.1, -1))
    with pytest.raises(InputError, match=rf"test_crowd.py:\d+: .* is unreachable for ann: .*{why}"):
        play(cell + include("person", "ann", 0, 2), ann, script=lambda s: s[ann].walk(target, 1))


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("attentive", [True, False])
def test_only_a_blind_walker_touches_the_robot_and_nobody_goes_through_it(play, attentive, engine):
    ann, gap = cdv.Person("ann", attentive=cdv.Choice([True, False])), ANN.distance_to(ROBOT)

    def script(stage):
        stage[ann].walk((-2.0, 0.0), 1.2)
        stage.finish()

    options = {"script": script, "draws": {"ann.attentive": attentive}, "engine": engine}
    models = include("person", "ann", 3, 0, yaw=3.14)
    trace = play(models, ann, reads=[gap, ANN.x], seconds=15, **options)
    assert end_of(ANN, trace) == pytest.approx((-2, 0), abs=0.01)
    assert (gap.evaluate(trace).min() > 0) == attentive
    assert np.hypot(ANN.x.evaluate(trace), ANN.y.evaluate(trace)).min() > 0.3


def test_a_blind_walkers_impact_is_read(play):
    ann, force = cdv.Person("ann"), cdv.impact_force(ROBOT, ANN)
    options = {"reads": [force, ANN.x], "script": lambda stage: stage[ann].walk((-2, 0), 1.2)}
    trace = play(include("person", "ann", 2, 0, yaw=3.14), ann, seconds=9, **options)
    assert force.evaluate(trace).max() > 100
    assert ANN.x.evaluate(trace)[-1] == pytest.approx(-2, abs=0.01)


@pytest.mark.parametrize("attentive", [True, False])
def test_two_who_meet_head_on_get_past_each_other(play, attentive):
    people = [cdv.Person(name, attentive=attentive) for name in ("ann", "bob")]

    def script(stage):
        stage[people[0]].walk((5.0, 3.0), 1.3, wait=False)
        stage[people[1]].walk((0.0, 3.0), 1.3, wait=False)

    models = include("person", "ann", 0, 3) + include("person", "bob", 5, 3, yaw=3.14)
    trace = play(models, *people, reads=[ANN.x, BOB.x], script=script, seconds=10)
    nearest = ANN.range_to(BOB).evaluate(trace).min()
    assert nearest > 0.5 if attentive else 0.3 < nearest < 0.45
    assert (*end_of(ANN, trace), *end_of(BOB, trace)) == pytest.approx((5, 3, 0, 3), abs=0.01)


def test_someone_gives_up_when_the_robot_stands_in_the_only_door(play):
    ann = cdv.Person("ann", attentive=True)
    room = walls((-3, -2, 0, -0.5), (-3, 0.5, 0, 2), (-3.1, -2, -3, 2))
    options = {"reads": [ANN.x], "script": lambda stage: stage[ann].walk((-2, 0), 1.0)}
    trace = play(room + include("person", "ann", 3, 0, yaw=3.14), ann, seconds=10, **options)
    assert [value for _, value in messages(trace, "gave_up")] == [[-2, 0]]
    assert ANN.x.evaluate(trace).min() > 0.55


def drawn(part, seed):
    return {name: domain.pick(unit(f"{seed}/{name}")) for name, domain in part.draws.items()}


def test_a_crowd_wanders_a_house_and_keeps_out_of_its_walls_and_of_each_other(play):
    crowd = cdv.Crowd(4, wanders=True, height=cdv.Range(1.5, 1.9))
    frames = [cdv.frame(person.model) for person in crowd.people]
    gap = cdv.frame(*(f"{frame.name}/torso" for frame in frames)).distance_to("house")
    options = {"reads": [gap, *(frame.x for frame in frames)], "draws": drawn(crowd, 1)}
    trace = play(HOUSE, crowd, seconds=30, **options)
    tracks = [np.array([frame.x.evaluate(trace), frame.y.evaluate(trace)]) for frame in frames]
    assert gap.evaluate(trace).min() > 0
    assert min(np.hypot(*(a - b)).min() for a, b in combinations(tracks, 2)) > 0.28
    for x, y in tracks:
        assert np.hypot(x[0], y[0]) >= 2
        assert np.hypot(np.diff(x), np.diff(y)).sum() > 5
        assert max(abs(x - 4).max() - 6, abs(y).max() - 4) < 0
    assert play(HOUSE, crowd, seconds=30, **options).digest() == trace.digest()


def test_a_crowd_that_does_not_fit_is_refused(play):
    cell = walls((-1.1, -1, -1, 1), (1, -1, 1.1, 1), (-1, 1, 1, 1.1), (-1, -1.1, 1, -1))
    with pytest.raises(InputError, match="no room for walker1"):
        play(cell, cdv.Crowd(1))


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (lambda: cdv.Crowd(0), "1 to 50 people"),
        (lambda: cdv.Crowd(pace=cdv.Range(0, 1)), "pace is above zero"),
        (lambda: cdv.Crowd(attentive=cdv.Range(0, 1)), "True, False or a Choice"),
        (lambda: cdv.Encounters(cdv.Crowd(), kinds=["head on"]), "mean 'head-on'"),
    ],
)
def test_mistakes_in_a_crowd_are_named(declare, words):
    with pytest.raises(InputError, match=words):
        declare()


SETTINGS = {
    "head-on": "",
    "crossing": "",
    "overtaking": "",
    "blind corner": walls((1, 0.7, 4, 0.8), (3.9, 0.7, 4, 3)),
    "doorway": walls((4, 0.5, 4.1, 4), (4, -4, 4.1, -0.5)),
}


def met(play, models, kind, speed, seed=0):
    crowd = cdv.Crowd(2, wanders=False, attentive=False)
    encounters = cdv.Encounters(crowd)

    def script(stage):
        stage[encounters].meet(kind, 1.0, 0.0, 0.0)
        stage.finish()

    options = {"script": script, "draws": drawn(crowd, seed), "speed": speed, "seconds": 40}
    judge = Judge([], encounters.coverage)
    judge.feed(trace := play(models, crowd, encounters, **options))
    return [value for _, value in messages(trace, "encounter")], judge.finish()


def test_a_wandering_crowd_does_not_keep_a_test_open(play):
    def script(stage):
        stage.sleep(1.0)
        assert stage[crowd.people[0]].is_walking
        assert not stage.is_busy()

    play("", crowd := cdv.Crowd(1, wanders=True), script=script, draws=drawn(crowd, 0), seconds=2)


def test_a_drawn_place_is_on_the_free_floor_that_a_person_can_reach(play):
    ann, place = cdv.Person("ann"), cdv.Place()
    cell = walls((2, -1, 2.1, 1), (5, -1, 5.1, 1), (2, 1, 5.1, 1.1), (2, -1.1, 5.1, -1))
    spots = []

    def script(stage):
        spots.extend(stage[ann].place(place.at(share)) for share in np.linspace(0, 1, 200))

    play(cell + include("person", "ann", 3, 0), ann, script=script, seconds=0.1)
    assert len(set(spots)) == 200
    assert np.min(spots, axis=0) == pytest.approx((2.55, -0.55), abs=0.06)
    assert np.max(spots, axis=0) == pytest.approx((4.55, 0.55), abs=0.06)


@pytest.mark.parametrize("kind", SETTINGS)
def test_each_encounter_is_brought_about_and_covered(play, kind):
    kinds, findings = met(play, SETTINGS[kind], kind, 0.4)
    assert kind in kinds
    assert f"{kind}/blind" in str(findings)
    assert f"{kind}/attentive" not in str(findings)


@pytest.mark.parametrize(
    ("kind", "speed"), [("doorway", 0.4), ("blind corner", 0.4), ("head-on", 0)]
)
def test_an_encounter_that_cannot_happen_is_not_covered(play, kind, speed):
    assert kind not in met(play, "", kind, speed)[0]


def steer(stage, twist, route):
    """It turns on the spot at each place, so its line tells nothing of where it goes next."""
    for x, y in route:
        while dist((pose := stage.world.pose_of("robot"))[:2], (x, y)) > 0.2:
            off = remainder(atan2(y - pose.y, x - pose.x) - 2 * atan2(pose[6], pose[3]), tau)
            twist.update(linear={"x": 0.5 * (abs(off) < 0.5)}, angular={"z": 2 * off})
            stage.sleep(0.2)
    stage.finish()


def met_on_the_way(play, models, kind, route, attentive):
    """The kinds that happened, and the greatest speed of anyone's trunk."""
    crowd, twist = cdv.Crowd(3, attentive=attentive, wanders=False), {}
    encounters = cdv.Encounters(crowd, patience=30)
    frames = [cdv.frame(person.model) for person in crowd.people]

    def script(stage):
        stage.spawn(steer, stage, twist, route)
        stage[encounters].meet(kind, 1.0, 0.3, 0.0)
        assert not stage[crowd].engaged
        stage.finish()

    options = {"script": script, "draws": drawn(crowd, 0), "reads": [one.x for one in frames]}
    trace = play(models, crowd, encounters, twist=twist, seconds=30, **options)
    steps = [np.hypot(*np.diff([one.x.evaluate(trace), one.y.evaluate(trace)])) for one in frames]
    return [value for _, value in messages(trace, "encounter")], np.max(steps) / 0.01


@pytest.mark.parametrize("attentive", [True, False])
@pytest.mark.parametrize(
    ("kind", "route"),
    [
        ("doorway", [(4.4, 0), (4.4, 2.2)]),
        ("doorway", [(7.5, 0), (7.5, -2)]),
        ("blind corner", [(0.8, -1), (2.2, -1), (2.4, 0), (4, 0)]),
    ],
)
def test_someone_walks_to_meet_a_robot_that_turns_off_in_a_house(play, kind, route, attentive):
    kinds, fastest = met_on_the_way(play, HOUSE, kind, route, attentive)
    assert kind in kinds
    assert fastest < 2


def test_a_robot_that_only_drives_past_doorways_meets_nobody_in_one(play):
    assert "doorway" not in met_on_the_way(play, HOUSE, "doorway", [(9, 0)], False)[0]


def test_someone_comes_through_the_doorway_of_a_map(play, tmp_path):
    pixels = np.full((120, 160), 254, dtype=np.uint8)
    pixels[:30, 120:122] = pixels[50:, 120:122] = 0
    Image.fromarray(pixels).save(tmp_path / "map.pgm")
    (tmp_path / "map.yaml").write_text(
        "{image: map.pgm, resolution: 0.05, origin: [-2, -3, 0], negate: 0,"
        " occupied_thresh: 0.65, free_thresh: 0.196}"
    )
    models, route = "<include><uri>map.yaml</uri></include>", [(3, 0), (3, 1), (5, 1)]
    assert "doorway" in met_on_the_way(play, models, "doorway", route, True)[0]


def test_the_doorways_of_a_house_are_found_and_gaps_by_its_furniture_are_not(play):
    sites = []
    play(HOUSE, script=lambda stage: sites.append(site_of(stage.world)), seconds=0.1)
    middles = np.array(sorted(doorway.place.tolist() for doorway in sites[0].doorways))
    expected = np.array([(4.35, 0.9), (5.35, -0.9), (7.5, -0.9), (8.2, 2.25)])
    assert middles == pytest.approx(expected, abs=0.1)
    assert min(dist(corner.place, (8.25, 0.85)) for corner in sites[0].corners) < 0.1


@pytest.mark.parametrize(
    ("whim", "turns", "pace"),
    [
        (False, [], 1),
        ("hurries", [], 2),
        ("changes mind", [4, 2.5], 1),
        ("comes back", [6, 4.5], 1),
    ],
)
def test_a_whim_changes_a_walk_but_not_where_it_ends(play, whim, turns, pace):
    ann = cdv.Person("ann", whims=True)
    options = {"draws": {"ann.whim": whim}, "reads": [ANN.x], "seconds": 10}
    options["script"] = lambda stage: stage[ann].walk([(3, 2), (6, 2)], 1.0)
    x = ANN.x.evaluate(play(include("person", "ann", 2, 2), ann, **options))[::20]
    moves = np.diff(x)
    moves, at = moves[abs(moves) > 0.03], x[1:][abs(moves) > 0.03]
    assert at[:-1][np.diff(np.sign(moves)) != 0] == pytest.approx(turns, abs=0.3)
    assert moves.max() / 0.2 == pytest.approx(pace, rel=0.1)
    assert x[-1] == pytest.approx(6, abs=0.05)


def test_a_crowd_has_whims_unless_it_is_told_not_to():
    assert cdv.Crowd(1).draws["walker1.whim"].classes[:2] == (False, "hurries")
    assert "walker1.whim" not in cdv.Crowd(1, whims=False).draws
    with pytest.raises(InputError, match="mean 'hurries'"):
        cdv.Crowd(whims=["huries"])


def test_a_base_starts_anywhere_free_and_a_crowd_keeps_its_distance(play):
    start, crowd = cdv.BaseStart(chance=1), cdv.Crowd(1)
    reads = [ROBOT.x, ROBOT.y, ROBOT.distance_to("house"), ROBOT.range_to(cdv.frame("walker1"))]

    def begun(draws):
        trace = play(HOUSE, start, crowd, reads=reads, draws=draws, seconds=0.05)
        return [read.evaluate(trace)[0] for read in reads]

    x, y, gap, apart = np.array([begun(drawn(start, seed)) for seed in range(8)]).T
    assert np.ptp(x) > 4
    assert np.ptp(y) > 2
    assert gap.min() >= 0.3
    assert apart.min() >= 2
    assert begun({**drawn(start, 0), "robot.starts_anywhere": False})[:2] == [0, 0]


def test_only_a_mobile_robot_can_start_anywhere_on_the_floor(play):
    with pytest.raises(InputError, match="mobile robot 'floor'"):
        play("", cdv.BaseStart("floor"))


def test_a_walk_whose_detours_lead_nowhere_is_given_up(play, monkeypatch):
    def there_and_back(walker):
        return [Corner((3.0, 0.0), False), walker._corners[-1]]

    monkeypatch.setattr(Walker, "_detour", there_and_back)
    ann = cdv.Person("ann", attentive=True)
    options = {"script": lambda stage: stage[ann].walk((-1, 0), 1.0), "seconds": 40}
    [(when, _)] = messages(play(include("person", "ann", 3, 0), ann, **options), "gave_up")
    assert 18 < when < 40


def test_a_crowd_keeps_its_distance_from_a_start_that_is_listed_after_it(play):
    start, crowd = cdv.BaseStart(chance=1), cdv.Crowd(8)
    reads = [ROBOT.range_to(cdv.frame(name)) for name in crowd.added_people]
    for seed in range(3):
        trace = play("", crowd, start, reads=reads, draws=drawn(start, seed), seconds=0.01)
        assert min(read.evaluate(trace)[0] for read in reads) >= 2
