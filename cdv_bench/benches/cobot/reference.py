"""The reference controller: it lends the tool to whoever asks, and takes it back."""

from collections.abc import Callable, Iterator, Sequence
from math import cos, dist, hypot, inf, sin
from typing import Any

from cdv_bench import Port
from cdv_bench.benches.cobot.cell import OWN_CELL, read_cell
from cdv_bench.benches.cobot.stroke import Stroke

TRUNK = frozenset({"head", "torso", "body"})
REACH = 0.75  # m from the first joint's axis to the fingertips
PATIENCE = 6.0  # seconds that an offer lasts with nobody at hand
AT_HAND = 0.8  # m from the arm's axis
SETTLE = 0.2  # seconds for the servos to catch up with their targets
CAUTION = 0.6  # seconds that a lower speed is kept, as a keypoint may be hidden for a moment
SILENCE = 0.12  # seconds after which the tracker's last report is too old to go by
PAUSE = 2.0  # seconds of standing still after a contact
TAKE_UP = 0.25  # seconds into a move, by when the wrist has taken up the tool's weight
SEATED = 0.02  # m: so near its goal, a contact is the tool meeting its rack
HOLD = 0.05  # seconds to come to a halt on contact
BASELINE_GAIN = 0.1  # of each reading, in the running mean that a contact stands out from


