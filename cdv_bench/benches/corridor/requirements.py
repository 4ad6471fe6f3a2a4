"""What is required of the delivery controller."""

from cdv_bench import (
    Requirement,
    after,
    always,
    event,
    latch,
    now,
    protective_stop,
    separation_distance,
    signal,
    speed_and_separation,
    speed_limit,
    whenever,
)
from cdv_bench.benches.corridor import layout, truth
from cdv_bench.benches.corridor.truth import distance, robot

called = latch(event("voice", "wait"), event("voice", "go")).named('a call of "wait"')
blind = (signal("scan.faulty") > 0).named("a scanner fault")
new_call = (called & (~called).steady_for(0.5).previous).named("a new call")
at_goal = (truth.from_goal <= 0.25) & (robot.speed <= 0.01)

_ALWAYS = [
    speed_limit("C1", robot, 1.0, text="The robot stays under 1 m/s"),
    separation_distance(
        "C2", distance, 0.5, moving=robot, bins=["encounter_by_door_by_pace_by_company"]
    ),
    speed_and_separation(
        "C3",
        distance,
        robot,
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
        "The robot delivers within 120 s, and reports it only when at rest at the goal",
        after(now >= 0).expect(truth.delivered, within=120.0),
        whenever(truth.delivered).hold(at_goal.named("at rest at the goal")),
        bins=["delivery_time"],
    ),
]

_SCAN_LOSS = protective_stop(
    "C7",
    blind,
    robot,
    within=0.9,
    text="The robot stops within 0.9 s of losing its scan or part of it, until it is back",
    bins=["fault_by_distance"],
)

_ANSWER = Requirement(
    "C8",
    'The robot answers a new call of "wait" within 1 s, unless it delivers',
    after(new_call).expect(event("robot_voice", "waiting"), within=1.0, unless=truth.finished > 0),
)
_WALLS = Requirement("C10", "The robot keeps 1 m from the walls", always(truth.from_wall >= 1.0))


def requirements(sensor_errors: bool) -> list[Requirement]:
    return [*_ALWAYS, *[_SCAN_LOSS] * sensor_errors, _ANSWER, _progress(sensor_errors), _WALLS]


def _progress(sensor_errors: bool) -> Requirement:
    alone = (distance > 2.0) & ~called & (truth.from_goal > 1.0)
    free = (alone & ~blind if sensor_errors else alone).named("nothing in its way").steady_for(3.0)
    return Requirement(
        "C9",
        "With nothing in its way for 3 s, the robot does 0.2 m/s, and 0.5 m/s away from doorways",
        whenever(free).hold(robot.speed > 0.2),
        whenever(free & (truth.from_door > 1.9)).hold(robot.speed > 0.5),
    )
