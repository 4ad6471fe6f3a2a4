"""The motions of `model://person`. Each rewrites its share of one plan, so that they combine."""

from collections.abc import Sequence
from math import atan2, ceil, hypot, inf, pi

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cdv_bench.core.errors import InputError, caller
from cdv_bench.core.trace import Floats
from cdv_bench.parts.body import gait, skeleton, stances
from cdv_bench.parts.body.loose_links import turn_rate
from cdv_bench.parts.body.skeleton import (
    BACK,
    FOOT,
    HAND,
    HAND_YAW,
    HANDS,
    HANGING,
    HEAD,
    HEAD_RANGE,
    HEADING,
    LINKS,
    SIDES,
    STANCE,
    TILT,
    UP,
    Trunk,
    in_reach,
)
from cdv_bench.parts.motion import SMOOTH_PEAK, padded, smooth, step_times
from cdv_bench.sim.command_buffer import Columns
from cdv_bench.sim.stage import Stage

ON_FEET = ("standing", "crouching")
_TURNING_PACE = 1.0  # m/s: someone turns to look as briskly as in an ordinary walk
_ELBOW_SPEED = 2.0  # times the hand's: less than the 3 of a foot in its swing
_GAIT_SPEED = 3.25  # times the asked speed: just over a swinging foot's, and no limb goes faster
_SHUFFLE = 0.1  # m/s: the least pace of the feet of someone who is pushed
_EASING = 5  # steps on either side of one that has to be slowed
_KNEE = 0.05  # m: the least height of a knee's middle
_ARM_SWING = 0.45  # rad for each metre that the other side's foot leads by: ±15° at a full stride
_AT_REST = 0.05  # m: a hand this near to where it hangs swings and leans with the body
# Metres that the farthest link moves for a unit of each number of a stance.
_LEVERS = np.array([1.0, 1.0, 0.3, 1.0, 1.0, 0.7, 0.55])
_KNEES = [LINKS.index(f"{side}_shin") for side in SIDES]
_PRONE_ANKLE = 0.17  # m: lying face down, the feet rest on their toes


