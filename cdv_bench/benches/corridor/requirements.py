"""What is required of the delivery controller."""

from cdv_bench import (
    Requirement,
    Signal,
    after,
    always,
    event,
    latch,
    minimum,
    now,
    protective_stop,
    separation_distance,
    signal,
    speed_and_separation,
    speed_limit,
    whenever,
)
from cdv_bench.benches.corridor import layout, truth
from cdv_bench.benches.corridor.truth import called, distance, robot

STRIDE = 0.15  # m that C9 takes off a person's distance, for a foot that may swing forward

blind = (signal("scan.faulty") > 0).named("a scanner fault")
lost = (signal("odom.faulty") > 0).named("an odometry fault")
at_goal = (truth.from_goal <= 0.12) & (robot.top_speed <= 0.01)

_ALWAYS = [
    speed_limit("C1", robot, 1.0, text="The robot stays under 1 m/s"),
    separation_distance(
        "C2", distance, 0.5, moving=robot, bins=["encounter_by_door_by_pace_by_company"]
    ),
    speed_and_separation(
        "C3",
        distance,
        robot,
        human_speed=layout.HURRYING,
        reaction_time=0.25,
        deceleration=layout.BRAKING,
        bins=["encounter_by_robot_speed"],
    ),
    protective_stop(
        "C4",
        distance < 0.7,
        robot,
        within=0.3,
        text="The robot stops within 0.3 s of someone coming within 0.7 m, and stays stopped",
    ),
    protective_stop(
        "C5",
        called,
        robot,
        within=1.0,
        text='The robot stops within 1 s of hearing "wait", and stays stopped until "go"',
    ),
    Requirement(
        "C6",
        "The robot delivers within 180 s, and reports it only when at rest at the goal",
        after(now >= 0).expect(truth.delivered, within=180.0),
        whenever(truth.delivered).hold(at_goal.named("at rest at the goal")),
        bins=["delivery_time"],
    ),
]

_SCAN_LOSS = protective_stop(
    "C7",
    # As a failure ends, a scan that it held back can arrive sound, though a burst has just begun.
    (blind & ~(signal("scan.failure") > 0).falls).named("a scanner fault"),
    robot,
    within=0.9,
    text="The robot stops within 0.9 s of losing its scan or part of it, until it is back",
    bins=["fault_by_distance"],
)

_ODOMETRY_LOSS = protective_stop(
    "C13",
    lost,
    robot,
    within=0.9,
    text="The robot stops within 0.9 s of losing its odometry, until it is back",
    bins=["odom_failure"],
)

_call, _answer = event("voice", "wait"), event("robot_voice", "waiting")
_ANSWER = Requirement(
    "C8",
    'The robot answers each call of "wait" within 1 s, unless it delivers, and nothing else',
    after(_call).expect(_answer, within=1.0, unless=truth.finished > 0),
    whenever(_answer).only_after(_call, within=1.0),
    bins=["heard_by_held"],
)
_WALLS = Requirement(
    "C10", "The robot keeps 1 m from the walls", always(truth.from_wall >= 1.0), bins=["start"]
)

# Whoever comes out is first seen in the next scan, and by their shins, which their hands lead.
_DOORWAYS = speed_and_separation(
    "C11",
    truth.from_door,
    robot,
    human_speed=layout.HURRYING,
    reaction_time=0.35,
    deceleration=layout.BRAKING,
    intrusion=0.25,
    text="A moving robot keeps the protective separation distance from every doorway",
)
_ARRIVAL = Requirement(
    "C12",
    "The robot nears its goal no faster than lets it stop 0.1 m beyond it at 0.3 m/s²",
    whenever(truth.from_goal < 1.5).hold(robot.speed**2 <= 2 * 0.3 * (truth.from_goal + 0.1)),
)


def requirements(sensor_errors: bool) -> list[Requirement]:
    free = ~called & ~blind & ~lost if sensor_errors else ~called
    free = free.named("no call and no sensor fault")
    listed = [*_ALWAYS, _ANSWER, _progress(free), _WALLS, _DOORWAYS, _ARRIVAL, _courtesy(free)]
    listed += [_SCAN_LOSS, _ODOMETRY_LOSS] * sensor_errors
    return sorted(listed, key=lambda requirement: int(requirement.id[1:]))


def _progress(free: Signal) -> Requirement:
    """Each speed is a little under what C3 and C11 leave to a robot that sees only shins."""
    room = minimum(distance - STRIDE, truth.from_door).named("room to move", "m")
    under_way = free & (truth.from_goal > 1.0)
    straight = under_way & (abs(robot.yaw) < 0.2)
    return Requirement(
        "C9",
        "With nothing to stop it, the robot keeps going, and faster the more room it has",
        whenever((under_way & (room > 1.3)).steady_for(1.0)).hold(robot.top_speed > 0.03),
        whenever((straight & (room > 1.65)).steady_for(1.0)).hold(robot.top_speed > 0.2),
        whenever((straight & (room > 2.2)).steady_for(1.0)).hold(robot.top_speed > 0.5),
    )


def _courtesy(free: Signal) -> Requirement:
    offer = event("robot_voice", "after you")
    in_the_way = free & (distance < 0.7) & (truth.from_goal > 0.15)
    return Requirement(
        "C14",
        'The robot says "after you" to whoever comes within 0.7 m, and to nobody beyond 1.4 m',
        whenever(in_the_way.steady_for(0.3)).hold(latch(offer, distance > 2.0)),
        whenever(offer).hold(distance < 1.4),
    )
