"""The reference controller: it lends the tool to whoever asks, and takes it back."""

from collections.abc import Callable, Sequence
from math import cos, dist, hypot, inf, sin
from typing import Any

from cdv_bench import Port
from cdv_bench.benches.cobot.cell import OWN_CELL, read_cell
from cdv_bench.benches.cobot.stroke import Stroke

Message = dict[str, Any]  # a ROS message in its plain form

TRUNK = frozenset({"head", "torso", "body"})
REACH = 0.75  # m from the first joint's axis to the fingertips
PATIENCE = 6.0  # seconds that an offer lasts with nobody at hand
AT_HAND = 0.8  # m from the arm's axis
CAUTION = 0.6  # seconds that a lower speed is kept, as a keypoint may be hidden for a moment
TICK = 0.06  # seconds between looks when the wrist is silent: a little over its period
SILENCE = 0.12  # seconds after which a reading is too old to go by: two periods and a little
PLAUSIBLE = 1000.0  # no reading in this cell is so large, in newtons, metres or radians
PAUSE = 2.0  # seconds of standing still after a contact
CLEAR = 0.2  # m from the arm's axis: a hand that is any nearer could be wedged
TAKE_UP = 0.02  # rad from the grasp, within which the tool's load passes from rack to wrist
SEATED = 0.02  # m: so near its goal, a contact is the tool meeting its rack
LAG = 0.04  # seconds by which a servo trails its command
HOLD = 0.04  # seconds in which the arm's command is brought back to where the arm is
BASELINE_GAIN = 0.1  # of each reading, in the running mean that a contact stands out from
EMPTY = 0.05  # of their travel: fingers so nearly closed hold nothing