class Handover:
    """Lengths are in metres, times in seconds and forces in newtons.

    Whatever it is doing, it looks again at each reading of the wrist.
    """

    full_speed = 0.7
    collaborative_speed = 0.2
    braking = 3.0
    # From a keypoint to the arm's axis, seen from above. They allow for the girth of both.
    slow_within = 1.6
    stop_within = 0.42
    contact_force = 12.0
    release_force = 8.0
    release_time = 0.3  # longer than a tug or a knock

    def __init__(self, port: Port, cell: str = OWN_CELL) -> None:
        self.port, self.cell = port, read_cell(cell)
        self.pose: Sequence[float] = self.cell.poses.home
        self.measured = self.pose
        self.force: Sequence[float] = (0.0, 0.0, 0.0)
        self.baseline: Sequence[float] = self.force
        self.emergency = False
        self.bearing = 0.0
        self.separation = 0.0
        self.tracked_at = self.near_at = self.too_near_at = self.touched_at = -inf
        self.requests: set[str] = set()
        self.wrenches = port.subscribe("wrench", depth=1)
        port.listen("joint_states", self.on_joint_states)
        port.listen("bodies", self.on_bodies)
        port.listen("emergency_stop", self.on_emergency_stop)
        port.listen("voice", self.requests.add)

    def execute(self) -> None:
        poses = self.cell.poses
        while True:
            self.enter("idle")
            self.hear("tool")
            self.enter("fetch")
            self.move(poses.grasp)
            self.grip(self.cell.gripper.closed)
            self.move(poses.lifted)
            self.enter("carry")
            self.move(poses.offer)
            self.enter("offer")
            if self.offer():
                self.lend()
            self.enter("stow")
            self.move(poses.lifted)
            self.move(poses.grasp)
            self.grip(self.cell.gripper.open)
            self.move(poses.home)
            self.say("stowed")

    def offer(self) -> bool:
        """Whether someone pulls the tool away from the wrist, firmly and for long enough."""
        tare = self.force[2]
        slack_at = wanted_at = self.port.now()
        self.say("take it")
        for now in self.ticks():
            if self.emergency or self.separation < AT_HAND:
                wanted_at = now
            elif now - wanted_at > PATIENCE:
                break
            if self.emergency or self.force[2] - tare < self.release_force:
                slack_at = now
            elif now - slack_at >= self.release_time:
                return True
        return False

    def lend(self) -> None:
        self.grip(self.cell.gripper.open)
        self.say("yours")
        self.enter("lent")
        self.hear("back")
        self.enter("receive")
        self.take_back()
        self.wait_for(lambda: self.separation > AT_HAND)

    def take_back(self) -> None:
        self.grip(self.cell.gripper.closed)
        self.say("got it")

    def speed_limit(self, now: float) -> float:
        if self.emergency or now - self.touched_at < PAUSE or self.is_blind(now):
            return 0.0
        if now - self.too_near_at < CAUTION:
            return 0.0
        return self.collaborative_speed if now - self.near_at < CAUTION else self.full_speed

    def is_blind(self, now: float) -> bool:
        return now - self.tracked_at > SILENCE

    def move(self, goal: Sequence[float]) -> None:
        """Go to a pose, with a new trajectory each time that the speed limit changes."""
        self.wait_for(lambda: self.speed_limit(self.port.now()) > 0)
        stroke, planned = Stroke(self.pose, goal, self.cell.lever), 0.0
        loaded_at = self.port.now() + TAKE_UP
        for now in self.ticks():
            if stroke.is_over(now):
                break
            if now < loaded_at:
                self.baseline = self.force
            elif self.feels_contact():
                self.touched_at = now
                # It holds where it is. Left behind its target, it would spring forward later.
                self.send([{"positions": self.measured, "time_from_start": HOLD}])
                stroke, planned = Stroke(self.measured, goal, self.cell.lever), 0.0
                if stroke.length < SEATED:
                    goal = self.measured
                    break
            if (limit := self.speed_limit(now)) != planned:
                self.send(stroke.replan(now, limit, self.braking))
                planned = limit
        self.pose = goal
        self.wait_for(lambda: False, SETTLE)

    def feels_contact(self) -> bool:
        """The running mean stands still during a contact, so that one lasts until it is gone."""
        if dist(self.force, self.baseline) > self.contact_force:
            return True
        pairs = zip(self.baseline, self.force, strict=True)
        self.baseline = [mean + BASELINE_GAIN * (force - mean) for mean, force in pairs]
        return False

    def send(self, points: list[dict[str, object]]) -> None:
        self.port.publish("arm", {"joint_names": self.cell.joints, "points": points})

    def grip(self, position: float) -> None:
        """Send the fingers to a position, and give them time for their whole travel."""
        gripper = self.cell.gripper
        self.wait_for(lambda: not self.emergency)
        self.port.publish("gripper", [position])
        self.wait_for(lambda: False, abs(gripper.open - gripper.closed) / gripper.speed)

    def hear(self, word: str) -> None:
        self.wait_for(lambda: word in self.requests)
        self.requests.clear()

    def wait_for(self, condition: Callable[[], bool], seconds: float = inf) -> None:
        if not condition():
            any(condition() for _ in self.ticks(seconds))

    def ticks(self, seconds: float = inf) -> Iterator[float]:
        """The time at each new reading of the wrist, for so long."""
        end = self.port.now() + seconds
        while self.port.now() < end:
            force = self.wrenches.take()["wrench"]["force"]
            self.force = force["x"], force["y"], force["z"]
            yield self.port.now()

    def enter(self, phase: str) -> None:
        self.port.publish("phase", phase)

    def say(self, words: str) -> None:
        self.port.publish("robot_voice", words)

    def on_emergency_stop(self, pressed: bool) -> None:
        self.emergency = pressed

    def on_joint_states(self, state: Any) -> None:
        """At the offer, the arm points along the world's x."""
        positions = dict(zip(state["name"], state["position"], strict=True))
        self.measured = [positions[name] for name in self.cell.joints]
        self.bearing = self.measured[0] - self.cell.poses.offer[0]

    def on_bodies(self, bodies: Any) -> None:
        now, along_x, along_y = self.port.now(), cos(self.bearing), sin(self.bearing)
        self.tracked_at, self.separation = now, inf
        for keypoint in self.watched(bodies["markers"]):
            place = keypoint["pose"]["position"]
            x, y = place["x"], place["y"]
            out = min(max(x * along_x + y * along_y, 0.0), REACH)
            gap = hypot(x - out * along_x, y - out * along_y)
            self.separation = min(self.separation, gap)
            if gap < self.stop_within and keypoint["text"] in TRUNK:
                self.too_near_at = now
        if self.separation < self.slow_within:
            self.near_at = now

    def watched(self, keypoints: list[Any]) -> list[Any]:
        return keypoints
