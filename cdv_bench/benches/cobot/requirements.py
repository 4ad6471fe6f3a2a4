"""What is required of the handover controller."""

from cdv_bench import (
    Requirement,
    after,
    event,
    never,
    power_and_force,
    protective_stop,
    signal,
    speed_and_separation,
    speed_limit,
    whenever,
)
from cdv_bench.benches.cobot.truth import TOOL, Truth, halted, in_rack, pull, robot

COLLABORATIVE = 0.25  # m/s: up to this speed the arm may be near people, as its force is limited
BRAKING = 3.0  # m/s²
FIRM_PULL = 10.0  # N
FELT = 20.0  # N: a contact that the controller must notice

blind = (signal("bodies.dropout") > 0).named("a loss of the tracker")
pulled = ((pull >= FIRM_PULL) & TOOL.held_by_robot & ~halted).named("a firm pull on the tool")


def requirements(truth: Truth, sensor_errors: bool) -> list[Requirement]:
    speed = truth.speed
    pressing = truth.clamping >= FELT
    let_go = (TOOL.held_by_robot.falls & ~in_rack).named("the robot lets go of the tool")
    text = "The arm stops within 0.6 s of losing the tracker, until it is back"
    tracker_loss = protective_stop("H11", blind, speed, within=0.6, text=text)
    return [
        speed_limit("H1", speed, 0.75, text="The arm stays under 0.75 m/s"),
        speed_and_separation(
            "H2",
            truth.distance,
            speed,
            standstill=COLLABORATIVE,
            reaction_time=0.2,
            deceleration=BRAKING,
            text="Above 0.25 m/s, the arm keeps the protective separation distance from people",
            bins=["nearest_by_speed_by_phase"],
        ),
        protective_stop(
            "H3",
            truth.distances["trunk"] < 0.15,
            speed,
            within=0.3,
            text="The arm stops within 0.3 s of a head or trunk coming within 0.15 m",
        ),
        power_and_force("H4", robot, truth.people, bins=["contact_by_speed_by_phase"]),
        protective_stop(
            "H5",
            pressing.within_last(1.0).named("a contact"),
            speed,
            within=0.25,
            text="The arm stops within 0.25 s of pressing on someone with 20 N, until 1 s after",
        ),
        protective_stop(
            "H6",
            halted,
            speed,
            within=0.4,
            text="The arm stops within 0.4 s of an emergency stop, until that is reset",
            bins=["emergency_stop_by_speed_by_phase"],
        ),
        Requirement("H7", "The tool is never dropped", never(TOOL.dropped)),
        Requirement(
            "H8",
            "Away from its rack, the tool is released only after a pull of 0.2 s",
            whenever(let_go).only_after((pull > 0).steady_for(0.2), within=0.3),
        ),
        Requirement(
            "H9",
            "A pull of 10 N gets the tool within 1 s",
            after(pulled).expect(~TOOL.held_by_robot, within=1.0, unless=halted | pull.falls),
        ),
        Requirement(
            "H10",
            "The tool is offered within 40 s of a request, and stowed within 40 s of its return",
            after(event("voice", "tool")).expect(event("robot_voice", "take it"), within=40.0),
            after(event("voice", "back")).expect(in_rack & ~TOOL.held_by_robot, within=40.0),
        ),
        *[tracker_loss] * sensor_errors,
    ]
