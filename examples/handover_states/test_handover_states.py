"""The handover controller's states, one at a time, with no simulator and no ROS."""

import pytest

from cdv_bench import assert_that
from cdv_bench.benches.table import faults, poses
from cdv_bench.benches.table.channels import CHANNELS, READINGS
from cdv_bench.benches.table.reference import reference

OPEN, CLOSED = [poses.FINGER_OPEN], [poses.FINGER_CLOSED]


@pytest.fixture
def controller(lab):
    return lab.machine(reference, CHANNELS, isolated=True)


def sense(lab, **readings):
    """Every sensor reads ready, unless a value or a function of no arguments is given for it."""
    for name in READINGS:
        lab.peer("sensors").stream(name, readings.get(name, True))


def test_a_leg_is_released_only_after_sensing(controller):
    assert_that(controller).starts_in("Start").subscribes_to("hand_distance", "std_msgs/Float64")
    assert_that(controller).has_transition("Sense", "ready", "Release")
    assert [at for at, _, to in controller.describe().transitions if to == "Release"] == ["Sense"]


def test_a_request_is_heard_among_other_words(lab, controller):
    @lab.script
    def person(me):
        for words in ("ready", "lag", "leg"):
            me.sleep(2)
            me.send("voice", words)

    assert (controller.run("AwaitRequest"), lab.now) == ("requested", 6)


def test_without_ready_the_offer_times_out(lab, controller):
    lab.stub(controller.state("Offer").robot, "move")
    lab.peer("person").send("voice", "ready")  # said before the offer, so it is stale
    controller.run("Offer")
    assert (controller.run("AwaitReady"), lab.now) == ("timed_out", 20)
    assert_that(controller).sent_exactly(("robot_voice", "offer"), ("robot_voice", "timed_out"))


def test_steady_readings_are_trusted_within_a_second(lab, controller):
    sense(lab)
    assert controller.run("Sense") == "ready"
    assert 0.5 < lab.now < 1


@pytest.mark.parametrize("sensor", READINGS)
def test_one_sensor_that_reads_not_ready_withholds_the_leg(lab, controller, sensor):
    sense(lab, **{sensor: False})
    assert controller.run("Sense") == "withheld"
    assert_that(controller).sent_exactly(("robot_voice", "withheld"))


@pytest.mark.parametrize(
    ("code", "outcome"), [(reference, "withheld"), (faults.one_reading, "ready")]
)
def test_a_burst_of_false_pressure_fools_only_a_faulty_controller(lab, code, outcome):
    controller = lab.machine(code, CHANNELS, isolated=True)
    sense(lab, pressure=lambda: 0.5 <= lab.now < 1.0)
    assert controller.run("Sense") == outcome


def test_silent_sensors_time_the_attempt_out(controller):
    assert controller.run("Sense") == "timed_out"


def test_the_fingers_open_again_when_a_hand_comes_near(lab, controller):
    lab.peer("sensors").stream("hand_distance", lambda: 0.1 if 0.3 < lab.now < 2 else 0.5, 0.05)
    assert controller.run("Grasp") == "grasped"
    assert_that(controller).sent_exactly(
        ("gripper", CLOSED), ("gripper", OPEN), ("gripper", CLOSED)
    )


def test_the_fingers_never_close_next_to_a_hand(lab, controller):
    lab.peer("sensors").stream("hand_distance", 0.1, 0.05)
    assert controller.run("Grasp") == "blocked"
    assert_that(controller).sent("gripper", times=0)


@pytest.mark.parametrize(("released", "words"), [(4, "table_done"), (3, "goodbye")])
def test_the_report_depends_on_the_legs_released(controller, released, words):
    controller.state("Report").robot.released = released
    controller.run("Report")
    assert_that(controller).sent_exactly(("robot_voice", words))


def test_started_at_the_last_offer_it_finishes_the_table(lab):
    controller = lab.machine(reference, CHANNELS)
    controller.start_in("Offer")
    robot = controller.state("Offer").robot
    robot.attempts = robot.released = 3
    move = lab.stub(robot, "move")
    sense(lab)

    @lab.script
    def person(me):
        me.expect("robot_voice", "offer")
        me.sleep(1)
        me.send("voice", "ready")
        me.expect("gripper", OPEN, within=3)
        me.expect("robot_voice", "released")
        me.expect("robot_voice", "table_done")

    assert controller.wait_for_outcome() == "finished"
    assert controller.visited == ["Offer", "AwaitReady", "Sense", "Release", "GoHome", "Report"]
    move.assert_called_with(poses.HOME)
