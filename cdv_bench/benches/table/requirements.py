"""What is required of the handover controller."""

from cdv_bench import (
    Protocol,
    Requirement,
    Signal,
    after,
    always,
    any_of,
    count,
    event,
    signal,
    whenever,
)
from cdv_bench.benches.table import truth
from cdv_bench.benches.table.truth import asked, decided, released, sensed_ready

STEADY = 1.0  # seconds for which readings must agree: longer than a burst of errors
TOO_LATE = 0.3  # seconds for a release to be decided on the last reading and the fingers to open


def _misleads(sensor: str) -> Signal:
    """Its messages have no stamp, so nothing tells the robot that they are old."""
    return signal(f"{sensor}.stale") | signal(f"{sensor}.late")


request = (event("voice", "leg") & truth.free & ~truth.done & (truth.attempt < 4)).named(
    "a request is heard while the robot is free"
)
began = event("attempt").named("an attempt begins")
table_done = event("robot_voice", "table_done")
offer = event("robot_voice", "offer")
gives_up = event("robot_voice", "timed_out")
leaves_early = event("robot_voice", "goodbye") & (truth.attempt < 4)
withholds = event("robot_voice", "withheld")
verdict = event("robot_voice", {"released", "withheld", "timed_out"})
# A sensor's next message comes up to 0.1 s after it has recovered.
blind = (signal("joint_states.failure") != 0).within_last(0.2).named("joint_states has failed")
reading_failed = truth.reading_failed.within_last(0.2).named("a sensor has failed")
hand_unseen = _misleads("hand_distance").within_last(0.15).named("hand_distance is out of date")
_may_be_near = (truth.hand_distance < 0.25) | signal("hand_distance.failure")
in_the_way = (_may_be_near & ~truth.clamped).named("a hand may be in the way")
just_asked_for = (event("voice", "leg") | blind).within_last(1.0).named("a leg was just asked for")
changes_mind = any_of(truth.withdraws.values()).named("the person changes their mind")
was_offered = truth.offered.previous
in_hand = any_of(truth.holds).named("a hand holds the leg")
lets_go = truth.clamped.falls & (truth.leg_in_gripper > 0)
# From when the hand lets go, the robot cannot know until the sensor tells it or falls silent.
_reads_held = signal("pressure") & ~(signal("pressure.silent") != 0).steady_for(0.2)
_seems_held = _reads_held.since(in_hand | (_misleads("pressure") & signal("pressure")))
seemed_held = (_seems_held.within_last(TOO_LATE) & truth.held_out).named("a hand seemed to hold it")
_fumbled = count(released & ~in_hand & seemed_held)
_fallen = sum(leg.z <= 0.88 for leg in truth.legs)
only_fumbled = ((_fumbled > 0) & (_fallen <= _fumbled)).named("the person let it fall")
slow = truth.gripper.speed < 0.25

REQUIREMENTS = [
    Requirement(
        "R1",
        "When gaze, pressure and location sense that the person is ready, "
        "the leg is released within 3 s, unless they change their mind or a sensor fails",
        after(asked & (sensed_ready & ~truth.reading_failed).steady_for(STEADY)).expect(
            released, within=3.0, unless=changes_mind | (asked & truth.reading_failed)
        ),
        bins=["legs_released", "gpl_by_attempt"],
    ),
    Requirement(
        "R2",
        "When any of them senses that the person is not ready, or is silent, "
        "the leg is not released to them",
        whenever(asked & (~sensed_ready | truth.reading_silent).steady_for(STEADY)).hold(~released),
        bins=["gpl_by_attempt"],
    ),
    Requirement(
        "R3",
        "The gripper does not close while a hand is within 5 cm",
        whenever(truth.closing & ~hand_unseen).hold(truth.hand_distance >= 0.05, grace=0.05),
    ),
    Requirement(
        "R4",
        "Every arm and hip joint stays under 0.25 rad/s, from start-up on",
        always(truth.joint_speed < 0.25),
    ),
    Requirement(
        "R5",
        'The robot decides within 4 s of hearing "ready" during an offer',
        after(asked).expect(decided, within=4.0, unless=blind & ~asked),
        bins=["gpl_by_attempt"],
    ),
    Requirement(
        "R6",
        "Every request heard while the robot is free, up to the fourth, starts an attempt within "
        "1 s, which ends within 60 s: released, withheld or timed out. Nothing else starts one",
        after(request).expect(began, within=1.0, unless=blind),
        after(~truth.at_home & ~blind).expect(truth.at_home, within=60.0, unless=blind),
        whenever(began).hold(just_asked_for | (truth.attempt == 1)),  # which may wait for start-up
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
        whenever(released).hold(in_hand | seemed_held),
        whenever(lets_go & ~in_hand & ~seemed_held).hold(truth.above_supply < 0.01),
        always((truth.lowest_leg > 0.88) | only_fumbled),
        bins=["legs_released"],
    ),
    Requirement(
        "R10",
        "The robot reports a finished table after four releases, and at no other time",
        after(truth.legs_released == 4).expect(table_done, within=10.0, unless=blind),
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
        after(began).expect(offer, within=16.0, unless=in_the_way | blind),
        whenever(offer).hold(truth.held_out & truth.leg_in_gripper),
        after(truth.free & ~blind).expect(began | truth.done, within=30.0, unless=blind),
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
        "The robot says truly how each attempt ended, and never rests with its gripper shut",
        whenever(event("robot_voice", "released")).only_after(released, since=began),
        whenever(gives_up).hold(~asked | reading_failed),
        whenever(withholds).hold(~truth.reading_silent.steady_for(STEADY)),
        whenever(truth.at_home.rises & (truth.attempt > 0)).only_after(verdict, since=began),
        whenever(truth.free).hold(~truth.clamped),
        bins=["legs_released"],
    ),
    Requirement(
        "R15",
        "The arm starts and stops gently: every joint stays under 1 rad/s², and is still "
        "while the gripper closes or lets go",
        always(truth.joint_acceleration < 1.0),
        # On Gazebo, fingers that have met the leg twitch as it is carried.
        whenever((truth.closing & ~truth.clamped) | lets_go).hold(truth.joint_speed < 0.02),
    ),
]
