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
        whenever(released).hold(any_of(truth.holds).named("a hand holds the leg")),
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
]
