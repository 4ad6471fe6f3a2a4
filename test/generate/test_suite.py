from types import SimpleNamespace

import pytest

from cdv_bench import Action, Batch, Range, Suite
from cdv_bench.core.errors import InputError
from cdv_bench.generate.actions import Alphabet
from cdv_bench.generate.scenario import Setup
from cdv_bench.generate.space import Space
from cdv_bench.generate.streams import scenarios

WAVE = Action("wave", lambda stage, speed: None, draws={"speed": Range(0, 1)})
SPACE = Space(Alphabet([WAVE]), {"height": Range(1, 2)})


def made(test, **draws):
    suite = Suite(Batch("fixed", [test], repeats=3, draws=draws))
    return list(scenarios(SimpleNamespace(space=SPACE, suite=suite, agents=None), Setup(bench="b")))


def test_a_batch_keeps_its_fixed_draws_and_draws_the_rest():
    tests = made([("wave", {"speed": 0.25}), "wave"], height=1.5)
    assert {(test.draws["height"], test.steps[0].draws["speed"]) for test in tests} == {(1.5, 0.25)}
    assert len({test.steps[1].draws["speed"] for test in tests}) > 1


@pytest.mark.parametrize(
    ("step", "draws", "cause"),
    [
        (("wave", {"speed": 2}), {}, "outside"),
        (("wave", {"sped": 1}), {}, "speed"),
        (("wave", 1), {}, "text or"),
        ("wave", {"height": 3}, "outside"),
    ],
)
def test_a_fixed_draw_that_is_not_allowed_is_refused(step, draws, cause):
    with pytest.raises(InputError, match=cause):
        made([step], **draws)
