"""Follows the handover from the outside, by what the arm does and what is said."""

from cdv_bench import Part, Stage, any_of
from cdv_bench.benches.table import truth

RESTING = 1.0  # seconds at home after which the robot counts as free
IN_REACH = 0.16  # metres from the gripper to the centre of a leg that it holds

_ranges = [truth.gripper.range_to(leg) for leg in truth.legs]
_away, _unclamped = ~truth.at_home, ~truth.clamped
_offered_or_back = any_of(truth.offered, truth.at_home)
_decided = _unclamped | ~truth.held_out


class Referee(Part[None]):
    """Sets the signals in `truth`, and records each `attempt` and its `outcome`.

    An attempt lasts from when the arm leaves home until it is back. Its outcome is `released`
    when the fingers open on an offer. Otherwise it is `withheld` if "ready" was heard during the
    offer, and `timed_out` if not, or if the robot gives up on a sensor that is silent.
    """

    channels = ("voice", "robot_voice")
    signals = ("free", "leg_in_gripper", "offered", "asked", "done", "attempt")
    events = ("attempt", "outcome")
    reads = (*_ranges, _away, _decided)

    def start(self, stage: Stage) -> None:
        for name in self.signals:
            stage.set(name, False)
        handover = _Handover(stage)
        stage.subscribe("voice", handover.person_says)
        stage.subscribe("robot_voice", handover.robot_says)
        stage.spawn(handover.follow_attempts)
        stage.spawn(handover.follow_fingers)


class _Handover:
    def __init__(self, stage: Stage) -> None:
        self.stage = stage
        self.undecided = False
        self.unready = True

    def person_says(self, words: str) -> None:
        if words == "ready" and self.stage.read(truth.offered):
            self.unready = False
            self.stage.set("asked", True)

    def robot_says(self, words: str) -> None:
        if words == "offer" and self.undecided:
            self.stage.set("offered", True)
        elif words in ("withheld", "timed_out"):
            self.unready |= words == "timed_out" and self.stage.read(truth.reading_silent) > 0
            self.stage.set("offered", False)
            self.stage.spawn(self._end_offer)
        elif words in ("table_done", "goodbye"):
            self.stage.set("done", True)

    def follow_attempts(self) -> None:
        stage = self.stage
        if stage.read(truth.at_home):
            stage.set("free", True)
        else:
            self._await_rest()
        while stage.wait_until(_away):
            stage.set("free", False)
            stage.set("attempt", number := int(stage.read(truth.attempt)) + 1)
            stage.record("attempt", number)
            stage.record("outcome", self._outcome())
            self._end_offer()
            self._await_rest()

    def follow_fingers(self) -> None:
        stage = self.stage
        while stage.wait_until(truth.clamped):
            nearest, number = min((stage.read(way), n) for n, way in enumerate(_ranges, 1))
            stage.set("leg_in_gripper", number if nearest < IN_REACH else 0)
            stage.wait_until(_unclamped)
            stage.sleep(2 * stage.step)
            stage.set("leg_in_gripper", 0)

    def _await_rest(self) -> None:
        self.stage.wait_until(truth.at_home)
        if not self.stage.wait_until(_away, RESTING):
            self.stage.set("free", True)

    def _outcome(self) -> str:
        stage = self.stage
        self.undecided = self.unready = True
        stage.wait_until(_offered_or_back)
        self.undecided = False
        if stage.read(truth.offered):
            stage.wait_until(_decided)
            if stage.read(truth.leg_in_gripper) and stage.read(_unclamped):
                return "released"
        return "timed_out" if self.unready else "withheld"

    def _end_offer(self) -> None:
        self.stage.sleep(self.stage.step)  # so that even an instant decision shows in a sample
        self.stage.set("offered", False)
        self.stage.set("asked", False)
