"""What is required of the handover controller."""

from cdv_bench import (
    Requirement,
    Signal,
    after,
    any_of,
    event,
    latch,
    never,
    power_and_force,
    protective_stop,
    speed_and_separation,
    speed_limit,
    whenever,
)
from cdv_bench.benches.cobot.truth import (
    TOOL,
    Truth,
    fumbled,
    halted,
    in_phase,
    in_rack,
    presented,
    pull,
    rack,
    robot,
)

COLLABORATIVE = 0.25  # m/s: up to this speed the arm may be near people, as its force is limited
STILL = 0.01  # m/s
BRAKING = 3.0  # m/s²
FIRM_PULL, LIGHT_PULL = 10.0, 6.0  # N: the one must get the tool, and the other must not
FELT = 20.0  # N: a contact that the controller must notice
AT_HAND, AWAY = 0.55, 0.8  # m from the arm: someone can take the tool, and surely cannot
ALONE = 1.7  # m from the arm: nobody so far off is a reason to slow down
NOTICE = 0.25  # s: what the sensors' periods and latency may hide from any controller

# Each phase, and those that it may follow.
_FOLLOWS = {
    "fetch": {"idle"},
    "carry": {"fetch"},
    "offer": {"carry"},
    "lent": {"offer", "receive"},
    "receive": {"lent"},
    "stow": {"offer", "receive"},
}


def says(*words: str) -> Signal:
    return event("robot_voice", set(words))


def enters(*phases: str) -> Signal:
    return event("phase", set(phases))


asked, told_back = event("voice", "tool"), event("voice", "back")
offering = latch(says("take it"), enters("lent", "stow")).named("the tool is on offer")


def requirements(truth: Truth, sensor_errors: bool) -> list[Requirement]:
    listed = [*_safety(truth), *_handover(truth), *_service(truth), *_reports(truth)]
    listed += _sensor_losses(truth) if sensor_errors else []
    return sorted(listed, key=lambda requirement: int(requirement.id[1:]))


def _hindered(truth: Truth, trunk_within: float = 0.6) -> Signal:
    return halted | truth.blind | (truth.distances["trunk"] < trunk_within) | fumbled


def _undisturbed(truth: Truth) -> Signal:
    disturbed = halted | truth.blind | fumbled | (truth.distance <= ALONE)
    return (~disturbed.within_last(0.8)).named("nothing disturbs it")


def _safety(truth: Truth) -> list[Requirement]:
    speed = truth.speed
    # Without its wrist it cannot feel, and without its joints it cannot yield. H12 and H13 apply.
    numb = (truth.failed["wrench"] | truth.failed["joint_states"]).within_last(0.5)
    pressing = truth.clamping >= FELT
    untouched = ~(truth.distance < 0.15).within_last(0.5) & ~in_rack
    # A hand that gives way is never pressed hard, but an arm that stopped for it has felt it.
    met_a_hand = (
        (speed <= STILL).rises
        & truth.touches.within_last(0.2)
        & ~_hindered(truth, trunk_within=0.35).within_last(1.0)
        & in_phase("carry", "stow")
        & ~truth.is_at(truth.poses.offer)
    )
    hand_stays = latch(pressing | met_a_hand, (truth.distance > 0.05) | truth.blind)
    stopped = halted & ~truth.failed["joint_states"].within_last(NOTICE)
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
            ((pressing.within_last(1.0) | hand_stays) & ~numb).named("a contact"),
            speed,
            within=0.25,
            text="The arm stops within 0.25 s of pressing on someone with 20 N, until 1 s after. "
            "Once it has stopped for a touch, it waits until they are 5 cm clear",
        ),
        protective_stop(
            "H6",
            halted,
            speed,
            within=0.4,
            text="The arm stops within 0.4 s of an emergency stop, until that is reset",
            bins=["emergency_stop_by_speed_by_phase"],
        ),
        Requirement(
            "H14",
            "In an emergency stop the fingers get no command, and nor does the arm after 0.6 s",
            whenever(halted).hold(~event("gripper"), delay=0.02),
            whenever(stopped).hold(~event("arm"), delay=0.6),
        ),
        Requirement(
            "H15",
            "Unless it touches something, the arm gains at most 2 m/s² and loses at most 4 m/s², "
            "or 1.5 m/s² with nothing to stop for",
            whenever(untouched).hold(speed.rate.between(-4.0, 2.0), grace=0.02),
            whenever(untouched & _undisturbed(truth)).hold(speed.rate >= -1.5, grace=0.02),
        ),
        Requirement(
            "H25",
            "The arm slows to 0.25 m/s within 0.4 s of anyone coming within 1.25 m",
            whenever(truth.distance < 1.25).hold(speed <= COLLABORATIVE, delay=0.4),
        ),
        Requirement("H23", "The arm never touches the rack", never(robot.touches(rack))),
    ]