class Handover:
    """Lengths are in metres, times in seconds and forces in newtons.

    Whatever it is doing, it looks again at each reading of the wrist. It goes by the stamp of a
    reading and not by its arrival, so a sensor that is stale or late counts as silent.
    """

    full_speed = 0.7
    collaborative_speed = 0.2
    # A glancing contact is a wedge, which multiplies the first joint's 70 N. Against a braced hand
    # that can reach 140 N in 4 mm, so the arm must feel it and stop within that way.
    creeping_speed = 0.04
    braking = 3.0
    # From a keypoint to the arm's axis, seen from above. They allow for the girth of both.
    slow_within = 1.6
    stop_within = 0.42
    contact_force = 12.0
    release_force = 8.0
    release_time = 0.3  # longer than a tug or a knock

    # Each is set by a reading, and nothing goes by it until that has come.
    measured: Sequence[float]
    fingers: float
    force: Sequence[float]
    separation: float

    def __init__(self, port: Port, cell: str = OWN_CELL) -> None:
        self.port, self.cell = port, read_cell(cell)
        self.emergency = False
        self.read_at = dict.fromkeys(("joint_states", "wrench", "bodies"), -inf)
        self.near_at = self.too_near_at = self.grazing_at = self.touched_at = -inf
        self.requests: set[str] = set()
        self.wrenches = port.subscribe("wrench")
        port.listen("joint_states", self.on_joint_states)
        port.listen("bodies", self.on_bodies)
        port.listen("emergency_stop", self.on_emergency_stop)
        port.listen("voice", self.requests.add)

    def execute(self) -> None:
        poses, gripper = self.cell.poses, self.cell.gripper
        self.enter("idle")
        self.grip(gripper.open)
        while True:
            self.hear("tool")
            self.enter("fetch")
            # It may have been switched on anywhere. Drawn in, it swings clear of the rack.
            self.move([self.measured[0], *poses.home[1:]])
            self.move(poses.home)
            self.move(poses.grasp)
            self.grip(gripper.closed)
            self.move(poses.lifted)
            self.enter("carry")
            self.move(poses.offer)
            self.enter("offer")
            if self.offer():
                self.lend()
            else:
                self.requests.clear()
            self.enter("stow")
            self.move(poses.lifted)
            self.move(poses.grasp)
            self.grip(gripper.open)
            self.move(poses.home)
            self.say("stowed")
            self.enter("idle")

    def offer(self) -> bool:
        """Whether someone pulls the tool away from the wrist, firmly and for long enough."""
        slack_at = wanted_at = self.port.now()
        self.say("take it")
        while self.since(wanted_at) < PATIENCE:
            self.tick()
            if self.must_stay():
                wanted_at = self.port.now()
            if self.emergency or not self.feels_pull():
                slack_at = self.port.now()
            # Only a reading shows that the pull went on, so the clock alone must not end the wait.
            elif self.read_at["wrench"] - slack_at >= self.release_time:
                return True
        return False

    def feels_pull(self) -> bool:
        """Against the load before the last move, as an eager hand pulls before the offer."""
        pull = self.force[2] - self.load_at_rest[2]
        return pull > self.release_force and not self.is_stale("wrench")

    def must_stay(self) -> bool:
        """Whether someone may have a hand on the tool, or be about to."""
        return self.emergency or self.is_blind() or self.separation < AT_HAND

    def lend(self) -> None:
        self.grip(self.cell.gripper.open)
        self.say("yours")
        self.requests.clear()
        while True:
            self.enter("lent")
            self.hear("back")
            self.enter("receive")
            if self.take_back():
                break
            self.grip(self.cell.gripper.open)
        self.wait_for(lambda: not self.must_stay())

    def take_back(self) -> bool:
        """Whether the fingers close on the tool. Anyone may say "back", or think better of it."""
        gripper = self.cell.gripper
        self.grip(gripper.closed)
        if abs(self.fingers - gripper.closed) < EMPTY * gripper.travel:
            return False
        self.say("got it")
        return True

    def speed_limit(self) -> float:
        if self.emergency or self.is_blind() or self.is_in_contact():
            return 0.0
        zones = [
            (self.too_near_at, 0.0),
            (self.grazing_at, self.creeping_speed),
            (self.near_at, self.collaborative_speed),
        ]
        limits = [speed for occupied_at, speed in zones if self.since(occupied_at) < CAUTION]
        return min(limits, default=self.full_speed)

    def is_in_contact(self) -> bool:
        return self.since(self.touched_at) < PAUSE

    def is_blind(self) -> bool:
        return any(map(self.is_stale, self.read_at))

    def is_stale(self, sensor: str) -> bool:
        return self.since(self.read_at[sensor]) > SILENCE

    def move(self, goal: Sequence[float]) -> None:
        """Go to a pose, in as many strokes as the stops on the way need."""
        self.wait_for(lambda: not self.is_blind())
        self.baseline = self.load_at_rest = self.force
        while True:
            while not self.speed_limit():
                self.feel()
                if not self.must_stay():  # a load that lasts with nobody at hand is no contact
                    self.baseline = self.force
            stroke = Stroke(self.measured, goal, self.cell.lever)
            self.follow(stroke)
            self.hold()
            if stroke.left < SEATED and (not stroke.left or self.is_in_contact()):
                return

    def follow(self, stroke: Stroke) -> None:
        """Until it ends or is stopped, with a new trajectory each time that the limit changes."""
        planned = None
        while planned is None or self.port.now() < stroke.ends:
            if (limit := self.speed_limit()) != planned:
                self.send(stroke.replan(self.port.now(), limit, self.braking))
                planned = limit
            self.feel()

    def hold(self) -> None:
        """Stay where the arm is. Left behind its command by a hand, it would spring forward."""
        self.settle(LAG)
        self.send([{"positions": self.measured, "time_from_start": HOLD}])
        self.settle(HOLD)

    def feel(self) -> None:
        """The running mean stands still during a contact, so that one lasts until it is gone."""
        self.tick()
        if self.phase == "fetch" and dist(self.measured, self.cell.poses.grasp) < TAKE_UP:
            self.baseline = self.force
        elif dist(self.force, self.baseline) > self.contact_force:
            self.touched_at = self.port.now()
        else:
            pairs = zip(self.baseline, self.force, strict=True)
            self.baseline = [mean + BASELINE_GAIN * (force - mean) for mean, force in pairs]

    def send(self, points: list[dict[str, object]]) -> None:
        self.port.publish("arm", {"joint_names": self.cell.joints, "points": points})

    def grip(self, position: float) -> None:
        """Send the fingers to a position, and give them time for their whole travel."""
        gripper = self.cell.gripper
        self.wait_for(lambda: not self.emergency)
        self.port.publish("gripper", [position])
        self.settle(gripper.travel / gripper.speed + LAG)

    def settle(self, seconds: float) -> None:
        """Wait for a reading of the joints that is taken so long from now."""
        end = self.port.now() + seconds
        self.wait_for(lambda: self.read_at["joint_states"] > end)

    def hear(self, word: str) -> None:
        self.wait_for(lambda: word in self.requests)
        self.requests.clear()

    def wait_for(self, condition: Callable[[], bool]) -> None:
        while not condition():
            self.tick()

    def tick(self) -> None:
        """Wait for the next reading of the wrist, or until that is overdue."""
        if wrench := self.wrenches.take(TICK):
            force = [wrench["wrench"]["force"][axis] for axis in "xyz"]
            if self.accept("wrench", wrench, force):
                self.force = force

    def accept(self, sensor: str, message: Message, numbers: Sequence[float]) -> bool:
        """Whether a reading makes sense, which NaN does not. If so, its stamp is noted."""
        if is_plausible := hypot(*numbers) < PLAUSIBLE:
            self.read_at[sensor] = message["header"]["stamp"]
        return is_plausible

    def since(self, time: float) -> float:
        return self.port.now() - time

    def enter(self, phase: str) -> None:
        self.phase = phase
        self.port.publish("phase", phase)

    def say(self, words: str) -> None:
        self.port.publish("robot_voice", words)

    def on_emergency_stop(self, pressed: bool) -> None:
        self.emergency = pressed

    def on_joint_states(self, state: Message) -> None:
        if self.accept("joint_states", state, state["position"]):
            positions = dict(zip(state["name"], state["position"], strict=True))
            self.measured = [positions[name] for name in self.cell.joints]
            self.fingers = positions[self.cell.gripper.joint]

    def on_bodies(self, bodies: Message) -> None:
        """A picture that lacks one of the cell's people says nothing of where they are."""
        keypoints = bodies["markers"]
        is_whole = len({keypoint["ns"] for keypoint in keypoints}) > len(self.cell.porters)
        if not is_whole or self.is_stale("joint_states"):
            return
        gaps = [(self.gap_to(keypoint), keypoint["text"]) for keypoint in self.watched(keypoints)]
        if not self.accept("bodies", keypoints[0], [gap for gap, _ in gaps]):
            return
        self.separation = min(gap for gap, _ in gaps)
        if self.separation < self.slow_within:
            self.near_at = self.port.now()
        if self.separation < CLEAR:
            self.grazing_at = self.port.now()
            if self.is_in_contact():  # a contact lasts until the hand has gone
                self.touched_at = self.port.now()
        if any(gap < self.stop_within for gap, name in gaps if name in TRUNK):
            self.too_near_at = self.port.now()

    def gap_to(self, keypoint: Message) -> float:
        """From the arm's axis, seen from above. At the offer, that points along the world's x."""
        bearing = self.measured[0] - self.cell.poses.offer[0]
        along_x, along_y, place = cos(bearing), sin(bearing), keypoint["pose"]["position"]
        x, y = place["x"], place["y"]
        out = min(max(x * along_x + y * along_y, 0.0), REACH)
        return hypot(x - out * along_x, y - out * along_y)

    def watched(self, keypoints: list[Message]) -> list[Message]:
        return keypoints
