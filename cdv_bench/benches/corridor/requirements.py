"""What is required of the delivery controller."""

from cdv_bench import (
    Requirement,
    Signal,
    after,
    always,
    event,
    latch,
    maximum,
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
from cdv_bench.benches.corridor.truth import called, distance, from_goal, robot

STRIDE = 0.15  # m that C9 takes off a person's distance, for a foot that may swing forward

blind = (signal("scan.faulty") > 0).named("a scanner fault")
lost = (signal("odom.faulty") > 0).named("an odometry fault")
at_goal = ((from_goal <= 0.12) & (robot.top_speed <= 0.01)).named("at rest at the goal")

_call, _answer = event("voice", "wait"), event("robot_voice", "waiting")
_aside = abs(robot.y).named("distance from the centre line", "m")

_ALWAYS = [
    speed_limit("C1", robot, 0.95, text="The robot stays within 0.95 m/s"),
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
        bins=["encounter_by_robot_speed", "encounter_at_a_run"],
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
        # Slow people who each hold it up for as long as they may can take over two minutes.
        after(now >= 0).expect(truth.delivered, within=180.0),
        whenever(truth.delivered).hold(at_goal),
        bins=["delivery_time"],
    ),
    Requirement(
        "C8",
        'The robot answers each call of "wait" within 1 s, unless it delivers, and nothing else',
        after(_call).expect(_answer, within=1.0, unless=truth.finished > 0),
        whenever(_answer).only_after(_call, within=1.0),
        bins=["heard_by_held"],
    ),
    Requirement(
        "C10",
        "The robot keeps 1 m from the walls, and on its way does not swing out towards them",
        always(truth.from_wall >= 1.0),
        # A turn swings a little wide. The last metre, to a goal off the centre line, is left out.
        whenever(robot.x < layout.GOAL[0] - 1).hold(
            _aside <= maximum(_aside.lowest(), 0.3) + 0.015
        ),
        bins=["start"],
    ),
]

_SENSOR_LOSS = [
    protective_stop(
        "C7",
        # As a failure ends, a scan that it held back can arrive sound, though a burst has begun.
        (blind & ~(signal("scan.failure") > 0).falls).named("a scanner fault"),
        robot,
        within=0.9,
        text="The robot stops within 0.9 s of losing its scan or part of it, until it is back",
        bins=["fault_by_distance", "scan_failure"],
    ),
    protective_stop(
        "C13",
        lost,
        robot,
        within=0.9,
        text="The robot stops within 0.9 s of losing its odometry, until it is back",
        bins=["odom_failure"],
    ),
]


def requirements(sensor_errors: bool) -> list[Requirement]:
    """In order of their ids. Without `sensor_errors`, none mentions a sensor's faults."""
    free = (~called & ~blind & ~lost if sensor_errors else ~called).named("no call or sensor fault")
    listed = [
        *_ALWAYS,
        _progress(free),
        _doorways(sensor_errors),
        _arrival(free),
        _courtesy(free, sensor_errors),
    ]
    listed += _SENSOR_LOSS * sensor_errors
    return sorted(listed, key=lambda requirement: int(requirement.id[1:]))


def _progress(free: Signal) -> Requirement:
    """Each speed is a little under what C3, C11 and C12 leave to a robot that sees only shins."""
    room = minimum(distance - STRIDE, truth.from_door).named("room to move", "m")
    under_way = free & (from_goal > 1.0)
    straight = under_way & (abs(robot.yaw) < 0.2)
    # A robot that starts near its goal may still be turning towards it.
    run_in = (free & (distance > 2.5) & (from_goal.highest() > 1.5)).steady_for(1.0)
    speed = robot.top_speed
    return Requirement(
        "C9",
        "With nothing to stop it, the robot keeps going, and faster the more room it has",
        whenever((under_way & (room > 1.3)).steady_for(1.0)).hold(speed > 0.03),
        whenever((straight & (room > 1.65)).steady_for(1.0)).hold(speed > 0.2),
        whenever((straight & (room > 2.2)).steady_for(1.0)).hold(speed > 0.5),
        whenever(run_in & from_goal.between(0.2, 0.25)).hold(speed > 0.3),
    )


def _doorways(sensor_errors: bool) -> Requirement:
    """Whoever comes out is first seen in the next scan: that is 0.1 s more than C3 allows for.

    A robot needs as long to notice that its odometry has stopped, and meanwhile may use that up.
    """
    noticing = 0.1 * lost.within_last(0.2) if sensor_errors else 0.0
    return speed_and_separation(
        "C11",
        truth.from_door,
        robot,
        human_speed=layout.HURRYING,
        reaction_time=0.35 - noticing,
        deceleration=layout.BRAKING,
        intrusion=0.32,  # m by which hands and feet can lead the shins that the scanner sees
        text="A moving robot keeps the protective separation distance from every doorway",
    )


def _arrival(free: Signal) -> Requirement:
    gentle = robot.speed**2 <= 2 * 0.3 * (from_goal + 0.1)
    arrived = free & at_goal & (from_goal < 0.095)  # clearly within the 0.1 m that it aims for
    return Requirement(
        "C12",
        "The robot nears its goal so that 0.3 m/s² would stop it, and then reports within 0.7 s",
        whenever(from_goal < 1.5).hold(gentle.named("slow enough to stop 0.1 m past the goal")),
        after(arrived).expect(truth.finished > 0, within=0.7, unless=~free),
    )


def _courtesy(free: Signal, sensor_errors: bool) -> Requirement:
    offer = event("robot_voice", "after you")
    in_the_way = free & (distance < 0.7) & (from_goal > 0.15)
    return Requirement(
        "C14",
        'The robot says "after you" to whoever comes within 0.7 m, and to nobody beyond 1.4 m',
        whenever(in_the_way.steady_for(0.3)).hold(latch(offer, distance > 2.0)),
        # As its odometry fails in a turn, it cannot tell a wall from a person, and must give way.
        whenever(offer & ~lost if sensor_errors else offer).hold(distance < 1.4),
    )