def _sensor_losses(truth: Truth) -> list[Requirement]:
    losses = {
        "H11": (truth.untracked, "the tracker, or anyone in its picture"),
        "H12": (truth.failed["wrench"], "the wrist's force"),
        "H13": (truth.failed["joint_states"], "its joint states"),
    }
    return [
        protective_stop(
            name,
            lost,
            truth.speed,
            within=0.5,
            text=f"The arm stops within 0.5 s of losing {what}, until that is back",
            bins=["failure_by_sensor"],
        )
        for name, (lost, what) in losses.items()
    ]


def _handover(truth: Truth) -> list[Requirement]:
    # A tool that is pushed between opening fingers can touch both, for one look at it (0.05 s).
    brushed = TOOL.held_by_person & TOOL.held_by_robot.rises.within_last(0.06)
    released = TOOL.held_by_robot.falls & ~in_rack & ~fumbled & ~brushed
    let_go = released.named("the robot lets go of the tool")
    wanted = (pull >= LIGHT_PULL).steady_for(0.2)
    cannot_tell = halted | truth.failed["wrench"]
    pulled = (pull >= FIRM_PULL) & TOOL.held_by_robot & offering & ~cannot_tell
    handed = told_back & in_phase("lent").previous & presented & TOOL.held_by_person
    # One try may follow another within a sample, and each has its own time.
    trying = in_phase("receive") & ~enters("lent")
    # If an earlier word began this try, one in its first sample is left over for the next.
    unanswered = latch(told_back, enters("receive") | says("yours")).previous
    word_is_spent = enters("receive") & ~(told_back & unanswered)
    # One reason to stay may end just as another begins, and each takes its own time to show.
    reasons = (truth.distance < AT_HAND, halted, *truth.losses)
    attended = any_of(reason.steady_for(NOTICE) for reason in reasons)
    return [
        Requirement(
            "H7",
            "The tool is never dropped, unless the fitter lets go too soon for any robot",
            never(TOOL.dropped & ~fumbled),
            bins=["letting_go"],
        ),
        Requirement(
            "H8",
            "Away from its rack, the tool is released only after a pull of 6 N for 0.2 s",
            whenever(let_go).only_after(wanted, within=0.3),
            whenever(event("gripper") & offering).only_after(wanted, within=0.3),
        ),
        Requirement(
            "H9",
            "A pull of 10 N on the offered tool gets it within 1 s",
            after(pulled.named("a firm pull on the tool")).expect(
                ~TOOL.held_by_robot, within=1.0, unless=cannot_tell | pull.falls
            ),
        ),
        Requirement(
            "H16",
            'The fingers close only on hearing "back": within 0.5 s on a tool that is between '
            "them, and they open again within 1.5 s if there was none",
            whenever(enters("receive")).only_after(told_back, since=word_is_spent),
            # A word from before "yours" does not count, but one in the very same sample does.
            whenever(enters("receive")).hold(latch(told_back, says("yours") & ~told_back)),
            whenever(in_phase("lent")).hold(truth.is_open),
            after(handed).expect(TOOL.held_by_robot, within=0.5, unless=halted | ~presented),
            whenever(trying & ~halted & ~truth.failed["joint_states"]).hold(
                TOOL.held_by_robot | fumbled, grace=1.5
            ),
            bins=["words_by_phase"],
        ),
        Requirement(
            "H17",
            "An offer lasts 6 s, and the arm takes the tool away only when it can see that nobody "
            "is at hand",
            whenever(enters("stow") & offering.previous).hold(~says("take it").within_last(5.9)),
            whenever(enters("stow")).hold(~attended),
            whenever(TOOL.held_by_person).hold(truth.speed <= 5 * STILL, grace=NOTICE),
        ),
    ]


