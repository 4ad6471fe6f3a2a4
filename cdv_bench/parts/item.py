"""Ground truth about a thing that is passed around: who holds it, and whether it fell."""

from math import inf

from cdv_bench.check.geometry import frame
from cdv_bench.check.sources import signal
from cdv_bench.core.errors import InputError
from cdv_bench.engines.grips import Handling
from cdv_bench.sim.part import Part
from cdv_bench.sim.stage import Stage, check_rate

_STILL = 0.01  # m/s: a tenth of what a fall gains in 10 ms


class Item(Part[None]):
    """A free `model`, with conditions for requirements, coverage and `stage.wait_until`.

    `held_by_robot` is true while two of a robot's links touch it from opposite sides, and
    `held_by_person` while someone grasps or carries it. `held` is either. `dropped` is true from
    when it has fallen more than `fall` metres with nobody holding it, until it is held again.
    They are brought up to date `rate` times a second, and whenever someone grasps or releases it.
    """

    def __init__(self, model: str, *, fall: float = 0.03, rate: float = 20.0) -> None:
        check_rate(rate)
        if not 0 < fall < inf:
            raise InputError(f"fall is a height in metres, above 0, not {fall}", self.where)
        self.model, self.fall, self.rate = model, fall, rate
        self.reads = [frame(model).z]  # so that a wrong name is found before any test runs
        self.signals = [
            f"{model}.{name}" for name in ("held_by_robot", "held_by_person", "dropped")
        ]
        by_robot, by_person, dropped = (signal(name) > 0 for name in self.signals)
        self.held_by_robot = by_robot.named(f"the robot holds {model}")
        self.held_by_person = by_person.named(f"a person holds {model}")
        self.held = (by_robot | by_person).named(f"{model} is held")
        self.dropped = dropped.named(f"{model} has been dropped")
        self.assumptions = [f"{model} counts as dropped once it falls {fall:g} m, held by nobody."]

    def start(self, stage: Stage) -> None:
        loose = stage.world.grips.loose(self.model, self.where)
        # A world's file may start a thing above its table, so a fall counts only from a height
        # at which it has been held or has lain.
        top, dropped, was_borne = -inf, False, False

        def look() -> None:
            nonlocal top, dropped, was_borne
            touch, height = loose.touch(), loose.centre.item(2)
            by_robot, by_person = touch is Handling.GRIPPING, bool(loose.hands) or loose.is_carried
            if by_robot or by_person:
                top, dropped = height, False
            elif touch is Handling.BEARING and was_borne:
                top = height  # it rides on a tray or a palm, which may go down
            else:
                if top > -inf or (stage.now and abs(loose.velocities()[0].item(2)) < _STILL):
                    top = max(top, height)
                dropped = dropped or top - height > self.fall
            was_borne = touch is Handling.BEARING
            for name, value in zip(self.signals, (by_robot, by_person, dropped), strict=True):
                stage.set(name, value)

        loose.watchers.append(look)
        look()
        stage.every(1 / self.rate, look)
