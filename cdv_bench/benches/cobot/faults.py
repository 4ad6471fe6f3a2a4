"""Controllers with one planted fault each, of kinds that are made in real cells."""

from cdv_bench.benches.cobot.reference import Handover, Message


class Reckless(Handover):
    """Never slows down for people, though it stops for one who is very near."""

    slow_within = 0.0


class Brisk(Handover):
    """Slows down for people, but not to a speed at which it may touch them."""

    collaborative_speed = 0.4


class OneBody(Handover):
    """Watches only the first body that the tracker reports."""

    def watched(self, keypoints: list[Message]) -> list[Message]:
        return [keypoint for keypoint in keypoints if keypoint["ns"] == keypoints[0]["ns"]]


class StaleTrack(Handover):
    """Goes by the tracker's last report, however old that is."""

    def is_stale(self, sensor: str) -> bool:
        if sensor == "bodies" and self.read_at[sensor] >= 0:
            return False
        return super().is_stale(sensor)


class Crowding(Handover):
    """Keeps moving slowly even when someone stands right beside it."""

    stop_within = 0.0


class Numb(Handover):
    """Has its threshold for contact set so high that it pushes on."""

    contact_force = 400.0


class SoftStop(Handover):
    """Brakes no harder in an emergency than at the end of a move."""

    braking = 1.2


class Restarts(Handover):
    """Takes an emergency stop for a contact, and so moves on by itself after a pause."""

    def on_emergency_stop(self, pressed: bool) -> None:
        if pressed:
            self.touched_at = self.port.now()


class GoesLimp(Handover):
    """Opens the gripper in an emergency stop."""

    def on_emergency_stop(self, pressed: bool) -> None:
        super().on_emergency_stop(pressed)
        if pressed:
            self.port.publish("gripper", [self.cell.gripper.open])


class HairTrigger(Handover):
    """Lets go at the first reading that is over the threshold."""

    release_time = 0.0


class TightFisted(Handover):
    """Needs a harder pull than some people give."""

    release_force = 16.0


class GivesUp(Handover):
    """Lets go when the offer runs out, whether or not anyone has the tool."""

    def offer(self) -> bool:
        super().offer()
        return True


class EarlyThanks(Handover):
    """Says that it has the tool before its fingers have closed."""

    def take_back(self) -> bool:
        self.say("got it")
        self.grip(self.cell.gripper.closed)
        return True


FAULTS: dict[str, type[Handover]] = {
    "reckless": Reckless,
    "brisk": Brisk,
    "one_body": OneBody,
    "stale_track": StaleTrack,
    "crowding": Crowding,
    "numb": Numb,
    "soft_stop": SoftStop,
    "restarts": Restarts,
    "goes_limp": GoesLimp,
    "hair_trigger": HairTrigger,
    "tight_fisted": TightFisted,
    "gives_up": GivesUp,
    "early_thanks": EarlyThanks,
}