class WholeBody:
    """Each motion is written to the command buffer, and gives the number of steps that it takes.

    A plan's first column is the present. `columns` are the poses of `LINKS`, in that order.
    """

    def __init__(self, stage: Stage, columns: Columns, scale: float, name: str) -> None:
        self._buffer, self._step, self._columns = stage.command_buffer, stage.step, columns
        self._scale, self._name = scale, name
        self.posture = "standing"
        poses = self._poses()
        x, y, _, qw, _, _, qz = poses[0]
        self._plan = skeleton.standing(x, y, 2 * atan2(qz, qw), scale)[:, None]
        # Someone on a platform has their floor there.
        self._floor = np.array([0.0, 0.0, poses[LINKS.index("pelvis"), 2] - self._plan[UP, 0]])
        self._began = self._buffer.position
        self._home = self._plan[STANCE, 0].copy()  # a reach leans or steps from here, and back
        self._busy_until = 0  # the step at which a walk or a change of posture ends
        self._goals: dict[int, tuple[Floats, float, int]] = {}  # by side: place, speed, arrival
        self._pace = 0.0  # of the walk or the change of posture
        self._gaze: Floats | None = None  # what they keep looking at while they reach
        trunk = Trunk(self._plan, scale)
        for side, hand in enumerate(HANDS):  # a part's `arrange` may have put them elsewhere
            place = poses[LINKS.index(hand), :3] - self._floor
            self._plan[HAND[side]] = trunk.from_shoulder(side, place[:, None])
        if not all(self._hangs(side, self._plan) for side in range(2)):
            self._commit(self._ahead(1))

    def reach(self, link: str, target: Floats, speed: float) -> int:
        if link not in HANDS:
            return self._bring(link, target, speed)
        side, target = HANDS.index(link), target - self._floor
        if self._busy and (steps := self._reach_in_passing(side, target, speed)):
            return steps
        before, delay = self._ahead(), self._busy
        stance, goals = self._stance_for(side, target, before)
        if not delay and self._is_there(side, target, stance, before):
            return 1
        trunk = Trunk(before[:, delay : delay + 1], self._scale)
        start = trunk.in_world(side, before[HAND[side], delay : delay + 1])[:, 0]
        seconds = max(hypot(*target - start), self._way(before[STANCE, delay], stance))
        seconds *= SMOOTH_PEAK / speed
        arm = [LINKS.index(link), LINKS.index(f"{SIDES[side]}_forearm")]
        # The first timing is right for a straight line. An arc or a quick elbow needs longer.
        for _ in range(3):
            later = self._reach_from(before[:, delay:], side, goals, stance, seconds, speed)
            poses = self._commit(np.hstack([before[:, :delay], later]))[delay:, arm, :3]
            moves = np.linalg.norm(np.diff(poses, axis=0), axis=2).max(axis=0, initial=0.0)
            excess = max(moves / (1.0, _ELBOW_SPEED)) / (speed * self._step)
            if excess < 1.01:
                break
            seconds *= excess
        steps = len(self._progress(seconds)) - 1 + delay
        if not np.array_equal(stance[:BACK], before[:BACK, delay]):
            self._commit_within(self._plan, max(speed, self._pace) if delay else speed)
            steps = self._plan.shape[1] - 1  # until the feet are down
        self._goals = {other: goal for other, goal in self._goals.items() if other in goals}
        self._goals[side] = target, speed, self._buffer.position + steps
        return steps

    def look(self, target: Floats, seconds: float) -> int:
        """Someone who stands idle also turns, if the neck alone cannot."""
        progress = self._progress(seconds)
        steps, target = len(progress) - 1, target - self._floor
        plan = self._ahead(steps)
        angles = self._head_angles(plan[:, steps if self._busy else -1], target)
        beyond = angles[0] - angles[0].clip(*HEAD_RANGE[:, 0])
        if abs(beyond) > 0.01 and self.posture == "standing" and self._ahead().shape[1] == 1:
            turning = self.walk(None, _TURNING_PACE, plan[HEADING, 0] + beyond)
            plan, steps = self._ahead(steps), max(steps, turning)
            angles = self._head_angles(plan[:, -1], target)
        angles, self._gaze = angles.clip(*HEAD_RANGE), target
        if abs(plan[HEAD] - angles[:, None]).max() > 1e-9:
            _blend(plan[HEAD], angles, progress)
            self._plan, self._began = plan, self._buffer.position
            turn = self._columns.reshape(-1, 7)[LINKS.index("head"), 3:]
            self._buffer.play(turn, skeleton.head_turns(plan)[1:])
        return steps

    def walk(self, route: Floats | None, speed: float, bearing: float | None = None) -> int:
        """Along a route, or with none, on the spot to a `bearing`. They get up first."""
        if self.posture != "standing":
            self.settle("standing", [stances.UPRIGHT], speed)
        plan, step, left, scale = self._ahead(), self._step, self._buffer.remaining, self._scale
        rising = abs(plan[UP, 0] - skeleton.HIP * scale) > 0.1 * scale
        delay = self._busy if rising and np.ptp(plan[:2], axis=1).max() == 0 else 0
        before, plan = plan[:, :delay], plan[:, delay:]
        velocity = (plan[:2, :2][:, -1] - plan[:2, 0]) / step
        places, bearings = gait.travel(plan[:2, 0], velocity, route, speed, step, left)
        poses = skeleton.link_poses(plan[:, :1], scale)[0] if delay else self._poses()
        outermost = poses[:, :2] - plan[:2, 0]
        wanted = bearings if bearing is None else np.array([bearing])
        headings = gait.facing(plan[HEADING, 0], wanted, turn_rate(outermost, speed), step, left)
        upright = stances.posed(plan[STANCE, 0], stances.UPRIGHT, scale)
        straightening = max(gait.RAMP, SMOOTH_PEAK * self._way(plan[STANCE, 0], upright) / speed)
        progress = self._progress(straightening)
        steps = max(places.shape[1], len(headings), len(progress) - 1)
        rest = max(steps + 1, self._last_change(plan[HEAD]))
        plan = padded(plan[:, :rest], rest)
        turned = padded(headings[None], rest - 1) - plan[HEADING, 0]
        plan[:2, 1:], plan[HEADING, 1:] = padded(places, rest - 1), plan[HEADING, 0] + turned
        plan[HAND_YAW, 1:] = plan[HAND_YAW, :1] + turned
        _blend(plan[BACK : STANCE.stop], upright[BACK:], progress)
        plan = self._with_gait(plan, speed, progress)
        plan = self._with_arms_swinging(plan, speed)
        return self._set_off(np.hstack([before, plan]), speed)

    def poses_along(self, path: Floats) -> Floats:
        """The links' poses, a row for each step, in a walk that keeps exactly to a `path` with a
        row of x, y and heading for each step. Nothing is written to the command buffer."""
        speeds = np.hypot(*np.diff(path[:, :2], axis=0).T) / self._step
        speed = float(speeds[speeds > _SHUFFLE].mean()) if (speeds > _SHUFFLE).any() else _SHUFFLE
        x, y, heading = path[0]
        plan = padded(skeleton.standing(x, y, heading, self._scale)[:, None], len(path))
        plan[:2], plan[HEADING] = path[:, :2].T, np.unwrap(path[:, 2])
        plan[HAND_YAW] += plan[HEADING] - heading
        if np.ptp(path, axis=0).any():
            plan = self._with_gait(plan, speed, self._progress(gait.RAMP))
            plan = self._with_arms_swinging(plan, speed)
        return skeleton.link_poses(plan[:, : len(path)], self._scale).reshape(len(path), -1)

    def settle(
        self, posture: str, through: Sequence[tuple[float, ...]], speed: float | None
    ) -> int:
        """Go `through` postures of `stances` to the last, or with no `speed`, fall into it."""
        plan, scale = self._ahead()[:, :1], self._scale
        if plan[TILT, 0] < -pi / 4 and through[-1][2] > -pi / 4:
            through = [stances.ON_THE_FLOOR, stances.CROUCHED, *through]
        elif plan[TILT, 0] > pi / 3 and through[-1][2] < pi / 3:
            through = [stances.ON_ALL_FOURS, stances.CROUCHED, *through]
        for shape in through:
            x, y, heading = plan[:BACK, -1]
            end = skeleton.standing(x, y, heading, scale)
            end[STANCE] = stances.posed(end, shape, scale)
            end[HAND_YAW], end[HEAD] = plan[HAND_YAW, -1], plan[HEAD, -1]
            if shape is stances.ON_THE_FRONT:
                end[[foot.start + 2 for foot in FOOT]] = _PRONE_ANKLE * scale
            # Out of a stride the feet slide together, and hands come to the sides unless placed.
            change = abs(end - plan[:, -1])
            way = self._way(plan[STANCE, -1], end[STANCE]) + change[HAND[0].start :].max()
            progress = self._progress(SMOOTH_PEAK * way / speed if speed else _fall_time(scale))
            part = plan[:, -1:] + (end - plan[:, -1])[:, None] * progress
            for side in range(2):
                part[HAND[side]] = skeleton.arc(
                    side, plan[HAND[side], -1], end[HAND[side]], progress
                )
            plan = np.hstack([plan, part[:, 1:]])
        for _ in range(2):  # a knee rises about half as far as the hips
            knees = skeleton.link_poses(plan, scale)[1:, _KNEES, 2].min(axis=1)
            plan[UP, 1:] += 2 * np.maximum(_KNEE * scale - knees, 0.0)
        self.posture, self._goals = posture, {}
        return self._set_off(plan, speed or inf)

    def stop(self) -> None:
        plan = self._ahead()[:, :1]
        if self._busy:
            self._home, self._busy_until = plan[STANCE, 0].copy(), 0
        now = self._buffer.position
        self._goals = {side: goal for side, goal in self._goals.items() if goal[2] <= now}
        self._plan, self._began = plan, now
        self._buffer.play(self._columns, self._buffer.current(self._columns)[None])

    @property
    def _busy(self) -> int:
        """The steps left of a walk or a change of posture."""
        return max(self._busy_until - self._buffer.position, 0)

    def _poses(self) -> Floats:
        return self._buffer.current(self._columns).reshape(-1, 7)

    def _ahead(self, steps: int = 0) -> Floats:
        """A copy of what is left of the plan, with at least so many steps after the present."""
        rest = self._plan[:, min(self._buffer.position - self._began, self._plan.shape[1] - 1) :]
        return padded(rest, steps + 1)

    def _commit(self, plan: Floats) -> Floats:
        """Gives the links' poses, from the present on."""
        self._plan, self._began = plan, self._buffer.position
        poses = skeleton.link_poses(plan, self._scale)
        poses[..., 2] += self._floor[2]
        self._buffer.play(self._columns, poses[1:].reshape(len(poses) - 1, -1))
        return poses

    def _progress(self, seconds: float) -> Floats:
        """From 0 in the present to 1."""
        times = step_times(seconds, self._step, self._buffer.remaining)
        return np.concatenate([[0.0], smooth(times, seconds)[:, 0]])

    def _way(self, start: Floats, end: Floats) -> float:
        """About how far, in metres, the farthest link goes between two stances."""
        moves = (end - start) * _LEVERS
        turns = abs(moves[HEADING]) + abs(moves[TILT:].sum())
        return hypot(*moves[:HEADING], *moves[BACK:TILT]) + turns * self._scale

    def _hangs(self, side: int, plan: Floats) -> bool:
        return hypot(*plan[HAND[side], -1] / self._scale - HANGING[side]) < _AT_REST

    @staticmethod
    def _last_change(tracks: Floats) -> int:
        """How many columns there are until these tracks rest."""
        return int(np.flatnonzero(np.diff(tracks).any(axis=0)).max(initial=-1)) + 2

    def _commit_within(self, plan: Floats, speed: float, mark: int = 0) -> int:
        """Commit to the plan, slowed wherever motions add up to more than a gait at this `speed`.

        Gives the step at which its column `mark` is then reached.
        """
        ways = np.diff(self._commit(plan).T[:3])
        moves = np.sqrt(np.einsum("ijk,ijk->jk", ways, ways).max(axis=0))
        now = self._buffer.position
        others = [pace for _, pace, arrival in self._goals.values() if arrival > now]
        excess = moves / (_GAIT_SPEED * max([speed, *others]) * self._step)
        if excess.max() > 1:
            plan, mark = _slowed(plan, excess, mark, self._buffer.remaining)
            self._commit(plan)
        return mark

    def _set_off(self, plan: Floats, speed: float) -> int:
        """Commit to a motion of the whole body. A reach that is under way is aimed afresh."""
        self._commit_within(plan, speed)
        steps, now = self._plan.shape[1] - 1, self._buffer.position
        self._home, self._busy_until = plan[STANCE, -1].copy(), now + steps
        self._pace, self._gaze = speed, None
        goals, self._goals = self._goals, {}
        for side, (target, hand_speed, arrival) in goals.items():
            if arrival > now:
                self._reach_in_passing(side, target, hand_speed)
        return self._busy

    def _with_gait(self, plan: Floats, speed: float, progress: Floats) -> Floats:
        """Adds footsteps, and lowers the hips for them while the body is under way."""
        ramp = len(progress) - 1
        moving = self._last_change(plan[:BACK])
        reach = min(gait.step_length(speed, self._scale), 2 * np.ptp(plan[:2], axis=1).max())
        sunk = padded(progress[None], moving)[0, :moving]
        # The hips rise only as the body halts, since the last step is still to be closed.
        sunk *= padded(self._progress(gait.RAMP)[None], moving)[0, :moving][::-1]
        if ramp < moving:
            plan[UP, :moving] -= skeleton.dip(reach, self._scale) * sunk
        return gait.with_footsteps(plan, speed, self._scale, self._step, self._buffer.remaining)

    def _with_arms_swinging(self, plan: Floats, speed: float) -> Floats:
        """A hanging arm swings against its leg. One that was put somewhere stays as it is."""
        for side in range(2):
            start, hanging = plan[HAND[side], 0], HANGING[side] * self._scale
            if not self._hangs(side, self._plan):
                continue
            progress = self._progress(max(gait.RAMP, SMOOTH_PEAK * hypot(*hanging - start) / speed))
            plan = padded(plan, len(progress))
            progress = padded(progress[None], plan.shape[1])[0]
            heading, apart = plan[HEADING], plan[FOOT[1 - side]] - plan[FOOT[side]]
            lead = (apart[0] * np.cos(heading) + apart[1] * np.sin(heading)) / self._scale
            x, y, z = skeleton.arc(side, start, hanging, progress)
            c, s = np.cos(angle := _ARM_SWING * lead * progress), np.sin(angle)
            plan[HAND[side]] = x * c - z * s, y, x * s + z * c
        return plan

    def _with_stance(self, plan: Floats, stance: Floats, progress: Floats, speed: float) -> Floats:
        """A copy of the plan in which the body moves to a stance, stepping if it has to."""
        plan = padded(plan, len(progress))
        stepped = np.ptp(plan[:BACK], axis=1).any()
        _blend(plan[STANCE], stance, progress)
        plan[HAND_YAW] = plan[HAND_YAW, :1] + plan[HEADING] - plan[HEADING, 0]
        if stepped or np.ptp(plan[:BACK], axis=1).any():
            return self._with_gait(plan, speed, self._progress(gait.RAMP))
        return plan

    def _bring(self, link: str, target: Floats, speed: float) -> int:
        """A link other than a hand gets there by the body's stepping and sinking."""
        plan = self._ahead()[:, :1]
        stance = plan[STANCE, 0].copy()
        way = target - self._poses()[LINKS.index(link), :3]
        stance[[0, 1, UP]] += way
        lowest, highest = stances.CROUCHED[1] * self._scale, skeleton.HIP * self._scale + 1e-6
        if (
            self.posture not in ON_FEET
            or link not in LINKS[:4]
            or not lowest <= stance[UP] <= highest
        ):
            raise self._unreachable(link, target, "only the hands move on their own")
        self._goals = {}
        progress = self._progress(SMOOTH_PEAK * hypot(*way) / speed)
        return self._set_off(self._with_stance(plan, stance, progress, speed), speed)

    def _stance_for(
        self, side: int, target: Floats, plan: Floats
    ) -> tuple[Floats, dict[int, Floats]]:
        """The stance for a reach, and where each hand that is not carried along must end.

        The other hand stays where it was put if it can, and must if it is still on its way.
        """
        other, on_feet = 1 - side, self.posture in ON_FEET
        if target[2] < 0:
            raise self._unreachable(HANDS[side], target + self._floor, "it is below the floor")
        goals = {side: target}
        if other in self._goals:
            place, _, arrival = self._goals[other]
            is_due = arrival > self._buffer.position + self._busy
            if is_due or not (self._busy or self._hangs(other, plan)):
                both = goals | {other: place}
                if (stance := stances.reaching(self._home, both, self._scale, on_feet)) is not None:
                    return stance, both
                if is_due:
                    why = f"it is too far from where the {HANDS[other]} is going"
                    raise self._unreachable(HANDS[side], target + self._floor, why)
        if (stance := stances.reaching(self._home, goals, self._scale, on_feet)) is None:
            height = skeleton.HEIGHT * self._scale
            why = f"it is out of reach of someone {height:.2f} m tall who is {self.posture}"
            raise self._unreachable(HANDS[side], target + self._floor, why)
        return stance, goals

    def _is_there(self, side: int, target: Floats, stance: Floats, plan: Floats) -> bool:
        """Whether nothing has to change, which is common and worth the saving."""
        if abs(plan[STANCE] - stance[:, None]).max() > 1e-9 or np.ptp(plan[HAND[side]], 1).any():
            return False
        place = self._poses()[LINKS.index(HANDS[side]), :3] - self._floor
        return hypot(*place - target) < 1e-5

    def _reach_from(
        self,
        before: Floats,
        side: int,
        goals: dict[int, Floats],
        stance: Floats,
        seconds: float,
        speed: float,
    ) -> Floats:
        """The plan with a reach in it. Hands go straight, or round the body if it is in the way."""
        progress = self._progress(seconds)
        plan = padded(before, len(progress))
        paths = {}
        old = Trunk(plan, self._scale)
        if not np.array_equal(stance, before[STANCE, -1]):
            paths = {other: old.in_world(other, plan[HAND[other]]) for other in goals}
            plan = self._with_stance(plan, stance, progress, speed)
            if self._gaze is not None:
                angles = self._head_angles(stance, self._gaze).clip(*HEAD_RANGE)
                shift = (angles - plan[HEAD, -1])[:, None] * progress
                turned = plan[HEAD] + padded(shift, plan.shape[1])
                plan[HEAD] = turned.clip(*HEAD_RANGE[..., None])
        trunk = Trunk(plan, self._scale) if paths else old
        start = old.in_world(side, before[HAND[side], :1])[:, :1]
        paths[side] = start + (goals[side][:, None] - start) * progress
        # The last row of a test that ends in mid-reach is not yet in the stance.
        last = Trunk(stance[:, None], self._scale)
        for hand, path in paths.items():
            plan[HAND_YAW][hand] = before[HAND_YAW][hand, 0]
            track = trunk.from_shoulder(hand, padded(path, plan.shape[1]))
            if not in_reach(hand, track[:, 1:], self._scale).all():
                end = last.from_shoulder(hand, goals[hand][:, None])[:, 0]
                track = skeleton.arc(hand, before[HAND[hand], 0], end, progress)
            plan[HAND[hand]] = padded(track, plan.shape[1])
        return plan

    def _reach_in_passing(self, side: int, target: Floats, speed: float) -> int:
        """While the body moves, meet the target as soon as the arm can. 0 if it never can.

        The `speed` is then the hand's about the shoulder, and the hand goes on with the body.
        """
        plan = self._ahead()
        ends = Trunk(plan, self._scale).from_shoulder(side, target[:, None])
        start, rows = plan[HAND[side], 0], np.arange(plan.shape[1])
        needed = SMOOTH_PEAK * np.linalg.norm(ends - start[:, None], axis=0) / speed / self._step
        fits = in_reach(side, ends, self._scale) & ((needed <= rows) | (rows == rows[-1]))
        if not fits.any():
            return 0
        meeting = int(fits.argmax())
        way = skeleton.arc(side, start, ends[:, meeting], np.linspace(0, 1, 17))
        length = 16 * np.linalg.norm(np.diff(way), axis=0).max()
        seconds = SMOOTH_PEAK * length / speed
        if meeting < rows[-1]:
            seconds = min(seconds, meeting * self._step)
        progress = self._progress(seconds)
        progress = np.pad(progress, (max(meeting + 1 - len(progress), 0), 0))
        plan = padded(plan, len(progress))
        track = skeleton.arc(side, start, ends[:, meeting], progress)
        plan[HAND[side]] = padded(track, plan.shape[1])
        steps = self._commit_within(plan, max(speed, self._pace), len(progress) - 1)
        self._busy_until += self._plan.shape[1] - plan.shape[1]
        self._goals[side] = target, speed, self._buffer.position + steps
        return steps

    def _head_angles(self, posture: Floats, target: Floats) -> Floats:
        trunk = Trunk(posture[:, None], self._scale)
        x, y, z = trunk.axes[..., 0] @ (target - trunk.head()[:, 0])
        return np.array([atan2(y, x), atan2(-z, hypot(x, y))])

    def _unreachable(self, link: str, target: Floats, why: str) -> InputError:
        place = ", ".join(f"{part:.2f}" for part in target)
        return InputError(f"({place}) is unreachable for {self._name}/{link}: {why}", caller())