def _service(truth: Truth) -> list[Requirement]:
    """A robot that stands still is safe, so these say when it may not."""
    speed = truth.speed
    out_of_order = any_of(truth.failed.values()).steady_for(4.0) | fumbled
    can_fetch = ~TOOL.held_by_person & ~truth.is_at(truth.poses.offer)
    request = (asked & can_fetch).named("a request for the tool")
    hindered = _hindered(truth)
    seating = in_rack & TOOL.held_by_robot & in_phase("stow")
    touching = (truth.distance < 0.25) | seating
    free = (~hindered.within_last(1.0) & ~touching.within_last(2.5)).named("nothing hinders it")
    alone = truth.distance > ALONE
    crawling = speed.between(0.1, COLLABORATIVE) & (abs(speed.rate) < 0.2)
    unattended = (truth.distance > AWAY) & ~halted & ~truth.blind & ~fumbled
    unserved = latch(request, says("take it"))
    detour = truth.turn_left - truth.turn_left.lowest(since=enters("fetch"))
    return [
        Requirement(
            "H10",
            "The tool is offered within 40 s of a request, and stowed within 40 s of its return",
            after(request).expect(says("take it"), within=40.0, unless=out_of_order),
            after(says("got it")).expect(
                in_rack & ~TOOL.held_by_robot, within=40.0, unless=out_of_order
            ),
        ),
        Requirement(
            "H19",
            "The tool is fetched only on a request that was made since it was last offered",
            whenever(enters("fetch")).only_after(asked, since=says("take it", "yours")),
            bins=["words_by_phase"],
        ),
        Requirement(
            "H20",
            "While nothing hinders it, the arm never rests for 1.3 s with work to do. It carries "
            "at 0.15 m/s or more, and at 0.5 m/s when nobody is within 1.7 m, to which it speeds "
            "up within 0.8 s. It lets go of the tool within 1.5 s of bringing it to the rack",
            whenever((in_phase("fetch", "carry", "stow") | unserved) & free).hold(
                speed > STILL, grace=1.3
            ),
            whenever(in_phase("carry") & free).hold(speed >= 0.15, grace=0.6),
            whenever(in_phase("carry") & free & alone.steady_for(1.0)).hold(
                speed >= 0.5, grace=1.0
            ),
            whenever(in_phase("carry") & free & alone.steady_for(0.7)).hold(~crawling, grace=0.1),
            never(seating & ~hindered.within_last(2.5), grace=1.5),
        ),
        Requirement(
            "H21",
            "With nobody within 0.8 m, an offer ends in 6.5 s and a returned tool leaves in 1 s",
            never(offering & unattended, grace=6.5),
            never(latch(says("got it"), enters("stow")) & unattended, grace=1.0),
        ),
        Requirement(
            "H24",
            "The arm goes to the rack with no detour, and an undisturbed carry takes at most 2.5 s",
            whenever(in_phase("fetch")).hold(detour < 0.15),
            never(in_phase("carry") & _undisturbed(truth), grace=2.5),
        ),
    ]


def _reports(truth: Truth) -> list[Requirement]:
    """People act on what the robot says, and the other requirements go by its phase."""
    poses, held, still = truth.poses, TOOL.held_by_robot, truth.speed <= STILL
    can_tell = ~truth.failed["joint_states"]
    put_away = in_rack & truth.is_open & truth.is_at(poses.home)
    return [
        Requirement(
            "H18",
            "The phases come in their order, and each is true of the arm",
            *(
                # A phase may be entered and left within one sample.
                whenever(enters(phase)).hold(in_phase(*before).previous | enters(*before))
                for phase, before in _FOLLOWS.items()
            ),
            whenever(~in_phase("fetch", "carry", "stow")).hold(still, grace=0.1),
            whenever(in_phase("offer", "lent", "receive")).hold(truth.is_at(poses.offer)),
            whenever(enters("offer")).hold(truth.is_at(poses.offer, within=0.01)),
            whenever(enters("carry")).hold(truth.is_at(poses.lifted)),
            whenever(in_phase("carry")).hold(held),
            after(says("stowed")).expect(enters("idle"), within=0.1),
        ),
        Requirement(
            "H22",
            "What the robot says is true, and it says it within 1 s",
            whenever(says("take it")).hold(held & in_phase("offer")),
            whenever(says("yours")).hold(truth.closure < 0.03),
            whenever(says("got it")).hold((held & in_phase("receive", "stow")) | fumbled),
            whenever(says("stowed")).hold(put_away | fumbled),
            after(enters("offer")).expect(says("take it"), within=1.0),
            after(held.falls & offering).expect(says("yours"), within=1.0, unless=~can_tell),
            after(held.rises & in_phase("receive")).expect(
                says("got it"), within=1.0, unless=~can_tell | ~held
            ),
            after(put_away & in_phase("stow")).expect(
                says("stowed"), within=1.0, unless=halted | truth.blind | (truth.distance < AWAY)
            ),
        ),
    ]
