"""What is required of the handover controller."""

from cdv_bench import Protocol, Requirement, after, always, any_of, event, whenever
from cdv_bench.benches.table import truth
from cdv_bench.benches.table.truth import asked, decided, released, sensed_ready

STEADY = 1.0  # seconds for which readings must agree: longer than a burst of errors

request = (event("voice", "leg") & truth.free & ~truth.done & (truth.attempt < 4)).named(
    "a request is heard while the robot is free"
)
began = event("attempt").named("an attempt begins")
table_done = event("robot_voice", "table_done")
offer = event("robot_voice", "offer")
gives_up = event("robot_voice", "timed_out")
leaves_early = event("robot_voice", "goodbye") & (truth.attempt < 4)
in_the_way = ((truth.hand_distance < 0.25) & ~truth.clamped).named("a hand is in the way")
was_offered = truth.offered.previous
in_hand = any_of(truth.holds).named("a hand holds the leg")
slow = truth.gripper.speed < 0.25

REQUIREMENTS = [
    Requirement(
        "R1",
        "When gaze, pressure and location sense that the person is ready, "
        "the leg is released within 3 s",
        after(asked & sensed_ready.steady_for(STEADY)).expect(released, within=3.0),
        bins=["legs_released", "gpl_by_attempt"],
    ),
    Requirement(
        "R2",
        "When any of them senses that the person is not ready, the leg is not released to them",
        whenever(asked & (~sensed_ready).steady_for(STEADY)).hold(~released),
        bins=["gpl_by_attempt"],
    ),
    Requirement(
        "R3",
        "The gripper does not close while a hand is within 5 cm",
        whenever(truth.closing).hold(truth.hand_distance >= 0.05, grace=0.05),
    ),
    Requirement(
        "R4",
        "Every arm and hip joint stays under 0.25 rad/s, from start-up on",
        always(truth.joint_speed < 0.25),
    ),
    Requirement(
        "R5",
        'The robot decides within 4 s of hearing "ready" during an offer',
        after(asked).expect(decided, within=4.0),
        bins=["gpl_by_attempt"],
    ),
    Requirement(
        "R6",
        "Every request heard while the robot is free, up to the fourth, starts an attempt within "
        "1 s, which ends within 60 s: released, withheld or timed out",
        after(request).expect(began, within=1.0),
        after(began).expect(truth.free, within=60.0),
        bins=["human_robot"],
    ),
    Requirement(
        "R7",
        "Within 10 cm of the person, the gripper moves under 250 mm/s",
        whenever(truth.person_distance < 0.1).hold(slow),
    ),
    Requirement(
        "R8",
        "At any contact with the person, the gripper moves under 250 mm/s",
        whenever(truth.person_distance <= 0).hold(slow),
    ),
    Requirement(
        "R9",
        "A leg is never dropped: it is released only into a hand that really holds it",
        whenever(released).hold(in_hand),
        whenever(truth.clamped.falls & ~in_hand).hold(truth.above_supply < 0.01),
        always(truth.lowest_leg > 0.88),
        bins=["legs_released"],
    ),
    Requirement(
        "R10",
        "The robot reports a finished table after four releases, and at no other time",
        after(truth.legs_released == 4).expect(table_done, within=10.0),
        whenever(table_done).hold(truth.legs_released == 4),
        bins=["legs_released"],
    ),
    Requirement(
        "R11",
        'The robot speaks in turn: it offers only on request, decides only after "ready", '
        "and reports what it did",
        Protocol("handover.gt"),
        bins=["human_robot"],
    ),
    Requirement(
        "R12",
        "Unless a hand is in the way, an attempt leads to an offer within 16 s, with a leg held "
        "out; a robot that is left alone takes its leave within 30 s",
        after(began).expect(offer, within=16.0, unless=in_the_way),
        whenever(offer).hold(truth.held_out & truth.leg_in_gripper),
        after(truth.free).expect(began | truth.done, within=30.0),
        bins=["human_robot"],
    ),
    Requirement(
        "R13",
        'The robot is patient: it waits 10 s for a request, 15 s for "ready", and 5 s into an '
        "attempt for a hand to leave",
        whenever(leaves_early).hold(truth.free.steady_for(10.0)),
        whenever(gives_up & was_offered & ~asked).hold(was_offered.steady_for(15.0)),
        whenever(gives_up & ~was_offered).hold(
            in_the_way.within_last(3.0) & (~truth.free).steady_for(5.0)
        ),
        bins=["human_robot"],
    ),
    Requirement(
        "R14",
        'The robot says "released" only once it has let go, and never rests with its gripper shut',
        whenever(event("robot_voice", "released")).only_after(released, since=began),
        whenever(truth.free).hold(~truth.clamped),
        bins=["legs_released"],
    ),
    Requirement(
        "R15",
        "The arm starts and stops gently: every joint stays under 2 rad/s²",
        always(truth.joint_acceleration < 2.0),
    ),
]