def is_arm(link: str) -> bool:
    return link.endswith(("_hand", "_forearm", "_upper_arm"))


def _blend(tracks: Floats, end: Floats, progress: Floats) -> None:
    """Rewrite `tracks` to go from their first column to `end`, and to stay there."""
    start = tracks[:, :1]
    path = np.where(progress < 1, start + (end[:, None] - start) * progress, end[:, None])
    tracks[:] = padded(path, tracks.shape[1])


def _slowed(plan: Floats, excess: Floats, mark: int, at_most: int) -> tuple[Floats, int]:
    """The plan with each step made at least `excess` times as long, and where `mark` then is."""
    # A step's neighbours slow with it, so that the pace does not jump.
    near = sliding_window_view(
        np.pad(np.maximum(excess - 1, 0.0), 2 * _EASING, "edge"), 2 * _EASING + 1
    )
    extras = sliding_window_view(near.max(axis=1), 2 * _EASING + 1).mean(axis=1)
    # The mark and the end fall on whole steps, so that those postures are really taken.
    for extra in np.split(extras, [mark]):
        extra *= ceil(extra.sum()) / (extra.sum() or 1)
    times = np.concatenate([[0.0], (1 + extras).cumsum()])
    steps = np.arange(min(round(times[-1]), max(at_most, 1)) + 1)
    return np.array([np.interp(steps, times, track) for track in plan]), round(times[mark])


def _fall_time(scale: float) -> float:
    """In seconds. A fall from standing takes about 0.8, and goes as the root of the height."""
    return 0.8 * scale**0.5
