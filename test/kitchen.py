"""A small space of scenarios with no world behind it, for the tests of generation."""

from cdv_bench.generate.abstract import AbstractTest
from cdv_bench.generate.actions import Action, Alphabet
from cdv_bench.generate.domains import Choice, Range, Seed
from cdv_bench.generate.draws import Constraint
from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.space import Space


def idle(stage, **values):
    pass


SETUP = Setup(bench="kitchen")
ALPHABET = Alphabet(
    [
        Action("tell Ready", idle, draws={"delay": Range(0, 2)}),
        Action(
            "set gaze = {value}",
            idle,
            values={"value": (0, 1)},
            draws={"angle": Range(0, 90)},
            constraints=[Constraint("angle fits", lambda angle, value: (angle < 40) == value)],
        ),
        Action(
            "reach",
            idle,
            draws={"speed": Range(0.1, 1), "hand": Choice(["left", "right"])},
            constraints=[Constraint("under the top speed", lambda speed, top: speed <= top)],
        ),
        Action("leave", idle),
    ]
)
SPACE = Space(ALPHABET, {"top": Range(0.5, 1), "noise": Seed()})


def scenario(*actions, seed=1):
    return SPACE.concretise(AbstractTest("sample", actions), seed, SETUP)
